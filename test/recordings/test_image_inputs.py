"""Image encodings, image directories and videos."""

import struct

import cv2
import numpy as np
import pytest

from hmm_imitation.messages.image_codecs import decode_compressed_image, decode_image
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.recordings.video.sampling import sample_images
from hmm_imitation.recordings.video.writer import open_video_writer
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import discard_progress

BLUE, GREEN, RED = 30, 120, 230
ORANGE = np.full((8, 12, 3), (BLUE, GREEN, RED), np.uint8)
Y, U, V = 139, 71, 183
TILES = {
    "bgr8": [[BLUE, GREEN, RED]],
    "rgb8": [[RED, GREEN, BLUE]],
    "bgra8": [[BLUE, GREEN, RED, 0]],
    "rgba8": [[RED, GREEN, BLUE, 9]],
    "bayer_rggb8": [[RED, GREEN], [GREEN, BLUE]],
    "bayer_bggr8": [[BLUE, GREEN], [GREEN, RED]],
    "bayer_gbrg8": [[GREEN, BLUE], [RED, GREEN]],
    "bayer_grbg8": [[GREEN, RED], [BLUE, GREEN]],
    "yuyv": [[Y, U, Y, V]],
    "yuv422_yuy2": [[Y, U, Y, V]],
    "uyvy": [[U, Y, V, Y]],
    "yuv422": [[U, Y, V, Y]],
}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", TILES)
def test_all_encodings_decode_to_same_color(encoding, padding):
    tile = np.array(TILES[encoding], np.uint8)
    tiles_per_row = 6 if encoding[:3] in ("bay", "yuy", "yuv", "uyv") else 12
    rows = np.pad(np.tile(tile, (8 // len(tile), tiles_per_row)), ((0, 0), (0, padding)))
    image = decode_image(encoding, 12, 8, rows.shape[1], rows.tobytes())
    assert np.abs(image.astype(int) - ORANGE).max() <= 3


@pytest.mark.parametrize(
    ("encoding", "problem"),
    [("mono8", "mono8.*grey"), ("nv99", "unknown encoding 'nv99'"), ("bgr8", "96 bytes")],
)
def test_unusable_image_is_reported(encoding, problem):
    with pytest.raises(InputError, match=problem):
        decode_image(encoding, 12, 8, 12, bytes(96))


def test_compressed_images_decode_unless_gray_or_corrupt():
    for suffix in (".png", ".jpg"):
        image = decode_compressed_image(cv2.imencode(suffix, ORANGE)[1])
        assert np.abs(image.astype(int) - ORANGE).max() <= 3
    for content, problem in ((cv2.imencode(".png", ORANGE[..., 0])[1], "grey"), (b"", "damaged")):
        with pytest.raises(InputError, match=problem):
            decode_compressed_image(content)


def test_directory_is_read_in_numeric_order_without_previews(tmp_path):
    for name, level in (("10.png", 10), ("2.PNG", 2), ("1.png", 1), ("camera.preview.png", 99)):
        (tmp_path / name).write_bytes(cv2.imencode(".png", ORANGE // 2 + level)[1].tobytes())
    assert [item.frame.image[0, 0, 0] - BLUE // 2 for item in FrameReader(tmp_path)] == [1, 2, 10]


def test_video_preserves_stamps_and_is_sampled_uniformly(tmp_path):
    with open_video_writer(tmp_path / "film.avi", lambda: 25.0) as write_frame:
        for frame_index in range(100):
            write_frame(np.full((32, 32, 3), (2 * frame_index, 90, 200), np.uint8))
    stamps = [item.frame.stamp for item in FrameReader(tmp_path / "film.avi")]
    assert np.diff(stamps) == pytest.approx([40e6] * 99)
    levels = [
        image[..., 0].mean()
        for image in sample_images(FrameReader(tmp_path / "film.avi"), discard_progress)
    ]
    assert levels == pytest.approx(range(0, 200, 8), abs=3)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_16_bit_file_is_scaled_from_its_used_depth(suffix, bit_depth):
    encoded = cv2.imencode(suffix, ORANGE.astype(np.uint16) << (bit_depth - 8))[1]
    assert np.array_equal(decode_compressed_image(encoded), ORANGE)


def test_floating_point_file_is_refused_by_depth():
    with pytest.raises(InputError, match="float32"):
        decode_compressed_image(cv2.imencode(".tif", ORANGE.astype(np.float32))[1])


def test_rotation_tags_of_videos_and_pictures_are_ignored(tmp_path):
    image = np.full((32, 48, 3), (BLUE, GREEN, RED), np.uint8)
    video_path, picture_path = tmp_path / "film.mp4", tmp_path / "picture.jpg"
    with open_video_writer(video_path, lambda: 25.0) as write_frame:
        write_frame(image)
    video = bytearray(video_path.read_bytes())
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    matrix_offset = video.index(b"tkhd") + 44
    video[matrix_offset : matrix_offset + len(quarter_turn)] = quarter_turn
    video_path.write_bytes(video)
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    picture_path.write_bytes(jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + jpeg[2:])

    assert cv2.VideoCapture(str(video_path)).get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    assert cv2.imread(str(picture_path)).shape == (48, 32, 3)
    for path in (video_path, picture_path):
        assert next(iter(FrameReader(path))).frame.image.shape == image.shape

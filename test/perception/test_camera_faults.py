"""Wrong byte orders, grey Bayer frames, partial JPEG frames, binning and regions of interest."""

import math

import cv2
import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.messages.camera_info import CAMERA_INFO_TYPE, decode_lens
from hmm_imitation.messages.definitions import get_message_typestore
from hmm_imitation.messages.image_codecs import (
    decode_compressed_image,
    decode_image,
    encode_jpeg,
)
from hmm_imitation.messages.image_faults import PartialJpegError
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.errors import InputError

FRAME_PERIOD_NS = 33_000_000
LUMA_INDICES = {"yuyv": 0, "yuv422_yuy2": 0, "uyvy": 1, "yuv422": 1}


@pytest.fixture(scope="module")
def image(create_scene):
    return create_scene((2.0, 0.5)).render_frame("a").image


def encode_yuv422(image, luma_index):
    luma, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
    chroma = np.stack([u[:, ::2], v[:, ::2]], axis=2).reshape(luma.shape)
    return np.stack([chroma, luma] if luma_index else [luma, chroma], axis=2).tobytes()


def assert_only_the_wrong_order_is_refused(image):
    height, width = image.shape[:2]
    for encoding, luma_index in LUMA_INDICES.items():
        layout = encoding, width, height, 2 * width
        decoded = decode_image(*layout, encode_yuv422(image, luma_index))
        assert np.abs(decoded.astype(int) - image).mean() < 20
        with pytest.raises(InputError, match=f"{encoding}: the colours fit the other byte order"):
            decode_image(*layout, encode_yuv422(image, 1 - luma_index))


def test_a_swapped_yuv_byte_order_is_named(image):
    for variant in (image, image // 3, np.zeros_like(image)):
        assert_only_the_wrong_order_is_refused(variant)


def test_a_swapped_yuv_byte_order_is_named_in_real_frames(data_directory):
    paths = sorted(data_directory.glob("omni/*/*.png"))
    assert paths
    for path in paths:
        image = cv2.imread(str(path))
        assert_only_the_wrong_order_is_refused(image[:, : image.shape[1] // 2 * 2])


def test_a_bayer_frame_that_was_compressed_as_grey_is_refused():
    mosaic = np.tile(np.uint8([[230, 120], [120, 30]]), (8, 8))
    png = cv2.imencode(".png", mosaic)[1]
    assert decode_compressed_image(png, "bayer_rggb8; png compressed ")[4, 4].tolist() == [
        30,
        120,
        230,
    ]
    with pytest.raises(InputError, match=r"converted to grey.*raw topic"):
        decode_compressed_image(
            cv2.imencode(".jpg", mosaic)[1], "bayer_rggb8; jpeg compressed mono8"
        )


@pytest.mark.parametrize("options", [[], [cv2.IMWRITE_JPEG_RST_INTERVAL, 4]])
def test_a_partial_jpeg_is_refused_and_a_whole_one_is_not(image, options):
    grey_corner = image.copy()
    grey_corner[-64:, -64:] = 128
    jpeg = cv2.imencode(".jpg", grey_corner, options)[1].tobytes()
    with_thumbnail = jpeg[:2] + b"\xff\xe1\x00\x08\xff\xda\xff\xd9\x00\x00" + jpeg[2:]
    for whole in (jpeg, with_thumbnail):
        assert decode_compressed_image(whole + bytes(99)).shape == image.shape
        for length in (30, len(whole) // 3, len(whole) * 9 // 10):
            for ending in (b"", bytes(999), b"\xff\xd9"):
                with pytest.raises(PartialJpegError):
                    decode_compressed_image(whole[:length] + ending)


def test_partial_frames_are_dropped_and_counted(image, tmp_path, caplog):
    jpeg, directory = encode_jpeg(image), tmp_path / "frames"
    directory.mkdir()
    with BagWriter(tmp_path / "bag") as bag:
        for index in range(5):
            data = jpeg[: len(jpeg) // 2] if index in (1, 2) else jpeg
            bag.write_jpeg("/image_raw/compressed", (index + 1) * FRAME_PERIOD_NS, data)
            (directory / f"{index}.jpg").write_bytes(data)
    for path in (tmp_path / "bag", directory):
        frame_reader = FrameReader(path)
        assert len(list(frame_reader)) == 3
        (note,) = frame_reader.notes
        assert "2 in all" in note
        assert "partial JPEG" in note
    save_camera(tmp_path / "camera.yaml", create_simulated_camera())
    assert set(api.detect(directory, tmp_path / "camera.yaml")["frame"]) == {0, 3, 4}


def make_camera_info(size, roi=(0, 0, 0, 0), binning=(0, 0)):
    types, (x_offset, y_offset, width, height) = get_message_typestore().types, roi
    return types[CAMERA_INFO_TYPE](
        header=types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), ""),
        width=size[0],
        height=size[1],
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=np.array([620.0, 0, 325, 0, 615, 235, 0, 0, 1]),
        r=np.zeros(9),
        p=np.zeros(12),
        binning_x=binning[0],
        binning_y=binning[1],
        roi=types["sensor_msgs/msg/RegionOfInterest"](x_offset, y_offset, height, width, False),
    )


def write_camera(bag, namespace, image, roi, binning):
    """Write what a camera with the full frame `image` publishes, camera_info last."""
    info = make_camera_info(image.shape[1::-1], roi, (binning, binning))
    x_offset, y_offset, width, height = roi
    region = image[y_offset : y_offset + height, x_offset : x_offset + width]
    binned = cv2.resize(region, None, fx=1 / binning, fy=1 / binning, interpolation=cv2.INTER_AREA)
    for index in range(1, 4):
        stamp = index * FRAME_PERIOD_NS
        bag.write_jpeg(f"{namespace}/image_raw/compressed", stamp, encode_jpeg(binned, 98))
    data = bytes(get_message_typestore().serialize_cdr(info, CAMERA_INFO_TYPE))
    bag.write_serialized(f"{namespace}/camera_info", CAMERA_INFO_TYPE, data, stamp + 1)


def detect_last_ball(directory):
    save_camera(directory / "camera.yaml", create_simulated_camera())
    recording = open_recording(directory / "bag", Settings(), directory / "camera.yaml")
    return list(recording.iter_views())[-1].own.ball


def test_binning_and_region_of_interest_change_the_lens():
    lens = decode_lens(make_camera_info((640, 480), (100, 40, 400, 300), (2, 4)))
    assert lens[:3] == (200, 75, (310, 0, 112.25, 0, 153.75, 48.375, 0, 0, 1))
    assert decode_lens(make_camera_info((640, 480)))[:3] == (
        (640, 480, (620, 0, 325, 0, 615, 235, 0, 0, 1))
    )
    with pytest.raises(InputError, match="exceeds its size of 640x480"):
        decode_lens(make_camera_info((640, 480), (300, 0, 400, 300)))


@pytest.mark.parametrize(
    ("roi", "binning"), [((60, 0, 500, 480), 1), ((20, 10, 560, 420), 1), ((60, 0, 500, 480), 2)]
)
def test_a_mirror_cameras_region_of_interest_is_applied(image, tmp_path, roi, binning):
    with BagWriter(tmp_path / "bag", "r1") as bag:
        write_camera(bag, "/r1", image, roi, binning)
    ball = detect_last_ball(tmp_path)
    assert (ball.distance, ball.bearing) == pytest.approx((2.0, 0.5), rel=0.05)


def test_a_cropped_and_binned_front_camera_in_a_bag_locates_the_ball(create_scene, tmp_path):
    mount, distance = Settings().perception, 2.5
    ahead, _, up = np.subtract((distance, 0, 0.11), mount.front_position)
    row = 235 + 615 * math.tan(math.atan2(-up, ahead) - mount.front_pitch)
    front = np.full((480, 640, 3), (50, 135, 45), np.uint8)
    cv2.circle(front, (325, round(row)), round(68 / math.hypot(ahead, up)), (20, 110, 245), -1)
    with BagWriter(tmp_path / "bag", "r1") as bag:
        write_camera(bag, "/r1/front", front, (200, 60, 400, 400), 2)
        write_camera(bag, "/r1", create_scene(None).render_frame("a").image, (0, 0, 640, 480), 1)
    ball = detect_last_ball(tmp_path)
    assert (ball.distance, ball.bearing) == pytest.approx((distance, 0.0), abs=0.1)


@pytest.mark.parametrize(
    ("frame_id", "x", "problem"), [("map", -3, ""), ("odom", -3, "frame_id"), ("", 99, "not on")]
)
def test_a_recorded_initial_pose_counts_only_on_the_field(
    create_scene, tmp_path, frame_id, x, problem
):
    settings = Settings(field={"goal_color": "white", "own_goal_color": "white"})

    def make_geometry(name, *fields):
        return get_message_typestore().types[f"geometry_msgs/msg/{name}"](*fields)

    header = make_camera_info((0, 0)).header
    header.frame_id = frame_id
    orientation = make_geometry("Quaternion", 0, 0, math.sin(0.2), math.cos(0.2))
    pose = make_geometry("Pose", make_geometry("Point", x, 0.5, 0), orientation)
    estimate = make_geometry("PoseWithCovariance", pose, np.zeros(36))
    message = make_geometry("PoseWithCovarianceStamped", header, estimate)
    with BagWriter(tmp_path / "bag") as bag:
        data = bytes(get_message_typestore().serialize_cdr(message, message.__msgtype__))
        bag.write_serialized("/initialpose", message.__msgtype__, data, 1)
        write_camera(
            bag,
            "",
            create_scene(None, settings=settings).render_frame("a").image,
            (0, 0, 640, 480),
            1,
        )
    save_camera(tmp_path / "camera.yaml", create_simulated_camera())
    recording = open_recording(tmp_path / "bag", settings, tmp_path / "camera.yaml")
    assert (list(recording.iter_views())[-1].status.pose is None) == bool(problem)
    assert [problem in note for note in recording.notes] == [True] * bool(problem)

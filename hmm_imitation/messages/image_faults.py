"""Detection of camera frames that decode without an error but have incorrect pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.errors import InputError

_JPEG_START, _JPEG_END, _JPEG_SCAN_MARKER = b"\xff\xd8", b"\xff\xd9", 0xDA
_JPEG_FILL_LEVEL = 128
"""libjpeg gives this value to every channel of the blocks for which it has no data."""
_JPEG_PROBE_BYTES = bytes(range(1, 255))
_YUV_SAMPLE_ROW_COUNT, _YUV_SAMPLE_PAIR_COUNT = 24, 32
_MIN_SWAPPED_CHROMA_STD = 5.0
_MIN_CHROMA_LEVEL = 32
"""No colour has both U and V below this; black read in the wrong byte order has 16 or less."""


class PartialJpegError(InputError):
    """A JPEG frame lacks part of its data."""

    def __init__(self) -> None:
        super().__init__("damaged: partial JPEG frame; check the camera's cable and USB bandwidth")


def check_jpeg_end(data: bytes) -> None:
    """Raise `PartialJpegError` for a JPEG with no end marker after its first scan header.

    Segments are skipped by length, because an EXIF thumbnail has an end marker of its own.
    """
    if not data.startswith(_JPEG_START):
        return
    offset = len(_JPEG_START)
    while 0 <= (offset := data.find(b"\xff", offset)) < len(data) - 1:
        marker = data[offset + 1]
        if marker == _JPEG_SCAN_MARKER:
            if data.rfind(_JPEG_END, offset) >= 0:
                return
            break
        is_padding = marker in (0x00, 0xFF)
        offset += 1 if is_padding else 2 + int.from_bytes(data[offset + 2 : offset + 4])
    raise PartialJpegError


def check_jpeg_scan(data: bytes, image: NDArray[np.uint8], decode_flags: int) -> None:
    """Raise `PartialJpegError` for a JPEG whose scan data is truncated before its end marker.

    Args:
        data: The encoded frame.
        image: Result of `cv2.imdecode` for `data`, [rows, columns] or [rows, columns, 3].
        decode_flags: The flags of that call.
    """
    if not data.startswith(_JPEG_START) or set(image[-1, -1].flat) != {_JPEG_FILL_LEVEL}:
        return
    # The last pixel may be grey in a complete image, which extra scan data does not change.
    extended = data[: data.rfind(_JPEG_END)] + _JPEG_PROBE_BYTES + _JPEG_END
    decoded = cv2.imdecode(np.frombuffer(extended, np.uint8), decode_flags)
    if decoded is not None and not np.array_equal(decoded, image):
        raise PartialJpegError


def is_yuv_order_swapped(pixels: NDArray[np.uint8], luma_index: int) -> bool:
    """Return whether a packed YUV 4:2:2 frame fits the other byte order.

    In the wrong order U and V are the luma of adjacent pixels, so they are nearly equal and vary
    more than the supposed luma does.

    Args:
        pixels: [rows, columns, 2] bytes, with an even column count.
        luma_index: The byte that the stated encoding gives to luma: 0 for YUYV, 1 for UYVY.
    """
    rows = pixels[:: max(1, len(pixels) // _YUV_SAMPLE_ROW_COUNT)]
    pairs = rows.reshape(len(rows), -1, 2, 2)
    samples = pairs[:, :: max(1, pairs.shape[1] // _YUV_SAMPLE_PAIR_COUNT)].astype(np.float32)
    luma, chroma = samples[..., luma_index], samples[..., 1 - luma_index]
    if chroma.mean() < _MIN_CHROMA_LEVEL and luma.any():
        return True
    chroma_std = float(chroma.std())
    luma_std = float(luma.std(axis=(0, 1)).mean())
    uv_difference = float(np.abs(chroma[..., 0] - chroma[..., 1]).mean())
    return chroma_std > max(_MIN_SWAPPED_CHROMA_STD, 1.5 * luma_std, 2 * uv_difference)

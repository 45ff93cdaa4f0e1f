"""Conversion between BGR arrays and ROS `Image` or `CompressedImage` data and image files."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.messages.image_faults import (
    check_jpeg_end,
    check_jpeg_scan,
    is_yuv_order_swapped,
)
from hmm_imitation.world.camera import MAX_IMAGE_SIZE_PX
from hmm_imitation.world.errors import InputError

# Bytes per pixel and OpenCV conversion, by ROS encoding. OpenCV names a Bayer pattern by its second
# row.
_ENCODINGS: dict[str, tuple[int, int | None]] = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
}
# Ignore EXIF orientation: the calibration refers to the sensor's pixel grid.
_DECODE_FLAGS = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_SENSOR_BIT_DEPTHS = (8, 10, 12, 14, 16)
GRAYSCALE_MESSAGE = "the image is grey, but ball detection needs colour; use a colour camera mode"


def decode_image(encoding: str, width: int, height: int, step: int, data: Any) -> NDArray[np.uint8]:
    """Convert the fields of a `sensor_msgs/Image` to BGR [height, width, 3].

    `step` is the row stride in bytes. Unpadded `bgr8` data is not copied.
    """
    encoding_key = encoding.lower()
    if encoding_key.startswith("mono") or encoding_key in ("8uc1", "16uc1"):
        raise InputError(f"encoding {encoding}: {GRAYSCALE_MESSAGE}")
    if encoding_key not in _ENCODINGS:
        raise InputError(f"unknown encoding {encoding!r:.40}; use one of {', '.join(_ENCODINGS)}")
    bytes_per_pixel, conversion = _ENCODINGS[encoding_key]
    _validate_image_size(width, height)
    buffer = np.frombuffer(data, np.uint8)
    if (
        step < width * bytes_per_pixel
        or buffer.size != step * height
        or (bytes_per_pixel == 2 and width % 2)
    ):
        raise InputError(
            f"{buffer.size} bytes with step {step} do not form a {width}x{height} {encoding} "
            "image; check the camera driver"
        )
    pixels = buffer.reshape(height, step)[:, : width * bytes_per_pixel].reshape(
        height, width, bytes_per_pixel
    )
    if conversion is None:
        return np.ascontiguousarray(pixels)
    is_uyvy = conversion == cv2.COLOR_YUV2BGR_UYVY
    if bytes_per_pixel == 2 and is_yuv_order_swapped(pixels, luma_index=int(is_uyvy)):
        other = "yuyv (yuv422_yuy2)" if is_uyvy else "uyvy (yuv422)"
        raise InputError(
            f"encoding {encoding}: the colours fit the other byte order, {other}; "
            "correct the camera driver's pixel format"
        )
    return np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)


def decode_compressed_image(data: Any, format: str = "") -> NDArray[np.uint8]:
    """Decode JPEG or PNG bytes to BGR [height, width, 3].

    `format` is the field of a `CompressedImage`; it identifies a Bayer mosaic.
    """
    encoded = bytes(data)
    check_jpeg_end(encoded)
    try:
        image = cv2.imdecode(np.frombuffer(encoded, np.uint8), _DECODE_FLAGS)
    except cv2.error:
        image = None
    if image is None:
        raise InputError("damaged, or not a JPEG or PNG image")
    height, width = image.shape[:2]
    _validate_image_size(width, height)
    pixels = _scale_to_8_bits(image)
    check_jpeg_scan(encoded, pixels, _DECODE_FLAGS)
    if pixels.ndim == 3:
        return pixels
    source_encoding, _, compression = format.lower().partition(";")
    if not source_encoding.startswith("bayer_"):
        raise InputError(GRAYSCALE_MESSAGE)
    if "mono" in compression:
        raise InputError(
            f"format {format!r:.60}: the Bayer mosaic was converted to grey before compression; "
            "use the camera's raw topic, or compress a debayered one"
        )
    return decode_image(source_encoding.strip(), width, height, width, pixels)


def encode_jpeg(image: NDArray[np.uint8], quality: int = 90) -> bytes:
    """Encode a BGR image as JPEG with `quality` from 0 to 100."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _scale_to_8_bits(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale a 16-bit `image` from the smallest of `_SENSOR_BIT_DEPTHS` that holds its values."""
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        raise InputError(f"the pixels are {image.dtype}; save the image with 8 or 16 bits")
    used_bit_count = int(image.max()).bit_length()
    bit_depth = next(depth for depth in _SENSOR_BIT_DEPTHS if depth >= used_bit_count)
    return np.asarray(image >> (bit_depth - 8), np.uint8)


def _validate_image_size(width: int, height: int) -> None:
    if not (2 <= width <= MAX_IMAGE_SIZE_PX and 2 <= height <= MAX_IMAGE_SIZE_PX):
        raise InputError(
            f"the image is {width}x{height}; each side must have 2 to {MAX_IMAGE_SIZE_PX} pixels"
        )

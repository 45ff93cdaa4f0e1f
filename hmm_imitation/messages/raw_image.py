"""Deserialization of `sensor_msgs/Image` without the copies of the pixels that rclpy makes."""

import struct
from types import SimpleNamespace

from hmm_imitation.messages.cdr import HEADER_SIZE, CdrReader
from hmm_imitation.world.errors import InputError

_MAX_METADATA_SIZE = 4096
"""Maximum number of bytes before the pixels."""


def deserialize_image(data: bytes) -> SimpleNamespace:
    """Return an object with the fields of the serialized `Image`, with a view of its pixels.

    Raises:
        InputError: If `data` is truncated or otherwise not an `Image`.
    """
    try:
        reader = CdrReader(data[:_MAX_METADATA_SIZE])
        seconds, nanoseconds = reader.read_numbers("iI")
        stamp = SimpleNamespace(sec=seconds, nanosec=nanoseconds)
        image = SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id=reader.read_string()))
        image.height, image.width = reader.read_numbers("2I")
        image.encoding = reader.read_string()
        (image.is_bigendian,) = reader.read_numbers("B")
        image.step, byte_count = reader.read_numbers("2I")
    except (InputError, UnicodeDecodeError, struct.error):
        raise InputError("not a valid Image message") from None
    image.data = memoryview(data)[HEADER_SIZE + reader.offset :][:byte_count]
    if len(image.data) < byte_count:
        raise InputError(f"not a valid Image message: {len(image.data)} of {byte_count} bytes")
    return image

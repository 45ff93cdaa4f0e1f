"""Conversion between records or frames and rclpy messages."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message

from hmm_imitation.messages import MESSAGE_TYPES, MessageEncoder, get_header_stamp
from hmm_imitation.messages.image_codecs import (
    decode_compressed_image,
    decode_image,
    encode_jpeg,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame, GameState

_EMPTY_STRINGS = bytes(3 + 3 * 4)
"""Alignment and three CDR strings of length 0. Bytes after the last field are ignored."""


@cache
def get_interface_class(name: str) -> Any:
    """Return the class of a ROS interface such as `std_msgs/msg/Bool`."""
    package, _, class_name = name.replace("/", ".").rpartition(".")
    return getattr(import_module(package), class_name)


ENCODER = MessageEncoder(get_interface_class)


def create_image_message(frame: Frame, frame_id: str) -> Any:
    """Encode `frame` as a `bgr8` `sensor_msgs/Image`."""
    height, width, _ = frame.image.shape
    return get_interface_class("sensor_msgs/msg/Image")(
        header=ENCODER.encode_header(frame.stamp, frame_id),
        height=height,
        width=width,
        encoding="bgr8",
        step=3 * width,
        data=_to_byte_array(np.ascontiguousarray(frame.image).data.cast("B")),
    )


def create_jpeg_message(frame: Frame, frame_id: str) -> Any:
    """Encode `frame` as a JPEG `sensor_msgs/CompressedImage`."""
    return get_interface_class("sensor_msgs/msg/CompressedImage")(
        header=ENCODER.encode_header(frame.stamp, frame_id),
        format="jpeg",
        data=_to_byte_array(encode_jpeg(frame.image)),
    )


def decode_frame(message: Any) -> Frame:
    """Decode an `Image` or `CompressedImage` message."""
    if hasattr(message, "encoding"):
        layout = (message.encoding, message.width, message.height, message.step)
        return Frame(get_header_stamp(message), decode_image(*layout, message.data))
    return Frame(get_header_stamp(message), decode_compressed_image(message.data, message.format))


def deserialize_game_state(data: bytes) -> Any:
    """Deserialize a `GameState`, also from a publisher that was built against release 0.1.0."""
    try:
        return deserialize_message(
            data + _EMPTY_STRINGS, get_interface_class(MESSAGE_TYPES[GameState])
        )
    except (RuntimeError, UnicodeDecodeError):
        raise InputError("not a valid GameState message") from None


def create_clock_message(stamp: int) -> Any:
    """Create a `rosgraph_msgs/Clock` for `stamp` in nanoseconds."""
    return get_interface_class("rosgraph_msgs/msg/Clock")(clock=ENCODER.encode_header(stamp).stamp)


def _to_byte_array(data: bytes | memoryview) -> "array.array[int]":
    """Copy `data` into an `array.array`, which rclpy accepts without iterating over its bytes."""
    byte_array = array.array("B")
    byte_array.frombytes(data)
    return byte_array

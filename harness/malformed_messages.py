"""Malformed messages for each input topic of the stack."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

from rclpy.serialization import serialize_message

from harness.ros_rig import Rig
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import get_interface_class

INPUT_TOPICS = (
    *(topics.IMAGE, topics.COMPRESSED_IMAGE, topics.FRONT_IMAGE, topics.FRONT_INFO, topics.ODOM),
    *(topics.GAME_STATE, topics.INITIALPOSE, topics.PERCEPTS, topics.VIEWS, topics.INTENTIONS),
    *(topics.PLAY, topics.ANNOUNCEMENTS, topics.COMMAND, topics.VALUES, topics.DRIVE_STATE),
)
"""All input topics except the two of type Bool, for which every value is valid."""


def create_malformed_sender(rig: Rig, namespace: str) -> Callable[[], None]:
    """Return a function that publishes the next malformed message on each of `INPUT_TOPICS`."""
    publishers = [
        (
            rig.create_publisher(topics.resolve_topic(namespace, topic), latched=topic.latched),
            cycle(_iter_malformed_messages(topic.type)),
        )
        for topic in INPUT_TOPICS
    ]

    def send_messages() -> None:
        for publisher, messages in publishers:
            publisher.publish(next(messages))

    return send_messages


def _iter_malformed_messages(type_name: str) -> Iterator[bytes]:
    """Yield serialized messages with extreme numbers: complete, truncated and with
    invalid UTF-8.
    """
    for number in (math.nan, math.inf, -1e300):
        serialized = serialize_message(_build_filled_value(type_name, number))
        yield serialized
    yield serialized[: len(serialized) // 2]
    yield serialized.replace(b"junk", b"\xff\xfe\xfd\xfc")


def _build_filled_value(type_name: str, number: float) -> Any:
    """Return a value of `type_name` whose float64 fields are `number`, recursively."""
    if "/" not in type_name:
        primitive_values = {"double": number, "float": math.nan, "string": "junk", "boolean": True}
        return primitive_values.get(type_name, 7)
    message_class = get_interface_class(
        type_name if "/msg/" in type_name else type_name.replace("/", "/msg/")
    )
    fields = {}
    for name, field in message_class.get_fields_and_field_types().items():
        if sequence := re.fullmatch(r"sequence<([^,]+).*>", field):
            fields[name] = [_build_filled_value(sequence[1], number)]
        elif fixed_array := re.fullmatch(r"(.+)\[(\d+)]", field):
            fields[name] = [_build_filled_value(fixed_array[1], number)] * int(fixed_array[2])
        else:
            fields[name] = _build_filled_value(field, number)
    return message_class(**fields)

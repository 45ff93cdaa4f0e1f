"""The single mapping between records and ROS messages. It does not import ROS.

The `STAGE_RECORD_TYPES` map to serialized messages, and the other records to message objects.
"""

from hmm_imitation.messages.decoding import decode_message, get_header_stamp
from hmm_imitation.messages.deserialization import deserialize_record
from hmm_imitation.messages.encoding import MessageEncoder
from hmm_imitation.messages.serialization import serialize_record
from hmm_imitation.world.records import (
    Announcement,
    Command,
    DriveState,
    GameState,
    Intentions,
    Odometry,
    Percepts,
    Play,
    Pose,
    Telemetry,
    Values,
    Velocity,
    Views,
)

__all__ = [
    "MESSAGE_TYPES",
    "STAGE_RECORD_TYPES",
    "MessageEncoder",
    "decode_message",
    "deserialize_record",
    "get_header_stamp",
    "serialize_record",
]

STAGE_RECORD_TYPES = (
    Percepts,
    Views,
    Intentions,
    Play,
    Command,
    DriveState,
    Values,
    Telemetry,
    Announcement,
)
MESSAGE_TYPES: dict[type, str] = {
    **{
        record_type: f"hmm_imitation/msg/{record_type.__name__}"
        for record_type in (*STAGE_RECORD_TYPES, GameState)
    },
    Odometry: "nav_msgs/msg/Odometry",
    Velocity: "geometry_msgs/msg/Twist",
    Pose: "geometry_msgs/msg/Pose",
}

"""Decoding of `initialpose` messages, from rclpy or from a bag."""

from typing import Any

from hmm_imitation.messages import decode_message
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Pose


def decode_initial_pose(message: Any, settings: Settings) -> Pose:
    """Return the field pose in a `PoseWithCovarianceStamped`.

    Raises:
        InputError: If `frame_id` is neither empty nor `ros.field_frame`. RViz sends a pose
            estimate in its fixed frame, from which no transform to the field is known.
    """
    frame_id, field_frame = message.header.frame_id, settings.ros.field_frame
    if frame_id.lstrip("/") not in ("", field_frame.lstrip("/")):
        raise InputError(
            f"frame_id {frame_id!r} is not the field's frame; publish the pose in {field_frame!r}"
            " (in RViz, make that the fixed frame), or set ros.field_frame"
        )
    return decode_message(Pose, message.pose.pose)

"""Reasons for which `drive` stops the robot or refuses a kick.

Each value is the text published on `drive_state` or `/diagnostics`. Users match these texts, so
they must not change.
"""

from enum import StrEnum
from typing import NamedTuple


class StopReason(StrEnum):
    """Why the robot must not move."""

    EMERGENCY_STOP = "emergency stop"
    BUTTON_STATE_UNKNOWN = "a publisher on emergency_stop has not been heard; publish its state"
    DISABLED = "motion is disabled"
    DISCOVERING_BUTTONS = "discovering the publishers on emergency_stop"
    HEARTBEAT_TIMEOUT = "game_state is silent"
    GAME_STOPPED = "game_state says stop"
    CLOCK_STOPPED = "the camera's clock has stopped: the frames' stamps do not advance"
    COMMAND_TIMEOUT = "no fresh frames: the camera or a node is silent"
    TIME_JUMP = "time jumped"
    STALE_FRAMES = "frames are stale"
    FUTURE_FRAMES = "frames are stamped in the future"
    CAMERA_FROZEN = "the camera is frozen"
    ODOMETRY_LOST = "odometry is lost"
    UNCALIBRATED = "the camera's distances are not calibrated"
    NON_FINITE_COMMAND = "a command holds NaN or infinity"
    POSE_UNKNOWN = "the pose on the field is unknown; publish initialpose"


class KickRefusalReason(StrEnum):
    """Why a commanded kick is not executed."""

    RECHARGING = "the kicker is recharging"
    BALL_NOT_DETECTED = "no fresh sighting of the ball"
    BALL_NOT_IN_DRIBBLER = "the ball is not in the dribbler"
    LANE_BLOCKED = "{obstacle} is in the way"


class KickRefusal(NamedTuple):
    """A refused kick. `obstacle` names the robot or person that causes `LANE_BLOCKED`."""

    reason: KickRefusalReason
    obstacle: str = ""

    def __str__(self) -> str:
        return self.reason.format(obstacle=self.obstacle)

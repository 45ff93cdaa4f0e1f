"""Decoding of `GameState` and standard messages into records.

Only attributes are read, so `rclpy` and `rosbags` messages both work.
"""

import math
from collections.abc import Callable
from typing import Any, cast, get_args

from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import (
    GamePhase,
    GameState,
    Odometry,
    Pose,
    RestartKind,
    RestartTeam,
    Velocity,
)
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

MAX_MAGNITUDE = 1e6
"""Bound on lengths and speeds, which keeps their squares and sums finite."""

_GAME_STATE_CHOICES = {
    "phase": get_args(GamePhase),
    "restart": get_args(RestartKind),
    "restart_team": get_args(RestartTeam),
}


def decode_message[Record](record_type: type[Record], message: Any) -> Record:
    """Convert a message of type `MESSAGE_TYPES[record_type]` into a validated record.

    Raises:
        InputError: If a field is missing, not finite, out of range or inconsistent.
    """
    try:
        return cast(Record, _DECODERS[record_type](message))
    except (InputError, AttributeError) as error:
        raise InputError(f"malformed {record_type.__name__} message: {error}") from None


def get_header_stamp(message: Any) -> int:
    """Return the stamp of the message's header in nanoseconds."""
    time = message.header.stamp
    return int(time.sec) * NANOSECONDS_PER_SECOND + int(time.nanosec)


def validate_magnitude(description: str, *numbers: float) -> None:
    """Raise `InputError` if one of `numbers` is NaN, infinite or beyond `MAX_MAGNITUDE`."""
    if not math.hypot(*numbers) < MAX_MAGNITUDE:
        raise InputError(
            f"{description} has a number that is not finite, or is beyond {MAX_MAGNITUDE:g}"
        )


def _decode_game_state(message: Any) -> GameState:
    for name, choices in _GAME_STATE_CHOICES.items():
        if (value := getattr(message, name)) not in choices:
            raise InputError(f"{name} {value!r:.40} is none of {', '.join(filter(None, choices))}")
    phase, restart, team = message.phase, message.restart, message.restart_team
    if bool(restart) != (phase in ("setup", "restart")):
        raise InputError(
            f"phase {phase!r} has restart {restart!r}; set restart in exactly the phases setup and"
            " restart"
        )
    if bool(team) != (restart not in ("", "dropped_ball")):
        raise InputError(
            f"restart {restart!r} has restart_team {team!r}; set restart_team for every restart"
            " except dropped_ball, and leave it empty otherwise"
        )
    return GameState(
        get_header_stamp(message),
        bool(message.playing) and phase != "stopped",
        message.goal_attacked,
        message.team_color,
        phase,
        restart,
        team,
    )


def _decode_velocity(message: Any) -> Velocity:
    velocity = Velocity(message.linear.x, message.linear.y, message.angular.z)
    validate_magnitude("the velocity", *velocity)
    return velocity


def _decode_pose(message: Any) -> Pose:
    q = message.orientation
    validate_magnitude("the orientation", q.x, q.y, q.z, q.w)
    validate_magnitude("the position", message.position.x, message.position.y)
    if not (q.x or q.y or q.z or q.w):
        raise InputError("the orientation is all zeros; w is 1 for no rotation")
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return Pose(message.position.x, message.position.y, heading)


_DECODERS: dict[type, Callable[[Any], object]] = {
    GameState: _decode_game_state,
    Odometry: lambda message: Odometry(
        get_header_stamp(message),
        _decode_pose(message.pose.pose),
        _decode_velocity(message.twist.twist),
    ),
    Velocity: _decode_velocity,
    Pose: _decode_pose,
}

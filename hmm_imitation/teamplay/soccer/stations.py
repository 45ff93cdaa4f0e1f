"""Stations: positions given by their offset from the ball, towards the goal and sideways."""

import math

from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.geometry import limit_length, rotate_vector
from hmm_imitation.world.records import Body, Pose, View

TOUCH_LINE_MARGIN_M = 1.0
GOAL_LINE_MARGIN_M = 2.5
MIN_LATERAL_FRACTION = 0.5
"""A station changes sides if the field leaves it less than this fraction of its lateral offset."""
MAX_STATION_SPEED_M_S = 1.5


def compute_attack_frame(view: View) -> Pose | None:
    """Return the frame at the ball with x towards the goal, in the agent's frame; None if either is
    unknown.
    """
    if view.ball is None or view.goal is None:
        return None
    ball, goal = view.ball, view.goal
    return Pose(ball.x, ball.y, math.atan2(goal.y - ball.y, goal.x - ball.x))


def compute_ball_offset(view: View) -> tuple[float, float]:
    """Return the agent's offset in metres ahead of the ball and to its left, or NaN if unknown."""
    frame = compute_attack_frame(view)
    return frame.to_local(0.0, 0.0) if frame else (math.nan, math.nan)


def compute_station(
    view: View, ahead: float, lateral: float, pose: Pose | None, field: FieldSettings
) -> Body | None:
    """Compute a station on the agent's current side of the ball, clamped to the field.

    Args:
        view: The agent's view.
        ahead: Offset from the ball towards the goal, in metres.
        lateral: Unsigned sideways offset, in metres.
        pose: The agent's pose in the field frame. If None, the station is not clamped.
        field: Field geometry.

    Returns:
        Position and velocity in the agent's frame, or None if the ball or the goal is unknown.
    """
    frame = compute_attack_frame(view)
    if frame is None or view.ball is None:
        return None
    side = math.copysign(1.0, frame.to_local(0.0, 0.0)[1])
    x, y = _clamp_to_field(frame.to_parent(ahead, side * lateral), pose, field)
    if side * frame.to_local(x, y)[1] < MIN_LATERAL_FRACTION * lateral:
        x, y = _clamp_to_field(frame.to_parent(ahead, -side * lateral), pose, field)
    # The station follows the ball's velocity towards the goal, but not across the field.
    forward_speed = rotate_vector(view.ball.vx, view.ball.vy, -frame.heading)[0]
    velocity = limit_length(
        *rotate_vector(forward_speed, 0.0, frame.heading), MAX_STATION_SPEED_M_S
    )
    return Body("station", x, y, *velocity)


def _clamp_to_field(
    point: tuple[float, float], pose: Pose | None, field: FieldSettings
) -> tuple[float, float]:
    if pose is None:
        return point
    x, y = pose.to_parent(*point)
    max_x = max(field.length / 2 - GOAL_LINE_MARGIN_M, field.length / 4)
    max_y = field.width / 2 - TOUCH_LINE_MARGIN_M
    return pose.to_local(max(-max_x, min(max_x, x)), max(-max_y, min(max_y, y)))

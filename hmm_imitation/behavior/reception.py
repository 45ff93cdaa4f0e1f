"""Whether a rolling ball is a pass to this robot."""

import math

from hmm_imitation.world.records import Body, View, Views

RECEIVER_LEAD_S = 0.65
"""A running receiver can stop at the point that it would otherwise reach in this time."""

_MIN_PASS_SPEED_M_S = 0.5
_MAX_MISS_M, _MAX_MISS_PER_M = 0.6, 0.1
"""A pass misses its receiver by at most this distance, plus this fraction of its remaining way."""
_RECEPTION_TIME_S = 1.4
"""A receiver keeps its position until the ball is due within this time."""
_CONTROL_DISTANCE_M, _MAX_CONTROL_SPEED_M_S = 1.0, 1.5
"""A ball this near another robot, and this slow relative to it, is being dribbled."""


def is_ball_incoming(view: View) -> bool:
    """Return whether the ball rolls at the agent of `view`."""
    ball = view.ball
    return (
        ball is not None
        and math.hypot(ball.vx, ball.vy) > _MIN_PASS_SPEED_M_S
        and _measure_miss_distance(view) < _MAX_MISS_M + _MAX_MISS_PER_M * ball.distance
    )


def is_receiver(views: Views, max_pass_speed: float) -> bool:
    """Return whether an incoming ball is loose, is due soon, and passes no teammate more closely.

    A ball faster than `max_pass_speed` (m/s) is a shot.
    """
    ball = views.own and views.own.ball
    if not (views.own and ball) or math.hypot(ball.vx, ball.vy) > max_pass_speed:
        return False
    if ball.distance > _RECEPTION_TIME_S * math.hypot(ball.vx, ball.vy):
        return False
    miss_distance = _measure_miss_distance(views.own)
    return not any(
        _is_controlled(other, other.ball)
        or (other.team == "teammate" and _measure_miss_distance(other) < miss_distance)
        for other in views.others
        if other.ball is not None
    )


def _is_controlled(view: View, ball: Body) -> bool:
    """Return whether the agent of `view` is at the ball and moves with it."""
    relative_speed = math.hypot(ball.vx - view.vx, ball.vy - view.vy)
    return ball.distance < _CONTROL_DISTANCE_M and relative_speed < _MAX_CONTROL_SPEED_M_S


def _measure_miss_distance(view: View) -> float:
    """Return the distance in m from the ball's line to the agent's way until it can stop.

    It is infinite unless the ball approaches.
    """
    ball = view.ball
    if ball is None or ball.x * ball.vx + ball.y * ball.vy >= 0:
        return math.inf
    speed = math.hypot(ball.vx, ball.vy)
    offset = (ball.x * ball.vy - ball.y * ball.vx) / speed
    shift = RECEIVER_LEAD_S * (view.vx * ball.vy - view.vy * ball.vx) / speed
    return 0.0 if offset * (offset - shift) < 0 else min(abs(offset), abs(offset - shift))

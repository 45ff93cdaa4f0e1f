"""Observation features of the basic plays, computed identically for this robot and observed robots.

A camera cannot observe motor commands, so the features are relative positions and velocities. All
are invariant to rotation and reflection of the scene. Unobservable features are NaN.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.teamplay.soccer.stations import compute_ball_offset
from hmm_imitation.world.records import Body, View

TICK_PERIOD_S = 0.1
"""Time between the observations of a soccer model."""

MIN_FEATURE_SIGMAS = {
    "holds_ball": 0.25,
    "claim": 0.4,
    "speed": 0.3,
    "speed_to_ball": 0.4,
    "speed_to_goal": 0.35,
    "ball_leaving": 0.3,
    "ball_course": 0.4,
    "aim": 0.45,
    "lead": 0.25,
}
"""Lower bound on each feature's standard deviation, for camera noise and variation among mentors.

`claim` ranges from -1 (the ball is a partner's) to 1 (it is the agent's). `ball_leaving` is the
ball's radial speed away from the agent, mapped to (-1, 1). `ball_course` and `aim` range from -1
(towards the nearest partner) to 1 (towards the goal), for the direction of a kicked and of a held
ball respectively. `lead`, 0 to 1, is how far the agent is ahead of a partner's ball.
"""
FEATURES = tuple(MIN_FEATURE_SIGMAS)
HOLDS_BALL_INDEX, CLAIM_INDEX, SPEED_INDEX = map(FEATURES.index, ("holds_ball", "claim", "speed"))
SITUATION_SLICE = slice(0, 2)
"""The features that determine which plays are feasible. The others describe the agent's motion."""

KICK_LINE_TOLERANCE_M = 1.3
"""A ball whose path, extended backwards, passes within this distance of an agent may have been
kicked by it.
"""
BALL_PREDICTION_HORIZON_S = 0.8
"""`claim` uses the ball's position extrapolated by this time."""


def compute_features(view: View, partners: Sequence[View]) -> NDArray[np.float64]:
    """Compute one agent's observation.

    Args:
        view: The agent's view.
        partners: Views of its teammates.

    Returns:
        Features [D] in the order of `FEATURES`, with NaN where unobservable.
    """
    speed = math.hypot(view.vx, view.vy)
    goal_bearing = view.goal.bearing if view.goal else math.nan
    speed_to_goal = _project_velocity(view.vx, view.vy, goal_bearing)
    ball = view.ball
    if ball is None:
        return np.array([math.nan, math.nan, speed, math.nan, speed_to_goal, *[math.nan] * 4])

    nearest = min(
        partners, key=lambda other: math.dist(other.pose[:2], view.pose[:2]), default=None
    )
    partner_bearing = math.nan
    if nearest is not None:
        partner_bearing = math.atan2(*view.pose.to_local(nearest.pose.x, nearest.pose.y)[::-1])
    departure_speed = 0.0 if view.holds_ball else _compute_departure_speed(view, ball)
    kick_weight = math.tanh(max(departure_speed, 0.0) ** 2 / 4)
    claim = _compute_claim(view, partners)
    return np.array(
        [
            float(view.holds_ball),
            claim,
            speed,
            _project_velocity(view.vx, view.vy, ball.bearing),
            speed_to_goal,
            math.tanh(departure_speed / 3),
            kick_weight
            * _compare_directions(math.atan2(ball.vy, ball.vx), partner_bearing, goal_bearing),
            _compare_directions(ball.bearing, partner_bearing, goal_bearing)
            if view.holds_ball
            else 0.0,
            0.0 if view.holds_ball else _compute_lead(view, claim),
        ]
    )


def predict_ball_distance(view: View) -> float:
    """Return the distance in metres to the extrapolated ball: 0 if held, infinite if
    not visible.
    """
    ball = view.ball
    if ball is None:
        return math.inf
    if view.holds_ball:
        return 0.0
    return math.hypot(
        ball.x + BALL_PREDICTION_HORIZON_S * ball.vx, ball.y + BALL_PREDICTION_HORIZON_S * ball.vy
    )


def _compute_claim(view: View, partners: Sequence[View]) -> float:
    if view.holds_ball:
        return 1.0
    if any(partner.holds_ball for partner in partners):
        return -1.0
    if not partners:
        return math.nan
    return math.tanh((min(map(predict_ball_distance, partners)) - predict_ball_distance(view)) / 2)


def _compute_departure_speed(view: View, ball: Body) -> float:
    lateral_offset = (ball.x * ball.vy - ball.y * ball.vx) / (math.hypot(ball.vx, ball.vy) + 1.0)
    radial_speed = _project_velocity(ball.vx - view.vx, ball.vy - view.vy, ball.bearing)
    return radial_speed * math.exp(-((lateral_offset / KICK_LINE_TOLERANCE_M) ** 2))


def _compute_lead(view: View, claim: float) -> float:
    return float(
        np.tanh(np.maximum(compute_ball_offset(view)[0], 0.0) / 2) * np.maximum(-claim, 0.0)
    )


def _project_velocity(vx: float, vy: float, direction: float) -> float:
    return vx * math.cos(direction) + vy * math.sin(direction)


def _compare_directions(direction: float, first: float, second: float) -> float:
    """Return nearly -1 if `direction` equals `first`, nearly 1 if it equals `second`, and 0 if
    equidistant.
    """
    first_error = abs(math.remainder(direction - first, math.tau))
    second_error = abs(math.remainder(direction - second, math.tau))
    return (first_error - second_error) / (first_error + second_error + 0.1)

"""The state variables that opponents call for, measured for many candidate options at once.

Points are complex numbers in the frame of a `Layout`. Results are [variable count, options], in
the order of `OPTION_VARIABLES`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.settings import Settings
from hmm_imitation.values.layout import Layout, Robot
from hmm_imitation.values.option_table import Floats
from hmm_imitation.world.field import BALL_RADIUS_M, FieldSettings

type Points = NDArray[np.complex128]

CARRY_HORIZON_S = 0.7
"""A carry is judged by the position that it leads to after this time."""

_AIM_FRACTIONS = np.array([-0.96, -0.87, -0.7, -0.35, 0.0, 0.35, 0.7, 0.87, 0.96])
"""Candidate aims across the part of the goal that the ball fits through."""
_MIN_AIM_TIME_S, _MEAN_TURN_RATE_FRACTION = 0.25, 0.8
_MIN_FLIGHT_TIME_S, _MIN_SHOT_TIME_S = 0.15, 0.35
_EXTRAPOLATION_TIME_S = 0.3
"""An opponent is assumed to keep its velocity for at most this long."""
_RELEASE_CLEARANCE_GAIN = 2.5
_NO_OPPONENT = 1e3 + 0j


def is_goalkeeper(opponent: Robot, field: FieldSettings) -> bool:
    """Return whether `opponent` stands in the goal's mouth."""
    return abs(opponent.position - field.length / 2) < field.goal_width / 2


def list_aim_points(settings: Settings) -> Points:
    """Return the candidate aims on the goal line."""
    field = settings.field
    half_width = field.goal_width / 2 - BALL_RADIUS_M
    return np.asarray(field.length / 2 + 1j * half_width * _AIM_FRACTIONS, complex)


def compute_pass_speed(distance: float, arrival_speed: float, settings: Settings) -> float:
    """Return the kick speed with which the ball rolls `distance` m and has `arrival_speed` m/s."""
    return math.sqrt(arrival_speed**2 + 2 * settings.behavior.ball_deceleration * distance)


def measure_shots(layout: Layout, aims: Points, kick_speed: float, settings: Settings) -> Floats:
    """Measure a shot at each of `aims`, by an agent that keeps its velocity while it aims."""
    agent, field = layout.agent, settings.field
    drifts = agent.velocity * np.exp(-1j * np.angle(aims - agent.position))
    ball_speeds = np.maximum(kick_speed + drifts.real, 1e-6)
    # The heading must lead the aim against the sideways drift.
    heading_points = aims - (aims - agent.position) * 1j * drifts.imag / ball_speeds
    aim_times = _estimate_aim_times(layout, heading_points, settings)
    origins = np.full(len(aims), agent.position + agent.velocity * _MIN_AIM_TIME_S)
    opponents = _predict_opponents(layout, np.array([_MIN_AIM_TIME_S]))
    # A defender heads for the lane while the agent aims; a goalkeeper waits for the kick.
    is_defender = [not is_goalkeeper(robot, field) for robot in layout.opponents] or [False]
    head_starts = np.outer(is_defender, aim_times)
    posts = field.length / 2 + 1j * np.copysign(field.goal_width / 2, aims.imag)
    post_margins = np.abs(np.angle((posts - origins) / (aims - origins)))
    return np.array(
        [
            _measure_shot_clearances(origins, aims, opponents, ball_speeds, head_starts, settings),
            post_margins - BALL_RADIUS_M / np.abs(posts - origins),
            np.abs(aims - origins),
            _measure_tackle_speeds(layout, origins, aim_times, settings),
            aim_times,
        ]
    )


def measure_passes(layout: Layout, targets: Points, speed: float, settings: Settings) -> Floats:
    """Measure a pass at `speed` m/s to each of `targets`, by an agent that brakes while it aims."""
    agent = layout.agent
    aim_times = _estimate_aim_times(layout, targets, settings)
    braking_time = abs(agent.velocity) / settings.robot.max_acceleration
    origins = np.full(len(targets), agent.position + agent.velocity * braking_time / 2)
    opponents = _predict_opponents(layout, aim_times)
    return np.array(
        [
            _measure_lane_clearances(origins, targets, opponents, speed, settings),
            np.abs(targets - origins),
            _measure_tackle_speeds(layout, origins, aim_times, settings),
        ]
    )


def _measure_positions(layout: Layout, positions: Points, settings: Settings) -> Floats:
    """Measure having the ball at each of `positions`.

    The goal's opening is the lane clearance of the best aim. The defenders' distances are to the
    position, and to its line to the goal's centre.
    """
    goal = np.array([complex(settings.field.length / 2)])
    field_players = tuple(r for r in layout.opponents if not is_goalkeeper(r, settings.field))
    defenders = _predict_opponents(layout._replace(opponents=field_players), np.array([np.inf]))
    opponents, aims = _predict_opponents(layout, np.array([np.inf])), list_aim_points(settings)
    clearances = _measure_shot_clearances(
        positions[:, None], aims, opponents[..., None], settings.robot.max_kick, 0.0, settings
    )
    return np.array(
        [
            np.abs(positions - goal),
            clearances.max(axis=1),
            np.abs(defenders - positions).min(axis=0),
            _project_onto_lanes(positions, goal, defenders)[1].min(axis=0),
        ]
    )


def measure_carries(
    layout: Layout, positions: Points, reserves: Floats, settings: Settings
) -> Floats:
    """Measure carrying the ball to `positions`, from which it may go on for `reserves` metres.

    The release clearance is the nearest defender's distance, increased while no release is due.
    """
    variables = _measure_positions(layout, positions, settings)
    clearances = variables[2] + _RELEASE_CLEARANCE_GAIN * np.maximum(reserves, 0.0)
    return np.vstack([variables, clearances])


def measure_receptions(layout: Layout, positions: Points, settings: Settings) -> Floats:
    """Measure receiving the agent's pass at each of `positions`, and turning to the goal."""
    to_goal, to_ball = settings.field.length / 2 - positions, layout.agent.position - positions
    turns = np.abs(np.angle(to_goal * to_ball.conjugate()))
    return np.vstack([_measure_positions(layout, positions, settings), turns])


def _estimate_aim_times(layout: Layout, targets: Points, settings: Settings) -> Floats:
    """Return the time in s that the agent needs to face each of `targets` and to kick."""
    agent = layout.agent
    turns = np.abs(np.angle((targets - agent.position) * np.exp(-1j * agent.heading)))
    turn_rate = _MEAN_TURN_RATE_FRACTION * settings.robot.max_turn_rate_with_ball
    return np.asarray(_MIN_AIM_TIME_S + turns / turn_rate)


def _predict_opponents(layout: Layout, times: Floats) -> Points:
    """Return the opponents' positions after each of `times` (s), [opponents, times]."""
    times = np.minimum(times, _EXTRAPOLATION_TIME_S)
    positions = [robot.position + robot.velocity * times for robot in layout.opponents]
    return np.array(positions or [_NO_OPPONENT + 0 * times])


def _measure_lane_clearances(
    origins: Points, targets: Points, opponents: Points, ball_speed: float, settings: Settings
) -> Floats:
    """Return the lowest speed in m/s at which an opponent reaches each lane before the ball passes.

    It is negative if an opponent stands in the lane. The first axis of `opponents` is reduced, and
    the other axes are broadcast with `origins` and `targets`.
    """
    along, distances = _project_onto_lanes(origins, targets, opponents)
    gaps = distances - settings.robot.hold_distance
    return np.asarray((gaps / (_MIN_FLIGHT_TIME_S + along / max(ball_speed, 1e-6))).min(axis=0))


def _measure_shot_clearances(
    origins: Points,
    aims: Points,
    opponents: Points,
    speeds: Floats | float,
    head_starts: Floats | float,
    settings: Settings,
) -> Floats:
    """Return the lowest acceleration in m/s^2 with which an opponent blocks each shot.

    A shot is over before an opponent reaches its top speed. Each opponent starts
    `head_starts` seconds before the kick. The axes are as for lane clearances.
    """
    along, distances = _project_onto_lanes(origins, aims, opponents)
    reach = settings.robot.hold_distance
    times = np.maximum((along - reach) / np.maximum(speeds, 1e-6) + head_starts, _MIN_SHOT_TIME_S)
    return np.asarray((2 * (distances - reach) / times**2).min(axis=0))


def _project_onto_lanes(origins: Points, targets: Points, points: Points) -> tuple[Floats, Floats]:
    """Return how far along each lane its nearest point to each of `points` is, and the distance."""
    lanes = targets - origins
    lengths = np.maximum(np.abs(lanes), 1e-6)
    offsets = (points - origins) * lanes.conjugate() / lengths
    along = np.minimum(np.maximum(offsets.real, 0.0), lengths)
    return along, np.abs(offsets - along)


def _measure_tackle_speeds(
    layout: Layout, origins: Points, aim_times: Floats, settings: Settings
) -> Floats:
    """Return the lowest speed in m/s at which an opponent reaches the ball before each kick."""
    distances = np.abs(_predict_opponents(layout, np.zeros(1)) - origins).min(axis=0)
    return np.asarray((distances - 2 * settings.robot.hold_distance) / aim_times)

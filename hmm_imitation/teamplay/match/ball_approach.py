"""How the ball robot gets to the ball: intercepting, tackling, and lining up for a restart."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import (
    Kinematics,
    compute_dot_product,
    normalize_vector,
)
from hmm_imitation.teamplay.match.maneuver import FETCH_MODULE, TRAVEL_MODULE, Maneuver
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.world.records import SELF_NAME

_FETCH_DISTANCE_M, _FETCH_TIME_S = 1.5, 1.0
"""Within this distance or time of the ball, the module steers by the ball in every frame."""
_MAX_RECEPTION_OFFSET_M, _MIN_PASS_SPEED_M_S = 1.0, 1.0
_OVERSHOOT_M = 0.6
"""The way to the ball is extended by this, so that the robot does not brake before it."""
_DUEL_RADIUS_M, _STANDBY_DISTANCE_M = 1.0, 1.6
_BLOCK_DISTANCE_M, _TACKLE_DISTANCE_M, _MIN_TACKLE_COSINE = 0.8, 1.4, 0.3
_HOLDER_LEAD_S = 0.5
_LOST_RACE_MARGIN_S = 0.4
_STALL_TIMEOUT_S, _MAX_STALL_SPEED_M_S = 3.0, 0.25
"""The blocker goes round a holder that stands with the ball for this long."""
_RESTART_GAP_M, _RESTART_SPEED_M_S, _MIN_RESTART_COSINE = 0.3, 0.6, 0.8
_LINE_UP_TIMEOUT_S = 1.5


def find_receiver_block(
    state: MatchState, own_time_s: float, kinematics: Kinematics, settings: Settings
) -> complex | None:
    """Return the goal-side point at an opponent that receives a pass well before `own_time_s`."""
    if abs(state.ball.velocity) < _MIN_PASS_SPEED_M_S or own_time_s < _LOST_RACE_MARGIN_S:
        return None
    receptions = (kinematics.find_interception(robot, state.ball) for robot in state.opponents)
    first = min(receptions, key=lambda reception: reception.time_s, default=None)
    if first is None or first.time_s + _LOST_RACE_MARGIN_S > own_time_s:
        return None
    to_goal = normalize_vector(-settings.field.length / 2 - first.point)
    return first.point + _BLOCK_DISTANCE_M * to_goal


def plan_interception(state: MatchState, seen: Observation, kinematics: Kinematics) -> Maneuver:
    """Return the maneuver that reaches a free ball first."""
    ball, robot = state.ball, seen.robot
    time_s, point = kinematics.find_interception(robot, ball)
    offset = (robot.position - ball.position) * normalize_vector(ball.velocity).conjugate()
    is_incoming = (
        abs(ball.velocity) > _MIN_PASS_SPEED_M_S
        and offset.real > 0
        and abs(offset.imag) < _MAX_RECEPTION_OFFSET_M
    )
    is_near = time_s < _FETCH_TIME_S or abs(point - robot.position) < _FETCH_DISTANCE_M
    if seen.ball_sigma is not None and (is_incoming or is_near):
        return Maneuver("chase", FETCH_MODULE, None, point)
    station = point + _OVERSHOOT_M * normalize_vector(point - robot.position)
    return Maneuver("chase", TRAVEL_MODULE, station, point)


def plan_tackle(
    state: MatchState, seen: Observation, holder: MatchBody, settings: Settings
) -> Maneuver:
    """Return the maneuver that blocks the way to the goal, and takes the ball if it is exposed."""
    ball, position = state.ball.position, seen.robot.position
    own_goal = complex(-settings.field.length / 2)
    distance = abs(position - ball)
    if any(
        robot.name != SELF_NAME and abs(robot.position - ball) < min(_DUEL_RADIUS_M, distance)
        for robot in (*state.teammates, state.goalkeeper)
        if robot
    ):
        station = ball + _STANDBY_DISTANCE_M * normalize_vector(own_goal - ball)
        return Maneuver("support", TRAVEL_MODULE, station, None, holder.velocity)
    exposure = compute_dot_product(
        normalize_vector(ball - holder.position), normalize_vector(position - ball)
    )
    if distance < _TACKLE_DISTANCE_M and exposure > _MIN_TACKLE_COSINE:
        return Maneuver("tackle", FETCH_MODULE, None, ball)
    if state.hold_duration_s > _STALL_TIMEOUT_S and abs(holder.velocity) < _MAX_STALL_SPEED_M_S:
        station = ball + _BLOCK_DISTANCE_M * normalize_vector(ball - holder.position)
        return Maneuver("block", TRAVEL_MODULE, station)
    lead_s = min(_HOLDER_LEAD_S * max(distance - _BLOCK_DISTANCE_M, 0.0), 2 * _HOLDER_LEAD_S)
    center = holder.position + lead_s * holder.velocity
    to_goal = normalize_vector(own_goal - center)
    # A robot beside the line to the goal joins it early, and then advances along it.
    offset = (position - center) / to_goal
    station = center + max(_BLOCK_DISTANCE_M, min(abs(offset.imag), offset.real / 2)) * to_goal
    return Maneuver("block", TRAVEL_MODULE, station, None, holder.velocity)


def plan_restart_approach(
    state: MatchState, seen: Observation, aim: complex, elapsed_s: float | None, settings: Settings
) -> Maneuver:
    """Return the maneuver that lines up behind the ball for a kick at `aim`, and then takes it.

    `elapsed_s` is the time since `START`, or None before it.
    """
    ball, position = state.ball.position, seen.robot.position
    # A kick-off's taker has to wait in the own half.
    direction = 1 + 0j if state.restart == "kickoff" else normalize_vector(aim - ball)
    standoff = settings.robot.hold_distance + _RESTART_GAP_M
    if elapsed_s is not None and abs(ball - position) < 2 * standoff:
        cosine = compute_dot_product(normalize_vector(ball - position), direction)
        if cosine > _MIN_RESTART_COSINE or elapsed_s > _LINE_UP_TIMEOUT_S:
            return Maneuver("chase", FETCH_MODULE, None, ball, speed=_RESTART_SPEED_M_S)
    station = ball - standoff * direction
    if elapsed_s is None and abs(station - position) < _RESTART_GAP_M / 2:
        station = position
    return Maneuver("line_up", TRAVEL_MODULE, station)

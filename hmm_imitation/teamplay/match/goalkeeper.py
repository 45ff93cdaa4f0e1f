"""The goalkeeper's position, its blocking reflex, and the balls that it fetches."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import (
    Kinematics,
    compute_dot_product,
    normalize_vector,
)
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.world.geometry import clamp_magnitude

_MIN_SHOT_SPEED_M_S = 1.0
_SHOT_MARGIN_M = 0.5
"""A ball that would miss a post by less than this is blocked too."""
_FETCH_LEAD_S = 0.3
"""The goalkeeper leaves the goal only for a ball that it reaches this long before an opponent."""
_LINE_OFFSET_M = 0.35
_THREAT_DISTANCE_M, _MIN_GAP_M = 6.5, 0.9
"""The goalkeeper narrows the angle of a ball within the first distance, down to the second."""
_AIM_MARGIN_M = 0.6
"""The goalkeeper covers the side of a holder's aim that misses the goal by less than this."""
_LEAD_S, _MAX_RECEPTION_TIME_S = 0.2, 2.0
_ADVANCE_FRACTION = 0.5
"""Usual depth of the goalkeeper's position, as a fraction of the penalty area's."""


def find_blocking_point(ball: MatchBody, position: complex, settings: Settings) -> complex | None:
    """Return the point on the line of a shot that is nearest to `position`; None for no shot."""
    goal_x, velocity = -settings.field.length / 2, ball.velocity
    if velocity.real > -_MIN_SHOT_SPEED_M_S:
        return None
    crossing = ball.position + velocity * (goal_x - ball.position.real) / velocity.real
    if abs(crossing.imag) > settings.field.goal_width / 2 + _SHOT_MARGIN_M:
        return None
    direction = normalize_vector(velocity)
    distance = compute_dot_product(position - ball.position, direction)
    max_distance = abs(crossing - ball.position) - settings.robot.radius
    return ball.position + max(min(distance, max_distance), 0.0) * direction


def compute_guard_position(
    state: MatchState, kinematics: Kinematics, settings: Settings
) -> complex:
    """Return the position on the bisector of the angle under which a shot sees the goal."""
    field, hold_distance = settings.field, settings.robot.hold_distance
    goal_x, half_width = -field.length / 2, field.goal_width / 2
    if state.restart == "penalty":
        return complex(goal_x + min(_LINE_OFFSET_M, field.goal_area[0] / 2))
    # Every shot of a holder is on a line through its centre, wherever it swings the ball.
    holder = next((robot for robot in state.opponents if robot.name == state.holder), None)
    _, apex, velocity = holder or state.ball
    apex += _LEAD_S * velocity
    if not state.holder and state.opponents and abs(velocity) > _MIN_SHOT_SPEED_M_S:
        receptions = (kinematics.find_interception(robot, state.ball) for robot in state.opponents)
        time_s, point = min(receptions, key=lambda reception: reception.time_s)
        apex = point if time_s < _MAX_RECEPTION_TIME_S else apex
    apex = complex(max(apex.real, goal_x + _LINE_OFFSET_M), apex.imag)
    left, right = abs(apex - complex(goal_x, half_width)), abs(apex - complex(goal_x, -half_width))
    foot = complex(goal_x, half_width * (right - left) / (left + right))
    direction, distance = normalize_vector(apex - foot), abs(apex - foot)
    depth = field.penalty_area[0]
    advance = min(_ADVANCE_FRACTION * depth, distance / 2)
    is_own_ball = bool(state.holder) and holder is None
    if not (is_own_ball or state.restart) and distance < _THREAT_DISTANCE_M:
        advance = max(advance, min(depth, distance - _MIN_GAP_M))
    position = foot + advance * direction
    if holder and (facing := state.ball.position - holder.position).real < 0:
        aim_y = apex.imag + facing.imag * (goal_x - apex.real) / facing.real
        uncovered = half_width * direction.real * (1 - advance / distance) - hold_distance
        if abs(aim_y) < half_width + _AIM_MARGIN_M and uncovered > 0:
            position += 1j * direction * uncovered * clamp_magnitude(aim_y / half_width, 1.0)
    return complex(max(position.real, goal_x + _LINE_OFFSET_M), position.imag)


def is_goalkeeper_ball(
    state: MatchState, goalkeeper: MatchBody, kinematics: Kinematics, settings: Settings
) -> bool:
    """Return whether the ball is free, and the goalkeeper is first to it in its penalty area."""
    field, ball = settings.field, state.ball
    if state.holder or state.restart or (ball.position + 3 * ball.velocity).real > 0:
        return False
    time_s, point = kinematics.find_interception(goalkeeper, ball)
    depth, side = point.real + field.length / 2, abs(point.imag)
    if not (depth > 0 and depth < field.penalty_area[0] and side < field.penalty_area[1] / 2):
        return False
    if depth < field.goal_area[0] + settings.robot.radius and side < field.goal_area[1] / 2:
        return True
    return all(
        kinematics.find_interception(robot, ball).time_s > time_s + lead_s
        for robots, lead_s in ((state.opponents, _FETCH_LEAD_S), (state.teammates, -_FETCH_LEAD_S))
        for robot in robots
    )

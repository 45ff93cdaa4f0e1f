"""The goalkeeper's position, and the balls that it blocks or fetches."""

from hmm_imitation.sim.scripted.teams.skills import Action, Skills
from hmm_imitation.sim.scripted.teams.state import MatchState, Robot, normalize_vector

_MIN_SHOT_SPEED_M_S = 1.0
_ADVANCE_FRACTION = 0.3
"""Distance from the goal in running play, as a fraction of the penalty area's depth."""
_MIN_BALL_GAP_M, _BALL_LEAD_S = 1.2, 0.3


def compute_goalkeeper_action(state: MatchState, skills: Skills, robot: Robot) -> Action:
    """Block a shot, fetch a slow ball that no teammate is at, or else narrow the angle."""
    field, limits, goal = state.settings.field, state.settings.robot, -state.goal
    ball, velocity, facing = state.ball, state.ball_velocity, state.ball - robot.position
    is_loose = not (state.holder or state.restart)
    if is_loose and velocity.real < -_MIN_SHOT_SPEED_M_S:
        crossing = ball + velocity * (goal.real - ball.real) / velocity.real
        if abs(crossing.imag) < field.goal_width / 2 + limits.hold_distance:
            direction = normalize_vector(velocity)
            distance = min((-facing / direction).real, abs(crossing - ball) - limits.radius)
            target = ball + distance * direction
            return Action(target, facing, (target - robot.position) / _BALL_LEAD_S)
    elif is_loose and abs(ball - goal) < field.penalty_area[0]:
        gap = min(abs(other.position - ball) for other in state.teammates)
        if abs(facing) <= gap or gap > 2 * limits.hold_distance:
            return skills.intercept_ball(robot)
    ball = state.focus if state.restart else ball + _BALL_LEAD_S * velocity
    ball = complex(max(ball.real, goal.real + 2 * limits.radius), ball.imag)
    # The bisector of the angle between the posts meets the goal line at `foot`.
    left, right = (abs(goal + side * 0.5j * field.goal_width - ball) for side in (1, -1))
    foot = goal + 0.5j * field.goal_width * (right - left) / (right + left)
    direction = normalize_vector(ball - foot)
    advance = min(
        _ADVANCE_FRACTION * field.penalty_area[0] * direction.real,
        abs(ball - foot) - _MIN_BALL_GAP_M,
    )
    target = foot + (0.0 if state.restart == "penalty" else max(advance, 0.0)) * direction
    return Action(complex(max(target.real, goal.real + limits.radius), target.imag), facing)

"""Inference of the action that best matches an observed agent's motion."""

import math

from hmm_imitation.values.actions import Action
from hmm_imitation.values.packed_grids import Grid
from hmm_imitation.values.variables import BALL_INDEX, PackedSituation, compute_vector_angle
from hmm_imitation.world.geometry import get_bearing, wrap_angle

MIN_MOVING_SPEED_M_S = 0.2
"""Speed above which an observed agent counts as moving."""

_MIN_TURN_RAD = 0.02
_MAX_COURSE_ERROR_RAD = math.pi / 4 + 0.1
_ACTION_DIRECTIONS_RAD = (0.0, math.pi, math.pi / 2, -math.pi / 2)
"""Directions to, from, left of and right of a body, relative to its bearing."""


def infer_action(
    grid: Grid, velocity: complex, before: PackedSituation, after: PackedSituation
) -> int:
    """Infer an observed agent's action between two ticks.

    Args:
        grid: State and action space of the behaviour.
        velocity: The agent's velocity at the first tick, in its own frame.
        before: Its situation at the first tick.
        after: Its situation at the second tick.

    Returns:
        The value of the best matching `Action`, or of `STAY` if none matches.
    """
    ball, target = before.positions[BALL_INDEX], before.positions[grid.target]
    best, best_error = Action.STAY.value, math.inf
    if abs(velocity) > MIN_MOVING_SPEED_M_S:
        for action in range(Action.TO_BALL.value, Action.KICK.value):
            is_ball_relative = action <= Action.RIGHT_OF_BALL.value
            # With the ball held, only target-relative actions translate the robot. Before a kicking
            # behaviour has the ball, only ball-relative actions matter.
            is_irrelevant = (
                before.held if is_ball_relative else grid.ends_with_kick and not before.held
            )
            if grid.action_bits >> action & 1 and not is_irrelevant:
                course = get_bearing(velocity) - get_bearing(ball if is_ball_relative else target)
                error = abs(wrap_angle(course - _ACTION_DIRECTIONS_RAD[(action - 1) % 4]))
                if error < best_error:
                    best, best_error = action, error
    if best == Action.TO_TARGET.value and best_error <= _MAX_COURSE_ERROR_RAD:
        return best
    if before.held and grid.action_bits >> Action.LEFT_OF_BALL.value & 1:
        angle = compute_vector_angle(after.positions[BALL_INDEX], after.positions[grid.target])
        turn = wrap_angle(angle - compute_vector_angle(ball, target))
        if abs(turn) > _MIN_TURN_RAD:
            return Action.LEFT_OF_BALL.value if turn > 0 else Action.RIGHT_OF_BALL.value
    return best if best_error <= _MAX_COURSE_ERROR_RAD else Action.STAY.value

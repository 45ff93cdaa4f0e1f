"""Optimal assignment of robots to target positions."""

from collections.abc import Sequence

from scipy.optimize import linear_sum_assignment

from hmm_imitation.teamplay.match.state import MatchBody

_LOOKAHEAD_S = 0.6
"""A robot is assigned by its position after this time. All teammates see its velocity, so this is
a hysteresis on which they agree."""


def assign_positions(robots: Sequence[MatchBody], targets: Sequence[complex]) -> dict[str, int]:
    """Return the index in `targets` for each robot's name, by the least sum of squared distances.

    `targets` has at least as many entries as `robots`, and only the first ones are used.
    """
    points = [robot.position + _LOOKAHEAD_S * robot.velocity for robot in robots]
    costs = [[abs(target - point) ** 2 for target in targets[: len(robots)]] for point in points]
    _, columns = linear_sum_assignment(costs)
    return {robot.name: column for robot, column in zip(robots, columns.tolist(), strict=True)}

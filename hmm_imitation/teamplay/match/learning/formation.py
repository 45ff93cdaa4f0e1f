"""Evaluation of a learned formation: each role's target for a ball and its opponents."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.jit import compile_kernel
from hmm_imitation.teamplay.match.learning.clearances import compute_clearances
from hmm_imitation.teamplay.match.learning.model import GRID_SHAPE, Formation, to_points
from hmm_imitation.teamplay.match.learning.options import PASS_LENGTH_SCALE_M
from hmm_imitation.teamplay.match.learning.values import ReceptionValues, interpolate_value
from hmm_imitation.teamplay.soccer.geometry import Points

_HOLDER_DISTANCE_M, _KEEPER_DISTANCE_M = 1.0, 2.5
"""An opponent this near to the ball holds it, and one this near to its own goal keeps that."""
_OFFSETS = np.concatenate(
    [
        radius * np.exp(2j * np.pi * np.arange(n) / n)
        for radius, n in ((0, 1), (1, 6), (2, 8), (3, 8))
    ]
)
"""Offsets from a role's mean target among which the best to receive at is sought, in m."""
_TRAVEL_COST_PER_M = 0.3
"""Log-odds against an offset per metre from the nearest teammate; it acts as hysteresis."""
_MIN_FEASIBILITY = 0.3
"""Probability that a pass is played at all to a position whose lane is closed now."""
_MIN_SPACING_M, _LINE_MARGIN_M = 2.5, 0.6
"""An offset has to keep these distances from the ball and earlier roles, and from the lines."""


class FormationMap:
    """A `Formation` as arrays."""

    def __init__(self, formation: Formation, field_size: tuple[float, float]) -> None:
        roles = formation.roles
        grids = [*(role.targets for role in roles), *formation.threats]
        self._grid = np.column_stack(list(map(to_points, grids))).reshape(*GRID_SHAPE, -1)
        self._marking = np.reshape([role.marking for role in roles], (len(roles), -1))
        self._spreads = np.array([role.spread for role in roles])
        self._openness = np.array(formation.openness)
        self._is_symmetric, self._field_size = formation.is_symmetric, field_size

    def compute_targets(self, ball: complex, opponents: Points, is_right_wing: bool) -> Points:
        """Return each role's mean target. `is_right_wing` tells that the ball counts as y < 0."""
        if self._is_symmetric and is_right_wing:
            return self.compute_targets(ball.conjugate(), opponents.conj(), False).conj()
        return _compute_targets(self._grid, self._marking, ball, opponents, *self._field_size)

    def open_lanes(
        self,
        targets: Points,
        ball: complex,
        teammates: Points,
        opponents: Points,
        reception: ReceptionValues,
    ) -> Points:
        """Return `targets` moved to where a pass finds them.

        An offset's score is the log-odds that the mentor's robots ran there, plus the value of a
        pass to it. The rearmost of several roles seeks only a lane, and no ground.
        """
        corner = complex(*self._field_size) / 2
        return _open_lanes(
            targets, self._spreads, self._openness, ball, teammates, opponents, corner, *reception
        )


@compile_kernel
def rank_threats(ball: complex, opponents: Points, count: int, field_length: float) -> Points:
    """Return the `count` opponents nearest the own goal, but not holder or keeper; else NaN."""
    threats, goal = np.empty(count, np.complex128), field_length / 2
    holder, holder_m, previous_m = -1, _HOLDER_DISTANCE_M, -1.0
    for index, opponent in enumerate(opponents):
        if abs(opponent - ball) < holder_m:
            holder, holder_m = index, abs(opponent - ball)
    for rank in range(count):
        threats[rank], nearest_m = np.nan, np.inf
        for index, opponent in enumerate(opponents):
            is_threat = index != holder and abs(opponent - goal) > _KEEPER_DISTANCE_M
            if is_threat and previous_m < abs(opponent + goal) < nearest_m:
                threats[rank], nearest_m = opponent, abs(opponent + goal)
        previous_m = nearest_m
    return threats


@compile_kernel
def compute_marking_shifts(
    threats: Points, means: Points, ball: complex, field_length: float
) -> Points:
    """Return the vectors [3 K] that `Role.marking` weights, for K `threats` and their `means`."""
    shifts = np.zeros(3 * len(threats), np.complex128)
    for rank, threat in enumerate(threats):
        if not np.isnan(threat.real):
            shifts[3 * rank] = threat - means[rank]
            for index, point in enumerate((complex(-field_length / 2), ball)):
                actual, usual = point - threat, point - means[rank]
                change = actual / max(abs(actual), 1.0) - usual / max(abs(usual), 1.0)
                shifts[3 * rank + 1 + index] = change
    return shifts


@compile_kernel
def _compute_targets(
    grid: Points, marking: Floats, ball: complex, opponents: Points, length: float, width: float
) -> Points:
    x = min(max(ball.real / length + 0.5, 0.0), 1 - 1e-9) * (grid.shape[0] - 1)
    y = min(max(ball.imag / width + 0.5, 0.0), 1 - 1e-9) * (grid.shape[1] - 1)
    row, column, u, v = int(x), int(y), x % 1, y % 1
    targets = np.zeros(grid.shape[2], np.complex128)
    for role in range(len(targets)):
        near = (1 - v) * grid[row, column, role] + v * grid[row, column + 1, role]
        far = (1 - v) * grid[row + 1, column, role] + v * grid[row + 1, column + 1, role]
        targets[role] = (1 - u) * near + u * far
    means = targets[len(marking) :]
    shifts = compute_marking_shifts(
        rank_threats(ball, opponents, len(means), length), means, ball, length
    )
    for role in range(len(marking)):
        for index, shift in enumerate(shifts):
            targets[role] += marking[role, index] * shift
    return targets[: len(marking)]


@compile_kernel
def _open_lanes(
    targets: Points,
    spreads: Floats,
    openness: Floats,
    ball: complex,
    teammates: Points,
    opponents: Points,
    corner: complex,
    pass_weights: Floats,
    node_values: Floats,
) -> Points:
    moved, turnover_cost = targets.copy(), interpolate_value(node_values, -ball, corner)
    for role, target in enumerate(targets):
        points = target + _OFFSETS
        clearances, best_score = compute_clearances(ball, points, opponents), -np.inf
        for index, point in enumerate(points):
            spacing_m, travel_m = abs(point - ball), 1e3
            for other in moved[:role]:
                spacing_m = min(spacing_m, abs(other - point))
            margin_m = min(corner.real - abs(point.real), corner.imag - abs(point.imag))
            if index and (spacing_m < _MIN_SPACING_M or margin_m < _LINE_MARGIN_M):
                continue
            for teammate in teammates:
                travel_m = min(travel_m, abs(teammate - point))
            lane, space = clearances[index, 0], clearances[index, 1]
            score = openness[0] * lane + openness[1] * space - _TRAVEL_COST_PER_M * travel_m
            score -= 0.5 * (abs(point - target) / spreads[role]) ** 2
            log_odds = pass_weights[0] + pass_weights[1] * lane + pass_weights[2] * space
            log_odds += pass_weights[3] * abs(point - ball) / PASS_LENGTH_SCALE_M
            feasibility = _MIN_FEASIBILITY + (1 - _MIN_FEASIBILITY) * lane
            is_rearmost = 0 < role == len(targets) - 1
            value = interpolate_value(node_values, target if is_rearmost else point, corner)
            score += feasibility * (value + turnover_cost) / (1 + np.exp(-log_odds))
            if score > best_score:
                best_score, moved[role] = score, point
    return moved

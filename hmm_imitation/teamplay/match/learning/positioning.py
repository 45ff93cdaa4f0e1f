"""Learning a formation: a regression of the robots' targets on the ball and the opponents.

Robots have no fixed roles. Fitting alternates between assigning the robots of each sample to the
roles and a robust ridge regression for each role.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.hmm.arrays import Flags, Floats, Integers
from hmm_imitation.teamplay.match.learning.clearances import compute_clearances
from hmm_imitation.teamplay.match.learning.formation import compute_marking_shifts, rank_threats
from hmm_imitation.teamplay.match.learning.logit import fit_logit
from hmm_imitation.teamplay.match.learning.model import GRID_SHAPE, Formation, Role
from hmm_imitation.teamplay.match.learning.possessions import SegmentedMatch
from hmm_imitation.teamplay.match.learning.record import MISSING
from hmm_imitation.teamplay.soccer.geometry import Points, to_point

_MAX_ROLE_COUNT = _THREAT_COUNT = 3
"""Five robots, less the goalkeeper and the robot at the ball."""
_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 50, 1000
_LEAD_S = 0.7
"""A robot's target is taken to lie this far ahead on its course."""
_TRANSITION_TICKS = 25
"""For this long after a turnover, the robots are on their way from the other formation."""
_ITERATION_COUNT = 6
_CENTER_SPACING_FRACTION = 1 / 6
_LINEAR_RIDGE, _LOCAL_RIDGE, _MARKING_RIDGE = 0.3, 6.0, 20.0
_OUTLIER_SCALE_M, _MIN_SPREAD_M, _MISSING_COST = 0.7, 0.3, 1e4
_ASYMMETRY_FACTOR = 0.9
"""A formation is asymmetric only if that lowers the held-out error to this fraction."""
_TURNS = np.exp(2j * np.pi * np.arange(6) / 6)
"""Rotations of a robot's course that give the courses it did not take."""


class _Samples(NamedTuple):
    """The ball [N], the robots' targets and positions [N, A], and the opponents [N, B]."""

    ball: Points
    targets: Points
    positions: Points
    opponents: Points

    def select_rows(self, rows: Flags | slice) -> "_Samples":
        return _Samples(*(array[rows] for array in self))

    def mirror_to_left_wing(self) -> "_Samples":
        is_right = self.ball.imag < 0
        return _Samples(*(np.where(is_right, array.T.conj(), array.T).T for array in self))


class _Design(NamedTuple):
    """The regression's data.

    Attributes:
        basis: Regressors of the ball, [N, D].
        shifts: Regressors of the K threats, [N, 3 K].
        targets: The robots' targets in any order, [N, A].
        threats: [N, K].
        threat_weights: Weights of `basis` that give the threats' means, [D, K].
    """

    basis: Floats
    shifts: Points
    targets: Points
    threats: Points
    threat_weights: Points

    def select_rows(self, rows: Flags) -> "_Design":
        basis, shifts, targets, threats, weights = self
        return _Design(basis[rows], shifts[rows], targets[rows], threats[rows], weights)


class _Fit(NamedTuple):
    """For R roles, the complex `weights` [D, R] of the basis and the real ones of the shifts."""

    weights: Points
    marking: Floats

    def predict_targets(self, design: _Design) -> Points:
        return np.asarray(design.basis @ self.weights + design.shifts @ self.marking)


def learn_formation(
    matches: Sequence[SegmentedMatch], side: int, field_size: tuple[float, float]
) -> Formation | None:
    """Return the formation while `side` (1 own, -1 opponents) has the ball, or None if unshown."""
    samples = _collect_samples(matches, side, field_size)
    if len(samples.ball) < _MIN_SAMPLE_COUNT:
        return None
    counts = np.isfinite(samples.targets).sum(axis=1)
    role_count = min(int(np.percentile(counts, 75)), _MAX_ROLE_COUNT)
    mirrored = samples.mirror_to_left_wing()
    # In attack it is the opponents who follow, which a regression would read the wrong way round.
    threat_count = _THREAT_COUNT if side < 0 else 0
    designs = [_build_design(x, threat_count, field_size) for x in (samples, mirrored)]
    errors = [_compute_held_out_error(design, role_count) for design in designs]
    is_symmetric = bool(errors[0] > _ASYMMETRY_FACTOR * errors[1])
    samples, design = (mirrored, designs[1]) if is_symmetric else (samples, designs[0])

    fit = _fit_roles(design, role_count)
    means = fit.predict_targets(design)
    residuals = _assign_robots(samples.targets, means) - means
    spreads = np.sqrt(np.nanmean(abs(residuals) ** 2, axis=0) / 2).clip(_MIN_SPREAD_M)
    x, y = (
        np.linspace(-0.5, 0.5, n) * size for n, size in zip(GRID_SHAPE, field_size, strict=True)
    )
    grid_basis = _compute_basis((x[:, None] + 1j * y).ravel(), field_size)

    def tabulate_points(weights: Points) -> tuple[tuple[float, float], ...]:
        return tuple(map(to_point, grid_basis @ weights))

    # With fewer robots, an attack keeps its foremost roles and a defence its rearmost.
    priorities = np.argsort(-side * means.real.mean(axis=0))
    return Formation(
        roles=tuple(
            Role(
                targets=tabulate_points(fit.weights[:, role]),
                marking=fit.marking[:, role].round(3).reshape(-1, 3).tolist(),
                spread=round(spreads[role], 3),
            )
            for role in priorities
        ),
        threats=tuple(map(tabulate_points, design.threat_weights.T)),
        is_symmetric=is_symmetric,
        openness=_fit_openness(samples, means, spreads) if side > 0 else (0.0, 0.0),
    )


def _collect_samples(
    matches: Sequence[SegmentedMatch], side: int, field_size: tuple[float, float]
) -> _Samples:
    """Return ticks of open play, without the robot that holds, receives or chases the ball.

    During an own pass, the receiver's position stands for the ball's.
    """
    parts = []
    for record, restarts, possessions, sides in matches:
        ball, is_settled = record.ball.copy(), np.ones(len(sides), bool)
        for possession in possessions:
            is_settled[possession.first_tick :][:_TRANSITION_TICKS] = False
        for first_tick, last_tick, _ in restarts:
            is_settled[first_tick : last_tick + _TRANSITION_TICKS] = True
        at_ball = np.nan_to_num(abs(record.teammates - record.ball[:, None]), nan=np.inf).argmin(1)
        for hold, following in zip(record.holds, record.holds[1:], strict=False):
            if hold.receiver >= 0:
                flight = slice(hold.last_tick + 1, following.first_tick)
                at_ball[flight], ball[flight] = (
                    hold.receiver,
                    record.teammates[flight, hold.receiver],
                )
        positions = record.teammates.copy()
        positions[np.arange(len(positions)), at_ball] = MISSING
        targets = _clip_to_field(positions + _LEAD_S * record.velocities, field_size)
        is_usable = (sides == side) & is_settled & np.isfinite(targets + ball[:, None]).any(axis=1)
        parts.append(_Samples(ball, targets, positions, record.opponents).select_rows(is_usable))

    def join_arrays(arrays: Sequence[Points]) -> Points:
        width = max(_MAX_ROLE_COUNT, *(array.shape[1] for array in arrays))
        return np.concatenate(
            [
                np.c_[array, np.full((len(array), width - array.shape[1]), MISSING)]
                for array in arrays
            ]
        )

    balls, *others = zip(*parts, strict=True)
    samples = _Samples(np.concatenate(balls), *map(join_arrays, others))
    return samples.select_rows(slice(None, None, len(samples.ball) // _MAX_SAMPLE_COUNT + 1))


def _clip_to_field(points: Points, field_size: tuple[float, float]) -> Points:
    x, y = field_size[0] / 2, field_size[1] / 2
    return np.asarray(points.real.clip(-x, x) + 1j * points.imag.clip(-y, y))


def _compute_basis(ball: Points, field_size: tuple[float, float]) -> Floats:
    """Return the regressors [N, D], scaled so that one unit ridge gives each its own penalty.

    They are linear terms, the direction to the own goal, and Gaussian bumps on a grid.
    """
    length, width = field_size
    to_goal = (-length / 2 - ball) / np.maximum(abs(length / 2 + ball), 1.0)
    linear = np.c_[
        np.full(len(ball), 10.0), ball.real / 3, ball.imag / 3, to_goal.real, to_goal.imag
    ]
    spacing = _CENTER_SPACING_FRACTION * length
    x, y = (np.linspace(-size / 2, size / 2, round(size / spacing) + 1) for size in (length, width))
    local = np.exp(-0.5 * (abs(ball[:, None] - (x[:, None] + 1j * y).ravel()) / spacing) ** 2)
    return np.asarray(np.c_[linear / _LINEAR_RIDGE**0.5, local / _LOCAL_RIDGE**0.5])


def _build_design(samples: _Samples, threat_count: int, field_size: tuple[float, float]) -> _Design:
    basis, length = _compute_basis(samples.ball, field_size), field_size[0]
    threats = np.array(
        [
            rank_threats(ball, opponents[np.isfinite(opponents)], threat_count, length)
            for ball, opponents in zip(samples.ball, samples.opponents, strict=True)
        ]
    )
    weights = np.zeros((basis.shape[1], threat_count), complex)
    for rank, column in enumerate(threats.T):
        weights[:, rank] = _solve_ridge(basis, np.nan_to_num(column), 1.0 * np.isfinite(column))
    shifts = [
        compute_marking_shifts(*row, length)
        for row in zip(threats, basis @ weights, samples.ball, strict=True)
    ]
    return _Design(basis, np.array(shifts), samples.targets, threats, weights)


def _solve_ridge(basis: Floats, targets: Points, shares: Floats) -> Points:
    weighted = basis.T * shares
    return np.linalg.solve(weighted @ basis + np.eye(len(weighted)), weighted @ targets)


def _fit_roles(design: _Design, role_count: int) -> _Fit:
    """Return the fit with the least error, from roles along the field, across it, and marking."""
    robots = design.targets
    starts = [
        np.take_along_axis(robots, key.argsort(axis=1), 1) for key in (robots.real, robots.imag)
    ]
    if design.threats.size:
        starts.append(_assign_robots(robots, design.threats))
    fits = [_refine_roles(design, start[:, :role_count]) for start in starts]
    return min(fits, key=lambda fit: _compute_error(design, fit))


def _refine_roles(design: _Design, targets: Points) -> _Fit:
    basis, shifts, role_count = design.basis, design.shifts, targets.shape[1]
    fit = _Fit(
        np.zeros((basis.shape[1], role_count), complex), np.zeros((shifts.shape[1], role_count))
    )
    errors = np.zeros(targets.shape)
    for _ in range(_ITERATION_COUNT):
        all_shares = np.isfinite(targets) / np.hypot(1, np.nan_to_num(errors) / _OUTLIER_SCALE_M)
        for role, (points, shares) in enumerate(
            zip(np.nan_to_num(targets.T), all_shares.T, strict=True)
        ):
            fit.weights[:, role] = _solve_ridge(
                basis, points - shifts @ fit.marking[:, role], shares
            )
            weighted = shifts.conj().T * shares
            fit.marking[:, role] = np.linalg.solve(
                (weighted @ shifts).real + _MARKING_RIDGE * np.eye(len(weighted)),
                (weighted @ (points - basis @ fit.weights[:, role])).real,
            )
        means = fit.predict_targets(design)
        targets = _assign_robots(design.targets, means)
        errors = np.abs(targets - means)
    return fit


def _compute_error(design: _Design, fit: _Fit) -> float:
    means = fit.predict_targets(design)
    return float(np.nanmean(abs(_assign_robots(design.targets, means) - means)))


def _find_role_columns(robots: Points, means: Points) -> Integers:
    """Return the column of `robots` [N, A] that is assigned to each of the `means` [N, R]."""
    costs = np.nan_to_num(abs(means[:, :, None] - robots[:, None]) ** 2, nan=_MISSING_COST)
    return np.array([linear_sum_assignment(cost)[1] for cost in costs])


def _assign_robots(robots: Points, means: Points) -> Points:
    return np.take_along_axis(robots, _find_role_columns(robots, means), 1)


def _compute_held_out_error(design: _Design, role_count: int) -> float:
    """Return the mean error in m on every other tenth of the samples, after fitting the rest."""
    is_held_out = np.arange(len(design.basis)) * 10 // len(design.basis) % 2 == 1
    fit = _fit_roles(design.select_rows(~is_held_out), role_count)
    return _compute_error(design.select_rows(is_held_out), fit)


def _fit_openness(samples: _Samples, means: Points, spreads: Floats) -> tuple[float, float]:
    """Contrast where the robots run with where they could have run at the same speed.

    Their positions alone would show no preference, because the opponents follow them.
    """
    columns = _find_role_columns(samples.targets, means)
    starts, targets = (
        np.take_along_axis(x, columns, 1) for x in (samples.positions, samples.targets)
    )
    candidates = starts[..., None] + (targets - starts)[..., None] * _TURNS
    clearances = [
        compute_clearances(ball, points.ravel(), opponents[np.isfinite(opponents)])
        for ball, points, opponents in zip(samples.ball, candidates, samples.opponents, strict=True)
    ]
    distances = 0.5 * (abs(candidates - means[..., None]) / spreads[:, None]) ** 2
    features = np.c_[np.concatenate(clearances), -distances.ravel()].reshape(-1, len(_TURNS), 3)
    features = features[np.isfinite(targets).ravel()]
    weights, _ = fit_logit(features, np.ones(features.shape[:2], bool), np.zeros(3), np.eye(3))
    lane_weight, free_weight = (weights[:2].clip(0) / max(weights[2], 0.5)).round(3).tolist()
    return lane_weight, free_weight

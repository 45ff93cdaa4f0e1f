"""A parametric model of a value table: its peak and slope along each state variable.

A table is constant within each bin and noisy where experience is sparse. The model gives a gradient
direction at every position, which can be compared with motion in every frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.kernels import Records, pack_records
from hmm_imitation.recognition.kick_choice import compute_kick_preferences
from hmm_imitation.settings.definitions import STATE_VARIABLES
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.variables import (
    BALL_INDEX,
    DISTANCE,
    ENTITIES,
    QUANTITIES,
    PackedSituation,
    compute_vector_angle,
)
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.geometry import is_missing

_PEAK_VALUE_FRACTION = 0.97
"""In a kicking behaviour, bins with at least this fraction of the maximum value belong to the peak.
"""


@dataclass(slots=True)
class Slope:
    """Log V decreases by `steepness` per metre or unsigned radian of distance from `peak`.

    `quantity` and `entity` are indices in `QUANTITIES` and `ENTITIES`.
    """

    quantity: int
    entity: int
    peak: float
    steepness: float


@dataclass(slots=True)
class ValueGradientModel:
    """Gradient model of one behaviour's value table.

    Attributes:
        first_slope: Index of its first slope for a robot without the ball.
        end_slope: Index after its last slope. There are none before the first reward.
        approaches_ball: Whether the value depends only on the ball distance, and peaks at zero.
        aim: Unsigned angle in radians between ball and target at which a holder's value peaks; NaN
            if unknown or if the behaviour does not kick.
        first_preference: Index of its result of `compute_kick_preferences`, if it kicks.
    """

    first_slope: int
    end_slope: int
    approaches_ball: bool
    aim: float
    first_preference: int


class GradientModels(NamedTuple):
    """A `ValueGradientModel` record per behaviour, and the arrays that they index."""

    models: Records
    slopes: Records
    kick_preferences: Floats


def fit_gradient_models(
    tables: Sequence[tuple[StateGrid, Floats]], compiled: bool = True
) -> GradientModels:
    """Fit a model to each grid and its values [state], for a `compiled` or interpreted kernel."""
    models, all_slopes, preferences = [], list[Slope](), np.zeros(0)
    for grid, values in tables:
        slopes, aim = _fit_slopes(grid, values)
        approaches_ball = [(s.quantity, s.entity, s.peak) for s in slopes] == [
            (DISTANCE, BALL_INDEX, 0.0)
        ]
        first, end = len(all_slopes), len(all_slopes) + len(slopes)
        models.append(ValueGradientModel(first, end, approaches_ball, aim, len(preferences)))
        all_slopes += slopes
        if grid.definition.ends_with_kick:
            preferences = np.concatenate([preferences, compute_kick_preferences(grid, values)])
    return GradientModels(
        pack_records(ValueGradientModel, models, compiled),
        pack_records(Slope, all_slopes, compiled),
        preferences,
    )


def compute_gradient(slopes: Records, situation: PackedSituation) -> complex:
    """Return the unit gradient of the value with respect to the agent's position; 0 if undefined.

    All other bodies are treated as stationary, so a ball rolling towards the agent gives no
    evidence.
    """
    gradient, ball = 0j, situation.positions[BALL_INDEX]
    for slope in slopes:
        body = situation.positions[slope.entity]
        if slope.quantity == DISTANCE:
            distance = max(abs(body), 1e-6)
            gradient += math.copysign(slope.steepness, distance - slope.peak) / distance * body
        else:
            angle = compute_vector_angle(ball, body)
            weight = math.copysign(slope.steepness, angle * (slope.peak - abs(angle)))
            gradient += weight * (_compute_bearing_gradient(body) - _compute_bearing_gradient(ball))
    return 0j if is_missing(gradient) or gradient == 0 else gradient * (1 / abs(gradient))


def _fit_slopes(grid: StateGrid, values: Floats) -> tuple[list[Slope], float]:
    """Return slopes and aim. With a loose ball, a kicking behaviour uses the ball distance only."""
    definition, slopes, aim = grid.definition, [], math.nan
    for axis, name in enumerate(grid.variable_names):
        quantity, entity = STATE_VARIABLES[name]
        is_aim_variable = (
            definition.ends_with_kick and quantity == "angle" and entity == definition.target
        )
        if quantity == "gap" or (
            definition.ends_with_kick and name != "ball_distance" and not is_aim_variable
        ):
            continue
        fit = _fit_slope(grid, values * grid.held_mask if is_aim_variable else values, axis)
        if fit and is_aim_variable:
            aim = fit[0]
        elif fit:
            slopes.append(Slope(QUANTITIES.index(quantity), ENTITIES.index(entity), *fit))
    steepest = max((slope.steepness for slope in slopes), default=1.0)
    for slope in slopes:
        slope.steepness /= steepest
    return slopes, aim


def _fit_slope(
    grid: StateGrid, values: NDArray[np.float64], axis: int
) -> tuple[float, float] | None:
    """Return peak and steepness of the maximum value per bin along `axis`, or None if
    it is flat.
    """
    other_axes = tuple(other for other in range(len(grid.shape)) if other != axis)
    best, centers = values.reshape(grid.shape).max(axis=other_axes), grid.compute_bin_centers(axis)
    if grid.is_angle(axis):
        half = len(best) // 2
        best, centers = np.maximum(best, best[::-1])[half:], centers[half:]
    is_positive = best > 0
    peak_bins = np.flatnonzero(
        best >= best.max() * (_PEAK_VALUE_FRACTION if grid.definition.ends_with_kick else 1.0)
    )
    if is_positive.sum() < 2:
        return None
    peak = 0.0 if peak_bins[0] == 0 else float(centers[peak_bins].mean())
    if grid.is_angle(axis) and peak_bins[0] > 0 and peak_bins[-1] == len(best) - 1:
        peak = math.pi
    peak_distances, log_ratios = (
        np.abs(centers[is_positive] - peak),
        np.log(best.max() / best[is_positive]),
    )
    steepness = float(peak_distances @ log_ratios / (peak_distances @ peak_distances))
    return (peak, steepness) if steepness > 0 else None


def _compute_bearing_gradient(position: complex) -> complex:
    """Return the gradient of the bearing of `position` with respect to the agent's position."""
    squared = max(position.real**2 + position.imag**2, 1e-6)
    return complex(position.imag / squared, -position.real / squared)

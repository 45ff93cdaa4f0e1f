"""Interacting multiple model (IMM) filter of Blom, with two constant-velocity Kalman filters.

Model 0 is steady motion and model 1 a maneuver. A belief is one array [model, 6, 4]: row 0 is the
mean (x, y, vx, vy), rows 1 to 4 are the covariance, and row 5 starts with the model's probability.
Measurement noise is given along and across the line of sight, so that the poor distance of a far
object does not disturb its bearing.
"""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.world.arrays import Floats

_PROBABILITY_ROW = 5


@compile_kernel
def _compute_measurement_covariance(
    angle: float, sigma_along: float, sigma_across: float
) -> tuple[float, float, float]:
    """Return the covariance (xx, xy, yy) for the sigmas along and across the direction `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    a, b = sigma_along**2, sigma_across**2
    return a * cos**2 + b * sin**2, (a - b) * cos * sin, a * sin**2 + b * cos**2


@compile_kernel
def initialize_belief(
    x: float, y: float, angle: float, sigma_along: float, sigma_across: float, speed_sigma: float
) -> Floats:
    """Create the belief after a first measurement at (`x`, `y`), with zero mean velocity.

    `sigma_along` and `sigma_across` refer to the line of sight `angle`. `speed_sigma` is the
    initial velocity uncertainty of the maneuver model.
    """
    belief = np.zeros((2, 6, 4))
    xx, xy, yy = _compute_measurement_covariance(angle, sigma_along, sigma_across)
    for model in range(2):
        model_belief = belief[model]
        model_belief[0, 0], model_belief[0, 1] = x, y
        model_belief[1, 0], model_belief[1, 1], model_belief[2, 0], model_belief[2, 1] = (
            xx,
            xy,
            xy,
            yy,
        )
        model_belief[3, 2] = model_belief[4, 3] = speed_sigma**2 if model else 0.04
        model_belief[_PROBABILITY_ROW, 0] = 0.1 if model else 0.9
    return belief


@compile_kernel
def predict_belief(
    belief: Floats,
    dt: float,
    steady_noise: float,
    maneuver_noise: float,
    maneuver_start_rate: float,
    maneuver_end_rate: float,
) -> None:
    """Mix the two models and propagate `belief` in place.

    Args:
        belief: Belief [2, 6, 4].
        dt: Time step, seconds.
        steady_noise: Acceleration noise density of the steady model, m^2/s^3.
        maneuver_noise: Acceleration noise density of the maneuver model, m^2/s^3.
        maneuver_start_rate: Transition rate from steady motion to a maneuver, 1/s.
        maneuver_end_rate: Transition rate from a maneuver to steady motion, 1/s.
    """
    prior_belief = belief.copy()
    for model in range(2):
        model_belief, model_prior, other_prior = (
            belief[model],
            prior_belief[model],
            prior_belief[1 - model],
        )
        stay_weight = (
            math.exp(-dt * (maneuver_end_rate if model else maneuver_start_rate))
            * model_prior[_PROBABILITY_ROW, 0]
        )
        switch_weight = (
            1 - math.exp(-dt * (maneuver_start_rate if model else maneuver_end_rate))
        ) * other_prior[_PROBABILITY_ROW, 0]
        mixing_weight = switch_weight / (stay_weight + switch_weight + 1e-300)
        model_belief[_PROBABILITY_ROW, 0] = stay_weight + switch_weight
        for i in range(4):
            model_belief[0, i] += mixing_weight * (other_prior[0, i] - model_prior[0, i])
            for j in range(4):
                mean_spread = (
                    (1 - mixing_weight)
                    * (other_prior[0, i] - model_prior[0, i])
                    * (other_prior[0, j] - model_prior[0, j])
                )
                model_belief[1 + i, j] += mixing_weight * (
                    other_prior[1 + i, j] - model_prior[1 + i, j] + mean_spread
                )
        for i in range(2):
            model_belief[0, i] += dt * model_belief[0, i + 2]
            for j in range(4):
                model_belief[1 + i, j] += dt * model_belief[3 + i, j]
        for i in range(2):
            for j in range(4):
                model_belief[1 + j, i] += dt * model_belief[1 + j, i + 2]
        noise = maneuver_noise if model else steady_noise
        for i in range(2):
            model_belief[1 + i, i] += noise * dt**3 / 3
            model_belief[1 + i, i + 2] += noise * dt**2 / 2
            model_belief[3 + i, i] += noise * dt**2 / 2
            model_belief[3 + i, i + 2] += noise * dt


@compile_kernel
def compute_squared_mahalanobis(
    belief: Floats,
    x: float,
    y: float,
    angle: float,
    sigma_along: float,
    sigma_across: float,
    tolerance_m: float,
) -> float:
    """Return the squared Mahalanobis distance of a measurement under the better-fitting model.

    `tolerance_m` is an additional isotropic standard deviation.
    """
    xx, xy, yy = _compute_measurement_covariance(angle, sigma_along, sigma_across)
    min_distance = math.inf
    for model in range(2):
        model_belief = belief[model]
        a, b, c = (
            model_belief[1, 0] + xx + tolerance_m**2,
            model_belief[1, 1] + xy,
            model_belief[2, 1] + yy + tolerance_m**2,
        )
        dx, dy = x - model_belief[0, 0], y - model_belief[0, 1]
        min_distance = min(
            min_distance, (c * dx * dx - 2 * b * dx * dy + a * dy * dy) / (a * c - b * b)
        )
    return min_distance


@compile_kernel
def update_belief(
    belief: Floats, x: float, y: float, angle: float, sigma_along: float, sigma_across: float
) -> None:
    """Update `belief` and the model probabilities in place with the measurement (`x`, `y`)."""
    xx, xy, yy = _compute_measurement_covariance(angle, sigma_along, sigma_across)
    prior_belief = belief.copy()
    log_odds = 0.0
    for model in range(2):
        model_belief, model_prior = belief[model], prior_belief[model]
        a, b, c = model_prior[1, 0] + xx, model_prior[1, 1] + xy, model_prior[2, 1] + yy
        determinant = a * c - b * b
        a, b, c = c / determinant, -b / determinant, a / determinant
        dx, dy = x - model_prior[0, 0], y - model_prior[0, 1]
        for i in range(4):
            gain_x = model_prior[1 + i, 0] * a + model_prior[1 + i, 1] * b
            gain_y = model_prior[1 + i, 0] * b + model_prior[1 + i, 1] * c
            model_belief[0, i] += gain_x * dx + gain_y * dy
            for j in range(i + 1):
                model_belief[1 + i, j] = (
                    model_prior[1 + i, j] - gain_x * model_prior[1, j] - gain_y * model_prior[2, j]
                )
                model_belief[1 + j, i] = model_belief[1 + i, j]
        log_likelihood = -0.5 * (
            a * dx * dx + 2 * b * dx * dy + c * dy * dy + math.log(determinant)
        )
        log_odds += (log_likelihood + math.log(model_prior[_PROBABILITY_ROW, 0] + 1e-12)) * (
            1 if model else -1
        )
    belief[1, _PROBABILITY_ROW, 0] = 1 / (1 + math.exp(min(max(-log_odds, -20.0), 20.0)))
    belief[0, _PROBABILITY_ROW, 0] = 1 - belief[1, _PROBABILITY_ROW, 0]


@compile_kernel
def compute_state_estimate(
    belief: Floats, x: float, y: float
) -> tuple[float, float, float, float, float, float]:
    """Return the mixed mean (x, y, vx, vy), then two position sigmas.

    The sigmas are along and across the line of sight from (`x`, `y`).
    """
    steady_belief, maneuver_belief, mixing_weight = (
        belief[0],
        belief[1],
        belief[1, _PROBABILITY_ROW, 0],
    )
    mean = np.empty(4)
    for i in range(4):
        mean[i] = steady_belief[0, i] + mixing_weight * (
            maneuver_belief[0, i] - steady_belief[0, i]
        )
    xx = steady_belief[1, 0] + mixing_weight * (maneuver_belief[1, 0] - steady_belief[1, 0])
    xy = steady_belief[1, 1] + mixing_weight * (maneuver_belief[1, 1] - steady_belief[1, 1])
    yy = steady_belief[2, 1] + mixing_weight * (maneuver_belief[2, 1] - steady_belief[2, 1])
    angle = math.atan2(mean[1] - y, mean[0] - x)
    cos, sin = math.cos(angle), math.sin(angle)
    variance_along = xx * cos**2 + 2 * xy * cos * sin + yy * sin**2
    variance_across = max(xx + yy - variance_along, 0.0)
    return (
        mean[0],
        mean[1],
        mean[2],
        mean[3],
        math.sqrt(max(variance_along, 0.0)),
        math.sqrt(variance_across),
    )

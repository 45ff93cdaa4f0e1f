"""Step L-1: fitting each basic play to its labelled examples."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission, GaussianEmission
from hmm_imitation.hmm.play_fitter import DEFAULT_CONTEXT_RADII, PlayFitter, concatenate_emissions
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.world.errors import InputError


def fit_basic_plays(
    examples: Mapping[str, Sequence[Floats]],
    state_count: int,
    rng: np.random.Generator,
    *,
    symbol_count: int | None = None,
    variance_floor: ArrayLike | None = None,
    left_to_right: bool = False,
    max_iterations: int = 30,
    context_radii: Sequence[int] = DEFAULT_CONTEXT_RADII,
) -> BasicPlays:
    """Fit one HMM per play by Baum-Welch.

    Args:
        examples: Example sequences [T, D] by play name; NaN marks a missing value.
        state_count: Number of states S per play.
        rng: Random generator for initialization and subsampling.
        symbol_count: Alphabet size K for categorical observations; None for Gaussian ones.
        variance_floor: Minimum variance of each feature, [D]. By default, a state's standard
            deviation is at least 1/20 of the typical one within a play.
        left_to_right: Forbid transitions to earlier states.
        max_iterations: Maximum number of EM iterations per play.
        context_radii: One k-means initialization is tried for each; fewer are faster but less
            accurate.

    Raises:
        InputError: A play has no observation, or the examples differ in their feature count.
    """
    sequences = _validate_examples(examples)
    pooled_emission, floor = estimate_pooled_emission(
        list(sequences.values()), symbol_count, variance_floor
    )
    fitted_plays = [
        PlayFitter(name, play_examples, pooled_emission, state_count, floor, left_to_right).fit(
            rng, max_iterations, context_radii
        )
        for name, play_examples in sequences.items()
    ]
    return BasicPlays(
        tuple(sequences),
        np.concatenate([play.initial for play in fitted_plays]),
        np.concatenate([play.transitions for play in fitted_plays]),
        concatenate_emissions([play.emission for play in fitted_plays], axis=0),
    )


def _validate_examples(examples: Mapping[str, Sequence[Floats]]) -> dict[str, list[Floats]]:
    """Return the non-empty examples as float arrays; raise `InputError` if invalid."""
    sequences = {
        name: [np.asarray(example, dtype=float) for example in play_examples if len(example)]
        for name, play_examples in examples.items()
    }
    if not sequences:
        raise InputError("no basic play has an example; label at least one")
    for name, play_examples in sequences.items():
        if not any(np.isfinite(example).any() for example in play_examples):
            raise InputError(f"the play {name!r} has no example with an observation; give it one")
    shapes = {
        example.shape[1:] for play_examples in sequences.values() for example in play_examples
    }
    if len(shapes) > 1 or len(shapes.pop()) != 1:
        raise InputError("every example must be steps x features, with the same features")
    return sequences


def estimate_pooled_emission(
    examples_by_play: Sequence[Sequence[Floats]],
    symbol_count: int | None,
    variance_floor: ArrayLike | None = None,
) -> tuple[Emission, Floats]:
    """Estimate a single-state emission that covers the examples of all plays.

    Args:
        examples_by_play: For each play, its example sequences [T, D].
        symbol_count: Alphabet size K, or None for Gaussian features.
        variance_floor: Requested minimum variances [D], or None for the default.

    Returns:
        The emission, with M = S = 1, and the effective variance floor [D].
    """
    feature_count = examples_by_play[0][0].shape[1]
    if symbol_count is not None:
        return CategoricalEmission(
            np.full((1, 1, feature_count, symbol_count), 1 / symbol_count)
        ), np.zeros(feature_count)
    center, spread, within_play_spread = np.array(
        [
            _estimate_feature_scale(
                [
                    np.concatenate([x[:, column] for x in play_examples])
                    for play_examples in examples_by_play
                ]
            )
            for column in range(feature_count)
        ]
    ).T
    requested_floor = (
        (within_play_spread / 20) ** 2
        if variance_floor is None
        else np.asarray(variance_floor, float)
    )
    floor = np.maximum(requested_floor, (spread / 1e4) ** 2)
    spread = np.maximum(spread, np.sqrt(floor))
    return GaussianEmission(
        center[None, None], (2 * spread[None, None]) ** 2, center, spread
    ), floor


def _estimate_feature_scale(values_by_play: list[Floats]) -> tuple[float, float, float]:
    """Return one feature's centre, overall spread and median within-play spread.

    All plays have equal weight, whatever their length.
    """
    finite_values = [values[np.isfinite(values)].clip(-1e100, 1e100) for values in values_by_play]
    # Winsorize within each play: that removes outliers but keeps the values that distinguish a
    # short play.
    winsorized = [
        x.clip(*np.quantile(x, [0.03, 0.97], method="nearest")) for x in finite_values if len(x)
    ]
    means, variances = np.array([(x.mean(), x.var()) for x in winsorized] or [(0.0, 0.0)]).T
    center, spread = means.mean(), np.sqrt(means.var() + variances.mean())
    if spread <= 1e-12 * abs(center) + 1e-100:
        return center, 1.0, 1.0
    nonzero_variances = variances[variances > (spread / 1e6) ** 2]
    return (
        center,
        spread,
        np.sqrt(np.median(nonzero_variances)) if len(nonzero_variances) else spread,
    )

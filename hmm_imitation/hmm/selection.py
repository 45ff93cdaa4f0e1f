"""Selection of the number of states per basic play by held-out likelihood."""

from collections.abc import Mapping, Sequence

import numpy as np

from hmm_imitation.hmm.arrays import Floats, concatenate_sequences
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.hmm.play_fitter import sample_segments
from hmm_imitation.hmm.smoothing import run_forward_backward
from hmm_imitation.hmm.upper import create_sticky_upper_model

CANDIDATE_STATE_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 45)
_MIN_GAIN_PER_STEP = 0.02
"""Minimum gain in held-out log likelihood per step that justifies more states."""

_MAX_CANDIDATES_WITHOUT_GAIN = 2


def select_state_count(
    examples: Mapping[str, Sequence[Floats]],
    rng: np.random.Generator,
    symbol_count: int | None = None,
) -> int:
    """Return the state count that best predicts a held-out third of each play's examples.

    Args:
        examples: Example sequences [T, D] by play name.
        rng: Random generator for subsampling and fitting.
        symbol_count: Alphabet size for categorical observations; None for Gaussian ones.
    """
    training_examples, held_out = {}, []
    for name, play_examples in examples.items():
        sample = sample_segments(play_examples, rng)
        if len(sample) >= 3:
            held_out += sample[::3]
            del sample[::3]
        else:
            held_out += [x[len(x) - len(x) // 3 :] for x in sample if len(x) >= 3]
            sample = [x[: len(x) - len(x) // 3] for x in sample]
        training_examples[name] = (
            sample if any(np.isfinite(x).any() for x in sample) else list(play_examples)
        )
    if not held_out:
        return 1
    observations, start_mask = concatenate_sequences(held_out)
    min_gain = _MIN_GAIN_PER_STEP * len(observations)
    best_index, best_score = 0, -np.inf
    for index, state_count in enumerate(CANDIDATE_STATE_COUNTS):
        if index > best_index + _MAX_CANDIDATES_WITHOUT_GAIN:
            break
        plays = fit_basic_plays(
            training_examples,
            state_count,
            rng,
            symbol_count=symbol_count,
            max_iterations=5,
            context_radii=(1,),
        )
        upper = create_sticky_upper_model(plays, np.inf)
        score = run_forward_backward(
            plays, upper, observations, start_mask=start_mask
        ).log_likelihood
        if score > best_score + min_gain:
            best_index, best_score = index, score
    return CANDIDATE_STATE_COUNTS[best_index]

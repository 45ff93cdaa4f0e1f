"""Random hierarchical HMMs, their equivalents in hmmlearn, and inference on whole sequences."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats, normalize_rows
from hmm_imitation.hmm.emissions import CategoricalEmission
from hmm_imitation.hmm.forward_pass import FactoredChain, create_likelihood_function
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import UpperModel, create_random_upper_model
from hmm_imitation.hmm.viterbi import ViterbiPath, decode_chain

SYMBOL_COUNT = 49


def create_random_model(play_count: int, state_count: int, rng: np.random.Generator):
    """Create random basic plays and an upper model in which all probabilities are positive."""
    plays = BasicPlays(
        tuple(map(str, range(play_count))),
        normalize_rows(rng.random((play_count, state_count))),
        normalize_rows(rng.random((play_count, state_count, state_count))),
        CategoricalEmission(normalize_rows(rng.random((play_count, state_count, 1, SYMBOL_COUNT)))),
    )
    return plays, create_random_upper_model(plays, rng)


def flatten_model(plays: BasicPlays, upper: UpperModel):
    """Return the start, transition and emission probabilities of the equivalent flat HMM."""
    size = plays.initial.size
    transitions = np.einsum("min,mnj->minj", upper.exits, upper.entries)
    for m, within in enumerate(plays.transitions):
        transitions[m, :, m] = upper.exits[m, :, m, None] * within
    start = (upper.start[:, None] * plays.initial).ravel()
    return start, transitions.reshape(size, size), plays.emission.probabilities.reshape(size, -1)


def create_hmmlearn_model(plays: BasicPlays, upper: UpperModel):
    """Create the flat model in hmmlearn, configured for one Baum-Welch iteration per `fit`."""
    from hmmlearn.hmm import CategoricalHMM

    model = CategoricalHMM(
        plays.initial.size,
        n_features=SYMBOL_COUNT,
        n_iter=1,
        init_params="",
        implementation="scaling",
    )
    model.startprob_, model.transmat_, model.emissionprob_ = flatten_model(plays, upper)
    return model


def decode_viterbi_path(
    plays: BasicPlays, upper: UpperModel, observations: Floats, gates: Floats | None = None
) -> ViterbiPath:
    """Return the most probable path for `observations` [T, D] and optional `gates` [T, M, M]."""
    chain = FactoredChain.from_models(plays, upper)
    return decode_chain(
        chain, len(observations), create_likelihood_function(plays, observations), gates
    )


def filter_states(
    plays: BasicPlays, upper: UpperModel, observations: Floats, gates: Floats | None = None
) -> Floats:
    """Return the beliefs [T, M, S] for `observations` [T, D] and optional `gates` [T, M, M]."""
    forward_blocks = FactoredChain.from_models(plays, upper).iterate_forward_blocks(
        len(observations), create_likelihood_function(plays, observations), gates
    )
    beliefs = np.empty((len(observations), plays.initial.size))
    for forward_block in forward_blocks:
        beliefs[forward_block.block] = forward_block.alphas[1:]
    return beliefs.reshape(-1, *plays.initial.shape)

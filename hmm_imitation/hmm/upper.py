"""The upper model: one agent's transitions between plays (Noda, section 3.2)."""

from dataclasses import dataclass

import numpy as np

from hmm_imitation.hmm.arrays import Floats, check_distributions, normalize_rows
from hmm_imitation.hmm.plays import BasicPlays


@dataclass(frozen=True, eq=False)
class UpperModel:
    """Transition probabilities between plays.

    From state i of play m, an agent stays in the play and moves to state j with probability f_mim
    p_mij, or switches to state j of play n with probability f_min g_mnj. The initial distribution
    is e_m r_mi.

    Attributes:
        start: Initial play probabilities, the paper's E, [M].
        exits: Next-play probabilities, the paper's F, [M, S, M].
        entries: Entry state probabilities, the paper's G, [M, M, S].
    """

    start: Floats
    exits: Floats
    entries: Floats

    def __post_init__(self) -> None:
        check_distributions("first-play probabilities", self.start, (None,))
        play_count = len(self.start)
        check_distributions("exit probabilities", self.exits, (play_count, None, play_count))
        check_distributions(
            "entry probabilities", self.entries, (play_count, play_count, self.exits.shape[1])
        )


def create_sticky_upper_model(plays: BasicPlays, mean_duration_steps: float) -> UpperModel:
    """Create an upper model with uniform switches, in which a play lasts `mean_duration_steps`."""
    play_count, state_count = plays.initial.shape
    exit_probability = 1 / max(mean_duration_steps, 1.0) if play_count > 1 else 0.0
    play_transitions = np.where(
        np.eye(play_count, dtype=bool),
        1 - exit_probability,
        exit_probability / max(play_count - 1, 1),
    )
    return UpperModel(
        np.full(play_count, 1 / play_count),
        np.repeat(play_transitions[:, None, :], state_count, axis=1),
        np.repeat(plays.initial[None], play_count, axis=0),
    )


def create_random_upper_model(
    plays: BasicPlays, rng: np.random.Generator, exit_probability: float = 0.1
) -> UpperModel:
    """Create a random upper model (step L-2) that leaves a play with at most `exit_probability`.

    The paper specifies no distribution. If plays initially change at most steps, EM converges to a
    lower likelihood, with spurious switches wherever plays have similar emissions.
    """
    play_count, state_count = plays.initial.shape
    random_exits = normalize_rows(rng.random((play_count, state_count, play_count)))
    return UpperModel(
        normalize_rows(rng.random((play_count,))),
        exit_probability * random_exits + (1 - exit_probability) * np.eye(play_count)[:, None, :],
        normalize_rows(rng.random((play_count, play_count, state_count))),
    )

"""Steps L-3 to L-6: Baum-Welch for the upper model over fixed basic plays, and gate counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, concatenate_sequences, normalize_rows
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.smoothing import iterate_posteriors, run_forward_backward
from hmm_imitation.hmm.upper import UpperModel

MAX_ITERATIONS = 200
CONVERGENCE_THRESHOLD = 1e-5
"""EM stops when an iteration increases the objective by less than this per time step."""
_MISLABEL_WEIGHT = 1e-12


class DirichletPrior(NamedTuple):
    """Dirichlet pseudo-counts, added to the counts for E [M], F [M, S, M] and G [M, M, S]."""

    start: Floats
    exits: Floats
    entries: Floats

    def compute_mode(self) -> UpperModel:
        """Return the upper model estimated from the pseudo-counts alone."""
        return UpperModel(*(normalize_rows(counts) for counts in self))

    def compute_log_density(self, upper: UpperModel) -> float:
        """Return the log prior density of `upper`, up to an additive constant."""
        pairs = zip(self, (upper.start, upper.exits, upper.entries), strict=True)
        return sum(float((counts * np.log(values)).sum()) for counts, values in pairs)


def iterate_em(
    plays: BasicPlays,
    upper: UpperModel,
    sequences: Sequence[Floats],
    prior: DirichletPrior | None = None,
    labels: Sequence[Integers] | None = None,
) -> Iterator[tuple[float, UpperModel]]:
    """Iterate EM on the upper model without end; the basic plays stay fixed.

    Args:
        plays: Basic plays.
        upper: Initial upper model, which is yielded first.
        sequences: Observation sequences, each [T, D].
        prior: Pseudo-counts for MAP estimation, or None for maximum likelihood.
        labels: Known play indices [T] of each sequence, with -1 where unknown, or None.

    Yields:
        The objective, and the model that attains it. The objective is the log likelihood of
        `sequences` plus the log density of `prior`; it never decreases.
    """
    observations, start_mask = concatenate_sequences(sequences)
    weights = None if labels is None else _weight_labeled_moves(plays, np.concatenate(labels))
    while True:
        objective, counts = run_forward_backward(
            plays, upper, observations, weights, start_mask=start_mask
        )
        start, exits, entries = counts.initial.sum(axis=1), counts.exits, counts.entries
        if prior is not None:
            objective += prior.compute_log_density(upper)
            start, exits, entries = (
                start + prior.start,
                exits + prior.exits,
                entries + prior.entries,
            )
        yield objective, upper
        upper = UpperModel(
            normalize_rows(start),
            normalize_rows(exits, upper.exits),
            normalize_rows(entries, upper.entries),
        )


def fit_upper_model(
    plays: BasicPlays,
    upper: UpperModel,
    sequences: Sequence[Floats],
    prior: DirichletPrior | None = None,
    labels: Sequence[Integers] | None = None,
) -> UpperModel:
    """Run `iterate_em` until `CONVERGENCE_THRESHOLD` or `MAX_ITERATIONS`; return the last model."""
    min_gain, objective = (
        CONVERGENCE_THRESHOLD * sum(len(sequence) for sequence in sequences),
        -np.inf,
    )
    em_iterations = iterate_em(plays, upper, sequences, prior, labels)
    for _ in range(MAX_ITERATIONS):
        previous_objective, (objective, upper) = objective, next(em_iterations)
        if objective - previous_objective < min_gain:
            break
    return upper


def count_gates(
    plays: BasicPlays,
    upper: UpperModel,
    observations: Floats,
    team_plays: Integers,
    labels: Integers | None = None,
) -> Floats:
    """Count the expected switches from play m to n that follow a step with role r in play u.

    Args:
        plays: Basic plays.
        upper: Upper model of the switching agent.
        observations: Observations of that agent, [T, D].
        team_plays: Play index of each role at each step, [T, R].
        labels: The switching agent's known play indices [T], with -1 where unknown, or None.

    Returns:
        Counts [R, M, M, M], indexed by r, m, n and u. Normalized over u, they are the paper's
        h_mn(u).
    """
    play_count, role_count = len(plays.names), team_plays.shape[1]
    totals = np.zeros((play_count * play_count, role_count * play_count))
    weights = None if labels is None else _weight_labeled_moves(plays, labels)
    for posterior in iterate_posteriors(plays, upper, observations, weights):
        steps = np.arange(posterior.block.start, posterior.block.stop)
        previous_plays_one_hot = np.eye(play_count)[team_plays[np.maximum(steps - 1, 0)]].reshape(
            len(steps), -1
        )
        totals += posterior.switches.reshape(len(steps), -1).T @ previous_plays_one_hot
    return totals.reshape(play_count, play_count, role_count, play_count).transpose(2, 0, 1, 3)


def _weight_labeled_moves(plays: BasicPlays, labels: Integers) -> Floats | None:
    """Return weights [T, M, M] that suppress moves into a play other than the step's label."""
    if (labels < 0).all():
        return None
    indices = np.arange(len(plays.names))
    is_allowed = (labels[:, None] < 0) | (labels[:, None] == indices)
    weights = np.where(is_allowed, 1.0, _MISLABEL_WEIGHT)
    return weights[:, None, :].repeat(len(indices), axis=1)

"""Offline segmentation of each agent's observations into plays."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.smoothing import compute_play_posterior, run_forward_backward
from hmm_imitation.hmm.upper import UpperModel
from hmm_imitation.hmm.viterbi import decode_plays_with_min_duration
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.novelty import compute_unknown_probabilities

MIN_PLAY_STEPS = 3
"""Default minimum duration of a segment."""

UNKNOWN_PLAY, UNKNOWN_PLAY_NAME = -1, "unknown"
"""Index and name of the play at steps that no basic play fits."""

_MIN_PARALLEL_STEP_COUNT, _MAX_THREAD_COUNT = 10_000, 4
"""Agents with this many steps in total are segmented in parallel, by at most this many threads."""


class Segmentation(NamedTuple):
    """The play at each step, and its posterior probability; [T] each."""

    plays: Integers
    probability: Floats


def segment_team(model: TeamModel, observations: Mapping[str, Floats]) -> dict[str, Segmentation]:
    """Segment each agent's observations [T, D] with the upper model of its matched role.

    Steps that no play fits get `UNKNOWN_PLAY`.
    """
    min_duration_steps = MIN_PLAY_STEPS if model.method == "default" else 1
    plays, roles = model.basic_plays, match_roles(model, observations)

    def segment_by_role(agent: str) -> Segmentation:
        return _mark_unknown_steps(
            segment_agent(
                plays, model.uppers[roles[agent]], observations[agent], min_duration_steps
            ),
            compute_unknown_probabilities(plays.emission, observations[agent]),
        )

    if sum(map(len, observations.values())) < _MIN_PARALLEL_STEP_COUNT:
        return {agent: segment_by_role(agent) for agent in roles}
    # The kernels release the interpreter lock.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREAD_COUNT)) as executor:
        return dict(zip(roles, executor.map(segment_by_role, roles), strict=True))


def get_play_names(model: TeamModel) -> dict[int, str]:
    """Return the name of each play index that a team's segmentation can hold."""
    return dict(enumerate(model.basic_plays.names)) | {UNKNOWN_PLAY: UNKNOWN_PLAY_NAME}


def _mark_unknown_steps(segmentation: Segmentation, unknown_probability: Floats) -> Segmentation:
    is_unknown = unknown_probability > 0.5
    known_probability = segmentation.probability * (1 - unknown_probability)
    return Segmentation(
        np.where(is_unknown, UNKNOWN_PLAY, segmentation.plays),
        np.where(is_unknown, unknown_probability, known_probability),
    )


def segment_agent(
    plays: BasicPlays,
    upper: UpperModel,
    observations: Floats,
    min_duration_steps: int,
    labels: Integers | None = None,
) -> Segmentation:
    """Segment one agent's observations.

    Args:
        plays: HMMs of the basic plays.
        upper: Upper model of the agent's role.
        observations: [T, D].
        min_duration_steps: Minimum duration of a segment.
        labels: Known play indices [T], with -1 where unknown.

    Returns:
        The play of each step and its posterior probability.
    """
    probabilities = compute_play_posterior(plays, upper, observations)
    if labels is not None:
        probabilities[labels >= 0] = np.eye(len(plays.names))[labels[labels >= 0]]
    path = decode_plays_with_min_duration(probabilities, min_duration_steps)
    if labels is not None:
        path = np.where(labels >= 0, labels, path)
    return Segmentation(path, probabilities[np.arange(len(path)), path].clip(0, 1))


def match_roles(model: TeamModel, observations: Mapping[str, Floats]) -> dict[str, int]:
    """Return each agent's role index: the role of the same name, or else the best assignment by
    likelihood.

    Two agents share a role only if there are more agents than roles.
    """
    roles = {agent: model.roles.index(agent) for agent in observations if agent in model.roles}
    unmatched_agents = [agent for agent in observations if agent not in roles]
    if unmatched_agents:
        # Imported lazily: it is slow to load and rarely needed.
        from scipy.optimize import linear_sum_assignment

        log_likelihoods = np.array(
            [
                [
                    run_forward_backward(model.basic_plays, upper, observations[agent])[0]
                    for upper in model.uppers
                ]
                for agent in unmatched_agents
            ]
        )
        free_roles = [role for role in range(len(model.roles)) if role not in roles.values()]
        assigned = log_likelihoods.argmax(axis=1)
        agent_indices, role_indices = linear_sum_assignment(
            log_likelihoods[:, free_roles], maximize=True
        )
        assigned[agent_indices] = np.array(free_roles, dtype=int)[role_indices]
        roles.update(zip(unmatched_agents, assigned.tolist(), strict=True))
    return {agent: roles[agent] for agent in observations}


def find_runs(path: Integers) -> list[tuple[int, slice]]:
    """Return the play index and the slice of each run of equal values in `path` [T]."""
    boundaries = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
    return [(int(path[start]), slice(start, stop)) for start, stop in pairwise(boundaries)]

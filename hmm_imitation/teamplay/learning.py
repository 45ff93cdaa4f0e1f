"""Learning a team model from demonstrations (Noda, section 3.5, steps L-2 to L-6)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, normalize_rows
from hmm_imitation.hmm.baum_welch import DirichletPrior, count_gates, fit_upper_model
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import create_random_upper_model, create_sticky_upper_model
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.phases import learn_phases
from hmm_imitation.teamplay.segmentation import MIN_PLAY_STEPS, Segmentation, segment_agent
from hmm_imitation.teamplay.switch_alignment import align_switches
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

PRIOR_PLAY_DURATION_STEPS = 1000.0
"""Prior expected duration of a play. A longer one requires more evidence for each switch."""

_EXIT_PSEUDO_COUNT = 2000.0
"""Weight in steps of the prior on leaving a state, so that one segmentation error has little
effect.
"""

_ENTRY_PSEUDO_COUNT = 1.0


class LearningResult(NamedTuple):
    """The team model, and the play indices [T, roles] of each demonstration."""

    model: TeamModel
    segmentations: list[Integers]


def build_sticky_prior(
    plays: BasicPlays, prior_duration_steps: float = PRIOR_PLAY_DURATION_STEPS
) -> DirichletPrior:
    """Return a prior under which plays persist and are mostly entered in their initial states."""
    sticky = create_sticky_upper_model(plays, prior_duration_steps)
    uniform = 1 / plays.initial.shape[1]
    return DirichletPrior(
        _ENTRY_PSEUDO_COUNT * sticky.start,
        _EXIT_PSEUDO_COUNT * sticky.exits,
        _ENTRY_PSEUDO_COUNT * (sticky.entries + uniform) / 2,
    )


def learn_team(
    basic_plays: BasicPlays,
    demonstrations: Sequence[Mapping[str, Floats]],
    *,
    step: float,
    rng: np.random.Generator,
    method: str = "default",
    min_duration_steps: int = MIN_PLAY_STEPS,
    prior_duration_steps: float = PRIOR_PLAY_DURATION_STEPS,
    labels: Sequence[Mapping[str, Integers]] | None = None,
    progress: ProgressCallback = discard_progress,
) -> LearningResult:
    """Learn a team model from demonstrations.

    Args:
        basic_plays: HMMs of the basic plays.
        demonstrations: For each demonstration, the observations [T, D] by role on a common tick.
        step: Tick length in seconds.
        rng: Generator for the initialisation of the `paper` method.
        method: `paper` starts at random and has no priors. `default` starts from its prior.
        min_duration_steps: Shortest segment that the default method finds.
        prior_duration_steps: Expected duration of a play under the default method's prior.
        labels: Play indices [T], arranged like `demonstrations`, with -1 where unknown.
        progress: Progress callback.

    Returns:
        The model and the segmentation of each demonstration.
    """
    roles = _validate_roles(demonstrations)
    prior = None if method == "paper" else build_sticky_prior(basic_plays, prior_duration_steps)
    # Without priors, F and H have no mass on a labelled switch that the observations do not show.
    paper_labels = labels if method == "paper" else None
    uppers = []
    role_segmentations: list[list[Segmentation]] = [[] for _ in demonstrations]
    for index, role in enumerate(roles):
        progress("Learning the team model", index, len(roles) + 1)
        initial_upper = (
            create_random_upper_model(basic_plays, rng) if prior is None else prior.compute_mode()
        )
        upper = fit_upper_model(
            basic_plays,
            initial_upper,
            [demonstration[role] for demonstration in demonstrations],
            prior,
            None if paper_labels is None else [known[role] for known in paper_labels],
        )
        uppers.append(upper)
        for demonstration_index, demonstration in enumerate(demonstrations):
            known_labels = None if labels is None else labels[demonstration_index][role]
            min_steps = 1 if prior is None else min_duration_steps
            role_segmentations[demonstration_index].append(
                segment_agent(basic_plays, upper, demonstration[role], min_steps, known_labels)
            )
    if prior is None:
        segmentations = [
            np.column_stack([agent.plays for agent in team]) for team in role_segmentations
        ]
    else:
        segmentations = align_switches(role_segmentations)

    gates = np.zeros((len(roles),) * 2 + (len(basic_plays.names),) * 3)
    for number, (shown, team_plays) in enumerate(zip(demonstrations, segmentations, strict=True)):
        for index, role in enumerate(roles):
            known = None if paper_labels is None else paper_labels[number][role]
            gates[index] += count_gates(basic_plays, uppers[index], shown[role], team_plays, known)
    phases = learn_phases(segmentations)
    progress("Learning the team model", len(roles) + 1, len(roles) + 1)
    model = TeamModel(
        basic_plays, roles, tuple(uppers), normalize_rows(gates), phases, method, step
    )
    return LearningResult(model, segmentations)


def _validate_roles(demonstrations: Sequence[Mapping[str, Floats]]) -> tuple[str, ...]:
    if not demonstrations or not demonstrations[0]:
        raise InputError("there is no demonstration; record the team while it plays")
    roles = tuple(demonstrations[0])
    for number, demonstration in enumerate(demonstrations, start=1):
        if set(demonstration) != set(roles):
            raise InputError(
                f"demonstration {number} shows {', '.join(demonstration)}, but the first shows "
                f"{', '.join(roles)}; give each the same agents"
            )
        if len({len(observations) for observations in demonstration.values()}) > 1:
            raise InputError(f"demonstration {number}: every agent needs the same number of steps")
    return roles

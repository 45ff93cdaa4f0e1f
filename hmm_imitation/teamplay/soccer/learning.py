"""Learning and applying a soccer team model on a robot's unlabelled observations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.learning import learn_team
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.segmentation import Segmentation, segment_team
from hmm_imitation.teamplay.soccer.attacks import Attack
from hmm_imitation.teamplay.soccer.clustering import BranchAttacks, TacticAttacks, cluster_attacks
from hmm_imitation.teamplay.soccer.episodes import GENERATED_NAME_PATTERN, extract_episodes
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.play_labeling import PlayLabeler
from hmm_imitation.teamplay.soccer.playbook import Playbook
from hmm_imitation.teamplay.soccer.tactic_learning import learn_tactic
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Views

_MIN_ATTACK_TICKS = 10
"""A shorter attack needs a kick."""
_MAX_NOTE_COUNT = 8


class SoccerLearningResult(NamedTuple):
    """The team model, and notes on what was assumed or could not be learned."""

    model: TeamModel
    notes: list[str]


def learn_from_attacks(
    attacks: Iterable[Attack],
    basic_plays: BasicPlays,
    settings: Settings,
    *,
    rng: np.random.Generator,
    method: str = "default",
    progress: ProgressCallback = discard_progress,
) -> SoccerLearningResult:
    """Learn a playbook, and Noda's upper models (steps L-2 to L-6), from observed attacks.

    Args:
        attacks: Attacks from `extract_attacks`. Their labels are optional.
        basic_plays: HMMs over the soccer features.
        settings: Provides the plays' definitions and the playbook's size limits.
        rng: Generator for initialisation.
        method: `default` or `paper`.
        progress: Progress callback.
    """
    labeler = PlayLabeler(basic_plays, settings)
    usable = [
        attack
        for attack in map(labeler.apply_labeled_shot, attacks)
        if len(attack.ball) >= _MIN_ATTACK_TICKS or _count_kicks(attack)
    ]
    if not usable:
        raise InputError(
            "no teammate plays with the ball in the recording; check the marker and ball colours"
        )
    field_size = usable[0].field_size
    clusters = cluster_attacks(attack.scale_to_field(field_size) for attack in usable)
    tactics = [
        [list(map(labeler.label_attack, branch)) for branch in tactic] for tactic in clusters
    ]
    labeled = [attack for tactic in tactics for branch in tactic for attack in branch]
    selected = _select_tactics(tactics, settings)
    playbook = Playbook(
        field_size=field_size,
        tactics=tuple(learn_tactic(tactic, labeler.fetch_play) for tactic in selected),
    )
    model = _learn_upper_models(labeled, playbook, basic_plays, rng, method, progress)
    notes = _list_notes(labeled, playbook)
    if unknown_labels := labeler.find_unknown_labels(usable):
        notes.append(
            f"labels that name no play are ignored: {', '.join(unknown_labels)};"
            " define them under teamplay.plays"
        )
    return SoccerLearningResult(replace(model, playbook=playbook), notes)


def segment_views(
    model: TeamModel, recording: Iterable[Views]
) -> Iterator[tuple[NDArray[np.int64], dict[str, Segmentation]]]:
    """Yield the stamps [T] and each agent's segmentation for every episode of `recording`."""
    # Track numbers differ between recordings, so a generated name must not match a role by name.
    roles = tuple(
        f" {role}" if GENERATED_NAME_PATTERN.fullmatch(role) else role for role in model.roles
    )
    model = replace(model, roles=roles)
    for episode in extract_episodes(recording, model.step):
        yield episode.stamps, segment_team(model, episode.features)


def _count_kicks(attack: Attack) -> int:
    return len(attack.possessions) - (attack.ending == "none")


def _select_tactics(tactics: list[TacticAttacks], settings: Settings) -> list[TacticAttacks]:
    """Sort tactics and branches by preference, and keep as many as `settings` allows."""

    def get_rank(attacks: BranchAttacks) -> tuple[bool, bool, int]:
        has_shot = any(attack.ending != "none" for attack in attacks)
        return not has_shot, not any(map(_count_kicks, attacks)), -len(attacks)

    ranked = sorted(tactics, key=lambda tactic: get_rank([a for branch in tactic for a in branch]))
    return [
        sorted(tactic, key=get_rank)[: settings.teamplay.max_branch_count]
        for tactic in ranked[: settings.teamplay.max_tactic_count]
    ]


def _learn_upper_models(
    attacks: list[Attack],
    playbook: Playbook,
    basic_plays: BasicPlays,
    rng: np.random.Generator,
    method: str,
    progress: ProgressCallback,
) -> TeamModel:
    """Run `learn_team` with the roles of the largest tactic, padding the smaller attacks."""
    roles = max((tactic.roles for tactic in playbook.tactics), key=len)
    indices = {name: index for index, name in enumerate(basic_plays.names)}
    demonstrations, labels = [], []
    for attack in attacks:
        missing_count = max(len(roles) - len(attack.agents), 0)
        padding = (0, 0), (0, missing_count)
        features = np.pad(attack.features, (*padding, (0, 0)), constant_values=np.nan)
        plays = np.vectorize(indices.__getitem__, [np.int64])(attack.labels)
        plays = np.pad(plays, padding, constant_values=indices.get("support", 0))
        demonstrations.append({role: features[:, index] for index, role in enumerate(roles)})
        labels.append({role: plays[:, index] for index, role in enumerate(roles)})
    return learn_team(
        basic_plays,
        demonstrations,
        step=TICK_PERIOD_S,
        rng=rng,
        method=method,
        labels=labels,
        progress=progress,
    ).model


def _list_notes(attacks: list[Attack], playbook: Playbook) -> list[str]:
    notes = list(dict.fromkeys(note for attack in attacks for note in attack.notes))
    if len(notes) > _MAX_NOTE_COUNT:
        notes[_MAX_NOTE_COUNT:] = [f"and {len(notes) - _MAX_NOTE_COUNT} more notes on single kicks"]
    branches = [branch for tactic in playbook.tactics for branch in tactic.branches]
    if omitted_count := len(attacks) - sum(branch.demonstration_count for branch in branches):
        notes.append(
            f"{omitted_count} of {len(attacks)} attacks are in no tactic; to keep them, raise"
            " teamplay.max_tactic_count or teamplay.max_branch_count"
        )
    if count := sum(branch.ending == "none" for branch in branches):
        notes.append(
            f"{count} of {len(branches)} learned attacks end without a shot, so the last robot"
            " keeps the ball; to score, show the attack up to its shot"
        )
    return notes

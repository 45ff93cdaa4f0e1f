"""Segmentation of an attack into basic plays, anchored on its ball contacts."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Integers
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.smoothing import compute_play_posterior
from hmm_imitation.hmm.upper import create_sticky_upper_model
from hmm_imitation.hmm.viterbi import decode_plays_with_min_duration
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.segmentation import find_runs
from hmm_imitation.teamplay.soccer.attacks import FOLLOW_THROUGH_TICKS, Attack
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.legs import detect_movement, measure_speeds

type PlayClass = Literal["receive", "carry", "aim", "pass", "shot", "position"]

_PRIOR_DURATION_TICKS = 1000.0
_MIN_PLAY_TICKS = 10
_KICK_TICKS = 2
"""A kicking play starts this long before the kick."""
_MIN_AIM_TICKS = 3
_MAX_SHOT_TICKS = 12
"""A stop before a shot is the turn towards the goal for up to this long, and before that a wait."""
_AIM_SPEED_FRACTION = 0.45
"""A holder that is slower than this fraction of its top speed before a kick is aiming."""
_POSTERIOR_FLOOR = 0.02
"""Where the HMMs favour no play of the class, the neighbouring ticks decide."""


def classify_play(name: str, settings: Settings) -> PlayClass | None:
    """Return what the play `name` does with the ball, or None if `settings` does not define it."""
    definition = settings.teamplay.all_plays.get(name)
    if definition is None:
        return None
    if definition.ball != "own":
        return "receive" if definition.ball == "loose" else "position"
    module = settings.behavior.definitions.get(definition.module)
    if module is None or not module.ends_with_kick:
        return "carry"
    if not definition.kick:
        return "aim"
    return "pass" if module.target == "teammate" else "shot"


class PlayLabeler:
    """Names each agent's play at each tick.

    The ball contacts decide the class of play, and the basic plays' HMMs choose within the class.
    A given label overrides both, unless it would remove a kick.
    """

    def __init__(self, basic_plays: BasicPlays, settings: Settings) -> None:
        self._plays = basic_plays
        self._upper = create_sticky_upper_model(basic_plays, _PRIOR_DURATION_TICKS)
        self._classes = np.array([classify_play(name, settings) for name in basic_plays.names])
        self._indices = {name.casefold(): index for index, name in enumerate(basic_plays.names)}

    @property
    def fetch_play(self) -> str:
        """Name of the first play that fetches a loose ball."""
        return self._plays.names[int(self._get_class_mask("receive").argmax())]

    def apply_labeled_shot(self, attack: Attack) -> Attack:
        """Return `attack`, ending with a shot if its last holder is labelled with one."""
        agent, catch_tick, _ = attack.possessions[-1]
        given = self._encode_labels(attack)[catch_tick:, agent]
        if attack.ending == "none" and (self._classes[given[given >= 0]] == "shot").any():
            return attack._replace(ending="shot")
        return attack

    def label_attack(self, attack: Attack) -> Attack:
        """Return `attack` with the name of a basic play in every entry of `labels`."""
        given, classes = self._encode_labels(attack), self._classify_ticks(attack)
        plays = np.empty_like(given)
        for agent in range(len(attack.agents)):
            posterior = compute_play_posterior(self._plays, self._upper, attack.features[:, agent])
            names, class_indices = np.unique(classes[:, agent], return_inverse=True)
            for class_index, ticks in find_runs(class_indices):
                candidates = np.flatnonzero(self._get_class_mask(str(names[class_index])))
                weights = posterior[ticks][:, candidates] + _POSTERIOR_FLOOR
                weights /= weights.sum(axis=1, keepdims=True)
                choices = decode_plays_with_min_duration(weights, _MIN_PLAY_TICKS)
                plays[ticks, agent] = candidates[choices]
        labeled, notes = np.where(given >= 0, given, plays), list(attack.notes)
        is_kick = np.isin(self._classes, ("pass", "shot"))
        for agent, _, tick in attack.possessions:
            if is_kick[plays[tick, agent]] and not is_kick[labeled[tick, agent]]:
                window = slice(max(tick - FOLLOW_THROUGH_TICKS, 0), tick + FOLLOW_THROUGH_TICKS)
                nearby = [play for play in given[window, agent] if play >= 0 and is_kick[play]]
                if not nearby:
                    notes.append(
                        f"{attack.agents[agent]} kicks at"
                        f" {attack.start_s + tick * TICK_PERIOD_S:.1f} s while labelled"
                        f" {attack.labels[tick, agent]}; the kick is kept"
                    )
                labeled[tick, agent] = nearby[0] if nearby else plays[tick, agent]
        labels = np.array(self._plays.names, object)[labeled]
        return attack._replace(
            labels=labels, notes=tuple(notes), has_given_labels=bool((given >= 0).any())
        )

    def find_unknown_labels(self, attacks: Iterable[Attack]) -> list[str]:
        """Return the labels in `attacks` that name no basic play."""
        labels = {label for attack in attacks for label in attack.labels.flat}
        return sorted(label for label in labels if label and label.casefold() not in self._indices)

    def _encode_labels(self, attack: Attack) -> Integers:
        indices = [self._indices.get(label.casefold(), -1) for label in attack.labels.flat]
        return np.array(indices, np.int64).reshape(attack.labels.shape)

    def _get_class_mask(self, play_class: str) -> Flags:
        """Return the plays of a class; all plays if it has none, as with discovered plays."""
        mask = np.asarray(self._classes == play_class)
        return mask if mask.any() else ~mask

    def _classify_ticks(self, attack: Attack) -> np.ndarray:
        """Return the `PlayClass` of each agent at each tick, [T, A]."""
        classes, first_tick = np.full(attack.labels.shape, "position"), 0
        for index, (agent, catch_tick, kick_tick) in enumerate(attack.possessions):
            is_last = index + 1 == len(attack.possessions)
            classes[first_tick : catch_tick + 1, agent] = "receive"
            classes[catch_tick + 1 : None if is_last else kick_tick, agent] = "carry"
            first_tick = kick_tick + 1
            if is_last and attack.ending == "none":
                break
            start_tick = min(max(kick_tick - _KICK_TICKS, catch_tick + 1), kick_tick)
            path = attack.positions[:, agent]
            speeds = measure_speeds(path) * detect_movement(path)
            top_speed = speeds[catch_tick : kick_tick + 1].max()
            moving_ticks = np.flatnonzero(speeds[:start_tick] > _AIM_SPEED_FRACTION * top_speed)
            aim_tick = max([catch_tick, *moving_ticks[-1:].tolist()]) + 1
            if is_last:
                classes[min(max(aim_tick, kick_tick - _MAX_SHOT_TICKS), start_tick) :, agent] = (
                    "shot"
                )
                break
            if start_tick - aim_tick >= _MIN_AIM_TICKS:
                classes[aim_tick:start_tick, agent] = "aim"
            classes[start_tick:first_tick, agent] = "pass"
        return classes

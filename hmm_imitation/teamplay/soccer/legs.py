"""Division of a labelled attack into legs: one play, and one straight run or one stop."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats
from hmm_imitation.teamplay.segmentation import find_runs
from hmm_imitation.teamplay.soccer.attacks import Attack
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.geometry import Points, find_corners
from hmm_imitation.teamplay.soccer.playbook import MIN_TRAVEL_M, TaskKind

_SPEED_WINDOW_TICKS = 3
"""Half of the window over which speed is measured."""
_MIN_SPEED_M_S = 0.27
_MIN_RUN_EXTENT_M = 0.6
"""A run that stays within this distance of its start is a correction or noise."""
_MIN_STOP_TICKS = 5
_PATH_TOLERANCE_M = 0.5


class Leg(NamedTuple):
    """One role's play from `first_tick` to `last_tick`, which the next leg starts with."""

    play: str
    kind: TaskKind
    first_tick: int
    last_tick: int


def measure_speeds(path: Points) -> Floats:
    """Return the smoothed speed in m/s at each tick of `path` [T]."""
    padded = np.pad(path, _SPEED_WINDOW_TICKS, "edge")
    distances = abs(padded[2 * _SPEED_WINDOW_TICKS :] - padded[: len(path)])
    return np.asarray(distances / (2 * _SPEED_WINDOW_TICKS * TICK_PERIOD_S))


def detect_movement(path: Points) -> Flags:
    """Return whether a robot with the positions `path` [T] is on a run at each tick."""
    is_moving = measure_speeds(path) > _MIN_SPEED_M_S
    for moving, ticks in find_runs(is_moving.astype(np.int64))[1:-1]:
        if not moving and ticks.stop - ticks.start < _MIN_STOP_TICKS:
            is_moving[ticks] = True
    for moving, ticks in find_runs(is_moving.astype(np.int64)):
        if moving and abs(path[ticks] - path[ticks.start]).max() < _MIN_RUN_EXTENT_M:
            is_moving[ticks] = False
    return np.asarray(is_moving)


def get_phase_span(attack: Attack, phase: int) -> tuple[int, int]:
    """Return the ticks of the kick that starts `phase` (0 for the first) and the one ending it."""
    first_tick = attack.possessions[phase - 1].kick_tick if phase else 0
    return first_tick, attack.possessions[phase].kick_tick


def find_legs(attack: Attack, phase: int, role: int, fetch_play: str) -> list[Leg]:
    """Return the legs of `role` in `phase`.

    The holder's legs start with the reception and end with the kick, if any. Another role's legs
    end with a stop, which may have no duration.

    Args:
        attack: Attack with a label at every tick.
        phase: Index of the possession.
        role: Index of the agent.
        fetch_play: Play of a reception that has no tick of its own.
    """
    (first_tick, last_tick), labels = get_phase_span(attack, phase), attack.labels[:, role]
    holder, catch_tick, _ = attack.possessions[phase]
    if role != holder:
        legs = _split_path(attack, role, "position", first_tick, last_tick)
        if not legs or _is_run(attack.positions[:, role], legs[-1]):
            legs.append(Leg(labels[last_tick], "position", last_tick, last_tick))
        return legs
    has_reception = catch_tick > first_tick + 1
    play = labels[(first_tick + catch_tick + 1) // 2] if has_reception else fetch_play
    legs = [Leg(play, "receive", first_tick, catch_tick)]
    if phase + 1 == len(attack.possessions) and attack.ending == "none":
        return legs + _split_path(attack, role, "carry", catch_tick, last_tick)
    carries = _split_path(attack, role, "carry", catch_tick, last_tick)
    # The kicking play's last approach and aiming belong to the kick.
    while carries and carries[-1].play == labels[last_tick]:
        if _is_run(attack.positions[:, role], carries[-1]):
            break
        carries.pop()
    kick_tick = carries[-1].last_tick if carries else catch_tick
    return [*legs, *carries, Leg(labels[last_tick], "kick", kick_tick, last_tick)]


def _split_path(
    attack: Attack, role: int, kind: TaskKind, first_tick: int, last_tick: int
) -> list[Leg]:
    """Split at every change of play, start, stop and corner."""
    if last_tick <= first_tick:
        return []
    path, labels = attack.positions[:, role], attack.labels[:, role]
    is_moving, ticks = detect_movement(path), slice(first_tick + 1, last_tick + 1)
    codes = 2 * np.unique(labels[ticks], return_inverse=True)[1] + is_moving[ticks]
    legs: list[Leg] = []
    for code, span in find_runs(codes):
        start, end = first_tick + span.start, first_tick + span.stop
        corners = find_corners(path[start : end + 1], _PATH_TOLERANCE_M) if code % 2 else []
        for begin, finish in pairwise([start, *(start + corner for corner in corners), end]):
            leg = Leg(labels[end], kind, begin, finish)
            if legs and legs[-1].play == leg.play and _should_join(path, legs[-1], leg):
                leg = leg._replace(first_tick=legs.pop().first_tick)
            legs.append(leg)
    return legs


def _should_join(path: Points, first: Leg, second: Leg) -> bool:
    """Return whether two legs are both stops, or one is too brief to be a stop."""
    stops = [leg for leg in (first, second) if not _is_run(path, leg)]
    return len(stops) == 2 or any(s.last_tick - s.first_tick < _MIN_STOP_TICKS for s in stops)


def _is_run(path: Points, leg: Leg) -> bool:
    return bool(abs(path[leg.last_tick] - path[leg.first_tick]) >= MIN_TRAVEL_M)

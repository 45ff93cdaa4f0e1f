"""Joining the partial views that several robots have of one match into one series of scenes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.teamplay.match.learning.record import TICK_S
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import SELF_NAME, Body, Player, Scene
from hmm_imitation.world.stamps import to_stamp

type TickScenes = dict[int, Scene]
"""One observer's scenes in the field frame, by the number of ticks since stamp 0."""

_TICK_NS = to_stamp(TICK_S)
_SAME_BALL_DISTANCE_M, _MIN_COMMON_TICKS = 1.5, 50
_SAME_PLAYER_DISTANCE_M, _SAME_PLAYER_FRACTION = 0.4, 0.15
"""Detections by two observers are of one player within this distance, plus this fraction of the
later one's range."""
_MAX_EXTRA_RANGE_M = 3.0
"""A detection is false if an observer that is this much nearer to it has none there."""
_MAX_JUMP_M, _NAME_TIMEOUT_TICKS = 1.5, 10
_FIELD_MARGIN_M = 0.7


def add_tick_scene(scenes: TickScenes, scene: Scene) -> None:
    """Add `scene` if it is the first of its tick. A stamp that is slightly early counts as due."""
    scenes.setdefault((scene.stamp + _TICK_NS // 8) // _TICK_NS, scene)


def is_same_match(first: TickScenes, second: TickScenes) -> bool:
    """Whether two observers saw the same ball at the same times."""
    balls = [(first[tick].ball, second[tick].ball) for tick in first.keys() & second.keys()]
    distances = [math.hypot(a.x - b.x, a.y - b.y) for a, b in balls if a and b]
    return len(distances) >= _MIN_COMMON_TICKS and bool(
        np.median(distances) < _SAME_BALL_DISTANCE_M
    )


def fuse_scenes(observers: Sequence[TickScenes], field: FieldSettings) -> list[Scene]:
    """Return one scene per tick, with each object as its nearest observer saw it.

    Players get new names, which persist while they are seen. Those off the field are left out.
    """
    scenes_by_tick = defaultdict(list)
    for observer in observers:
        for tick, scene in observer.items():
            scenes_by_tick[tick].append(scene)
    trackers = {team: _NameTracker(team) for team in ("teammate", "opponent")}
    fused = []
    for tick, scenes in sorted(scenes_by_tick.items()):
        views = [(_locate_observer(scene), scene) for scene in scenes]
        balls = [(abs(_get_point(s.ball) - origin), s) for origin, s in views if s.ball]
        nearest = min(balls, key=lambda item: item[0])[1] if balls else scenes[0]
        players: list[Player] = []
        for team, tracker in trackers.items():
            players += tracker.rename_players(tick, _merge_players(views, team, field))
        fused.append(nearest._replace(players=tuple(players)))
    return fused


class _NameTracker:
    """Gives a team's players the names of the nearest ones in the last ticks."""

    def __init__(self, team: str) -> None:
        self._team = team
        self._sightings: dict[str, tuple[int, complex]] = {}

    def rename_players(self, tick: int, players: Sequence[Player]) -> list[Player]:
        recent = [
            n for n, (seen, _) in self._sightings.items() if tick - seen <= _NAME_TIMEOUT_TICKS
        ]
        points = np.array([_get_point(player.body) for player in players], complex)
        distances = abs(points[:, None] - [self._sightings[name][1] for name in recent])
        names = {
            row: recent[column]
            for row, column in zip(
                *linear_sum_assignment(distances.clip(max=_MAX_JUMP_M)), strict=True
            )
            if distances[row, column] < _MAX_JUMP_M
        }
        unused = (name for i in count(1) if (name := f"{self._team}_{i}") not in recent)
        renamed = []
        for row, (body, team, heading, holds_ball) in enumerate(players):
            name = names.get(row) or next(unused)
            self._sightings[name] = tick, points[row]
            renamed.append(Player(Body(name, *body[1:]), team, heading, holds_ball))
        return renamed


def _get_point(body: Body) -> complex:
    return complex(body.x, body.y)


def _locate_observer(scene: Scene) -> complex:
    return next((_get_point(p.body) for p in scene.players if p.body.name == SELF_NAME), 0j)


def _merge_players(
    views: Sequence[tuple[complex, Scene]], team: str, field: FieldSettings
) -> list[Player]:
    """Return the players of `team`. Each observer's detection stands for at most one of them."""
    detections = sorted(
        (abs((point := _get_point(player.body)) - origin), observer, index, point)
        for observer, (origin, scene) in enumerate(views)
        for index, player in enumerate(scene.players)
        if player.team == team
    )
    merged: list[tuple[complex, set[int], Player]] = []
    for range_m, observer, index, point in detections:
        radius, match = _SAME_PLAYER_DISTANCE_M + _SAME_PLAYER_FRACTION * range_m, None
        for other, observers, _ in merged:
            if observer not in observers and abs(other - point) < radius:
                radius, match = abs(other - point), observers
        if match is not None:
            match.add(observer)
        elif range_m < _MAX_EXTRA_RANGE_M + min(abs(point - origin) for origin, _ in views):
            merged.append((point, {observer}, views[observer][1].players[index]))
    return [p for z, _, p in merged if field.contains_point(z.real, z.imag, _FIELD_MARGIN_M)]

"""A recording's stretches of unbroken play in the field frame, with their ball events."""

import cmath
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.arrays import Flags, Integers
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.episodes import (
    MAX_TRACK_AGE_S,
    AgentTrack,
    TrackSample,
    ViewStream,
    is_participant_track,
    merge_tracks,
    select_visible_views,
    split_recording,
)
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.geometry import Points, fill_gaps
from hmm_imitation.world.ball.events import BallEvent, BallEventDetector
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import SELF_NAME, Scene, Views

_MAX_ROBOT_FIELD_LENGTH_M = 40.0
"""Positions on a longer field are scaled to the default field's length."""
_MAX_HOLD_DISTANCE_M = 0.6


class FieldEpisode(NamedTuple):
    """T ticks of unbroken play. The fragments of one robot's track have one name throughout.

    Attributes:
        stamps: Stamps of the ticks, [T].
        tracks: The teammates' tracks by name.
        ball: The ball's positions [T], interpolated where it is missing.
        is_ball_seen: Whether the ball was detected recently, [T].
        holders: Name of the ball holder of either team, or empty, [T].
        events: Ball events of both teams.
        field_size: Length and width of the field to which the positions refer, in m.
    """

    stamps: Integers
    tracks: dict[str, AgentTrack]
    ball: Points
    is_ball_seen: Flags
    holders: NDArray[np.str_]
    events: list[BallEvent]
    field_size: tuple[float, float]

    @property
    def tick_count(self) -> int:
        """T."""
        return len(self.stamps)

    def find_tick(self, stamp: int) -> int:
        """Return the last tick that is not after `stamp`."""
        return max(int(np.searchsorted(self.stamps, stamp, "right")) - 1, 0)


def extract_field_episodes(recording: ViewStream, settings: Settings) -> Iterator[FieldEpisode]:
    """Yield each episode of `recording` in which a teammate and the ball are seen."""
    transformer = FieldTransformer(settings.field)
    detector = BallEventDetector(settings.field, settings.robot.hold_distance)
    for frames in split_recording(recording, TICK_PERIOD_S):
        builder = _EpisodeBuilder(settings.field)
        for views, labels, tick_count in frames:
            scene = transformer.build_scene(views)
            builder.events += detector.step(_remove_inferred_possession(scene))
            for _ in range(tick_count):
                builder.add_tick(views, scene, labels)
        builder.events += detector.flush()
        if episode := builder.build_episode():
            yield episode


def _remove_inferred_possession(scene: Scene) -> Scene:
    """The detector takes `holds_ball` for a ball sensor, which only the observer has."""
    players = tuple(
        player if player.body.name == SELF_NAME else player._replace(holds_ball=None)
        for player in scene.players
    )
    return scene._replace(players=players)


class _EpisodeBuilder:
    def __init__(self, field: FieldSettings) -> None:
        is_large = field.length > _MAX_ROBOT_FIELD_LENGTH_M
        self._scale = FieldSettings().length / field.length if is_large else 1.0
        self._field_size = self._scale * field.length, self._scale * field.width
        self._stamps: list[int] = []
        self._tracks: dict[str, AgentTrack] = defaultdict(dict)
        self._ball: list[complex] = []
        self._is_ball_seen: list[bool] = []
        self._holders: list[str] = []
        self.events: list[BallEvent] = []

    def add_tick(self, views: Views, scene: Scene, labels: Mapping[str, str]) -> None:
        bodies, ball = {player.body.name: player.body for player in scene.players}, scene.ball
        for view in select_visible_views(views):
            position = self._scale * complex(bodies[view.agent].x, bodies[view.agent].y)
            sample = TrackSample(view, labels.get(view.agent, ""), position)
            self._tracks[view.agent][len(self._stamps)] = sample
        self._stamps.append(views.stamp)
        self._ball.append(cmath.nan if ball is None else self._scale * complex(ball.x, ball.y))
        self._is_ball_seen.append(ball is not None and ball.age <= MAX_TRACK_AGE_S)
        self._holders.append(next((p.body.name for p in scene.players if p.holds_ball), ""))

    def build_episode(self) -> FieldEpisode | None:
        own = self._tracks.pop(SELF_NAME, None)
        tracks, names = merge_tracks(self._tracks, len(self._stamps), TICK_PERIOD_S)
        if own and is_participant_track(own):
            tracks[SELF_NAME] = own
        if not tracks or not any(self._is_ball_seen):
            return None
        episode = FieldEpisode(
            np.array(self._stamps, np.int64),
            tracks,
            fill_gaps(np.array(self._ball, complex)),
            np.array(self._is_ball_seen),
            np.array(self._holders),
            self.events,
            self._field_size,
        )
        return rename_ball_agents(episode, names)


def rename_ball_agents(
    episode: FieldEpisode, names: Mapping[str, Mapping[int, str]]
) -> FieldEpisode:
    """Give the holders and the events' agents the `names` from `merge_tracks`.

    A lost track is extrapolated, and can drift onto the ball. A teammate that is seen at the ball
    replaces it.
    """

    def find_agent(source: str, tick: int) -> str:
        if source not in names:
            return source
        first_ticks = list(names[source])
        agent = names[source][first_ticks[max(bisect(first_ticks, tick) - 1, 0)]]
        if tick in episode.tracks[agent] or not episode.is_ball_seen[tick]:
            return agent
        distances = {
            name: abs(track[tick].position - episode.ball[tick])
            for name, track in episode.tracks.items()
            if tick in track
        }
        near_agents = (name for name in distances if distances[name] < _MAX_HOLD_DISTANCE_M)
        return min(near_agents, key=distances.__getitem__, default=agent)

    events = [
        event._replace(
            agent=find_agent(event.agent, episode.find_tick(event.stamp)),
            receiver=find_agent(event.receiver, episode.find_tick(event.end_stamp)),
        )
        for event in episode.events
    ]
    holders = [find_agent(holder, tick) for tick, holder in enumerate(episode.holders.tolist())]
    return episode._replace(holders=np.array(holders), events=events)

"""Reading recordings as matches: what a team did, cut into restarts and possessions."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hmm_imitation.recordings.events import EventCollector
from hmm_imitation.recordings.recording import Labels, Recording
from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.learning.fusion import (
    TickScenes,
    add_tick_scene,
    fuse_scenes,
    is_same_match,
)
from hmm_imitation.teamplay.match.learning.learner import is_match
from hmm_imitation.teamplay.match.learning.possessions import SegmentedMatch, segment_match
from hmm_imitation.teamplay.match.learning.record import build_record
from hmm_imitation.teamplay.match.learning.restarts import find_restarts
from hmm_imitation.teamplay.soccer.attacks import Attack, extract_attacks
from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.field_transform import FieldTransformer, transform_to_parent
from hmm_imitation.world.records import SELF_NAME, Player, Pose, Scene, Views
from hmm_imitation.world.referee import RefereeCall

_MATCH_ATTACK_COUNT = 8
"""Attacks of a match that are read for the upper models of the basic plays."""
_MIN_MATCH_TICKS = 100
_HEAD_TICKS = 900
"""This many scenes tell whether further attacks need to be read."""


class Observation(NamedTuple):
    """One recording's `scenes` that show an opponent.

    Attributes:
        scenes: The scenes.
        settings: The recording's settings, with its field.
        calls: The referee's calls, if it has any.
        is_partial: Whether a robot's camera saw the scenes, so that names are not identities.
    """

    scenes: TickScenes
    settings: Settings
    calls: Sequence[RefereeCall] = ()
    is_partial: bool = True

    def add_scene(self, scene: Scene) -> None:
        """Add `scene`, which is in the field frame, if it shows an opponent."""
        if any(player.team == "opponent" for player in scene.players):
            add_tick_scene(self.scenes, scene)

    def add_views(self, views: Views, transformer: FieldTransformer) -> None:
        """Add what one robot saw. Only its own `holds_ball` is a measurement."""
        scene = transformer.build_scene(views)
        players = (p if p.body.name == SELF_NAME else Player(*p[:3]) for p in scene.players)
        self.add_scene(scene._replace(players=tuple(players)))


def read_attacks_and_scenes(recording: Recording) -> tuple[list[Attack], Observation]:
    """Read `recording` once. Of a match, only the first attacks are returned."""
    is_partial = not isinstance(recording, TrackRecording)
    observation = Observation({}, recording.settings, recording.events, is_partial)
    transformer = FieldTransformer(recording.settings.field)

    def iter_observed_views() -> Iterator[tuple[Views, Labels]]:
        for views, labels in recording.iter_labeled_views():
            if is_partial:
                observation.add_views(views, transformer)
            yield views, labels

    if not is_partial:
        for scene, _ in recording.iter_scenes():
            observation.add_scene(_transform_scene(recording.get_field_pose(scene), scene))
    stream = iter_observed_views()
    iterator = extract_attacks(stream, recording.settings)
    attacks = list(islice(iterator, _MATCH_ATTACK_COUNT))
    head = observation._replace(scenes=dict(islice(observation.scenes.items(), _HEAD_TICKS)))
    field = recording.settings.field
    if not find_matches([head], (field.length, field.width)):
        attacks += iterator
    for _ in stream if is_partial else ():
        pass
    return attacks, observation


def find_matches(
    observations: Sequence[Observation], field_size: tuple[float, float]
) -> list[SegmentedMatch]:
    """Return the matches among `observations`; partial views of the same match are joined."""
    groups: list[list[Observation]] = []
    for observation in (x for x in observations if len(x.scenes) >= _MIN_MATCH_TICKS):
        for group in groups if observation.is_partial else ():
            if any(x.is_partial and is_same_match(x.scenes, observation.scenes) for x in group):
                group.append(observation)
                break
        else:
            groups.append([observation])
    matches = (segment_observations(group, field_size) for group in groups)
    return list(filter(is_match, matches))


def segment_observations(
    observations: Sequence[Observation], field_size: tuple[float, float]
) -> SegmentedMatch:
    """Return the match that all `observations` show, on a field of `field_size`."""
    ticks, settings, calls, is_partial = observations[0]
    field = settings.field
    scenes = (
        fuse_scenes([x.scenes for x in observations], field) if is_partial else [*ticks.values()]
    )
    collector = EventCollector(settings, calls)
    for scene in scenes:
        collector.add_scene(scene)
    radius = ControlRadius(field.length, settings.robot.hold_distance).value
    record = build_record(scenes, collector.finish_events(), field, radius, field_size)
    return segment_match(record, find_restarts(record, calls, field_size), field_size)


def _transform_scene(frame: Pose, scene: Scene) -> Scene:
    """Return the players and the ball of `scene` in the parent of `frame`, without headings."""
    if frame == Pose():
        return scene
    players = (
        Player(transform_to_parent(frame, p.body), p.team, None, p.holds_ball)
        for p in scene.players
    )
    ball = scene.ball and transform_to_parent(frame, scene.ball)
    return Scene(scene.stamp, tuple(players), ball, period=scene.period)

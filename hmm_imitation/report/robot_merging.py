"""Merging of several robots' records in one bag, with each robot named by its namespace."""

import math
from collections.abc import Iterator

from hmm_imitation.messages import MESSAGE_TYPES
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.topics import decode_record, get_namespace
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import (
    SELF_NAME,
    Announcement,
    Body,
    Intentions,
    Play,
    PlayBelief,
    Player,
    Scene,
    Views,
)
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

_RECORD_TYPES: dict[str, type[Views] | type[Intentions] | type[Play]] = {
    MESSAGE_TYPES[record_type]: record_type for record_type in (Views, Intentions, Play)
}
_ASSOCIATION_DISTANCE_M = 1.5
"""Maximum distance between a tracked teammate and a robot's own pose to associate the two."""


class _SceneMerger:
    """Each recording robot's latest scene, and the association of its tracks with namespaces."""

    def __init__(self, robots: list[str], field: FieldSettings) -> None:
        self._transformers = {robot: FieldTransformer(field) for robot in robots}
        self._scenes: dict[str, Scene] = {}
        self._namespace_by_track = {(robot, SELF_NAME): robot or SELF_NAME for robot in robots}

    def get_namespace(self, observer: str, agent: str) -> str | None:
        """Return the namespace of `observer`'s track `agent`, or None if it is not associated."""
        return self._namespace_by_track.get((observer, agent))

    def add_views(self, robot: str, views: Views) -> None:
        """Store `robot`'s latest scene and associate its new teammate tracks."""
        scene = self._scenes[robot] = self._transformers[robot].build_scene(views)
        observers = [
            (_get_observer(other).body, name)
            for name, other in self._get_recent_scenes(scene.stamp)
            if name != robot
        ]
        for body, team, _, _ in scene.players:
            if (
                team == "teammate"
                and (robot, body.name) not in self._namespace_by_track
                and observers
            ):
                distance, name = min(
                    (_compute_distance(body, other), name) for other, name in observers
                )
                if distance < _ASSOCIATION_DISTANCE_M:
                    self._namespace_by_track[robot, body.name] = name or SELF_NAME

    def has_all_robots(self) -> bool:
        return len(self._scenes) == len(self._transformers)

    def merge_scenes(self, main_robot: str) -> Scene:
        """Return `main_robot`'s scene, with each recording robot at its self-reported pose.

        The ball comes from the robot with the smallest sum of ball distance and track age.
        """
        scene = self._scenes[main_robot]
        recent_scenes = self._get_recent_scenes(scene.stamp)
        observers = [
            _get_observer(robot_scene)._replace(
                body=_get_observer(robot_scene).body._replace(name=name or SELF_NAME)
            )
            for name, robot_scene in recent_scenes
        ]
        observer_names = {player.body.name for player in observers}
        other_players = [
            tracked
            for tracked in scene.players
            if self.get_namespace(main_robot, tracked.body.name) not in observer_names
        ]
        balls = [
            (
                _compute_distance(robot_scene.ball, _get_observer(robot_scene).body)
                + robot_scene.ball.age,
                robot_scene.ball,
            )
            for _, robot_scene in recent_scenes
            if robot_scene.ball
        ]
        return scene._replace(
            players=(*observers, *other_players), ball=min(balls)[1] if balls else scene.ball
        )

    def _get_recent_scenes(self, stamp: int) -> list[tuple[str, Scene]]:
        """Return (namespace, scene) for scenes within 1 s of `stamp` that have their observer."""
        return [
            (name, scene)
            for name, scene in self._scenes.items()
            if abs(scene.stamp - stamp) < NANOSECONDS_PER_SECOND
            and scene.players
            and _get_observer(scene).body.name == SELF_NAME
        ]


def iter_merged_records(
    bag: BagReader, field: FieldSettings
) -> Iterator[Scene | Intentions | Announcement]:
    """Yield merged scenes at the main robot's frames, intentions, and each robot's own play.

    The intentions of an agent are taken from the first robot that reported any.
    """
    topics = {
        name: _RECORD_TYPES[topic.type]
        for name, topic in bag.topics.items()
        if topic.type in _RECORD_TYPES
    }
    # Intentions and plays embed their views, which serve if the views topic was not recorded.
    view_topics = {
        get_namespace(name): name
        for record_type in (Play, Intentions, Views)
        for name in topics
        if topics[name] is record_type
    }
    if not view_topics:
        raise InputError(f"{bag.path}: has no views, intentions or plays to show")
    main_robot = bag.main_robot if bag.main_robot in view_topics else min(view_topics)
    merger = _SceneMerger(sorted(view_topics), field)
    observer_by_agent: dict[str, str] = {}
    frame_count = 0
    for entry in bag.read(topics):
        record: Views | Intentions | Play | None = decode_record(bag, entry, topics[entry.topic])
        robot = get_namespace(entry.topic)
        if record is not None and entry.topic == view_topics[robot]:
            merger.add_views(robot, record if isinstance(record, Views) else record.views)
            frame_count += robot == main_robot
            # Skip the first frames, in which teammate tracks may not be associated yet.
            if robot == main_robot and (
                len(view_topics) == 1 or frame_count > (1 if merger.has_all_robots() else 10)
            ):
                yield merger.merge_scenes(main_robot)
        if isinstance(record, Play):
            yield Announcement(
                record.stamp, PlayBelief(robot or SELF_NAME, record.role, record.play, 1.0)
            )
        elif isinstance(record, Intentions) and (len(view_topics) == 1 or frame_count > 1):
            named_intentions = [
                (
                    merger.get_namespace(robot, intention.agent)
                    or (intention.agent if robot == main_robot else ""),
                    intention,
                )
                for intention in record.agents
            ]
            agents = [
                intention._replace(agent=name)
                for name, intention in named_intentions
                if name and observer_by_agent.setdefault(name, robot) == robot
            ]
            yield record._replace(agents=tuple(agents))


def _get_observer(scene: Scene) -> Player:
    return scene.players[0]


def _compute_distance(first: Body, second: Body) -> float:
    return math.hypot(first.x - second.x, first.y - second.y)

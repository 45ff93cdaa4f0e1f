"""A bag as a `Recording`, built from the messages that the stages published."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import cast

from hmm_imitation.messages import MESSAGE_TYPES
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.topics import (
    PERCEPTS_TYPE,
    VIEWS_TYPE,
    find_sibling_topic,
    iter_records,
)
from hmm_imitation.recordings.batching import prefetch_batches
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback
from hmm_imitation.world.records import (
    SELF_NAME,
    Announcement,
    Intentions,
    ObjectKind,
    Percepts,
    Play,
    PlayBelief,
    Track,
    Values,
    Views,
)
from hmm_imitation.world.stamps import drop_late_frames


class BagRecording(Recording):
    """One robot of a bag. `topic` is that robot's views or percepts topic."""

    def __init__(
        self, bag: BagReader, topic: str, settings: Settings, progress: ProgressCallback
    ) -> None:
        super().__init__(bag.path, settings)
        self.bag, self.topic, self.notes = bag, topic, bag.notes
        self._progress = progress

    def iter_views(self) -> Iterator[Views]:
        """Yield the recording robot's own view and the views of the robots that it tracked."""
        task, view_count = f"Reading {self.path.name}", 0
        for view_count, views in enumerate(self._read_views(), 1):
            if view_count % 64 == 1:
                self._progress(task, view_count, None)
            yield views
        if not view_count:
            raise InputError(
                f"{self.path}: {self.topic} has no readable message; try another --source"
            )
        self._progress(task, view_count, view_count)

    def iter_percepts(self) -> Iterator[Percepts]:
        """Yield the recorded percepts, or else percepts reconstructed from the views.

        Reconstructed tracks have NaN sigmas and confidences, and no pixel coordinates.
        """
        if self.bag.topics[self.topic].type == VIEWS_TYPE:
            percepts_topic = find_sibling_topic(self.bag, self.topic, "percepts", PERCEPTS_TYPE)
        else:
            percepts_topic = self.topic
        recorded = self._read_in_order(percepts_topic, Percepts) if percepts_topic else iter(())
        first_percepts = next(recorded, None)
        return (
            map(_convert_views_to_percepts, self.iter_views())
            if first_percepts is None
            else chain([first_percepts], recorded)
        )

    def iter_plays(self) -> Iterator[Announcement]:
        """Yield the robot's selected play and its beliefs about its partners' plays."""
        topic = find_sibling_topic(self.bag, self.topic, "play", MESSAGE_TYPES[Play])
        for play in iter_records(self.bag, topic, Play) if topic else ():
            for belief in (PlayBelief(SELF_NAME, play.role, play.play, 1.0), *play.partners):
                if belief.play:
                    yield Announcement(play.stamp, belief)

    def iter_value_snapshots(self) -> Iterator[tuple[int, Values]]:
        """Yield each recorded value snapshot as (first stamp that it applies to, values).

        The `values_version` of recorded intentions identifies the snapshot that live recognition
        used. Without intentions, a snapshot applies from the first frame after its own stamp.
        """
        values_topic = find_sibling_topic(self.bag, self.topic, "values", MESSAGE_TYPES[Values])
        if values_topic is None:
            return
        intentions_topic = find_sibling_topic(
            self.bag, self.topic, "intentions", MESSAGE_TYPES[Intentions]
        )
        versions = [record.version for record in iter_records(self.bag, values_topic, Values)]
        snapshots = iter_records(self.bag, values_topic, Values)
        if len(versions) < 2 or intentions_topic is None:
            yield from ((record.stamp + 1, record) for record in snapshots)
            return
        recorded_intentions = iter_records(self.bag, intentions_topic, Intentions)
        for version, same_version in groupby(
            recorded_intentions, lambda record: record.values_version
        ):
            if version in versions:
                skip_count = versions.index(version)
                del versions[: skip_count + 1]
                yield next(same_version).stamp, next(islice(snapshots, skip_count, None))

    def _read_in_order[Record: (Percepts, Views)](
        self, topic: str, record_type: type[Record]
    ) -> Iterator[Record]:
        """Read the records on `topic`, dropping and noting late and repeated stamps."""
        records, source = iter_records(self.bag, topic, record_type), f"{self.path}: {topic}"
        return drop_late_frames(records, lambda record: record.stamp, source, self.notes)

    def _read_views(self) -> Iterable[Views]:
        if self.bag.topics[self.topic].type == VIEWS_TYPE:
            return self._read_in_order(self.topic, Views)
        percepts = prefetch_batches(self._read_in_order(self.topic, Percepts))
        return map(Viewpoint(self.settings).step, percepts)


def _convert_views_to_percepts(views: Views) -> Percepts:
    own_view, teams = views.own, {view.agent: view.team for view in views.others}
    ball_and_goals = (
        {"ball": own_view.ball, "goal": own_view.goal, "own_goal": own_view.own_goal}
        if own_view
        else {}
    )
    bodies = [(kind, body) for kind, body in ball_and_goals.items() if body is not None]
    bodies += [(teams.get(body.name, "obstacle"), body) for body in views.obstacles]
    tracks = []
    for kind, body in bodies:
        id_text = body.name.rpartition("_")[2]
        known_fields = (
            int(id_text) if id_text.isdecimal() else 0,
            cast(ObjectKind, kind),
            body.distance,
        )
        unknown_fields = (math.nan,) * 3
        tracks.append(
            Track(*known_fields, body.bearing, body.vx, body.vy, *unknown_fields, body.age)
        )
    return Percepts(views.stamp, tuple(tracks), views.status)

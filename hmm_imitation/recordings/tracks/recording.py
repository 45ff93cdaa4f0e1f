"""A `Recording` backed by trajectories in one fixed frame: tracks tables and match logs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from hmm_imitation.recordings.limits import MAX_AGENT_COUNT
from hmm_imitation.recordings.recording import Labels, Recording
from hmm_imitation.recordings.tracks.scene_block import SceneBlock
from hmm_imitation.recordings.tracks.track_set import TrackSet
from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.settings import Settings
from hmm_imitation.world.ball.holder import HolderTracker
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback
from hmm_imitation.world.records import Pose, Scene, Views

_BLOCK_STAMP_COUNT = 512
_MAX_INTERPRETED_VIEW_COUNT = 4000


class TrackRecording(Recording):
    """Generates scenes and views from `period_tracks`, which has one item per period."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        period_tracks: Sequence[TrackSet],
        progress: ProgressCallback,
    ) -> None:
        super().__init__(path, settings)
        self.period_tracks = period_tracks
        self._progress = progress
        view_count = sum(len(tracks.stamps) * len(tracks.robots) for tracks in period_tracks)
        self.is_short = view_count <= _MAX_INTERPRETED_VIEW_COUNT

    def iter_views(self) -> Iterator[Views]:
        """Yield every robot's view at each instant."""
        return (views for views, _ in self.iter_labeled_views())

    def iter_labeled_views(self) -> Iterator[tuple[Views, Labels]]:
        """Yield the views and the play labels at each instant.

        The stages reset at a jump in the stamps, so if a period directly follows another, up to a
        second at the end of the earlier one is omitted.
        """
        tracker = HolderTracker(self.settings.field.length, self.settings.robot.hold_distance)
        next_starts = [int(tracks.stamps[0]) for tracks in self.period_tracks[1:]]
        for block in self._iter_blocks():
            next_start = next_starts[block.period] if block.period < len(next_starts) else None
            yield from block.iter_views(tracker, next_start, compiled=not self.is_short)

    def get_field_pose(self, scene: Scene) -> Pose:
        """Return the pose of the recording's own frame in the field frame, from the goals."""
        goal, own_goal = scene.goal, scene.own_goal
        if goal is None or own_goal is None:
            return self.period_tracks[scene.period].field_pose
        heading = math.atan2(goal.y - own_goal.y, goal.x - own_goal.x)
        return Pose(
            (goal.x + own_goal.x) / 2, (goal.y + own_goal.y) / 2, heading
        ).compute_displacement_to(Pose())

    def iter_scenes(self) -> Iterator[tuple[Scene, Labels]]:
        """Yield the scene in the recording's own frame, and the play labels, at each instant."""
        for block in self._iter_blocks():
            yield from block.iter_scenes()

    def _iter_blocks(self) -> Iterator[SceneBlock]:
        task, done_count = f"Reading {self.path.name}", 0
        total_count = sum(len(tracks.stamps) for tracks in self.period_tracks)
        for period, tracks in enumerate(self.period_tracks):
            for start in range(0, len(tracks.stamps), _BLOCK_STAMP_COUNT):
                self._progress(task, done_count + start, total_count)
                yield SceneBlock(tracks, period, tracks.stamps[start : start + _BLOCK_STAMP_COUNT])
            done_count += len(tracks.stamps)
        self._progress(task, total_count, total_count)


def validate_robot_count(path: Path, robot_stamps: Iterable[Stamps]) -> None:
    """Raise `InputError` if more than `MAX_AGENT_COUNT` robots are present at once.

    `robot_stamps` has each robot's sorted stamps. A robot with one sample is always present.
    """
    spans = [
        (int(sample_stamps[0]), int(sample_stamps[-1]))
        if len(sample_stamps) > 1
        else (-(2**63), 2**63 - 1)
        for sample_stamps in robot_stamps
    ]
    first_stamps, last_stamps = np.sort(np.array(spans, np.int64).reshape(-1, 2), axis=0).T
    concurrent_counts = np.searchsorted(first_stamps, first_stamps, "right") - np.searchsorted(
        last_stamps, first_stamps
    )
    if concurrent_counts.max(initial=0) > MAX_AGENT_COUNT:
        raise InputError(f"{path}: has more than {MAX_AGENT_COUNT} robots at one time; remove some")

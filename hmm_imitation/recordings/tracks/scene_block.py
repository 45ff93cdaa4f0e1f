"""Scenes and views of consecutive instants, interpolated from trajectories as arrays."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.recording import Labels
from hmm_imitation.recordings.tracks.track_set import GoalTrack, TrackSet
from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.viewpoint.views import SCENE_COLUMN_COUNT, SCENE_SIGMA, build_view_table
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.holder import HolderTracker
from hmm_imitation.world.records import Body, Player, Scene, Views, create_tuple
from hmm_imitation.world.stamps import is_time_jump
from hmm_imitation.world.view_table import HEADING, IS_OPPONENT, TEAMS, ViewSequence, X, Y

_Mask = NDArray[np.bool_]
_LANDMARK_COUNT = 3


class _Layout(NamedTuple):
    """What the views of all instants with the same agents share; see `ViewSequence`.

    `rows` selects the agents, the ball and the goals from the objects of a block.
    """

    rows: NDArray[np.intp]
    names: tuple[str, ...]
    sources: Sequence[Body]
    teams: Mapping[str, str]


class SceneBlock:
    """The objects of `tracks` at T `stamps` of the period with the index `period`."""

    def __init__(self, tracks: TrackSet, period: int, stamps: Stamps) -> None:
        self.period, self._tracks, self._stamps = period, tracks, stamps
        self._robots = [
            robot
            for robot in tracks.robots
            if len(samples := robot.trajectory.stamps) == 1
            or (samples[0] <= stamps[-1] and samples[-1] >= stamps[0])
        ]
        shape = len(stamps), len(self._robots)
        self._names = np.array([robot.trajectory.name for robot in self._robots], object)
        self._teams = np.array([robot.team for robot in self._robots], object)
        self._ball_sensors = np.full(shape, None, object)
        self._labels: list[dict[str, str]] = [{} for _ in range(len(stamps))]
        # One scene array per instant, with a row for every robot, present or not.
        self._objects = np.zeros((shape[0], shape[1] + _LANDMARK_COUNT, SCENE_COLUMN_COUNT))
        for index in range(len(self._robots)):
            self._interpolate_robot(index)
        self._interpolate_landmarks()
        self._is_present = ~np.isnan(self._objects[:, :-_LANDMARK_COUNT, X])

    def iter_scenes(self) -> Iterator[tuple[Scene, Labels]]:
        """Yield the scene and the play labels at each instant."""
        return zip(self._build_scenes(self._is_present), self._labels, strict=True)

    def iter_views(
        self, tracker: HolderTracker, next_start: int | None, compiled: bool
    ) -> Iterator[tuple[Views, Labels]]:
        """Yield what `transform_scene` makes of each scene, without building all its players.

        Args:
            tracker: Finds the holder; it is advanced by every instant that is yielded.
            next_start: First stamp of the next period, if any. Instants without a time jump to it
                are omitted.
            compiled: Passed to `get_kernel`.
        """
        is_agent = self._is_present & (self._teams != "obstacle")
        offsets = self._objects[:, :-_LANDMARK_COUNT] - self._objects[:, [-_LANDMARK_COUNT]]
        distances = np.where(is_agent, np.hypot(offsets[..., X], offsets[..., Y]), math.nan)
        is_sensing = self._is_present & self._ball_sensors.astype(bool)
        get_layout, radius = cache(self._create_layout), tracker.control_radius
        for scene, objects, agent_flags, obstacles, labels in zip(
            self._build_scenes(tracker.select_candidates(distances) | is_sensing),
            self._objects,
            map(tuple, is_agent.tolist()),
            _group_by_instant(self._build_bodies(self._is_present), self._is_present),
            self._labels,
            strict=True,
        ):
            if next_start is not None and not is_time_jump(scene.stamp, next_start):
                continue
            rows, names, sources, teams = get_layout(agent_flags)
            holder = tracker.step(scene)
            holder_row = (
                names.index(holder.body.name) if holder and holder.body.name in teams else -1
            )
            table, _ = build_view_table(names, objects.take(rows, 0), holder_row, 0, compiled)
            others = ViewSequence(table, sources, teams, (radius.value, radius.reach))
            yield Views(scene.stamp, None, others, obstacles), labels

    def _interpolate_robot(self, index: int) -> None:
        trajectory, team, headings, plays, holds_ball = self._robots[index]
        rows, stamps = self._objects[:, index], self._stamps
        rows[:, :HEADING] = trajectory.interpolate_states(stamps)
        rows[:, HEADING] = trajectory.interpolate_angles(headings, stamps)
        rows[:, IS_OPPONENT], rows[:, SCENE_SIGMA] = team == "opponent", trajectory.sigma
        sample_indices = trajectory.find_preceding_indices(stamps)
        if holds_ball is not None:
            self._ball_sensors[:, index] = holds_ball[sample_indices]
        plays = plays[sample_indices]
        for instant in np.flatnonzero((plays != "") & ~np.isnan(rows[:, X])).tolist():
            self._labels[instant][trajectory.name] = plays[instant]

    def _interpolate_landmarks(self) -> None:
        landmarks, tracks = self._objects[:, -_LANDMARK_COUNT:], self._tracks
        landmarks[..., X] = math.nan
        if tracks.ball:
            landmarks[:, 0, :HEADING] = tracks.ball.interpolate_states(self._stamps)
            landmarks[:, 0, SCENE_SIGMA] = tracks.ball.sigma
        for index, goal in enumerate((tracks.goal, tracks.own_goal), 1):
            if goal:
                landmarks[:, index, [X, Y]] = goal.get_points(self._stamps)
        landmarks[np.isnan(landmarks[..., X])] = math.nan

    def _create_layout(self, agent_flags: tuple[bool, ...]) -> _Layout:
        rows = np.flatnonzero([*agent_flags, *[True] * _LANDMARK_COUNT])
        robots, ball = [self._robots[row] for row in rows[:-_LANDMARK_COUNT]], self._tracks.ball
        teams = {robot.trajectory.name: TEAMS[robot.team == "opponent"] for robot in robots}
        sigmas = [(robot.trajectory.name, robot.trajectory.sigma) for robot in robots]
        sigmas += [
            (ball.name, ball.sigma) if ball else ("ball", 0.0),
            ("goal", 0.0),
            ("own_goal", 0.0),
        ]
        sources = [Body(name, math.nan, math.nan, sigma=sigma) for name, sigma in sigmas]
        return _Layout(
            rows, tuple(body.name for body in sources[:-_LANDMARK_COUNT]), sources, teams
        )

    def _build_bodies(self, is_selected: _Mask) -> Iterator[Body]:
        """Return the bodies of the robots in `is_selected` [T, robots], instant by instant."""
        instants, indices = np.nonzero(is_selected)
        rows: Floats = self._objects[instants, indices]
        fields = zip(
            self._names[indices].tolist(),
            *rows[:, :HEADING].T.tolist(),
            rows[:, SCENE_SIGMA].tolist(),
            repeat(0.0),
        )
        # A match has millions of bodies, and this avoids a Python call for each.
        return map(create_tuple, repeat(Body), fields)

    def _build_scenes(self, is_selected: _Mask) -> Iterator[Scene]:
        """Return each instant's scene with only the robots in `is_selected` [T, robots]."""
        instants, indices = np.nonzero(is_selected)
        headings = self._objects[instants, indices, HEADING].tolist()
        player_fields = zip(
            self._build_bodies(is_selected),
            self._teams[indices].tolist(),
            [None if math.isnan(heading) else heading for heading in headings],
            self._ball_sensors[instants, indices].tolist(),
            strict=True,
        )
        stamps, tracks = self._stamps, self._tracks
        scene_fields = zip(
            stamps.tolist(),
            _group_by_instant(map(create_tuple, repeat(Player), player_fields), is_selected),
            tracks.ball.interpolate_bodies(stamps) if tracks.ball else repeat(None),
            _iter_goal_bodies("goal", tracks.goal, stamps),
            _iter_goal_bodies("own_goal", tracks.own_goal, stamps),
            repeat(self.period),
        )
        return map(create_tuple, repeat(Scene), scene_fields)


def _group_by_instant[Item](
    items: Iterator[Item], is_selected: _Mask
) -> Iterable[tuple[Item, ...]]:
    """Split `items`, one per true element of `is_selected` [T, robots], into T tuples."""
    return (tuple(islice(items, count)) for count in is_selected.sum(axis=1).tolist())


def _iter_goal_bodies(name: str, goal: GoalTrack | None, stamps: Stamps) -> Iterator[Body | None]:
    if goal is None:
        return repeat(None)
    points = goal.get_points(stamps)
    if (points == points[0]).all():
        return repeat(Body(name, *points[0].tolist()))
    return (Body(name, x, y) for x, y in points.tolist())

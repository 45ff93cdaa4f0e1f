"""The views that a tracks table yields from arrays equal those of its scenes, one by one."""

import math
from pathlib import Path

import numpy as np
import pytest

from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.recordings.tracks.track_set import GoalTrack, RobotTrack, TrackSet
from hmm_imitation.recordings.tracks.trajectories import fit_trajectory
from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.views import transform_scene
from hmm_imitation.world.ball.holder import HolderTracker
from hmm_imitation.world.progress import discard_progress
from hmm_imitation.world.records import Views

STAMPS = np.arange(600) * 100_000_000
TEAMS = ("obstacle", "teammate", "teammate", "opponent", "opponent")


def create_tracks(has_ball):
    """Robots with gaps, among which the ball is carried and passed every second."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (len(TEAMS), 1, 2)) + rng.normal(
        0, 0.02, (len(TEAMS), len(STAMPS), 2)
    ).cumsum(axis=1)
    steps = np.arange(len(STAMPS))

    def select_samples():
        return (rng.random(len(STAMPS) // 20) > 0.2).repeat(20)

    robots = []
    for index, team in enumerate(TEAMS):
        kept = select_samples()
        robots.append(
            RobotTrack(
                fit_trajectory(f"robot{index}", STAMPS[kept], points[index, kept]),
                team,
                np.full(kept.sum(), math.nan if index % 2 else 0.5),
                np.full(kept.sum(), "", object),
                steps[kept] % 50 == 0 if index == 1 else None,
            )
        )
    carried = points[steps // 10 % len(TEAMS), steps] + (0.15, 0.0)
    kept = select_samples()
    ball = fit_trajectory("ball", STAMPS[kept], carried[kept]) if has_ball else None
    return TrackSet(STAMPS, robots, ball, GoalTrack(STAMPS[:1], np.array([[9.0, 0.0]])), None)


@pytest.mark.parametrize("has_ball", [True, False])
def test_views_equal_transformed_scenes(has_ball):
    settings = Settings()
    recording = TrackRecording(Path("t.csv"), settings, [create_tracks(has_ball)], discard_progress)
    tracker = HolderTracker(settings.field.length, settings.robot.hold_distance)
    holder_names, radii = set(), set()
    for (scene, _), views in zip(recording.iter_scenes(), recording.iter_views(), strict=True):
        holder, radius = tracker.step(scene), tracker.control_radius
        expected = transform_scene(scene, holder, compiled=False)
        assert views == expected
        assert views.others.teams == expected.others.teams
        assert views.others.control_radius == (radius.value, radius.reach)
        holder_names.add(holder and holder.body.name)
        radii.add(radius.value)
    assert len(holder_names) == (5 if has_ball else 2)
    assert (len(radii) > 1) == has_ball


def test_instants_without_robots_have_empty_views():
    tracks = create_tracks(has_ball=True)._replace(robots=[])
    recording = TrackRecording(Path("t.csv"), Settings(), [tracks], discard_progress)
    expected = [Views(stamp, None) for stamp in STAMPS.tolist()]
    assert list(recording.iter_views()) == expected

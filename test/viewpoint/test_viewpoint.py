"""Compares the viewpoint transformation with what the observed robot itself senses."""

import math

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import SELF_NAME, Motion, Percepts, Status, Track, Velocity

NOISE_FREE_SETTINGS = Settings(sim={"sensor_noise": 0, "odometry_drift": 0, "sight": 60})
TEAMS = {"a": "teammate", "b": "teammate", "c": "opponent", "d": "opponent", "e": "obstacle"}


def create_moving_simulator(seed):
    rng = np.random.default_rng(seed)
    start = sample_start(NOISE_FREE_SETTINGS, list(TEAMS), rng)
    robots = tuple(robot._replace(team=TEAMS[robot.name]) for robot in start.robots)
    simulator = Simulator(
        NOISE_FREE_SETTINGS, start._replace(robots=robots, ball_velocity=(1, -0.5))
    )
    motions = {name: Motion(Velocity(*rng.uniform(-0.5, 0.5, 3))) for name in TEAMS}
    for _ in range(8):
        simulator.step(motions)
    return simulator


def extract_aligned_vectors(view):
    """Return all vectors of `view`, rotated so that the ball is at bearing 0."""
    bodies = [view.ball, view.goal, view.own_goal, *view.teammates, view.opponent]
    vectors = [(view.vx, view.vy), *(body[1:3] for body in bodies), *(body[3:5] for body in bodies)]
    return np.array([rotate_vector(*vector, -view.ball.bearing) for vector in vectors])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("observer", "other"), ["ab", "ac", "ca", "cd"])
def test_inferred_view_matches_the_observed_robots_own_view(seed, observer, other):
    simulator = create_moving_simulator(seed)
    team = "teammate" if TEAMS[observer] == TEAMS[other] else "opponent"
    views = Viewpoint(NOISE_FREE_SETTINGS).step(simulator.sample_percepts(observer))
    (inferred_view,) = (
        view for view in views.others if view.agent == f"{team}_{simulator.get_track_id(other)}"
    )
    assert inferred_view.team == team
    expected_view = Viewpoint(NOISE_FREE_SETTINGS).step(simulator.sample_percepts(other)).own
    assert extract_aligned_vectors(inferred_view) == pytest.approx(
        extract_aligned_vectors(expected_view), abs=1e-9
    )
    assert inferred_view.pose.to_parent(*inferred_view.ball[1:3]) == pytest.approx(
        views.own.ball[1:3]
    )


@pytest.mark.parametrize("observer", "ac")
def test_views_from_scene_match_views_from_percepts(observer):
    simulator = create_moving_simulator(0)
    sensed_views = Viewpoint(NOISE_FREE_SETTINGS).step(simulator.sample_percepts(observer))
    true_views = compute_views(simulator.get_scene(), NOISE_FREE_SETTINGS, observer)
    assert true_views.own.agent == SELF_NAME
    assert true_views.own.ball[1:5] == pytest.approx(sensed_views.own.ball[1:5])
    for true_view, sensed_view in zip(
        (true_views.own, *true_views.others), (sensed_views.own, *sensed_views.others), strict=True
    ):
        assert true_view.team == sensed_view.team
        assert extract_aligned_vectors(true_view) == pytest.approx(
            extract_aligned_vectors(sensed_view), abs=1e-9
        )


def test_person_is_obstacle_but_not_agent():
    views = compute_views(create_moving_simulator(0).get_scene(), NOISE_FREE_SETTINGS)
    assert views.own is None
    assert [view.agent for view in views.others] == list("abcd")
    assert [body.name for body in views.obstacles] == list("abcde")


def test_ball_holder_is_inferred_from_noisy_tracks():
    stage, matches = Viewpoint(Settings()), []
    for simulator, _ in demonstrate(Settings(), "give_and_go", 1):
        held = [view.holds_ball for view in stage.step(simulator.sample_percepts(OBSERVER)).others]
        matches.append(held == [simulator.is_ball_held(name) for name in "XY"])
    assert np.mean(matches) > 0.97


def test_fast_passing_ball_is_not_held():
    tracks = (Track(1, "teammate", 3, 0), Track(2, "ball", 2.63, 0, vy=3))
    assert (
        not Viewpoint(NOISE_FREE_SETTINGS).step(Percepts(0, tracks, Status())).others[0].holds_ball
    )


def test_non_finite_tracks_are_omitted():
    tracks = (Track(1, "teammate", 3, 0), Track(2, "ball", math.inf, math.nan))
    views = Viewpoint(NOISE_FREE_SETTINGS).step(Percepts(0, tracks, Status()))
    assert views.own.ball is None
    assert views.others[0].pose == (3, 0, 0)

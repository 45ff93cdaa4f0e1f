"""Soccer features and ticks."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.features import FEATURES, compute_features
from hmm_imitation.teamplay.soccer.ticks import Ticker
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_stamp


def compute_shot_features(rotation=0.0, mirror=1.0):
    """Return the features [2, D] of a robot that has just shot and of its partner."""

    def build_body(name, x, y, vx=0.0, vy=0.0):
        return Body(
            name, *rotate_vector(x, mirror * y, rotation), *rotate_vector(vx, mirror * vy, rotation)
        )

    players = tuple(
        Player(robot_body, holds_ball=False)
        for robot_body in (build_body("a", 3, 0, 0.5), build_body("b", 1, 3, 1.0, -0.2))
    )
    scene = Scene(
        0,
        players,
        build_body("ball", 5, 0, 5.0),
        build_body("goal", 9, 0),
        build_body("own_goal", -9, 0),
    )
    a, b = compute_views(scene, Settings()).others
    return np.array([compute_features(a, [b]), compute_features(b, [a])])


@given(st.floats(-math.pi, math.pi), st.sampled_from([1.0, -1.0]))
def test_features_are_invariant_to_rotation_and_reflection(rotation, mirror):
    assert compute_shot_features(rotation, mirror) == pytest.approx(
        compute_shot_features(), abs=1e-9
    )


def test_ball_course_is_attributed_to_the_kicker_only():
    kicker, partner = compute_shot_features()[:, FEATURES.index("ball_course")]
    assert kicker > 0.8
    assert abs(partner) < 0.05


@pytest.mark.parametrize("rate", [7, 10, 30, 60])
def test_ticks_do_not_depend_on_the_frame_rate(rate):
    ticker, jitter = Ticker(0.1), np.random.default_rng(0).uniform(0, 0.004, 10 * rate + 1)
    assert (
        sum(ticker.count_ticks(to_stamp(n / rate + delay)) for n, delay in enumerate(jitter)) == 101
    )

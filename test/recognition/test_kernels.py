"""Compiled and interpreted kernels agree, on views from a table and on plain records."""

import math

import numpy as np
import pytest

from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.viewpoint.views import transform_scene
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_stamp


def create_scene(step):
    """Return six robots on circles, of which one drops out briefly, and one that fetches a ball."""
    t = step / 10
    players = [
        Player(
            Body(
                f"r{n}",
                n * math.cos(t / n + n),
                n * math.sin(t / n + n),
                -math.sin(t / n + n),
                math.cos(t / n + n),
            ),
            "opponent" if n % 2 else "teammate",
        )
        for n in range(1, 7)
        if n != 2 or not 12 < step < 18
    ]
    players.append(Player(Body("fetcher", t - 4, 0.3, 1.0, 0.0)))
    goals = Body("goal", 9.0, 0.0), Body("own_goal", -9.0, 0.0)
    return Scene(to_stamp(t), tuple(players), Body("ball", 0.0, 0.3), *goals)


def recognize_scenes(compiled, as_records=False):
    values = create_values_snapshot(get_default_skills(Settings()).modules)
    stage, agents = Recognition(Settings(), values, compiled), []
    for step in range(35):
        views = transform_scene(create_scene(step), None, compiled=compiled)
        agents += stage.step(
            views._replace(others=tuple(views.others)) if as_records else views
        ).agents
    return agents


@pytest.mark.parametrize(("compiled", "as_records"), [(False, False), (True, True)])
def test_result_is_independent_of_kernel_mode_and_view_form(compiled, as_records):
    expected, actual = recognize_scenes(True), recognize_scenes(compiled, as_records)
    assert ("fetcher", "approach_ball") in [intention[:2] for intention in expected]
    assert [one[:2] for one in actual] == [one[:2] for one in expected]
    np.testing.assert_allclose([one[2] for one in actual], [one[2] for one in expected], atol=1e-12)


def test_view_sequence_equals_tuple_of_its_views():
    others = transform_scene(create_scene(0), None).others
    last, views = others[-1], tuple(others)
    assert others == views
    assert (last, others[1:3], len(others)) == (views[-1], views[1:3], 7)

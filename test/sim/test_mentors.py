"""The scripted demonstrations."""

import math
from itertools import groupby

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, ROUTINES, demonstrate
from hmm_imitation.world.errors import InputError


def run_demonstration(settings, play, seed, speed):
    steps = list(demonstrate(settings, play, seed, speed))
    spans = {
        name: [
            (label, len(list(run)) / 30)
            for label, run in groupby(step.plays[name] for step in steps)
        ]
        for name in "XY"
    }
    return steps[-1].simulator, spans


@pytest.mark.parametrize("play", ROUTINES)
@pytest.mark.parametrize("speed", [0.5, 1, 1.5])
@pytest.mark.parametrize("field", [{}, {"length": 22, "width": 14}, {"length": 12, "width": 8}])
def test_routine_runs_in_order_and_scores(play, speed, field):
    for seed in range(3):
        simulator, spans = run_demonstration(Settings(field=field), play, seed, speed)
        assert simulator.has_event("goal")
        assert not simulator.has_event("collision")
        assert tuple(label for label, _ in spans["X"]) == ROUTINES[play].x_plays
        assert tuple(label for label, _ in spans["Y"]) == ROUTINES[play].y_plays


@pytest.mark.parametrize("play", ROUTINES)
def test_every_play_has_minimum_duration(play):
    _, spans = run_demonstration(Settings(), play, 0, 1)
    assert all(time >= (0.6 if label == "pass" else 1) for label, time in spans["X"] + spans["Y"])


def test_observer_is_stationary_near_mentors():
    for simulator, _ in demonstrate(Settings()):
        observer_pose = simulator.get_pose(OBSERVER)
        assert observer_pose[:2] == simulator.start.robots[2].pose[:2]
        assert all(
            1 < math.dist(observer_pose[:2], simulator.get_pose(name)[:2]) < 8 for name in "XY"
        )


def test_unknown_play_error_lists_choices():
    with pytest.raises(InputError, match=r"header: .*give_and_go"):
        demonstrate(Settings(), "header")

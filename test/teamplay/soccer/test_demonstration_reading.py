"""Demonstrations with a bystander, kicks by stationary robots, and kicks that are hidden."""

import numpy as np
import pytest

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import ROUTINES
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders
from hmm_imitation.workflows.options import ReadOptions
from hmm_imitation.workflows.teamplay.learn import learn_from_recordings

KEYFRAMES = {
    "a": [(0, -2, 0), (1.5, -0.37, 0), (3.5, 1.63, 0)],
    "b": [(0, -2, 3), (3.5, 4.2, 3.2)],
    "ball": [
        (1.5, 0, 0),
        (3.5, 2, 0),
        (4.5, 1.88, 0.28),
        (5.5, 1.88, 0.28),
        (6.7, 3.97, 2.91),
        (7.2, 4.2, 2.83),
        (7.7, 4.5, 3.0),
        (8.6, 9.3, -0.2),
    ],
    "goal": [(0, 9, 0)],
}
"""(t, x, y) of each object: `a` dribbles, stops and passes, and `b` shoots without moving."""


def learn_from_keyframes(keyframes_by_object, duration_s, path):
    rows = ["t,object,x,y"]
    for time in np.arange(0, duration_s, 0.05):
        for name, keyframes in keyframes_by_object.items():
            times, xs, ys = np.array(keyframes).T
            rows.append(
                f"{time:.2f},{name},{np.interp(time, times, xs)},{np.interp(time, times, ys)}"
            )
    path.write_text("\n".join(rows))
    return learn_from_recordings([path], ReadOptions(Settings()))


@pytest.mark.parametrize("bystanders", [{}, {"keeper": [(0, -8.5, 0)]}, {"spare": [(0, 2, -2)]}])
def test_stationary_kicks_are_learned_and_a_bystander_gets_no_role(skills, tmp_path, bystanders):
    team = learn_from_keyframes(KEYFRAMES | bystanders, 8.6, tmp_path / "play.csv")
    passer, receiver = np.array(team.basic_plays.names)[team.phases.plays.T]
    assert team.roles == ("a", "b")
    assert "pass" in passer
    assert receiver[-1] == "shoot"
    assert get_shown_ball_orders(team) == {(0, 1)}


@pytest.mark.parametrize(("watcher", "beside"), [(11, 3.3), (12, -4)], ids=["shot", "pass"])
def test_a_kick_that_the_kicker_hides_from_the_watcher_is_learned(
    skills, monkeypatch, watcher, beside
):
    routine = ROUTINES["pass_and_shoot"]._replace(
        observer_distance_m=watcher, observer_offset_m=beside
    )
    monkeypatch.setitem(ROUTINES, "pass_and_shoot", routine)
    team = learn_from_demonstration(Settings(), skills, "pass_and_shoot", seed=1)
    passer, receiver = np.array(team.basic_plays.names)[team.phases.plays.T]
    assert "pass" in passer
    assert "shoot" not in passer
    assert receiver[-1] == "shoot"


def test_a_dribble_that_ends_in_sight_gets_no_shot(skills, tmp_path):
    team = learn_from_keyframes(KEYFRAMES, 3.5, tmp_path / "play.csv")
    assert not {"pass", "shoot"} & {team.basic_plays.names[play] for play in team.phases.plays.flat}

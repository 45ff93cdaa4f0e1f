"""The scripted opponents, and the legality of the scripted mentors."""

import math

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import ROUTINES, demonstrate
from hmm_imitation.sim.referee import Referee
from hmm_imitation.sim.scripted.demonstrator import Demonstrator, sample_style
from hmm_imitation.sim.scripted.opponents import DEFENDER, GOALKEEPER, create_opponents
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion, Pose

SETTINGS = Settings()


def run_opponents(team, start, duration_s):
    """Run `team` against robots that stand with their dribblers on."""
    opponents = create_opponents(team, SETTINGS, start, 0)
    simulator = Simulator(SETTINGS, start._replace(robots=start.robots + opponents.placements))
    while simulator.time < duration_s:
        motions = {robot.name: Motion(dribbler=True) for robot in start.robots}
        simulator.step(motions | opponents.step(simulator.get_scene()))
    return simulator


@pytest.mark.parametrize(("x", "aim_y", "is_goal"), [(5, 0, False), (1, 1, False), (6, 1, True)])
def test_the_goalkeeper_saves_what_it_can_reach(x, aim_y, is_goal):
    start = Start((), (x, 0.0), (6.0, 6.0 * aim_y / (9 - x)))
    assert run_opponents("goalkeeper", start, 2).has_event("goal") == is_goal


def test_the_defender_takes_a_held_ball_and_clears_it():
    start = Start((Placement("a", Pose(1.0, 2.0, 0.0)),), (1.36, 2.0), holder="a")
    events = [event[1:] for event in run_opponents("goalkeeper_and_defender", start, 7).events]
    assert events[:3] == [("lose", "a"), ("catch", DEFENDER), ("kick", DEFENDER)]


def test_the_defender_intercepts_a_ball_that_rolls_past():
    simulator = run_opponents("goalkeeper_and_defender", Start((), (0.5, 0.0), (2.2, 1.0)), 3)
    assert simulator.ball.touched_by == DEFENDER


def test_a_teammate_does_not_take_a_held_ball():
    robots = (Placement("a", Pose(0.0, 0.0, 0.0)), Placement("b", Pose(0.73, 0.0, math.pi)))
    assert run_opponents("goalkeeper", Start(robots, holder="a"), 1).is_ball_held("a")


def test_opponents_start_clear_of_other_robots():
    start = Start((Placement("a", Pose(8.4, 0.0, 0.0)),))
    (placement,) = create_opponents("goalkeeper", SETTINGS, start, 0).placements
    assert placement.name == GOALKEEPER
    assert math.dist(placement.pose[:2], (8.4, 0.0)) >= 1


def test_an_unknown_team_is_refused():
    with pytest.raises(InputError, match="goalkeeper_and_defender"):
        create_opponents("wall", SETTINGS, Start(()), 0)


@pytest.mark.parametrize("speed", [0.4, 1.0, 2.0])
@pytest.mark.parametrize("play", ROUTINES)
def test_mentors_score_without_a_foul(play, speed):
    referee = Referee(SETTINGS)
    for simulator, _ in demonstrate(SETTINGS, play, 0, speed):
        referee.update(simulator.get_scene(), simulator.events)
    assert not referee.fouls
    assert referee.goal.is_valid


@pytest.mark.parametrize("seed", range(4))
def test_a_demonstrator_crosses_the_field_without_a_foul(seed):
    robots = (Placement("a", Pose(-7.0, 3.0, 0.0)), Placement("b", Pose(0.0, -5.0, 0.0)))
    simulator, referee = Simulator(SETTINGS, Start(robots, (-6.0, 2.0)), seed), Referee(SETTINGS)
    style = sample_style(np.random.default_rng(seed))
    for motion in Demonstrator(simulator, "a", "b", style).demonstrate_behavior("shoot"):
        simulator.step({"a": motion})
        referee.update(simulator.get_scene(), simulator.events)
        assert simulator.time < 45
    assert simulator.has_event("kick")
    assert not referee.fouls

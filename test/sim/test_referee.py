"""The ball-handling rules, on scripted motion in the simulator."""

import math

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.referee import Referee
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Motion, Pose, Velocity


def drive(vx, dribbler=True, omega=0.0):
    return Motion(Velocity(vx, 0.0, omega), dribbler)


def kick(speed):
    return [(0.04, Motion(kick=speed, dribbler=True))]


def run_script(script, pose=Pose(-6.0, 0.0), team="teammate", others=(), rules=None, **options):  # noqa: B008
    """Run (duration in s, motion) pairs on robot `a`, which starts with the ball."""
    settings = Settings(rules=rules or {}, sim={"motor_noise": 0.0})
    start = Start((Placement("a", pose, team), *others), holder="a")
    simulator, referee = Simulator(settings, start), Referee(settings, **options)
    referee.update(simulator.get_scene(), simulator.events)
    for duration, motion in script:
        for _ in range(round(duration / simulator.period)):
            simulator.step({"a": motion})
            referee.update(simulator.get_scene(), simulator.events)
    return referee


def list_foul_kinds(referee):
    return [foul.kind for foul in referee.fouls]


def test_long_dribble_is_called_once_at_the_radius():
    (foul,) = run_script([(6, drive(1))]).fouls
    assert (foul.kind, foul.robot) == ("long_dribble", "a")
    assert foul.x == pytest.approx(-6 + 0.36 + 3, abs=0.04)


def test_dribble_radius_is_a_setting():
    assert not run_script([(6, drive(1))], rules={"dribble_radius": 7}).fouls


def test_long_path_within_the_radius_is_legal():
    assert not run_script([(12, drive(1, omega=1.2))]).fouls


def test_kick_just_inside_the_radius_is_legal():
    referee = run_script([(2.9, drive(1)), (0.5, drive(0)), *kick(2), (2, Motion())])
    assert referee.contacts[-1].x == pytest.approx(-6 + 0.36 + 2.9, abs=0.08)
    assert not referee.fouls


@pytest.mark.parametrize(("wait_s", "expected"), [(0.0, ["long_dribble"]), (0.8, [])])
def test_only_a_full_release_starts_a_new_dribble(wait_s, expected):
    release = [(0.6, drive(0)), *kick(0.6), (wait_s, Motion())]
    referee = run_script([(2, drive(1)), *release, (1.5, drive(2)), (1, drive(0))])
    assert [contact.kind for contact in referee.contacts] == ["kick", "catch"]
    assert list_foul_kinds(referee) == expected


def test_pushing_without_the_dribbler_is_a_dribble():
    assert list_foul_kinds(run_script([(20, drive(0.2, dribbler=False))])) == ["long_dribble"]


@pytest.mark.parametrize(("repeat_count", "expected"), [(1, []), (2, ["backward_dribble"])])
def test_reversing_adds_up_within_a_dribble(repeat_count, expected):
    referee = run_script([(3, drive(-0.5)), (3, drive(0.5))] * repeat_count)
    assert list_foul_kinds(referee) == expected


@pytest.mark.parametrize(
    ("pose", "team", "expected"),
    [
        (Pose(0.1, 0), "teammate", []),
        (Pose(-0.6, 0), "teammate", ["goal_from_own_half"]),
        (Pose(-0.1, 0, math.pi), "opponent", []),
        (Pose(0.6, 0, math.pi), "opponent", ["goal_from_own_half"]),
        (Pose(-3, 0), "opponent", []),
    ],
)
def test_goal_must_be_kicked_from_the_conceding_half_unless_own_goal(pose, team, expected):
    referee = run_script([*kick(7), (3, Motion())], pose, team)
    assert list_foul_kinds(referee) == expected
    assert referee.goal.is_valid == (not expected)
    assert referee.goal.team == ("opponent" if pose.heading else "teammate")


def test_carried_goal_is_invalid():
    referee = run_script([(2, drive(1))], Pose(7.5, 0))
    assert not referee.goal.is_valid
    assert list_foul_kinds(referee) == ["goal_without_kick"]


def test_goal_after_a_restart_needs_two_robots():
    script = [*kick(7), (3, Motion())]
    assert list_foul_kinds(run_script(script, Pose(4, 0), after_restart=True)) == ["solo_goal"]
    grazed = Placement("b", Pose(7, 0.38))
    assert run_script(script, Pose(4.1, 0), others=[grazed], after_restart=True).goal.is_valid

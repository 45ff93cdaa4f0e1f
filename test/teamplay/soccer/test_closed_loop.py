"""Closed-loop execution of demonstrated plays by learners that use only their own sensors."""

from itertools import groupby

import numpy as np
import pytest

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.pipeline import Pipeline
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.mentors import ROUTINES, demonstrate
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.teamplay.stage import Teamplay
from hmm_imitation.training.rollouts import learn_basic_plays
from hmm_imitation.training.team import run_attack
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.world.records import Pose

PASSES = {"direct_shot": 0, "pass_and_shoot": 1, "give_and_go": 2}


def get_play_order(team, role):
    return tuple(team.basic_plays.names[play] for play, _ in groupby(team.phases.plays[:, role]))


def simulate_steps(settings, skills, team, start, seconds, idle=()):
    """Yield the simulator and each robot's play at every step, using sampled tracks. Robots in
    `idle` are not controlled.
    """
    simulator = Simulator(settings, start, 1)
    names = [robot.name for robot in start.robots if robot.name not in idle]
    pipelines = {name: Pipeline(settings, skills.modules, team) for name in names}
    while simulator.time < seconds and simulator.ball.in_play:
        cycles = {
            name: pipelines[name].step_percepts(simulator.sample_percepts(name)) for name in names
        }
        simulator.step({name: cycle.motion for name, cycle in cycles.items()})
        yield simulator, {name: cycle.play.play for name, cycle in cycles.items()}


def get_ball_events(simulator):
    """Return the catches, kicks and goals. The repeated catches of a legal dribble count once."""
    events = [(e.kind, e.robot) for e in simulator.events if e.kind in ("catch", "kick", "goal")]
    return [event for event, _ in groupby(events)]


def build_pair_start(a=(-4, 2), b=(-4, -2), ball=(-1, 0), extra_robots=()):
    return Start((Placement("a", Pose(*a)), Placement("b", Pose(*b)), *extra_robots), ball)


@pytest.mark.parametrize("play", PASSES)
def test_observer_recovers_mentor_plays_without_labels(learn_play, play):
    assert (get_play_order(learn_play(play), 0), get_play_order(learn_play(play), 1)) == ROUTINES[
        play
    ][:2]


@pytest.mark.parametrize("rehearsal_seed", [1, 3])
def test_the_plays_that_are_found_do_not_depend_on_the_rehearsal_seed(skills, rehearsal_seed):
    basic_plays = learn_basic_plays(Settings(), skills.modules, rehearsal_seed)
    team = learn_from_demonstration(
        Settings(), skills._replace(basic_plays=basic_plays), "give_and_go", 1
    )
    assert (get_play_order(team, 0), get_play_order(team, 1)) == ROUTINES["give_and_go"][:2]


@pytest.mark.parametrize("play", PASSES)
def test_team_executes_demonstrated_play(settings, skills, learn_play, play):
    results = [
        run_attack(settings, skills.modules, learn_play(play), seed) for seed in (20_001, 20_002)
    ]
    assert [(result.scored, result.passes) for result in results] == [(True, PASSES[play])] * 2
    assert all(result.as_shown for result in results)


def test_untrained_modules_do_not_score(settings, learn_play):
    assert not run_attack(
        settings, create_untrained_modules(settings), learn_play("pass_and_shoot"), 1
    ).scored


@pytest.mark.parametrize(("tie_break", "first"), [("left", "a"), ("right", "b")])
def test_tie_break_selects_one_of_two_equidistant_robots(
    settings, skills, learn_play, tie_break, first
):
    settings = override_settings(settings, teamplay={"tie_break": tie_break})
    steps = simulate_steps(settings, skills, learn_play("pass_and_shoot"), build_pair_start(), 30)
    for simulator, plays in steps:  # noqa: B007
        assert list(plays.values()) != ["chase", "chase"]
    assert get_ball_events(simulator)[0] == ("catch", first)
    assert simulator.has_event("goal")


def test_robot_without_role_does_not_catch_ball(settings, skills, learn_play):
    start = build_pair_start(extra_robots=[Placement("c", Pose(-8, 0))])
    *_, (simulator, _) = simulate_steps(settings, skills, learn_play("pass_and_shoot"), start, 30)
    assert simulator.has_event("goal")
    assert not simulator.has_event("catch", "c")


def test_a_partner_that_never_runs_free_is_waited_for_and_then_bypassed(
    settings, skills, learn_play
):
    start = build_pair_start(a=(-2, 0), b=(-1, -3))
    played = list(
        simulate_steps(settings, skills, learn_play("pass_and_shoot"), start, 30, idle=["b"])
    )
    assert sum(plays["a"] == "look_up" for _, plays in played) > 35
    assert get_ball_events(played[-1][0]) == [("catch", "a"), ("kick", "a"), ("goal", "a")]


def test_team_recovers_from_ball_loss(settings, skills, learn_play):
    ball_removed = False
    for simulator, plays in simulate_steps(
        settings, skills, learn_play("pass_and_shoot"), build_pair_start(), 50
    ):
        if not ball_removed and "look_up" in plays.values():
            ball_removed, ball = True, simulator.ball
            ball.holder, ball.x, ball.y, ball.vx, ball.vy = None, -3.0, -4.0, 0.0, 0.0
    assert ball_removed
    assert simulator.has_event("goal")


def test_play_restarts_after_blocked_shot(settings, skills, learn_play):
    stopped = False
    for simulator, _ in simulate_steps(
        settings, skills, learn_play("pass_and_shoot"), build_pair_start(), 60
    ):
        if not stopped and [kind for kind, _ in get_ball_events(simulator)].count("kick") == 2:
            stopped, ball = True, simulator.ball
            ball.x, ball.y, ball.vx, ball.vy = -4.0, 0.0, 0.0, 0.0
    assert [kind for kind, _ in get_ball_events(simulator)] == ["catch", "kick"] * 4 + ["goal"]


def test_learns_from_table_that_starts_with_ball_held(settings, run_cli, tmp_path):
    rows = ["t,object,x,y", f"0,goal,{settings.field.length / 2},0"]
    for simulator, plays in demonstrate(
        override_settings(settings, sim={"frame_rate": 30}), seed=20_003
    ):
        scene = simulator.get_scene()
        if plays["X"] != "chase":
            bodies = [scene.ball, *(p.body for p in scene.players if p.body.name in plays)]
            rows += [f"{simulator.time:.3f},{b.name},{b.x:.3f},{b.y:.3f}" for b in bodies]
    (tmp_path / "play.csv").write_text("\n".join(rows))
    run_cli("teamplay", "learn", tmp_path / "play.csv", "-o", tmp_path / "team.npz")
    result = run_cli("evaluate", "--team", tmp_path / "team.npz", "--starts", 2)
    assert "scored_after_a_pass: 2 of 2" in result.stdout
    assert "as_shown: 2 of 2" in result.stdout


def test_robot_rejoins_after_reset_during_play(settings, skills, learn_play):
    team, simulator = learn_play("pass_and_shoot"), Simulator(settings, build_pair_start(), 1)
    pipelines = {name: Pipeline(settings, skills.modules, team) for name in "ab"}
    restarted = False
    while simulator.time < 40 and simulator.ball.in_play:
        cycles = {
            name: pipeline.step_percepts(simulator.sample_percepts(name))
            for name, pipeline in pipelines.items()
        }
        simulator.step({name: cycle.motion for name, cycle in cycles.items()})
        if simulator.has_event("kick") and not restarted:
            pipelines["b"].teamplay.reset()
            restarted = True
    assert restarted
    assert simulator.has_event("goal")


def test_announcements_need_setting_and_ambiguity_rises_when_unobserved(
    settings, skills, learn_play
):
    team, simulator = (
        learn_play("pass_and_shoot"),
        Simulator(settings, build_pair_start((-3, 0), (-3, -3)), 1),
    )
    pipelines = {name: Pipeline(settings, skills.modules, team) for name in "ab"}
    with_partner = []
    while simulator.time < 30 and not simulator.has_event("kick"):
        cycles = {
            name: pipelines[name].step_percepts(simulator.sample_percepts(name))
            for name in pipelines
        }
        simulator.step({name: cycle.motion for name, cycle in cycles.items()})
        with_partner.append(cycles["a"].views)
    without_partner = [views._replace(others=()) for views in with_partner]

    def measure_ambiguity_and_messages(recording, announce):
        stage = Teamplay(override_settings(settings, teamplay={"announce": announce}), team)
        return np.sum(
            [(stage.step(views).ambiguity, bool(stage.announcement)) for views in recording], axis=0
        )

    assert measure_ambiguity_and_messages(without_partner, announce=False)[1] == 0
    assert measure_ambiguity_and_messages(without_partner, announce=True)[1] > 0
    assert (
        measure_ambiguity_and_messages(without_partner, announce=True)[0]
        > measure_ambiguity_and_messages(with_partner, announce=True)[0]
    )


def test_delayed_pass_is_not_aborted(settings, skills, learn_play):
    team, simulator = (
        learn_play("pass_and_shoot"),
        Simulator(settings, build_pair_start((-3, 0), (-3, -3)), 1),
    )
    pipelines = {name: Pipeline(settings, skills.modules, team) for name in "ab"}
    plays = []
    while simulator.time < 20 and plays.count("pass") < 40:
        cycles = {
            name: pipelines[name].step_percepts(simulator.sample_percepts(name))
            for name in pipelines
        }
        simulator.step({name: cycle.motion._replace(kick=0.0) for name, cycle in cycles.items()})
        plays.append(cycles["a"].play.play)
    assert set(plays[plays.index("pass") :]) == {"pass"}

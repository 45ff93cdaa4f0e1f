"""Team play with stops, and with marked teammates that take no part."""

import numpy as np
import pytest

from hmm_imitation.pipeline import Pipeline
from hmm_imitation.sim.possessions import extract_possessions
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.teamplay.stage import Teamplay
from hmm_imitation.world.records import GameState, Motion, Pose, Velocity
from hmm_imitation.world.stamps import to_stamp


def make_start(ball, **positions):
    return Start(tuple(Placement(name, Pose(*xy)) for name, xy in positions.items()), ball)


@pytest.fixture
def run_attack(settings, skills, learn_play):
    """Yields the simulator, pipelines and cycles of each step, from noisy tracks."""

    def run(start, stopped_until=None, scripted=None):
        simulator = Simulator(settings, start, 1)
        names = [robot.name for robot in start.robots if robot.name not in (scripted or {})]
        team = learn_play("pass_and_shoot")
        pipelines = {name: Pipeline(settings, skills.modules, team) for name in names}
        while simulator.time < 60 and simulator.ball.in_play:
            for name, end_time in (stopped_until or {}).items():
                game = GameState(simulator.stamp, simulator.time >= end_time)
                pipelines[name].handle_game_state(game)
            cycles = {
                name: pipelines[name].step_percepts(simulator.sample_percepts(name))
                for name in names
            }
            motions = {name: script(simulator.time) for name, script in (scripted or {}).items()}
            simulator.step(motions | {name: cycle.motion for name, cycle in cycles.items()})
            yield simulator, pipelines, cycles

    return run


def get_holders_of_goal(steps):
    *_, (simulator, _, _) = steps
    assert simulator.has_event("goal")
    return "".join(possession.robot for possession in extract_possessions(simulator.events))


@pytest.mark.parametrize(
    ("start", "expected_holders"),
    [
        pytest.param(make_start((-6, 0), a=(-3, 3), b=(-3, -3), g=(-8, 0)), "ab", id="nearest"),
        pytest.param(make_start((-5, 0), a=(-6, 1), b=(-1, -5), g=(-8, 0)), "ab", id="receiver"),
        pytest.param(make_start((-5, 0), a=(-6, 0), b=(-8, -5), g=(-5, 3)), "ab", id="at station"),
        pytest.param(make_start((-6, 0), a=(-3, 3), b=(-3, -3), g=(-6.37, 0)), "ab", id="at ball"),
        pytest.param(make_start((-6, 0), a=(-3, 3), g=(-8, 0)), "a", id="only partner"),
    ],
)
def test_an_active_robot_takes_over_from_a_stopped_one(run_attack, start, expected_holders):
    assert sorted(get_holders_of_goal(run_attack(start, {"g": np.inf}))) == list(expected_holders)


def test_a_goalkeeper_that_moves_along_its_line_does_not_block_the_ball_role(run_attack):
    def compute_patrol_motion(time):
        return Motion(Velocity(0.0, 0.8 * np.cos(1.5 * time), 0.0))

    start = make_start((-6, 0), a=(-3, 3), b=(-3, -3), g=(-8.6, 0))
    holders = get_holders_of_goal(run_attack(start, scripted={"g": compute_patrol_motion}))
    assert sorted(holders) == ["a", "b"]


def test_a_robot_that_is_released_rejoins(run_attack):
    start = make_start((-6, 0), a=(-3, 3), g=(-8, 0))
    assert get_holders_of_goal(run_attack(start, {"g": 7.0})) == "ag"


def test_a_partner_that_waits_at_its_station_keeps_its_role(run_attack):
    start = make_start((-1, 0), a=(-1, 3), b=(-1, -3.2), c=(-8, 0))
    assert {cycles["c"].play.role for _, _, cycles in run_attack(start)} == {""}


@pytest.mark.parametrize("cause", ["game_state", "emergency_stop", "disabled"])
def test_the_play_does_not_advance_during_a_stop(run_attack, cause):
    def set_stopped(drive, stopped, stamp):
        if cause == "game_state":
            drive.set_game_state(GameState(stamp, not stopped), stamp)
            return
        drive.set_emergency_stop(stopped and cause == "emergency_stop")
        if not stopped:
            drive.switches.clear_emergency_stop()
        drive.switches.set_enabled(not stopped)

    stop_time, stopped_plays = None, set()
    start = make_start((-1, 0), a=(-4, 2), b=(-4, -2))
    for simulator, pipelines, cycles in run_attack(start):
        if stop_time is None and cycles["a"].play.play == "dribble":
            stop_time = simulator.time
        if stop_time is not None:
            stopped = simulator.time < stop_time + 15
            for pipeline in pipelines.values():
                set_stopped(pipeline.drive, stopped, simulator.stamp)
            if stopped:
                stopped_plays.add((cycles["a"].play.play, cycles["b"].play.play))
    assert [plays[0] for plays in stopped_plays] == ["dribble"]
    assert simulator.has_event("goal")
    assert len(extract_possessions(simulator.events)) == 2


def test_a_short_stop_delays_the_play_and_a_long_one_restarts_it(settings, learn_play, run_attack):
    steps = run_attack(make_start((-1, 0), a=(-4, 2), b=(-4, -2)))
    recording = [cycles["a"] for _, _, cycles in steps]
    expected_plays = [cycle.play.play for cycle in recording]
    stop_index = expected_plays.index("look_up") + 2

    def replay_with_stop(stop_frame_count):
        frames = [(cycle.views, False) for cycle in recording]
        frames[stop_index:stop_index] = [(recording[stop_index].views, True)] * stop_frame_count
        stage = Teamplay(settings, learn_play("pass_and_shoot"))
        plays = []
        for index, (views, stopped) in enumerate(frames):
            stamp = to_stamp(index / settings.sim.frame_rate)
            stage.handle_game_state(GameState(stamp, not stopped))
            plays.append(stage.step(views._replace(stamp=stamp)))
        return [play.play for play in plays if play.module]

    assert replay_with_stop(8) == expected_plays
    assert replay_with_stop(20)[stop_index] in ("chase", "dribble")

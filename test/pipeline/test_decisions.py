"""`Pipeline` reacts to game states, drive feedback and announcements as the nodes do."""

import pytest

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.pipeline import Pipeline, broadcast_announcements
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Motion, Pose
from hmm_imitation.world.stamps import to_stamp
from hmm_imitation.world.stop_reasons import StopReason

SETTINGS = Settings()
SOLO_START = Start((Placement("a", Pose(3.0, 0.0)),), (5.0, 1.0))
TEAM_START = Start((Placement("a", Pose(-4, 2)), Placement("b", Pose(-4, -2))), (-1, 0))


@pytest.fixture(scope="module")
def skills():
    return get_default_skills(SETTINGS)


@pytest.fixture(scope="module")
def team(skills):
    return learn_from_demonstration(SETTINGS, skills, "pass_and_shoot", seed=20_000)


def run_frames(simulator, pipeline, frame_count):
    """Drive robot `a` for `frame_count` frames, and return the outputs."""
    outputs = []
    for _ in range(frame_count):
        outputs.append(pipeline.step_percepts(simulator.sample_percepts("a")))
        simulator.step({"a": outputs[-1].motion})
    return outputs


def create_shooter(modules, settings=SETTINGS):
    pipeline = Pipeline(settings, modules)
    pipeline.behavior.select_module("shoot")
    return pipeline


@pytest.mark.parametrize("reason", [StopReason.GAME_STOPPED, StopReason.EMERGENCY_STOP])
def test_a_stop_pauses_the_play_from_the_next_frame(skills, team, reason):
    simulator, pipeline = Simulator(SETTINGS, TEAM_START), Pipeline(SETTINGS, skills.modules, team)
    running = run_frames(simulator, pipeline, 30)[-1]
    assert running.play.module
    assert not running.drive_state.stopped
    if reason is StopReason.GAME_STOPPED:
        pipeline.handle_game_state(GameState(simulator.stamp, playing=False))
    else:
        pipeline.drive.set_emergency_stop(True)
    for output in run_frames(simulator, pipeline, 3):
        assert (output.play.play, output.play.module) == (running.play.play, "")
        assert (output.motion, output.drive_state.stopped) == (Motion(), reason)


def test_an_invalid_game_state_stops_the_robot_until_a_valid_one(skills):
    simulator, pipeline = Simulator(SETTINGS, SOLO_START), create_shooter(skills.modules)
    with pytest.raises(InputError, match="goal_attacked"):
        pipeline.handle_game_state(GameState(0, True, goal_attacked="north"))
    assert run_frames(simulator, pipeline, 5)[-1].drive_state.stopped == StopReason.GAME_STOPPED
    pipeline.handle_game_state(GameState(simulator.stamp, True))
    assert any(run_frames(simulator, pipeline, 5)[-1].motion.velocity)


def test_the_game_state_selects_the_attacked_goal(skills):
    simulator = Simulator(SETTINGS, SOLO_START)
    pipeline = Pipeline(SETTINGS, skills.modules, camera=simulator.camera)
    pipeline.handle_game_state(GameState(0, True, goal_attacked="-x"))
    assert pipeline.perception.settings.field.goal_color == SETTINGS.field.own_goal_color


@pytest.mark.parametrize("playing", [True, False])
def test_observations_count_and_update_the_values_only_during_play(
    simulated_demonstration, playing
):
    pipeline = Pipeline(SETTINGS, create_untrained_modules(SETTINGS), observe_only=True)
    pipeline.handle_game_state(GameState(0, playing))
    outputs = list(map(pipeline.step_percepts, simulated_demonstration.percepts))
    assert any(module.observed.total for module in pipeline.behavior.modules.values()) == playing
    assert (outputs[-1].intentions.values_version > 0) == playing


@pytest.mark.parametrize(("enabled", "has_experience"), [(True, True), (False, False)])
def test_own_actions_count_only_while_drive_executes_them(skills, enabled, has_experience):
    """The base executes the unlimited commands, so that only the feedback differs."""
    simulator, pipeline = Simulator(SETTINGS, SOLO_START), create_shooter(skills.modules)
    pipeline.drive.switches.set_enabled(enabled)
    for _ in range(60):
        simulator.step({"a": pipeline.step_percepts(simulator.sample_percepts("a")).command.motion})
    gain = pipeline.behavior.modules["shoot"].own.total - skills.modules["shoot"].own.total
    assert (gain > 0) == has_experience


def test_own_actions_do_not_count_if_frames_exceed_the_command_timeout(skills):
    timeout_s = 0.9 / SETTINGS.sim.frame_rate
    settings = override_settings(SETTINGS, drive={"command_timeout": timeout_s})
    pipeline = create_shooter(skills.modules, settings)
    run_frames(Simulator(settings, SOLO_START), pipeline, 60)
    assert pipeline.behavior.modules["shoot"].own.total == skills.modules["shoot"].own.total


@pytest.mark.parametrize(("max_kick", "has_outcome"), [(SETTINGS.robot.max_kick, True), (1, False)])
def test_a_kick_that_drive_clips_has_no_outcome(skills, max_kick, has_outcome):
    simulator, pipeline = Simulator(SETTINGS, SOLO_START), create_shooter(skills.modules)
    pipeline.drive.settings = override_settings(SETTINGS, robot={"max_kick": max_kick})
    outcomes, deadline = [], to_stamp(12.0)
    while simulator.stamp < deadline:
        run_frames(simulator, pipeline, 1)
        outcomes.append(pipeline.behavior.outcome)
    assert simulator.has_event("kick")
    assert any(outcome is not None for outcome in outcomes) == has_outcome


@pytest.mark.parametrize("announce", [True, False])
def test_announcements_reach_every_robot(skills, team, monkeypatch, announce):
    teamplay = {"announce": announce, "ambiguity_threshold": 1e-30}
    settings = override_settings(SETTINGS, teamplay=teamplay)
    simulator, sent, received = Simulator(settings, TEAM_START), [], {"a": [], "b": []}
    pipelines = {name: Pipeline(settings, skills.modules, team) for name in received}
    for name, pipeline in pipelines.items():
        monkeypatch.setattr(pipeline.teamplay, "handle_announcement", received[name].append)
    for _ in range(90):
        outputs = {
            name: pipeline.step_percepts(simulator.sample_percepts(name))
            for name, pipeline in pipelines.items()
        }
        broadcast_announcements(outputs.values(), pipelines.values())
        simulator.step({name: output.motion for name, output in outputs.items()})
        sent += [output.announcement for output in outputs.values() if output.announcement]
    assert bool(sent) == announce
    assert received == {"a": sent, "b": sent}

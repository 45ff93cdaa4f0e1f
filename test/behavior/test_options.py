"""Decisions among opponents: what is learned by trial and by watching, and what is stored."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hmm_imitation.behavior.option_selection import list_passes, list_shots, select_free_position
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import Drive
from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.sim.referee import Referee
from hmm_imitation.sim.scripted.opponents import create_opponents
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.modules import create_learner, learn_from_recording
from hmm_imitation.values.layout import Layout, Robot
from hmm_imitation.values.module import get_option_tables
from hmm_imitation.values.option_table import OptionTable
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.records import Motion, Play, Pose

SETTINGS = Settings()


def create_layout(holder, opponents, teammates=()):
    def create_robots(points):
        return tuple(Robot(f"{point}", complex(point), 0j, 0.0, False) for point in points)

    agent = Robot("a", complex(holder), 0j, 0.0, True)
    return Layout(agent, create_robots(teammates), create_robots(opponents), holder + 0.36, 0j)


def shoot_at_goalkeeper(modules, y):
    """Return whether `shoot` scores legally from 7 m, and the views of the true tracks."""
    start = Start((Placement("a", Pose(2.0, y, 0.0)),), (2.36, y), holder="a")
    opponents, referee = create_opponents("goalkeeper", SETTINGS, start, 0), Referee(SETTINGS)
    simulator = Simulator(SETTINGS, start._replace(robots=start.robots + opponents.placements))
    viewpoint, drive, recording = Viewpoint(SETTINGS), Drive(SETTINGS), []
    behavior = Behavior(SETTINGS, modules, np.random.default_rng(0))
    while simulator.ball.in_play and simulator.time < 10:
        views = viewpoint.step(simulator.sample_percepts("a"))
        motion = drive.step(behavior.step(Play(views.stamp, "", "shoot", views)), views.stamp)
        simulator.step({"a": motion} | opponents.step(simulator.get_scene()))
        referee.update(simulator.get_scene(), simulator.events)
        recording.append(compute_views(simulator.get_scene(), SETTINGS))
    return simulator.has_event("goal") and not referee.fouls, recording


def test_the_values_beat_a_goalkeeper_that_saves_the_plain_shot(skills):
    plain = {name: replace(module, options=None) for name, module in skills.modules.items()}
    offsets = (-2.0, -1.0, 0.0, 1.0, 2.0)
    assert sum(shoot_at_goalkeeper(skills.modules, y)[0] for y in offsets) >= 4
    assert sum(shoot_at_goalkeeper(plain, y)[0] for y in offsets) <= 1


@pytest.mark.parametrize("side", [-1, 1])
def test_the_best_aim_is_away_from_the_goalkeeper(skills, side):
    layout = create_layout(5, [8.4 + 0.4j * side])
    shots = list_shots(layout, get_option_tables(skills.modules), SETTINGS)
    assert side * max(shots, key=lambda shot: shot.value).target.imag < -0.3


def test_a_receiver_leaves_a_covered_lane_for_one_of_more_value(skills):
    tables, opponents, covered = get_option_tables(skills.modules), [8.4, 4 + 0.2j], 6 + 0.4j
    free = select_free_position(create_layout(1, opponents), covered, covered, tables, SETTINGS)
    before, after = list_passes(create_layout(1, opponents, [covered, free]), tables, SETTINGS)
    assert abs(free.imag) > 1.5
    assert after.value > 1.5 * before.value


def test_watched_shots_give_values_without_any_trial(skills):
    learner = create_learner(SETTINGS, 0)
    for y in (-1.0, 1.0, 2.0):
        learn_from_recording(learner, shoot_at_goalkeeper(skills.modules, y)[1])
    weight, returns = learner.modules["shoot"].options.totals.reshape(2, -1).sum(axis=1)
    assert weight == pytest.approx(3, abs=0.1)
    assert returns > 1.9
    assert learner.modules["shoot"].options.values.any()


def test_a_watched_pass_counts_as_failed_if_an_opponent_catches_it():
    learner = create_learner(SETTINGS, 0)
    for opponent_y, is_completed in ((3.0, True), (0.0, False)):
        robots = (
            Placement("a", Pose(0.0, 0.0, 0.0)),
            Placement("b", Pose(5.0, 0.0, math.pi)),
            Placement("c", Pose(3.0, opponent_y, math.pi), "opponent"),
        )
        simulator, recording = Simulator(SETTINGS, Start(robots, holder="a")), []
        while simulator.time < 4:
            motions = dict.fromkeys("bc", Motion(dribbler=True))
            simulator.step(motions | {"a": Motion(dribbler=True, kick=3.0 * (simulator.time > 1))})
            recording.append(compute_views(simulator.get_scene(), SETTINGS))
        before = learner.modules["pass"].options.totals.copy()
        learn_from_recording(learner, recording)
        added = (learner.modules["pass"].options.totals - before).reshape(2, -1).sum(axis=1)
        assert added == pytest.approx([1.0, float(is_completed)], abs=0.05)


def test_the_tables_are_saved_and_a_file_without_them_still_loads(skills, tmp_path):
    plain = {name: replace(module, options=None) for name, module in skills.modules.items()}
    save_skills(tmp_path / "plain.npz", skills._replace(modules=plain))
    save_skills(tmp_path / "full.npz", skills)
    assert not get_option_tables(load_skills(tmp_path / "plain.npz").modules)
    tables = get_option_tables(load_skills(tmp_path / "full.npz").modules)
    for kind, table in get_option_tables(skills.modules).items():
        assert tables[kind].values == pytest.approx(table.values)
    assert len(tables) == 4


def test_a_table_with_more_returns_than_samples_is_refused():
    totals = OptionTable("pass").totals
    totals[1] = 1.0
    with pytest.raises(ValueError, match="pass option"):
        OptionTable("pass", totals)

"""The generator of random plays: its ground truth, variety and independence."""

import ast
from pathlib import Path

import numpy as np
import pytest

from harness.random_plays import generator
from harness.random_plays.generator import generate_play, write_play_table
from harness.random_plays.observation import record_observed_play
from hmm_imitation import api


@pytest.fixture(scope="module")
def plays():
    return [generate_play(seed) for seed in range(24)]


def test_plays_cover_every_role_count_and_feature(plays):
    assert {len(play.names) for play in plays} == {2, 3, 4, 5}
    assert len({feature for play in plays for feature in play.features}) == 7
    assert min(play.speed for play in plays) < 0.5
    assert max(play.speed for play in plays) > 3.5


def test_kicks_are_made_at_the_ball_and_the_last_one_scores(plays):
    for play in plays:
        truth = play.trajectories
        for kick in play.kicks:
            centre = np.interp(kick.time, truth.times, truth.robots[play.names.index(kick.robot)])
            assert abs(centre - complex(kick.x, kick.y)) == pytest.approx(0.36, abs=0.04)
        assert play.kicks[-1].x > 0
        assert truth.ball[-1].real > 9.11
        assert np.abs(np.diff(truth.robots)).max() / 0.01 <= 1.02 * play.speed


def test_same_seed_gives_the_same_table(tmp_path):
    for name in "ab":
        write_play_table(generate_play(5), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("seed", range(4))
def test_table_shows_the_true_kicks(plays, seed, tmp_path):
    write_play_table(plays[seed], tmp_path / "play.csv")
    events = api.events(tmp_path / "play.csv")
    assert events["agent"].tolist() == [kick.robot for kick in plays[seed].kicks]
    assert events["t"] == pytest.approx([kick.time for kick in plays[seed].kicks], abs=0.4)
    assert events["outcome"][-1] == "goal"


def test_an_observer_sees_the_play_through_its_camera(plays, tmp_path):
    play = plays[0]
    record_observed_play(play, api.Settings(), tmp_path / "bag")
    events = api.events(tmp_path / "bag")
    assert events["outcome"].tolist() == ["completed", "goal"]
    assert events["x"] == pytest.approx([kick.x for kick in play.kicks], abs=0.6)
    assert events["y"] == pytest.approx([kick.y for kick in play.kicks], abs=0.6)


def test_generator_imports_only_the_field_from_the_project():
    directory = Path(generator.__file__).parent
    modules = {
        node.module
        for name in ("generator.py", "layout.py", "timing.py")
        for node in ast.walk(ast.parse((directory / name).read_text()))
        if isinstance(node, ast.ImportFrom) and "hmm_imitation" in node.module
    }
    assert modules == {"hmm_imitation.world.field"}

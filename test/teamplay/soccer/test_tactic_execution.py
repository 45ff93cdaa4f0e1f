"""Learned tactics in closed loop, on noisy tracks."""

import json

import numpy as np
import pytest

from harness.keyframe_plays import (
    CROSS,
    build_start,
    learn_tables,
    transform_keyframes,
    write_table,
)
from harness.random_plays import playback
from harness.random_plays.generator import generate_play, write_play_table
from hmm_imitation.recordings.teams import load_team, save_team
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.world.errors import InputError


@pytest.fixture
def perform(settings, skills):
    """A function that runs one attack, from a random start unless one is given."""

    def run(model, start=None, seed=0, settings=settings):
        attack = Attack(settings, skills.modules, model, seed, AttackSetup(start, rendered=False))
        while not attack.is_over:
            attack.step()
        return attack.build_result()

    return run


@pytest.mark.parametrize("side", [1, -1])
def test_cross_comes_from_the_corner_of_the_wing_in_use(perform, tmp_path, side):
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", CROSS))
    result = perform(model, build_start(transform_keyframes(CROSS, side=side)))
    assert result.as_shown
    assert result.is_legal_goal
    expected = np.array([(7.5, 4.5 * side), (6.1, -0.3 * side)])
    assert np.array([(kick.x, kick.y) for kick in result.kicks]) == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize("seed", range(100, 104))
def test_random_play_is_performed_from_a_random_start(perform, tmp_path, seed):
    write_play_table(generate_play(seed), tmp_path / "play.csv")
    result = perform(learn_tables(tmp_path / "play.csv")[0], seed=seed)
    assert result.as_shown
    assert result.is_legal_goal


def test_shown_fetcher_gets_the_ball_although_a_partner_starts_on_its_path(
    settings, skills, tmp_path
):
    play = generate_play(50_010)
    write_play_table(play, tmp_path / "play.csv")
    model, _ = learn_tables(tmp_path / "play.csv")
    setup = AttackSetup(playback.build_start(play), rendered=False)
    attack = Attack(settings, skills.modules, model, 0, setup)
    while not (attack.build_result().possessions or attack.is_over):
        attack.step()
    assert attack.build_result().possessions[0].robot == play.kicks[0].robot


def test_pass_waits_for_a_receiver_that_is_out_of_sight(settings, skills, tmp_path, monkeypatch):
    keyframes = {
        "a": [(0, 0.5, -3), (1, 1.64, -3)],
        "b": [(0, 4, 3)],
        "c": [(0, 5, -2.5)],
        "ball": [(1, 2, -3), (2, 1.8, -2.7), (4, 3.9, 2.65), (5, 4.1, 2.65), (7, 5, -2.15)],
    }
    keyframes["ball"] += [(8, 5.35, -2.4), (9, 9.4, 0)]
    model, _ = learn_tables(write_table(tmp_path / "play.csv", keyframes))
    setup = AttackSetup(build_start(keyframes), rendered=False)
    attack = Attack(settings, skills.modules, model, 0, setup)
    simulator = attack.simulator
    sample_percepts, receiver_id = simulator.sample_percepts, simulator.get_track_id("b")

    def sample_occluded_percepts(name):
        percepts, is_hidden = sample_percepts(name), name == "a" and 0.5 < simulator.time < 7
        tracks = (t for t in percepts.tracks if not (is_hidden and t.id == receiver_id))
        return percepts._replace(tracks=tuple(tracks))

    monkeypatch.setattr(simulator, "sample_percepts", sample_occluded_percepts)
    while len(attack.build_result().possessions) < 2 and not attack.is_over:
        attack.step()
    assert [possession.robot for possession in attack.build_result().possessions] == ["a", "b"]


def test_holder_waits_as_long_as_its_partner_was_shown_to(perform, tmp_path):
    def add_pause(frames, start_s):
        return [(t + 9 * (t > start_s), x, y) for t, x, y in frames]

    keyframes = CROSS | {"b": add_pause(CROSS["b"], 1), "ball": add_pause(CROSS["ball"], 5)}
    model, _ = learn_tables(write_table(tmp_path / "pause.csv", keyframes))
    assert perform(model, build_start(keyframes)).as_shown


def test_targets_are_stretched_to_another_field(perform, settings, tmp_path):
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", CROSS))
    result = perform(model, settings=override_settings(settings, field={"length": 12, "width": 8}))
    assert result.as_shown
    assert (result.kicks[0].x, abs(result.kicks[0].y)) == pytest.approx((5.0, 3.0), abs=0.6)


def test_paper_method_passes_and_scores(perform, tmp_path):
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", CROSS), method="paper")
    assert perform(model, build_start(CROSS)).as_shown


def test_format_1_file_is_migrated_and_performed(perform, learn_play, tmp_path):
    model = learn_play("give_and_go")
    save_team(tmp_path / "new.npz", model, Settings())
    arrays = dict(np.load(tmp_path / "new.npz"))
    header = json.loads(str(arrays["header"])) | {"format": 1}
    del header["playbook"]
    names = model.basic_plays.names
    speeds, stations = np.full((2, len(names)), 1.2), np.zeros((2, len(names), 2))
    speeds[:, names.index("look_up")] = 0.2
    stations[:, names.index("support")] = 0, 3
    stations[:, names.index("free_run")] = 2, 2.5
    arrays |= {"header": json.dumps(header), "extras.speeds": speeds, "extras.stations": stations}
    np.savez(tmp_path / "old.npz", **arrays)

    migrated = load_team(tmp_path / "old.npz")
    assert get_shown_ball_orders(migrated) == {(0, 1, 0)}
    assert perform(migrated).as_shown


def test_user_defined_play_is_learned_from_its_label_and_performed(perform, settings, tmp_path):
    cover = {"module": "keep_station", "ball": "partner", "station": (-3.0, 0.5)}
    settings = Settings.model_validate(
        settings.model_dump() | {"teamplay": {"plays": {"cover": cover}}}
    )
    keyframes = CROSS | {"c": [(0, -2, 2), (4, 3, 3)]}
    path = write_table(
        tmp_path / "cover.csv", keyframes, get_label=lambda name, _: "cover" * (name == "c")
    )
    model, _ = learn_tables(path, settings=settings)
    result = perform(model, build_start(keyframes), settings=settings)
    assert result.as_shown
    assert result.plays["c"] == ["cover"]
    with pytest.raises(InputError, match="'cover', which the settings lack"):
        perform(model, settings=Settings())

"""What `teamplay learn` puts in the playbook, and what it reports."""

import json

import numpy as np
import pytest

from harness.keyframe_plays import CROSS, learn_tables, transform_keyframes, write_table
from harness.random_plays.generator import generate_play, write_play_table
from hmm_imitation.recordings.teams import load_team, save_team
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders
from hmm_imitation.teamplay.soccer.episodes import TrackSample, merge_tracks
from hmm_imitation.world.errors import InputError

pytestmark = pytest.mark.usefixtures("skills")


def list_kicks(model):
    tasks = [task for task in model.playbook.iter_tasks() if task.kind == "kick"]
    return [task.play for task in tasks], np.array([task.target for task in tasks])


@pytest.mark.parametrize("time_scale", [0.4, 1, 2.5])
def test_cross_and_first_time_shot_are_learned_at_any_speed(tmp_path, time_scale):
    keyframes = transform_keyframes(CROSS, time_scale=time_scale)
    model, notes = learn_tables(write_table(tmp_path / "cross.csv", keyframes))
    plays, positions = list_kicks(model)
    assert (plays, notes) == (["pass", "shoot"], [])
    assert positions == pytest.approx(np.array([(7.6, 4.8), (5.8, -0.3)]), abs=0.2)


@pytest.mark.parametrize("seed", range(100, 108))
def test_every_kick_of_a_random_play_is_learned(tmp_path, seed):
    play = generate_play(seed)
    write_play_table(play, tmp_path / "play.csv")
    (tactic,) = learn_tables(tmp_path / "play.csv")[0].playbook.tactics
    (branch,) = tactic.branches
    assert sorted(tactic.roles) == sorted(play.names)
    assert [tactic.roles[role] for role in branch.holders] == [kick.robot for kick in play.kicks]
    positions = np.array(branch.demonstration.kicks)[:, 2:]
    assert positions == pytest.approx(np.array([kick[2:] for kick in play.kicks]), abs=0.5)


def test_repeats_under_new_names_and_on_the_other_wing_are_one_branch(tmp_path):
    repeats = [
        transform_keyframes(CROSS, side=(-1) ** n, names={"a": f"x{n}", "b": f"y{n}"})
        for n in range(6)
    ]
    swapped = transform_keyframes(CROSS, names={"a": "y0", "b": "x0"})
    model, _ = learn_tables(
        write_table(tmp_path / "repeats.csv", *repeats), write_table(tmp_path / "s.csv", swapped)
    )
    (tactic,) = model.playbook.tactics
    assert model.roles == ("x0", "y0")
    assert [branch.demonstration_count for branch in tactic.branches] == [7]


def test_further_demonstrations_outvote_a_deviant_one(tmp_path):
    deviant = transform_keyframes(CROSS, time_scale=1.5, shift=-0.9)
    paths = [write_table(tmp_path / f"{n}.csv", k) for n, k in enumerate([deviant, CROSS, CROSS])]
    assert list_kicks(learn_tables(*paths)[0])[1][0] == pytest.approx((7.6, 4.8), abs=0.1)


def test_labels_name_the_tasks(tmp_path):
    def get_label(name, time):
        return {"b": "free_run" if time < 1.5 else "support" if time < 5 else ""}.get(name, "")

    model, _ = learn_tables(write_table(tmp_path / "labels.csv", CROSS, get_label=get_label))
    first, second, *_ = (task for task in model.playbook.iter_tasks() if task.role == 1)
    assert (first.play, first.is_moving) == ("free_run", False)
    assert (second.play, second.is_moving) == ("support", True)


def test_labels_that_cannot_be_obeyed_are_reported(tmp_path):
    labels = {"a": "dribble", "b": "libero", "ball": ""}
    path = write_table(tmp_path / "labels.csv", CROSS, get_label=lambda name, _: labels[name])
    model, (kick_note, label_note) = learn_tables(path)
    assert list_kicks(model)[0] == ["pass", "shoot"]
    assert kick_note.startswith("a kicks at 5.")
    assert "ignored: libero" in label_note


def test_kick_at_nobody_is_reported(tmp_path):
    keyframes = CROSS | {"ball": [*CROSS["ball"][:-2], (7.5, 1.5, 4.0)]}
    model, notes = learn_tables(write_table(tmp_path / "lost.csv", keyframes))
    assert list_kicks(model)[0] == []
    assert "aims at neither a teammate nor the goal" in notes[0]
    assert "without a shot" in notes[1]


def test_attacks_beyond_the_size_limit_are_reported(tmp_path):
    paths = [write_table(tmp_path / "cross.csv", CROSS), tmp_path / "other.csv"]
    write_play_table(generate_play(102), paths[1])
    settings = override_settings(Settings(), teamplay={"max_tactic_count": 1})
    model, (note,) = learn_tables(*paths, settings=settings)
    assert get_shown_ball_orders(model) == {(0, 1)}
    assert note.startswith("1 of 2 attacks are in no tactic")


def test_playbook_is_saved_and_a_damaged_one_is_refused(tmp_path):
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", CROSS))
    save_team(tmp_path / "team.npz", model, Settings())
    assert load_team(tmp_path / "team.npz").playbook == model.playbook

    arrays = dict(np.load(tmp_path / "team.npz"))
    header = json.loads(str(arrays["header"]))
    assert header["format"] == 2
    header["playbook"]["tactics"][0]["phases"][0][0]["role"] = 7
    np.savez(tmp_path / "damaged.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(InputError, match=r"damaged\.npz: damaged team model: playbook\.tactics\.0"):
        load_team(tmp_path / "damaged.npz")


def test_long_occlusion_of_the_ball_does_not_split_the_attack(tmp_path):
    path = write_table(tmp_path / "slow.csv", transform_keyframes(CROSS, time_scale=4))
    rows = [row.split(",") for row in path.read_text().splitlines()]
    visible = [row for row in rows if row[1] != "ball" or not 14 < float(row[0]) < 27]
    path.write_text("\n".join(map(",".join, visible)))
    assert get_shown_ball_orders(learn_tables(path)[0]) == {(0, 1)}


def test_track_that_ends_on_another_object_is_joined_with_its_continuation():
    def build_track(ticks, position):
        return dict.fromkeys(ticks, TrackSample(None, "", position))

    lost = build_track(range(50), 5 + 0j) | build_track(range(75, 78), -2 + 7j)
    tracks = {"teammate_1": lost, "teammate_2": build_track(range(85, 120), 6 + 0j)}
    merged, _ = merge_tracks(tracks, 120, 0.1)
    assert {name: list(track) for name, track in merged.items()} == {
        "teammate_1": [*range(50), *range(85, 120)]
    }

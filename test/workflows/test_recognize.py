"""Tests of `recognize` through the command line and `api`."""

import subprocess
import sys
from itertools import groupby

import joblib
import numpy as np
import pandas as pd
import pytest

from hmm_imitation import api
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.world.records import Values, Views

BEHAVIORS = ["approach_ball", "approach_goal", "approach_teammate", "shoot", "pass"]


@pytest.fixture(scope="module")
def skills():
    return get_default_skills(api.Settings())


def list_behavior_sequence(table, agent):
    return [name for name, _ in groupby(table["behavior"][table["agent"] == agent]) if name]


def test_command_output_equals_api_result(run_cli, tracks_file, tmp_path):
    run_cli("recognize", tracks_file, "-o", tmp_path / "o.csv")
    written = pd.read_csv(tmp_path / "o.csv", keep_default_na=False)
    assert list(written) == ["t", "agent", "behavior", *BEHAVIORS]
    pd.testing.assert_frame_equal(written, pd.DataFrame(api.recognize(str(tracks_file))))


def test_pass_and_shot_are_recognized_in_table_and_bag(tracks_file, observer_bag):
    table = api.recognize(tracks_file)
    assert list_behavior_sequence(table, "X")[0] == "approach_ball"
    assert "pass" in list_behavior_sequence(table, "X")
    assert list_behavior_sequence(table, "Y")[-1] == "shoot"
    assert {"pass", "shoot"} < set(api.recognize(observer_bag)["behavior"])


def test_paper_reliabilities_are_multiples_of_one_tenth(tracks_file):
    steps = api.recognize(tracks_file, method="paper")["shoot"] * 10
    assert np.allclose(steps, steps.round())
    assert steps.max() == 10


def test_recorded_values_are_used_unless_behaviors_is_given(
    simulated_demonstration, skills, tmp_path, caplog
):
    shoot = create_values_snapshot({"shoot": skills.modules["shoot"]})
    with BagWriter(tmp_path / "b") as bag:
        bag.write("/values", shoot)
        for percepts in simulated_demonstration.percepts[:20]:
            bag.write("/percepts", percepts)
    assert list(api.recognize(tmp_path / "b"))[3:] == ["shoot"]
    assert "recorded values are used" in caplog.text
    save_skills(tmp_path / "s.npz", skills)
    assert list(api.recognize(tmp_path / "b", behaviors=tmp_path / "s.npz"))[3:] == BEHAVIORS


def test_corrupt_recorded_values_raise_input_error(skills, tmp_path):
    table = create_values_snapshot(skills.modules).tables[0]
    with BagWriter(tmp_path / "b") as bag:
        bag.write("/values", Values(0, 0, (table._replace(values=table.values[:3]),)))
        bag.write("/views", Views(1, None))
    with pytest.raises(api.InputError, match=r"b: recorded values of approach_ball.*--behaviors"):
        api.recognize(tmp_path / "b")


def test_recording_without_other_robots_yields_empty_table_and_warning(tmp_path, caplog):
    with BagWriter(tmp_path / "b") as bag:
        bag.write("/views", Views(1, None))
    assert pd.DataFrame(api.recognize(tmp_path / "b")).shape == (0, 8)
    assert "shows no other robot" in caplog.text


def test_report_path_must_differ_from_input_and_output(run_cli, tracks_file, tmp_path):
    options = "recognize", tracks_file, "-o", tmp_path / "o.csv", "--report"
    assert "is also an input" in run_cli(*options, tracks_file, fails=True).stderr
    assert "two outputs" in run_cli(*options, tmp_path / "o.csv", fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_table_recognition_does_not_import_numba_opencv_or_rosbags(tracks_file, skills, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "hmm_imitation", "recognize"]
    result = subprocess.run(
        [*command, tracks_file, "-o", tmp_path / "o.csv", "--report", tmp_path / "o.html"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported_modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported_modules
    assert not imported_modules & {"numba", "cv2", "rosbags"}


def test_real_match_supports_recognition_and_team_learning(data_directory, tmp_path):
    log = data_directory / "matches/refbox-2016/test_log.zip"
    table = pd.DataFrame(api.recognize(log, source="B", report=tmp_path / "r.html"))
    assert sorted(set(table.agent)) == [team + number for team in "AB" for number in "12345"]
    active_fraction = (table.behavior != "").groupby(table.agent).mean()
    assert active_fraction.pop("B1") < 0.1 < active_fraction.drop("A1").min()
    assert (tmp_path / "r.html").stat().st_size < 20e6
    team = api.learn_team(log, source="B")
    assert any(chain.ends_with_shot for chain in team.patterns.chains)
    assert len(team.roles) == 5


def test_parallel_reading_equals_serial_and_reports_invalid_file(tracks_file, tmp_path):
    serial_result = api.segment(tracks_file, api.learn_team([tracks_file, tracks_file]))
    (invalid_path := tmp_path / "bad.csv").write_text("t,object,x,y\n0,ball,north,0\n")
    with joblib.parallel_config(n_jobs=2):
        parallel_result = api.segment(tracks_file, api.learn_team([tracks_file, tracks_file]))
        with pytest.raises(api.InputError, match=r"bad\.csv"):
            api.learn_team([tracks_file, invalid_path])
    pd.testing.assert_frame_equal(
        pd.DataFrame(parallel_result), pd.DataFrame(serial_result), check_exact=True
    )

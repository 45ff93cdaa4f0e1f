"""`train`, `evaluate`, `reproduce tamura`, their files, and the cache of default skills."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from hmm_imitation.experiments.tamura import experiment, protocols
from hmm_imitation.recordings.archives import load_archive, save_archive
from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import discard_progress

PRACTICE = Path(__file__).parents[2] / "docs/examples/practice.csv"


@pytest.fixture
def behaviors_file(skills, tmp_path):
    save_skills(tmp_path / "given.npz", skills)
    return tmp_path / "given.npz"


def test_train_resumes_from_file_and_evaluate_reads_output(run_cli, behaviors_file, tmp_path):
    output, report_path = tmp_path / "more.npz", tmp_path / "training.html"
    options = ("--from", behaviors_file, "--trials", 1, "-o", output, "--report", report_path)
    run_cli("train", "--observe", PRACTICE, PRACTICE, *options)
    before, after = (load_skills(path).modules["pass"] for path in (behaviors_file, output))
    assert after.observed.total > before.observed.total
    assert after.own.total > before.own.total
    assert "Success while exploring" in report_path.read_text()
    result = run_cli("evaluate", "--behaviors", output, "--only", "pass", "--starts", 3, "--json")
    assert json.loads(result.stdout) == {"pass": 1.0}


def test_invalid_arguments_are_rejected_before_training(run_cli, behaviors_file, tmp_path):
    assert (
        "also an input"
        in run_cli("train", "--from", behaviors_file, "-o", behaviors_file, fails=True).stderr
    )
    missing = run_cli(
        "train", "--observe", tmp_path / "no.csv", "-o", tmp_path / "b.npz", fails=True
    )
    assert "no.csv" in missing.stderr
    assert not (tmp_path / "b.npz").exists()


@pytest.mark.parametrize("key", ["shoot.values", "shoot.policy", "shoot.own", "shoot.own_drifts"])
@pytest.mark.parametrize(
    "damage", [lambda a: a * np.nan, lambda a: a + 1000, lambda a: a.ravel()[1:]]
)
def test_corrupt_table_is_rejected_on_load(behaviors_file, key, damage):
    archive = load_archive(behaviors_file)
    arrays = {**archive.arrays, key: damage(archive.arrays[key])}
    save_archive(behaviors_file, archive._replace(arrays=arrays))
    with pytest.raises(InputError, match=r"given\.npz: damaged"):
        load_skills(behaviors_file)


def test_reproduce_tamura_writes_figures_and_tables(tmp_path, monkeypatch):
    build_all_trials = protocols.build_grid_trials
    monkeypatch.setattr(
        protocols, "build_grid_trials", lambda *arguments: build_all_trials(*arguments)[::90]
    )
    summary = experiment.run_experiment(
        tmp_path, 7, discard_progress, runs=1, rounds=1, robot_seconds=20
    )
    assert sorted(path.name[:8] for path in tmp_path.glob("*.png")) == [
        f"figure-{number}" for number in range(4, 9)
    ]
    with (tmp_path / "curves.csv").open(encoding="utf-8-sig") as file:
        means = {tuple(row[:4]): row[5] for row in csv.reader(file)}
    assert len(means) == 1 + 2 * 2 * 2 * 3
    assert float(means["default", "with", "shoot", "success"]) > 0.6
    assert "recognition_period" in summary

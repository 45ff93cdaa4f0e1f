"""An `api` function gives the same result as its command with the same options."""

import json

from hmm_imitation import api
from hmm_imitation.recordings.archives import load_archive
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.recordings.video.writer import save_image
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.training.model_cache import get_default_skills


def test_calibrate_writes_the_same_camera_file(run_cli, tmp_path):
    simulator, _ = next(demonstrate(Settings(), seed=3))
    save_image(frame := tmp_path / "frame.png", simulator.render_frame(OBSERVER).image)
    run_cli("calibrate", frame, "-o", tmp_path / "cli.yaml", "--ball", "orange", "--height", "0.7")
    preview = api.calibrate(str(frame), str(tmp_path / "api.yaml"), ball="orange", height=0.7)
    assert (tmp_path / "api.yaml").read_text() == (tmp_path / "cli.yaml").read_text()
    assert preview.read_bytes() == (tmp_path / "cli.preview.png").read_bytes()


def test_evaluate_returns_the_same_success_rates(run_cli):
    result = run_cli("evaluate", "--only", "shoot", "--starts", "2", "--seed", "4", "--json")
    table = api.evaluate(only="shoot", starts=2, seed=4)
    assert list(table["behavior"]) == ["shoot"]
    assert json.loads(result.stdout) == {"shoot": table["success"][0]}


def test_train_applies_trials_and_method(tmp_path):
    save_skills(start := tmp_path / "start.npz", get_default_skills(Settings()))
    output, report = tmp_path / "trained.npz", tmp_path / "report.html"
    table = api.train(output, start=start, trials=0, method="paper", report=report)
    assert len(table["trial"]) == 0
    assert load_archive(output).header["settings"]["behavior"]["method"] == "paper"
    assert " 0 own trials" in report.read_text("utf-8")

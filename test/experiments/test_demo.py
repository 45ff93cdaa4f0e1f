"""`hmm-imitation demo`, from untrained modules to the report."""

import csv
import json
import re

import pytest


@pytest.fixture(scope="module")
def demo(run_cli, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("demo")
    return output_directory, run_cli("demo", "-o", output_directory)


def test_the_learners_score_as_shown_and_a_report_is_left(demo):
    output_directory, result = demo
    assert "The learners scored" in result.stdout
    assert re.search(r"as shown\. Ball: (r1 > r2|r2 > r1); shown: X > Y\.", result.stdout)
    page = (output_directory / "report.html").read_text()
    assert "Learning curves" in page
    assert "data:image/" in page


def test_report_opens_on_the_demonstration_and_compares_the_attack(open_page, demo):
    page = open_page(demo[0] / "report.html")
    assert "The learners' play matches the demonstration" in page.inner_text(".summary")
    demonstration, attack = page.locator(".replay").all()
    assert "demonstration" in demonstration.locator("h2").inner_text()
    assert "mentor X passes to mentor Y" in demonstration.locator(".events").inner_text()
    assert attack.locator(".score").inner_text().strip() == "Learners 1 goal"
    assert "teammate_" not in page.text_content("main")
    for section, robot_count in ((demonstration, 3), (attack, 2)):
        label = section.locator(".field").get_attribute("aria-label")
        assert label == f"The field with {robot_count} robots and the ball"


def test_bag_contains_every_stage_topic_of_both_robots(run_cli, demo):
    info_json = json.dumps(json.loads(run_cli("info", demo[0] / "bag", "--json").stdout))
    for topic in ("percepts", "views", "intentions", "play", "command", "values", "cmd_vel"):
        assert f"/r1/{topic}" in info_json
        assert f"/r2/{topic}" in info_json


def test_each_robot_recognizes_the_kick_of_its_partner(run_cli, demo, tmp_path):
    output_directory, table, last_kicks = demo[0], tmp_path / "named.csv", []
    for robot in ("r1", "r2"):
        options = "--behaviors", output_directory / "behaviors.npz", "--source", robot
        run_cli("recognize", output_directory / "bag", *options, "-o", table)
        with table.open() as file:
            rows = [row for row in csv.DictReader(file) if row["behavior"] in ("pass", "shoot")]
        last_kicks.append((float(rows[-1]["t"]), rows[-1]["behavior"]))
    assert [behavior for _, behavior in sorted(last_kicks)] == ["pass", "shoot"]


def test_file_is_rejected_as_output_directory(run_cli, tmp_path):
    (existing_file := tmp_path / "taken").write_text("mine")
    assert "is a file" in run_cli("demo", "-o", existing_file, fails=True).stderr
    assert existing_file.read_text() == "mine"


def test_existing_user_model_is_not_overwritten(run_cli, tmp_path):
    (user_file := tmp_path / "team.npz").write_text("mine")
    assert "not from an earlier demo" in run_cli("demo", "-o", tmp_path, fails=True).stderr
    assert user_file.read_text() == "mine"


def test_train_does_not_overwrite_camera_file(run_cli, tmp_path):
    (user_file := tmp_path / "camera.yaml").write_text("mine")
    assert "camera or settings file" in run_cli("train", "-o", user_file, fails=True).stderr
    assert user_file.read_text() == "mine"

"""The `match` command, its files, and the runner behind it."""

import csv
import json
import math
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.api import InputError, Motion, Settings, Velocity
from hmm_imitation.training.match.controllers import Side
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.model_cache import load_skills_or_default

FILENAMES = ["events.csv", "report.html", "result.json", "tracks.csv"]
MANUAL_EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/match.md").read_text("utf-8"), re.S
)


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def create_strategy_class(step):
    return type("Custom", (), {"__init__": lambda *_: None, "step": staticmethod(step)})


def test_a_short_refereed_match_leaves_consistent_files(run_cli, tmp_path):
    options = ("--team", "direct", "--opponents", "still", "--minutes", 1.5)
    output = run_cli("match", *options, "-o", tmp_path).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == FILENAMES
    result = json.loads((tmp_path / "result.json").read_text("utf-8"))
    assert result["home_goal_count"] > result["away_goal_count"] == result["away_pass_count"] == 0
    score = f"direct {result['home_goal_count']} : 0 still"
    assert output.startswith(score)
    assert score in (tmp_path / "report.html").read_text("utf-8")

    events = read_rows(tmp_path / "events.csv")
    assert sum(row["text"] == "Goal+ home" for row in events) == result["home_goal_count"]
    assert sum(row["outcome"] == "goal" for row in events) == result["home_goal_count"]
    assert sum(row["outcome"] == "completed" for row in events) == result["home_pass_count"] > 0

    tracks = read_rows(tmp_path / "tracks.csv")
    assert list(tracks[0]) == ["t", "object", "x", "y", "heading", "team"]
    robots = {(row["object"], row["team"]) for row in tracks if row["team"]}
    assert robots == {(f"{side}{n}", side) for side in ("home", "away") for n in range(1, 6)}
    intervals = np.diff([float(row["t"]) for row in tracks if row["object"] == "ball"])
    assert intervals[intervals < 1] == pytest.approx([0.1] * 900)
    assert (intervals > 1).sum() == sum(row["text"] == "START" for row in events) - 1


def test_a_seed_repeats_its_match():
    first, second = (api.play_match("wings", "direct", minutes=0.3, seed=4) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(("sim", "period_s"), [({}, 0.1), ({"frame_rate": 30}, 1 / 30)])
def test_the_frame_rate_is_10_hz_unless_it_is_stated(sim, period_s):
    match = Match(Settings(sim=sim), None, "still", "still", 0.1)
    assert match.director.simulator.period == period_s
    assert match.run().running_time == pytest.approx(6)


def test_a_new_match_replaces_only_the_earlier_one(tmp_path):
    api.play_match("still", "still", tmp_path, minutes=0.02, watchers=2)
    bag_objects = set(api.export(tmp_path / "watcher1")["team"])
    assert {"teammate", "opponent"} <= bag_objects
    for name in ("notes.txt", "watcher2/notes.txt"):
        (tmp_path / name).write_text("keep")
    api.play_match("still", "goalkeeper", tmp_path, minutes=0.02)
    names = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")]
    assert sorted(names) == sorted([*FILENAMES, "notes.txt", "watcher2", "watcher2/notes.txt"])
    assert json.loads((tmp_path / "result.json").read_text())["away_team"] == "goalkeeper"


@pytest.mark.parametrize("name", FILENAMES)
def test_a_foreign_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("t,object,x,y\n")
    with pytest.raises(InputError, match=f"{name}: is not from an earlier match"):
        api.play_match("still", "still", tmp_path, minutes=0.02)
    assert list(read_files(tmp_path).values()) == [b"t,object,x,y\n"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda *_: 1 / 0, r"raised ZeroDivisionError: .* in .*test_match.py, line \d+"),
        (lambda *_: None, "returned None; return a dict"),
        (lambda *_: {"home2": Motion()}, "returned a motion for 'home2'; use away1, away2"),
        (lambda *_: {"away2": (1, 0, 0)}, r"returned \(1, 0, 0\) for away2"),
        (lambda *_: {"away2": Motion(Velocity(math.nan))}, "returned .*nan.* finite"),
        (lambda *_: {"away2": Motion(kick="hard")}, "returned .*hard.* finite"),
    ],
)
def test_a_faulty_strategy_is_an_error_that_changes_no_file(tmp_path, step, message):
    api.play_match("still", "still", tmp_path, minutes=0.02)
    files = read_files(tmp_path)
    for directory in (tmp_path, tmp_path / "new"):
        with pytest.raises(InputError, match=f"^Custom: step at t = 0.0 s {message}"):
            api.play_match("still", create_strategy_class(step), directory)
    assert (read_files(tmp_path), len(list(tmp_path.iterdir()))) == (files, len(FILENAMES))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"team": "drect"}, "team: is 'drect'; choose a team file, module:Class, or one of direct"),
        ({"opponents": "missing.npz"}, "missing.npz: "),
        ({"opponents": "missing:Team"}, "cannot import missing"),
        ({"minutes": 0}, "minutes: is 0; choose"),
        ({"minutes": math.nan}, "minutes: is nan; choose"),
        ({"robots": 6}, "robots: is 6; choose 2 to 5"),
        ({"watchers": 1}, "their bags need `output`"),
    ],
)
def test_a_bad_option_is_an_error(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        api.play_match(**{"team": "still", "opponents": "still"} | options)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_match_leaves_no_file(tmp_path, signal_number):
    strategy = create_strategy_class(lambda *_: signal.raise_signal(signal_number))
    previous_handler = signal.signal(signal_number, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit, match=str(128 + signal_number)):
            api.play_match(strategy, "still", tmp_path / "played", minutes=1, watchers=1)
    finally:
        assert signal.signal(signal_number, previous_handler) == signal.SIG_DFL
    assert not list(tmp_path.iterdir())


def test_the_away_team_sees_the_field_rotated():
    seen = []
    recorder = create_strategy_class(lambda *arguments: seen.append(arguments) or {})
    Match(Settings(), None, Side(recorder, 2), Side(recorder, 2), 1).step()
    (home_scene, home_state), (away_scene, away_state) = seen
    for scene, side in ((home_scene, "home"), (away_scene, "away")):
        goalkeeper, _ = (player for player in scene.players if player.team == "teammate")
        assert (goalkeeper.body.name, goalkeeper.heading) == (f"{side}1", pytest.approx(0))
        assert goalkeeper.body.x < -8 < 8 < scene.goal.x
    assert (home_state.restart_team, away_state.restart_team) == ("teammate", "opponent")


def test_pipelines_play_beside_a_guest_while_one_is_taken_out_and_returns():
    modules = load_skills_or_default(None, Settings()).modules
    guest = create_strategy_class(lambda *_: {"away3": Motion(Velocity(omega=0.2))})
    match = Match(Settings(), modules, Side("still", 2), Side("unwatched", 3, guest, (3,)), 1)
    assert list(match.pipelines) == ["away1", "away2"]
    match.remove_robot("away1")
    match.step()
    assert list(match.outputs) == ["away2"]
    assert "away1" not in [player.body.name for player in match.director.scene.players]
    with pytest.raises(InputError, match="away1: is not on the field"):
        match.remove_robot("away1")
    match.return_robot("away1")
    for _ in range(3):
        match.step()
    robots = match.director.simulator.robots
    assert list(robots) == ["home1", "home2", "away1", "away2", "away3"]
    assert (robots["away1"].x > 0, abs(robots["away1"].y) > 5.5) == (True, True)
    assert match.outputs["away1"].percepts.status.pose.x < 0
    assert robots["away3"].omega == pytest.approx(0.2, abs=0.05)


def test_the_manuals_strategy_kicks_the_ball(tmp_path, monkeypatch):
    (tmp_path / "my_team.py").write_text(MANUAL_EXAMPLES[0], "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    result = api.play_match("my_team:MyTeam", "still", minutes=1, opponent_robots=2)
    assert result["home_shot_count"] + result["home_failed_pass_count"] > 0


def test_the_manuals_stepping_example_runs():
    namespace = {}
    exec(MANUAL_EXAMPLES[1], namespace)
    assert namespace["result"].running_time == 30

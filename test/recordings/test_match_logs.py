import json
import math
import shutil
import zipfile

import numpy as np
import pytest

from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.refbox import log_files
from hmm_imitation.settings import Settings
from hmm_imitation.workflows.info import summarize_path
from hmm_imitation.world.errors import InputError

START_TIME_MS = 1_500_000_000_000


def write_log(directory, depth=2.0):
    """Write a 10 s log with running play at 2-4 s and 7-8 s. Each team's robot 2 moves
    at 0.1 m/s.
    """
    directory.mkdir()
    referee_commands = [
        (2, "s", "START"),
        (4, "S", "STOP"),
        (5, "K", "CYAN Kickoff"),
        (7, "s", "START"),
        (8, "S", "STOP"),
    ]
    lines = [
        f"{START_TIME_MS + 1000 * t},00:00(00:00),1st Half,{code},{text}"
        for t, code, text in referee_commands
    ]
    (directory / "m.msl").write_text("\n".join(["New BaseStation", *lines]))
    for team, confidence in (("A", -100), ("B", 1)):
        states = [
            {
                "teamName": f"Team {team}",
                "timestamp": START_TIME_MS + 100 * step,
                "worldstate": {
                    "robots": [{"id": 2, "pose": [1, step / 100 - depth, 0], "intention": "Guard"}],
                    "balls": [
                        {"position": [None, None]},
                        {"position": [2, 3, 0], "confidence": confidence},
                    ],
                },
            }
            for step in range(100)
        ]
        (directory / f"m.{team}.msl").write_text(json.dumps(states, indent=20))
    return directory


def test_teams_share_one_frame_and_stoppages_are_excluded(tmp_path):
    recording = open_recording(write_log(tmp_path / "log"), Settings(), source_name="team b")
    scenes = list(recording.iter_scenes())
    assert [round(scene.stamp / 1e8 - START_TIME_MS / 100) for scene, _ in scenes] == [
        *range(20, 40),
        *range(70, 80),
    ]
    scene, labels = scenes[0]
    opponent, teammate = scene.players
    assert (teammate.body.name, teammate.team, opponent.team) == ("B2", "teammate", "opponent")
    assert (*teammate.body[1:5], teammate.heading) == pytest.approx((-1.8, -1, 0.1, 0, 0))
    assert (*opponent.body[1:5], abs(opponent.heading)) == pytest.approx((1.8, 1, -0.1, 0, math.pi))
    assert scene.ball[1:3] == pytest.approx((3, -2))
    assert labels == {"A2": "guard", "B2": "guard"}
    assert [event.text for event in recording.events][1:3] == ["STOP", "CYAN Kickoff"]


def test_zip_directory_and_single_file_yield_equal_views(tmp_path):
    directory = write_log(tmp_path / "log")
    archive = shutil.make_archive(tmp_path / "match", "zip", tmp_path, "log")
    paths = [directory, directory / "m.msl", directory / "m.B.msl", tmp_path / archive]
    results = [list(open_recording(path, Settings()).iter_views()) for path in paths]
    assert results == [results[0]] * 4


def test_corrupt_and_truncated_states_are_skipped_individually(tmp_path):
    file = write_log(tmp_path / "log") / "m.B.msl"
    file.write_text(file.read_text().replace('"Guard"', "nan!", 1)[:-500])
    summary = summarize_path(file)
    assert summary["teams"]["B"]["world_states"] == 98
    assert "2 world states of team B" in summary["notes"][0]


def test_field_size_is_inferred_from_robot_positions(tmp_path):
    recording = open_recording(write_log(tmp_path / "log", depth=10.9), Settings())
    assert next(recording.iter_scenes())[0].goal.x == 11


def test_oversized_or_ambiguous_log_is_rejected(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.A.msl", "[]")
        archive.writestr("b.A.msl", "[]")
    with pytest.raises(InputError, match=r"several matches \(a, b\)"):
        open_recording(tmp_path / "two.zip", Settings())
    monkeypatch.setattr(log_files, "MAX_MATCH_LOG_BYTES", 1000)
    with pytest.raises(InputError, match="may unpack to at most"):
        open_recording(write_log(tmp_path / "log"), Settings())


def test_real_match_ball_holders_are_near_and_facing_the_ball(data_directory):
    recording = open_recording(data_directory / "matches/refbox-2016/test_log.zip", Settings())
    all_views = list(recording.iter_views())
    assert len(all_views) == pytest.approx(2690, abs=30)
    assert len(recording.events) == 113
    # Team A's ball sensors are independent of the ball, which only team B reports.
    balls = [v.ball for views in all_views for v in views.others if v.holds_ball and v.agent < "B"]
    balls = [ball for ball in balls if ball is not None]
    assert len(balls) > 300
    assert np.median([ball.distance for ball in balls]) < 0.5
    assert abs(np.median([ball.bearing for ball in balls])) < 0.4


def test_log_without_running_play_is_rejected(data_directory):
    with pytest.raises(InputError, match="during running play"):
        open_recording(data_directory / "matches/refbox-2016/test_log2.zip", Settings())


def test_a_motionless_goalkeeper_is_kept_and_a_substitute_is_not(tmp_path):
    poses = {1: [0, -8.5, 0], 2: [0, 0, 0], 6: [5.9, 0, 0]}
    worldstate = {"robots": [{"id": number, "pose": pose} for number, pose in poses.items()]}
    states = [
        {"timestamp": START_TIME_MS + 100 * step, "worldstate": worldstate} for step in range(700)
    ]
    (tmp_path / "m.A.msl").write_text(json.dumps(states))
    scene, _ = next(open_recording(tmp_path, Settings()).iter_scenes())
    assert [player.body.name for player in scene.players] == ["A1"]

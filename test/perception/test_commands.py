"""The `calibrate` and `detect` commands, run as subprocesses."""

import csv
import math

import cv2
import pytest

from harness.vision_datasets import load_labels
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.world.camera import create_simulated_camera


def read_ball_rows(path):
    with path.open() as file:
        return {int(row["frame"]): row for row in csv.DictReader(file) if row["object"] == "ball"}


def test_detect_uses_camera_file_from_calibrate(run_cli, create_scene, tmp_path):
    true_camera, frame_directory = (
        create_simulated_camera().model_copy(update={"mirrored": False}),
        tmp_path / "frames",
    )
    frame_directory.mkdir()
    for frame_index, ball in enumerate([(1.5, 0.0), (1.5, 1.5), (3.0, -2.0)]):
        cv2.imwrite(
            str(frame_directory / f"{frame_index}.png"),
            create_scene(ball, camera=true_camera).render_frame("a").image,
        )
    table_path, camera_path, detections_path = (
        tmp_path / name for name in ("pairs.csv", "camera.yaml", "found.csv")
    )
    pairs = [
        f"{239.5 - true_camera.to_pixels(0, math.atan2(d, 0.8))[1]},{d}\n"
        for d in (0.5, 1, 2, 4, 8)
    ]
    table_path.write_text("radius,distance\n" + "".join(pairs))
    command = (
        "calibrate",
        frame_directory,
        "--ball",
        "Orange",
        "--mirror",
        table_path,
        "-o",
        camera_path,
    )
    orientation_options = (
        "--ahead",
        frame_directory / "0.png",
        "--left",
        frame_directory / "1.png",
    )
    assert (
        "will not drive"
        not in run_cli(*command, *orientation_options, "--field", "18x12", "--team", "pink").stderr
    )
    assert load_camera(camera_path).venue.team_color == "pink"
    assert cv2.imread(str(tmp_path / "camera.preview.png")).shape == (480, 1280, 3)
    assert "--force" in run_cli(*command, fails=True).stderr

    run_cli(
        "detect",
        frame_directory,
        "--camera",
        camera_path,
        "-o",
        detections_path,
        "--video",
        tmp_path / "seen.mp4",
    )
    assert (
        detections_path.read_text().splitlines()[0]
        == "frame,t,object,distance,bearing,column,row,confidence,height"
    )
    ball = read_ball_rows(detections_path)[2]
    assert float(ball["distance"]) == pytest.approx(3.0, rel=0.04)
    assert float(ball["bearing"]) == pytest.approx(-2.0, abs=0.02)
    assert len(list(FrameReader(tmp_path / "seen.mp4"))) == 3


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (("--ball", "plaid"), "--ball is 'plaid'"),
        (("--ball", "orange", "--field", "big"), "such as 18x12"),
        (("--ball", "orange", "--ahead", "a.png"), "give both"),
        (("--ball", "orange"), "damaged"),
    ],
)
def test_invalid_input_reports_error_and_writes_no_file(run_cli, tmp_path, options, problem):
    (tmp_path / "frame.png").write_text("not an image")
    result = run_cli(
        "calibrate", tmp_path / "frame.png", *options, "-o", tmp_path / "c.yaml", fails=True
    )
    assert problem in result.stderr.splitlines()[-1]
    assert [file.name for file in tmp_path.iterdir()] == ["frame.png"]


def test_orange_ball_is_tracked_in_real_video(run_cli, data_directory, tmp_path):
    video, camera_path = data_directory / "omni/iris/field.mp4", tmp_path / "camera.yaml"
    stderr = run_cli("calibrate", video, "--ball", "orange", "-o", camera_path).stderr
    assert "distances are uncalibrated" in stderr
    assert "orientation is unknown" in stderr
    run_cli("detect", video, "--camera", camera_path, "-o", tmp_path / "found.csv")
    balls = {
        frame_index: (float(row["column"]), float(row["row"]))
        for frame_index, row in read_ball_rows(tmp_path / "found.csv").items()
    }
    labels = {
        frame_index: label_position
        for (_, frame_index), label_position in load_labels(data_directory, "iris").items()
    }
    hits = [
        math.dist(balls.get(n, (-99, -99)), label_position) <= 10
        for n, label_position in labels.items()
        if label_position is not None
    ]
    assert sum(hits) >= 0.9 * len(hits)
    assert not any(
        frame_index in balls
        for frame_index, label_position in labels.items()
        if label_position is None
    )
    spare_ball_position = (479, 291)
    assert sum(math.dist(ball, spare_ball_position) < 25 for ball in balls.values()) < 25

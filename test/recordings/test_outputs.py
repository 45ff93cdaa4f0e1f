"""No output replaces a file of another kind, and a failed command replaces nothing."""

import resource
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.recordings.archives import Archive, save_archive
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.output import validate_output_path
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.errors import InputError

TABLE_KINDS = {"table", "tracks", "observations"}
KINDS = {"behaviors", "team", "camera", "image", "video", "report", *TABLE_KINDS}
FILES = {
    # The name, the text, and the kinds of output that may replace the file.
    "behaviors.npz": (None, {"behaviors"}),
    "behaviors.csv": (None, {"behaviors"}),
    "team.npz": (None, {"team"}),
    "arrays.npz": (None, set()),
    "camera.yaml": (None, {"camera"}),
    "damaged.npz": ("PK truncated", {"behaviors", "team"}),
    "robot.yaml": ("robot:\n  max_speed: 1\n", set()),
    "metadata.yaml": ("rosbag2_bagfile_information: {}\n", set()),
    "bag_0.mcap": ("MCAP", set()),
    "match.A.msl": ("[]", set()),
    "calib_results.txt": ("#polynomial\n3 -120 0 0.002\n", set()),
    "mirror.csv": ("Radius;Distance\n100;1\n", set()),
    "tracks.csv": ("t,object,x,y\n0,ball,0,0\n", {"tracks"}),
    "observations.csv": ("t,agent,symbol\n0,a,b\n", {"observations"}),
    "recognized.csv": ("t,agent,behavior,shoot\n", TABLE_KINDS),
    "segmented.txt": ("t,agent,play,probability\n", TABLE_KINDS),
    "report.html": ("<!doctype html>", {"report"}),
    "frame.png": ("PNG", {"image"}),
    "video.mp4": ("ftyp", {"video"}),
    "empty": ("", KINDS),
}


@pytest.fixture
def files(tmp_path):
    for name in ("behaviors.npz", "behaviors.csv", "team.npz"):
        save_archive(tmp_path / name, Archive(name.partition(".")[0], {}, {}))
    np.savez(tmp_path / "arrays.npz", values=np.arange(3))
    save_camera(tmp_path / "camera.yaml", create_simulated_camera())
    for name, (text, _) in FILES.items():
        if text is not None:
            (tmp_path / name).write_text(text)
    return tmp_path


def is_accepted(path, kind):
    try:
        validate_output_path(path, kind=kind)
    except InputError as error:
        assert str(error).startswith(f"{path}: contains ")
        return False
    return True


def test_a_file_is_replaceable_only_by_its_own_kind_also_through_a_link(files):
    for name, (_, expected_kinds) in FILES.items():
        link = files / f"link-{len(list(files.iterdir()))}.csv"
        link.symlink_to(files / name)
        for path in (files / name, link):
            assert {kind for kind in KINDS if is_accepted(path, kind)} == expected_kinds, name


@pytest.mark.parametrize(
    "command",
    [
        "recognize missing.csv -o behaviors.npz",
        "recognize missing.csv -o new.csv --report team.npz",
        "teamplay learn missing.csv -o behaviors.npz",
        "teamplay segment missing.csv --model team.npz -o tracks.csv",
        "teamplay generate --model team.npz -o bag_0.mcap",
        "train --observe missing.csv -o team.npz",
        "evaluate --behaviors missing.npz --report behaviors.npz",
        "export missing.csv -o mirror.csv",
        "detect missing.mp4 -o behaviors.npz",
        "calibrate missing.mp4 --ball orange --force -o robot.yaml",
    ],
)
def test_a_command_rejects_another_kind_before_it_reads_its_input(
    run_cli, files, monkeypatch, command
):
    monkeypatch.chdir(files)
    contents = {path: path.read_bytes() for path in files.iterdir()}
    error = run_cli(*command.split(), fails=True).stderr
    assert error.startswith(f"error: {command.split()[-1]}: contains ")
    assert {path: path.read_bytes() for path in files.iterdir()} == contents


def test_the_api_rejects_another_kind(files):
    with pytest.raises(InputError, match="contains a team model"):
        api.train(files / "team.npz", "missing.csv")
    with pytest.raises(InputError, match="contains a behaviors model"):
        api.recognize("missing.csv", report=files / "behaviors.npz")
    with pytest.raises(InputError, match="contains a behaviors model"):
        api.save_team(None, files / "behaviors.npz")


def test_an_output_that_cannot_be_created_is_rejected_before_any_work(files):
    with pytest.raises(InputError, match=r"team\.npz is not a writable directory"):
        validate_output_path(files / "team.npz" / "out" / "table.csv", kind="table")


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_a_video_that_does_not_fit_on_the_disk_replaces_nothing(run_cli, tmp_path, suffix):
    frames, video, table = (
        tmp_path / "frames",
        tmp_path / f"detections{suffix}",
        tmp_path / "detections.csv",
    )
    frames.mkdir()
    for index, image in enumerate(np.random.default_rng(0).integers(0, 255, (4, 480, 640, 3))):
        cv2.imwrite(str(frames / f"{index}.png"), image.astype(np.uint8))
    save_camera(tmp_path / "camera.yaml", create_simulated_camera())
    arguments = (
        "detect",
        frames,
        "--camera",
        tmp_path / "camera.yaml",
        "-o",
        table,
        "--video",
        video,
    )
    run_cli(*arguments)
    assert len(list(FrameReader(video))) == 4
    contents, size_limit = (video.read_bytes(), table.read_bytes()), video.stat().st_size // 3
    result = subprocess.run(
        [sys.executable, "-m", "hmm_imitation", *arguments, "--tracks"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    assert result.returncode == 1
    assert "of 4 frames could be written" in result.stderr
    assert (video.read_bytes(), table.read_bytes()) == contents
    assert set(tmp_path.iterdir()) == {tmp_path / "camera.yaml", frames, table, video}

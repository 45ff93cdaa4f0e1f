"""Tests of the simulator and two robot stacks in lockstep, as `make demo` runs them."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.launch.match import run_ros_match
from hmm_imitation.recordings.skills import load_skills
from hmm_imitation.recordings.teams import load_team
from hmm_imitation.settings import Settings
from hmm_imitation.training.team import run_attack
from hmm_imitation.world.errors import InputError

MATCH_SCRIPT = """
import pathlib, sys
from hmm_imitation.nodes.launch.match import run_ros_match
from hmm_imitation.settings import Settings
def report_progress(task, done, total):
    if done:
        print("playing", flush=True)
run_ros_match(Settings(), *map(pathlib.Path, sys.argv[1:]), 0, None, report_progress)
"""


def test_nodes_match_in_process_pipeline_and_score(models, tmp_path):
    settings, expected_velocities = Settings(), {}

    def record_velocity(step_record):
        expected_velocities[f"/{step_record.robot}/drive_state", step_record.frame.stamp] = (
            step_record.cycle.motion.velocity
        )

    modules = load_skills(models.behaviors).modules
    match = run_attack(settings, modules, load_team(models.team), 0, record_velocity)
    outcome = run_ros_match(settings, *models, 0, tmp_path / "bag")
    assert match.as_shown
    assert outcome.scored
    assert outcome.possessions == match.possessions

    recorded_topics, actual_velocities = set(), {}
    with (tmp_path / "bag" / "bag_0.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            recorded_topics.add(channel.topic)
            if channel.topic.endswith("drive_state"):
                actual_velocities[channel.topic, get_header_stamp(message)] = (
                    message.vx,
                    message.vy,
                    message.omega,
                )
    # The tolerance covers the rounding of headings that are transmitted as quaternions.
    np.testing.assert_allclose(
        [actual_velocities[key] for key in expected_velocities],
        list(expected_velocities.values()),
        atol=1e-6,
    )
    expected_topics = (
        "image_raw/compressed odom percepts views intentions play command values cmd_vel kick"
    )
    assert recorded_topics >= {
        f"/r{n}/{topic}" for n in (1, 2) for topic in expected_topics.split()
    }


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_signal_terminates_all_child_processes(models, signal_number):
    command = [sys.executable, "-c", MATCH_SCRIPT, *map(str, models)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, process_group=0, **pipes) as demo:
        assert demo.stdout.readline() == b"playing\n"
        nodes = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, signal_number)
        demo.wait(120)
    assert len(nodes) == 3
    deadline = time.monotonic() + (60 if signal_number == signal.SIGKILL else 0)
    while any(map(is_alive, nodes)):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_corrupt_model_raises_input_error(models, tmp_path):
    (corrupt_path := tmp_path / "team.npz").write_bytes(b"no model")
    with pytest.raises(InputError, match=r"team\.npz: damaged"):
        run_ros_match(Settings(), models.behaviors, corrupt_path, 0, None)

"""Tests of the `doctor` command against a misconfigured robot."""

import sys

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from harness.ros_rig import STAMPED_CMD_VEL, StationaryRobot
from hmm_imitation.nodes.launch.processes import LOOPBACK_ONLY_VARIABLE
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.settings import Settings


def run_doctor(rig, *arguments):
    command = [sys.executable, "-m", "hmm_imitation", "doctor", "--seconds", "2", *arguments]
    doctor = rig.process_group.start_command("doctor", command)
    rig.wait_until(lambda: doctor.poll() is not None)
    assert doctor.returncode != 0
    return rig.process_group.read_log("doctor")


def test_each_fault_is_reported_with_remedy(rig):
    robot = StationaryRobot(rig, Settings(), 10, reliable=False)
    robot.stamp_offset_ns = -30 * 10**9
    rig.collect_messages(STAMPED_CMD_VEL)
    output = run_doctor(rig, "--namespace", "r1")
    for expected_text in (
        "synchronise the computers",
        "ok    middleware: this shell selects Fast DDS with the packaged fastdds.xml",
        "FAULT calibration: ros.camera",
        "note  game_state: nobody publishes it",
        "set ros.cmd_vel_type: TwistStamped",
        "nodes: none is running",
    ):
        assert expected_text in output
    # Neither this publisher nor doctor's own subscriptions are cameras.
    rig.create_publisher(topics.DEBUG_IMAGE)
    assert "remap one of /r1/image_raw\n" in run_doctor(rig, "--namespace", "r2")


def test_remedies_that_were_applied_to_the_running_nodes_are_not_repeated(rig, tmp_path):
    # A mux publishes cmd_vel, to which drive's remapped output is one input.
    rig.create_publisher(STAMPED_CMD_VEL)
    rig.collect_messages(STAMPED_CMD_VEL._replace(name="mux_input"))
    rig.create_publisher(topics.EMERGENCY_STOP._replace(name="button"))
    (profile := tmp_path / "team.xml").write_text("<profiles/>")
    environment = rig.process_group.environment
    environment |= {"FASTDDS_DEFAULT_PROFILES_FILE": str(profile), LOOPBACK_ONLY_VARIABLE: ""}
    remappings = "--ros-args", "-r", "cmd_vel:=mux_input", "-r", "emergency_stop:=button", "--"
    rig.start_node("drive", *remappings, **{"ros.cmd_vel_type": "TwistStamped"})
    rig.wait_for_message(topics.DIAGNOSTICS)
    del environment["FASTDDS_DEFAULT_PROFILES_FILE"]
    output = run_doctor(rig, "--namespace", "r1")
    assert "ok    cmd_vel: is remapped to /r1/mux_input" in output
    assert "ok    cmd_vel: is taken by rig" in output
    assert f"ok    middleware: the nodes use Fast DDS with {profile}" in output
    assert "note  middleware: this shell selects" in output
    for remedy in ("use a mux", "ros.cmd_vel_type", "connect a button"):
        assert remedy not in output
    assert "deprecated" not in rig.process_group.read_log("r1/drive")


def test_invalid_namespace_reports_one_line_error(rig):
    (line,) = run_doctor(rig, "--namespace", "robot 1").splitlines()
    assert "--namespace" in line

"""Tests of the launch files under `ros2 launch`."""

import os
import shutil
import signal
from collections import Counter

import psutil
import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")
pytest.importorskip("launch_ros", reason="needs `ros2 launch`, which the ROS wheels lack")

from mcap.reader import make_reader
from rclpy.parameter import Parameter

from harness.refbox_server import TEAM_ID, RefBoxServer
from harness.ros_rig import StationaryRobot, is_moving
from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.launch.processes import acquire_private_domain
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.settings import Settings

CONFIG = """
ros: {camera: camera.yaml}
drive: {command_timeout: 1.5, oldest_frame: 2.0, heartbeat_timeout: 5.0}
"""


def start_launch(rig, name, **arguments):
    launch_arguments = [f"{key}:={value}" for key, value in arguments.items()]
    command = [
        shutil.which("ros2"),
        "launch",
        "hmm_imitation",
        f"{name}.launch.py",
        *launch_arguments,
    ]
    return rig.process_group.start_command("launch", command)


def launch_robot(rig, models, **arguments):
    robot, config = StationaryRobot(rig, Settings(), 10), rig.process_group.directory / "robot.yaml"
    config.write_text(CONFIG)
    files = {"config": config, **models._asdict()}
    return robot, start_launch(rig, "robot", namespace="r1", **files, **arguments)


def stop_launch_with_sigint(rig, launch_process):
    children = psutil.Process(launch_process.pid).children(recursive=True)
    os.killpg(launch_process.pid, signal.SIGINT)
    rig.wait_until(lambda: launch_process.poll() is not None)
    output = rig.process_group.read_log("launch")
    assert "Traceback" not in output, output
    assert not any(child.is_running() for child in children)
    return output


def count_messages_by_topic(bag_directory):
    return Counter(
        channel.topic for _, channel, _ in read_messages(next(bag_directory.glob("*.mcap")))
    )


def read_messages(path):
    with path.open("rb") as file:
        yield from make_reader(file).iter_messages()


def test_robot_needs_enable_after_start_and_crash_and_stops_on_sigint(rig, models):
    cmd_vel_messages = rig.collect_messages(topics.CMD_VEL)
    rig.start_heartbeat()
    robot, launch_process = launch_robot(rig, models)
    rig.wait_for_message(topics.DRIVE_STATE, lambda state: state.stopped == "motion is disabled")
    assert not any(is_moving(entry.message) for entry in cmd_vel_messages)
    robot.enable_motion()
    rig.wait_for_message(topics.CMD_VEL, is_moving)
    children = psutil.Process(launch_process.pid).children()
    next(entry for entry in children if entry.cmdline()[1].endswith("/drive")).kill()
    rig.wait_for_message(topics.DRIVE_STATE, lambda state: state.stopped == "motion is disabled")
    rig.wait_until(lambda: not is_moving(cmd_vel_messages[-1].message))
    robot.enable_motion()
    rig.wait_until(lambda: is_moving(cmd_vel_messages[-1].message))
    assert stop_launch_with_sigint(rig, launch_process).count("process has died") == 1
    rig.wait_until(lambda: not is_moving(cmd_vel_messages[-1].message))


def test_watch_mode_records_without_drive(rig, models, tmp_path):
    bag = tmp_path / "a bag"
    _, launch_process = launch_robot(rig, models, mode="watch", composed="true", record=bag)
    intentions = rig.collect_messages(topics.INTENTIONS)
    rig.wait_until(
        lambda: len(intentions) > 20 and "recording into" in rig.process_group.read_log("launch")
    )
    rig.spin_for(2.0)
    assert len(intentions[-1].message.agents) == 2
    assert not rig.node.count_publishers("/r1/cmd_vel")
    assert "process has died" not in stop_launch_with_sigint(rig, launch_process)
    assert {"/r1/image_raw/compressed", "/r1/intentions", "/r1/values"} <= set(
        count_messages_by_topic(bag)
    )


def test_invalid_config_aborts_launch_with_reason(rig, tmp_path):
    (config := tmp_path / "robot.yaml").write_text("robot: {max_sped: 1}")
    launch_process = start_launch(rig, "robot", config=config, composed="true")
    assert launch_process.wait(120) != 0
    assert "max_sped" in rig.process_group.read_log("launch")


def test_match_with_unknown_opponents_aborts_launch_with_reason(rig, models):
    domain = rig.process_group.environment["ROS_DOMAIN_ID"]
    arguments = {"robots": 2, "opponents": "drect", "behaviors": models.behaviors}
    assert start_launch(rig, "match", domain=domain, **arguments).wait(120) != 0
    assert "opponents: is 'drect'" in rig.process_group.read_log("launch")


def test_base_station_relays_the_refbox_and_stops_on_sigint(rig):
    with RefBoxServer() as refbox:
        arguments = {"refbox_port": refbox.address[1], "page_port": 0, "goal_attacked": "-x"}
        launch_process = start_launch(rig, "base_station", team_name="007", **arguments)
        refbox.accept_client()
        refbox.send_command("WELCOME", TEAM_ID)
        refbox.send_command("CORNER", TEAM_ID)
        assert refbox.receive_world_state()["teamName"] == "007"
        state = rig.wait_for_message(topics.GAME_STATE, lambda state: state.playing)
        assert (state.restart, state.goal_attacked) == ("corner", "-x")
        assert "process has died" not in stop_launch_with_sigint(rig, launch_process)


def test_simulation_bag_replays_with_pause_and_loop_without_motion(rig, models, tmp_path):
    files = {**models._asdict(), "domain": rig.process_group.environment["ROS_DOMAIN_ID"]}
    # Inherit a different domain, to verify that the launch files apply their `domain` argument.
    with acquire_private_domain() as other_domain:
        rig.process_group.environment |= other_domain
    launch_process = start_launch(rig, "sim", **files, rate=0, duration=2, record=tmp_path / "sim")
    rig.wait_until(lambda: launch_process.poll() is not None)
    assert launch_process.returncode == 0, rig.process_group.read_log("launch")
    assert count_messages_by_topic(tmp_path / "sim")["/r2/drive_state"] == 60

    intention_messages = rig.collect_messages(topics.resolve_topic("replay", topics.INTENTIONS))
    replay_arguments = {"paused": "true", "loop": "true", "rate": 2, "record": tmp_path / "again"}
    launch_process = start_launch(rig, "replay", **files, bag=tmp_path / "sim", **replay_arguments)
    rig.wait_for_message(
        topics.DIAGNOSTICS, lambda diagnostics: diagnostics.status[0].message == "paused"
    )
    rig.spin_for(0.5)
    assert not intention_messages
    set_parameters = topics.Service(
        "/replay/player/set_parameters", "rcl_interfaces/srv/SetParameters", "", ""
    )
    unpause = Parameter("paused", value=False).to_parameter_msg()
    assert rig.call_service(set_parameters, parameters=[unpause]).results[0].successful
    rig.wait_until(
        lambda: (
            len({get_header_stamp(entry.message) for entry in intention_messages}) + 10
            < len(intention_messages)
        )
    )
    assert max(get_header_stamp(entry.message) for entry in intention_messages) <= 2 * 10**9
    assert not any(rig.node.count_publishers(f"/replay/{t}") for t in ("cmd_vel", "kick"))
    assert "process has died" not in stop_launch_with_sigint(rig, launch_process)
    assert count_messages_by_topic(tmp_path / "again")["/replay/intentions"] > 10

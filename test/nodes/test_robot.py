"""End-to-end tests of the six nodes as separate processes, from rendered frames to `cmd_vel`."""

import signal
import sys

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from harness.malformed_messages import INPUT_TOPICS, create_malformed_sender
from harness.ros_rig import STAMPED_CMD_VEL, StationaryRobot, is_moving
from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.names import STAGES
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.settings import Settings

# Long timeouts, so that CPU load does not cause stops that a test does not expect.
CONFIG = """
ros: {camera: camera.yaml, cmd_vel_type: TwistStamped}
drive: {command_timeout: 1.5, oldest_frame: 2.0, heartbeat_timeout: 2.0}
perception: {odometry_timeout: 1.0}
"""


class RobotHarness(StationaryRobot):
    def __init__(self, rig, models):
        super().__init__(rig, Settings(), rate=10)
        self.rig, self.cmd_vel_messages, self.heartbeat_enabled = (
            rig,
            rig.collect_messages(STAMPED_CMD_VEL),
            rig.start_heartbeat(),
        )
        self.config = rig.process_group.directory / "robot.yaml"
        self.config.write_text(CONFIG)
        self.start_nodes(models, config=self.config)

    def wait_until_moving(self):
        self.cmd_vel_messages.clear()
        self.rig.wait_until(
            lambda: self.cmd_vel_messages and is_moving(self.cmd_vel_messages[-1].message)
        )

    def wait_until_stopped(self, reason):
        self.rig.wait_for_message(topics.DRIVE_STATE, lambda state: reason in state.stopped)
        self.rig.wait_until(
            lambda: self.cmd_vel_messages and not is_moving(self.cmd_vel_messages[-1].message)
        )


@pytest.fixture(scope="module")
def started_robot(module_rig, models):
    robot = RobotHarness(module_rig, models)
    # The team's play is paused while motion is disabled, so only a chosen behaviour has commands.
    assert module_rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="approach_ball").success
    module_rig.wait_for_message(topics.COMMAND, lambda command: command.vx)
    robot.wait_until_stopped("motion is disabled")
    assert not any(is_moving(entry.message) for entry in robot.cmd_vel_messages)
    return robot


@pytest.fixture
def robot(started_robot):
    started_robot.enable_motion()
    assert started_robot.rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="approach_ball").success
    started_robot.wait_until_moving()
    yield started_robot
    started_robot.rig.process_group.check_exit_codes()


def test_every_stage_preserves_capture_stamp(robot):
    stages = (topics.PERCEPTS, topics.VIEWS, topics.INTENTIONS, topics.PLAY, topics.COMMAND)
    for topic in stages:
        assert get_header_stamp(robot.rig.wait_for_message(topic)) in robot.sent_stamps
    assert (
        get_header_stamp(robot.rig.wait_for_message(STAMPED_CMD_VEL, is_moving))
        in robot.sent_stamps
    )


@pytest.mark.parametrize(
    ("sensor", "reason"), [("camera", "no fresh frames"), ("odometry", "odometry is lost")]
)
def test_sensor_timeout_stops_robot_until_recovery(robot, sensor, reason):
    states = robot.rig.collect_messages(topics.DRIVE_STATE)
    robot.rig.wait_until(lambda: states)
    getattr(robot, sensor).clear()
    robot.rig.wait_until(lambda: reason in states[-1].message.stopped)
    robot.rig.wait_until(lambda: not is_moving(robot.cmd_vel_messages[-1].message))
    getattr(robot, sensor).set()
    robot.wait_until_moving()


def test_play_and_telemetry_name_a_behavior_chosen_by_hand(robot):
    robot.rig.wait_for_message(topics.PLAY, lambda m: m.play == "chosen by hand: approach_ball")
    assert robot.rig.wait_for_message(topics.TELEMETRY).module == "approach_ball"


def test_frozen_camera_stops_robot(robot):
    robot.frozen = True
    robot.wait_until_stopped("frozen")
    robot.frozen = False
    robot.wait_until_moving()


@pytest.mark.parametrize(
    ("node", "signal_number"),
    [("viewpoint", signal.SIGKILL), ("behavior", signal.SIGKILL), ("behavior", signal.SIGTERM)],
)
def test_node_crash_stops_robot_until_restart(robot, node, signal_number):
    process = robot.rig.process_group.processes_by_label[f"r1/{node}"]
    process.send_signal(signal_number)
    process.wait(60)
    robot.rig.wait_until(lambda: not is_moving(robot.cmd_vel_messages[-1].message))
    robot.start_node(node)
    robot.wait_until_moving()
    robot.rig.wait_for_message(topics.DIAGNOSTICS, create_selection_matcher("approach_ball"))


def create_selection_matcher(name):
    return lambda diagnostics: any(
        (v.key, v.value) == ("chosen", name) for v in diagnostics.status[0].values
    )


def test_malformed_messages_are_dropped_and_reported(robot):
    rig, nodes_with_drops = robot.rig, set()

    def record_drops(message):
        for status in message.status:
            if any(entry.key == "dropped" and int(entry.value) for entry in status.values):
                nodes_with_drops.add(status.name.rpartition("/")[2])

    rig.subscribe_topic(topics.DIAGNOSTICS, record_drops)
    send = create_malformed_sender(rig, "r1")
    sender_enabled = rig.run_periodically(10, send)
    rig.wait_until(lambda: nodes_with_drops >= set(STAGES))
    rig.spin_for(1.0)
    sender_enabled.clear()
    for publisher in list(rig.node.publishers)[-len(INPUT_TOPICS) :]:
        rig.spin_for(0.02)
        rig.node.destroy_publisher(publisher)
    assert all(abs(entry.message.twist.linear.x) <= 2.001 for entry in robot.cmd_vel_messages)
    robot.wait_until_moving()
    assert "Traceback" not in "".join(
        rig.process_group.read_log(label) for label in rig.process_group.processes_by_label
    )


def test_choose_behavior_and_reset_services(robot):
    rig = robot.rig
    assert "approach_ball" in rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="dance").message
    assert rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="shoot").success
    rig.wait_for_message(topics.COMMAND, lambda command: command.behavior == "shoot")
    resets = rig.collect_messages(topics.RESETS)
    rig.wait_until(lambda: rig.call_service(topics.RESET).success and resets)
    robot.wait_until_moving()


def test_markers_and_debug_image_are_published_to_subscribers(robot):
    for node in ("viewpoint", "teamplay", "drive"):
        robot.rig.wait_for_message(
            topics.MARKERS, lambda m, node=node: node in {entry.ns for entry in m.markers}
        )
    assert robot.rig.wait_for_message(topics.DEBUG_IMAGE).width == 640


def test_doctor_reports_no_fault_for_healthy_robot(robot):
    arguments = ["doctor", "--namespace", "r1", "--config", str(robot.config)]
    doctor = robot.rig.process_group.start_command(
        "doctor", [sys.executable, "-m", "hmm_imitation", *arguments]
    )
    robot.rig.wait_until(lambda: doctor.poll() is not None)
    output = robot.rig.process_group.read_log("doctor")
    del robot.rig.process_group.processes_by_label["doctor"]
    assert doctor.returncode == 0, output
    for expected_text in ("ok    image_raw", "ok    calibration", "ok    cmd_vel: is taken by rig"):
        assert expected_text in output

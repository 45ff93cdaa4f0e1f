"""Tests of the `drive` node over ROS topics, with synthetic commands."""

import math
import signal
import struct
import time
from pathlib import Path

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from rclpy.parameter import Parameter
from std_msgs.msg import Bool

from harness.ros_rig import is_moving
from hmm_imitation.messages import serialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import ENCODER, create_clock_message
from hmm_imitation.world.records import (
    SELF_NAME,
    Body,
    Command,
    GameState,
    Motion,
    Odometry,
    Pose,
    Status,
    Velocity,
    View,
    Views,
)

# Long timeouts, so that CPU load does not cause stops that a test does not expect.
RELAXED_TIMEOUTS = {
    "drive.command_timeout": 0.6,
    "drive.oldest_frame": 1.0,
    "ros.discovery_timeout": 0.5,
}
SET_PARAMETERS = topics.Service("drive/set_parameters", "rcl_interfaces/srv/SetParameters", "", "")


class DriveHarness:
    """Runs the `drive` node with a command stream, a heartbeat and a `cmd_vel` subscriber."""

    def __init__(self, rig, stamped=False, arguments=(), **parameters):
        self.rig, self.motion, self.stamp_offset_ns = rig, Motion(Velocity(1.0, 0.0, 0.0), True), 0
        message_type = "geometry_msgs/msg/TwistStamped" if stamped else topics.CMD_VEL.type
        self.cmd_vel_messages = rig.collect_messages(topics.CMD_VEL._replace(type=message_type))
        self.states = rig.collect_messages(topics.DRIVE_STATE)
        self.diagnostics = rig.collect_messages(topics.DIAGNOSTICS)
        self.publisher = rig.create_publisher(topics.COMMAND)
        self.stamps = []
        self.commands_enabled, self.heartbeat_enabled = (
            rig.run_periodically(30, self._publish_command),
            rig.start_heartbeat(),
        )
        self.parameters = RELAXED_TIMEOUTS | parameters
        self.process = rig.start_node("drive", *arguments, **self.parameters)

    def _publish_command(self):
        stamp = time.time_ns() + self.stamp_offset_ns
        status = Status(Odometry(stamp, Pose(), Velocity()), Pose(), ball_held=True)
        own = View(SELF_NAME, "teammate", Pose(), holds_ball=True, ball=Body("ball", 0.36, 0.0))
        command = Command(stamp, "shoot", self.motion, Views(stamp, own, status=status))
        self.stamps.append(stamp)
        self.publisher.publish(serialize_record(command))

    def enable_motion(self):
        # A button's first message may still be pending, and its timeout would disable motion again.
        self.wait_for_stop_reason("motion is disabled")
        assert self.rig.call_service(topics.ENABLE, data=True).success
        self.wait_until_moving()
        return self

    def wait_until_moving(self):
        self.cmd_vel_messages.clear()
        self.rig.wait_until(
            lambda: self.cmd_vel_messages and is_moving(self.cmd_vel_messages[-1].message)
        )

    def wait_for_stop_reason(self, reason):
        self.states.clear()
        self.rig.wait_until(lambda: any(reason in state.message.stopped for state in self.states))

    def wait_until_stopped(self, reason):
        self.wait_for_stop_reason(reason)
        self.rig.wait_until(
            lambda: self.cmd_vel_messages and not is_moving(self.cmd_vel_messages[-1].message)
        )

    def wait_for_diagnostic(self, expected_text):
        self.rig.wait_until(
            lambda: any(
                expected_text in diagnostic.message.status[0].message
                for diagnostic in self.diagnostics
            )
        )

    def set_parameter(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.rig.call_service(SET_PARAMETERS, parameters=[parameter]).results[0]


def test_start_and_restart_disable_motion_and_publish_zeros(rig):
    harness = DriveHarness(rig)
    harness.wait_for_diagnostic("motion is disabled")
    rig.wait_until(lambda: harness.cmd_vel_messages)
    assert not any(is_moving(received.message) for received in harness.cmd_vel_messages)
    harness.enable_motion().process.kill()
    harness.process.wait(60)
    # New subscriptions, because the old ones may still hold messages of the killed process.
    harness.cmd_vel_messages = rig.collect_messages(topics.CMD_VEL)
    harness.diagnostics = rig.collect_messages(topics.DIAGNOSTICS)
    rig.start_node("drive", **harness.parameters)
    harness.wait_for_diagnostic("motion is disabled")
    rig.wait_until(lambda: harness.cmd_vel_messages)
    assert not any(is_moving(received.message) for received in harness.cmd_vel_messages)


def test_command_timeout_publishes_zeros_then_releases_cmd_vel(rig):
    harness, dribbler = DriveHarness(rig), rig.collect_messages(topics.DRIBBLER)
    harness.enable_motion()
    rig.wait_until(lambda: harness.cmd_vel_messages[-1].message.linear.x > 0.9)
    harness.commands_enabled.clear()
    harness.wait_until_stopped("no fresh frames")
    rig.spin_for(1.0)
    speeds = [received.message.linear.x for received in harness.cmd_vel_messages]
    assert speeds[max(index for index, speed in enumerate(speeds) if speed)] > 0.9
    assert not dribbler[-1].message.data
    rig.spin_for(0.5)
    assert len(harness.cmd_vel_messages) == len(speeds)
    harness.commands_enabled.set()
    harness.wait_until_moving()


def test_stop_state_and_heartbeat_timeout_stop_robot(rig):
    harness = DriveHarness(rig).enable_motion()
    harness.heartbeat_enabled.clear()
    harness.wait_until_stopped("game_state is silent")
    harness.heartbeat_enabled.set()
    harness.wait_until_moving()
    harness.heartbeat_enabled.clear()
    game_state_publisher = rig.create_publisher(topics.GAME_STATE)
    rig.run_periodically(
        10, lambda: game_state_publisher.publish(ENCODER.encode_record(GameState(0, False)))
    )
    harness.wait_until_stopped("says stop")


@pytest.mark.parametrize("qos", [{}, {"reliable": False}])
def test_emergency_stop_stays_latched_until_cleared(rig, qos):
    button = rig.create_publisher(topics.EMERGENCY_STOP, **qos)
    harness = DriveHarness(rig)
    harness.wait_for_diagnostic("has not been heard")
    button.publish(Bool(data=False))
    harness.enable_motion()
    button.publish(Bool(data=True))
    harness.wait_until_stopped("emergency stop")
    assert not rig.call_service(topics.CLEAR_EMERGENCY_STOP).success
    button.publish(Bool(data=False))
    assert not rig.call_service(topics.ENABLE, data=True).success
    rig.wait_until(lambda: rig.call_service(topics.CLEAR_EMERGENCY_STOP).success)
    harness.wait_until_stopped("motion is disabled")
    harness.enable_motion()


def test_emergency_stop_persists_across_restart(rig):
    button = rig.create_publisher(topics.EMERGENCY_STOP, latched=True)
    button.publish(Bool(data=False))
    harness = DriveHarness(rig).enable_motion()
    button.publish(Bool(data=True))
    harness.wait_until_stopped("emergency stop")
    assert not rig.call_service(topics.CLEAR_EMERGENCY_STOP).success
    harness.process.kill()
    rig.start_node("drive", **harness.parameters)
    assert not rig.call_service(topics.ENABLE, data=True).success
    assert not rig.call_service(topics.CLEAR_EMERGENCY_STOP).success
    rig.wait_until(
        lambda: (
            button.publish(Bool(data=False))
            or rig.call_service(topics.CLEAR_EMERGENCY_STOP).success
        )
    )
    harness.enable_motion()


def test_unknown_goal_in_game_state_stops_robot(rig):
    harness, operator = DriveHarness(rig).enable_motion(), rig.create_publisher(topics.GAME_STATE)
    harness.heartbeat_enabled.clear()
    rig.run_periodically(
        10, lambda: operator.publish(ENCODER.encode_record(GameState(0, True, "yelow")))
    )
    harness.wait_until_stopped("says stop")
    harness.wait_for_diagnostic("yelow")


def test_released_game_state_layout_drives_and_invalid_phase_stops(rig):
    harness, operator = DriveHarness(rig), rig.create_publisher(topics.GAME_STATE)
    harness.heartbeat_enabled.clear()
    # CDR of 0.1.0: a stamp, an empty frame_id, playing, and two empty strings.
    messages = [struct.pack("<4B3I2B2xIB3xIB", 0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0)]
    rig.run_periodically(10, lambda: operator.publish(messages[-1]))
    harness.enable_motion()
    rig.spin_for(1.5)
    harness.wait_until_moving()
    messages.append(ENCODER.encode_record(GameState(0, True, phase="halftime")))
    harness.wait_until_stopped("says stop")
    harness.wait_for_diagnostic("halftime")


def test_parameter_file_with_unrelated_keys_is_applied(rig, tmp_path):
    (path := tmp_path / "parameters.yaml").write_text(
        "/**: {ros__parameters: {port: /dev/ttyUSB0, camera: {fps: 30},"
        " robot: {wheel_base: 0.4, max_speed: 0.25}}}"
    )
    harness = DriveHarness(rig, arguments=("--ros-args", "--params-file", str(path), "--"))
    harness.enable_motion()
    rig.wait_until(lambda: harness.cmd_vel_messages[-1].message.linear.x == pytest.approx(0.25))
    assert "camera.fps, port, robot.wheel_base" in rig.process_group.read_log("r1/drive")


def test_emergency_stop_latched_before_start_is_applied(rig):
    button = rig.create_publisher(topics.EMERGENCY_STOP, latched=True)
    button.publish(Bool(data=True))
    DriveHarness(rig).wait_for_diagnostic("emergency stop")
    assert not rig.call_service(topics.ENABLE, data=True).success


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_shutdown_publishes_zero_velocity(rig, signal_number):
    harness = DriveHarness(rig).enable_motion()
    harness.process.send_signal(signal_number)
    rig.wait_until(lambda: harness.process.poll() is not None)
    assert harness.process.returncode == 0
    rig.wait_until(lambda: not is_moving(harness.cmd_vel_messages[-1].message))
    assert "Traceback" not in rig.process_group.read_log("r1/drive")


def test_nan_stale_and_future_commands_stop_robot_without_crash(rig):
    harness = DriveHarness(rig).enable_motion()
    valid_motion, harness.motion = harness.motion, Motion(Velocity(math.nan, 0.0, 0.0))
    harness.wait_until_stopped("")
    harness.wait_for_diagnostic("dropped a message on command")
    harness.motion = valid_motion
    for offset, reason in ((-5, "stale"), (5, "future")):
        harness.wait_until_moving()
        harness.stamp_offset_ns = offset * 10**9
        harness.wait_until_stopped("time jumped")
        harness.wait_until_stopped(reason)
        harness.stamp_offset_ns = 0
    assert all(math.isfinite(received.message.linear.x) for received in harness.cmd_vel_messages)


def test_watchdog_runs_while_ros_time_is_paused(rig):
    clock = rig.create_publisher(topics.CLOCK)
    clock_enabled = rig.run_periodically(
        30, lambda: clock.publish(create_clock_message(time.time_ns()))
    )
    harness = DriveHarness(rig, use_sim_time=True).enable_motion()
    clock_enabled.clear()
    harness.commands_enabled.clear()
    harness.wait_until_stopped("no fresh frames")


def test_twist_stamped_has_capture_stamp_and_kick_is_published_once(rig):
    harness = DriveHarness(rig, stamped=True, **{"ros.cmd_vel_type": "TwistStamped"})
    kicks = rig.collect_messages(topics.KICK)
    harness.enable_motion()
    stamp = harness.cmd_vel_messages[-1].message.header.stamp
    assert stamp.sec * 10**9 + stamp.nanosec in harness.stamps
    assert not kicks
    harness.motion = Motion(Velocity(0.2, 0.0, 0.0), True, 50.0)
    rig.wait_until(lambda: kicks)
    assert [received.message.data for received in kicks] == [7.0]


def test_diagnostics_report_cmd_vel_type_mismatch(rig):
    DriveHarness(rig, stamped=True).wait_for_diagnostic("nobody takes cmd_vel as Twist")


def test_live_parameters_apply_and_others_are_rejected_with_reason(rig):
    harness = DriveHarness(rig).enable_motion()
    assert harness.set_parameter("robot.max_speed", 0.25).successful
    rig.spin_for(1.0)
    rig.wait_until(lambda: harness.cmd_vel_messages[-1].message.linear.x == pytest.approx(0.25))
    assert "may not rise above the 2.0" in harness.set_parameter("robot.max_speed", 3).reason
    assert not harness.set_parameter("robot.max_speed", "3").successful
    assert not harness.set_parameter("robot.max_speed", math.nan).successful
    assert "restart" in harness.set_parameter("field.length", 22.0).reason
    assert "restart" in harness.set_parameter("source", "simulator").reason


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"robot.max_sped": 1.0}, "robot.max_sped: unknown setting"),
        ({"robot.max_speed": 99.0}, "robot.max_speed: Input should be less"),
        ({"confg": "a.yaml"}, "confg: unknown setting"),
        ({"config": "missing.yaml"}, "missing.yaml: No such file"),
        ({"source": "replay"}, "a replay never drives"),
    ],
)
def test_invalid_startup_parameter_reports_one_line_error(rig, parameters, words):
    assert rig.start_node("drive", **parameters).wait(120) == 2
    (line,) = rig.process_group.read_log("r1/drive").splitlines()
    assert words in line


def assert_stopped_for(harness, duration=1.0):
    harness.cmd_vel_messages.clear()
    harness.rig.spin_for(duration)
    assert not any(received.message.linear.x for received in harness.cmd_vel_messages)


def restart_drive(harness, signal_number=signal.SIGTERM, **parameters):
    harness.process.send_signal(signal_number)
    harness.process.wait(60)
    harness.process = harness.rig.start_node("drive", **harness.parameters | parameters)


def test_a_volatile_press_before_startup_disables_motion_beyond_its_release(rig):
    button, idle_button = (rig.create_publisher(topics.EMERGENCY_STOP) for _ in range(2))
    button.publish(Bool(data=True))
    rig.run_periodically(10, lambda: idle_button.publish(Bool(data=False)))
    harness = DriveHarness(rig)
    rig.wait_until(
        lambda: "has not been heard" in rig.call_service(topics.ENABLE, data=True).message
    )
    rig.wait_until(lambda: not rig.call_service(topics.ENABLE, data=True).success)
    button.publish(Bool(data=False))
    harness.wait_until_stopped("motion is disabled")
    assert not any(received.message.linear.x for received in harness.cmd_vel_messages)
    harness.enable_motion()

    button.publish(Bool(data=True))
    harness.wait_until_stopped("emergency stop")
    assert_stopped_for(harness, 1.5)
    assert "still true" in rig.call_service(topics.CLEAR_EMERGENCY_STOP).message
    button.publish(Bool(data=False))
    rig.wait_until(lambda: rig.call_service(topics.CLEAR_EMERGENCY_STOP).success)
    harness.enable_motion()


def test_a_press_while_drive_is_down_stays_latched_after_its_publisher_has_left(rig, models):
    rig.start_node("behavior", behaviors=models.behaviors, remember=False)
    button = rig.create_publisher(topics.EMERGENCY_STOP)
    rig.wait_until(button.get_subscription_count)
    rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="")
    button.publish(Bool(data=True))
    rig.wait_until(lambda: list(rig.process_group.directory.rglob("emergency_stop.json")))
    rig.node.destroy_publisher(button)
    DriveHarness(rig)
    assert "emergency stop is latched" in rig.call_service(topics.ENABLE, data=True).message


def test_one_stop_or_another_goal_from_a_second_operator_wins(rig):
    operator = rig.create_publisher(topics.GAME_STATE)
    harness = DriveHarness(rig).enable_motion()
    for game in (GameState(0, False), GameState(0, True, "-x")):
        operator.publish(ENCODER.encode_record(game))
        harness.wait_until_stopped("says stop")
        assert_stopped_for(harness, 1.5)
        operator.publish(ENCODER.encode_record(GameState(0, True)))
        harness.wait_until_moving()
    operator.publish(ENCODER.encode_record(GameState(0, False)))
    harness.wait_until_stopped("says stop")
    rig.node.destroy_publisher(operator)
    harness.wait_until_moving()


def test_a_lowered_limit_survives_restarts_until_the_configured_value_changes(rig):
    harness = DriveHarness(rig)
    assert harness.set_parameter("robot.max_speed", 0.25).successful
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        restart_drive(harness, signal_number)
        harness.enable_motion()
        rig.spin_for(0.5)
        rig.wait_until(lambda: harness.cmd_vel_messages[-1].message.linear.x > 0.2499)
        assert max(
            received.message.linear.x for received in harness.cmd_vel_messages
        ) == pytest.approx(0.25)
    restart_drive(harness, **{"robot.max_speed": 0.5})
    harness.enable_motion()
    rig.wait_until(lambda: harness.cmd_vel_messages[-1].message.linear.x == pytest.approx(0.5))

    (path,) = rig.process_group.directory.rglob("drive_parameters.json")
    path.write_text('{"robot.max_speed": [0.5,')
    restart_drive(harness)
    assert harness.process.wait(120) == 2
    assert str(path) in rig.process_group.read_log("r1/drive")


def test_an_unacknowledged_kick_is_discarded_with_its_publisher(rig):
    recorder = rig.start_node("recorder", record=rig.process_group.directory / "bag")
    harness, kicks = DriveHarness(rig).enable_motion(), rig.collect_messages(topics.KICK)
    harness.motion = Motion(Velocity(0.2, 0.0, 0.0), True, 3.0)
    rig.wait_until(lambda: kicks)

    def get_publisher_ids():
        return [
            received.endpoint_gid for received in rig.node.get_publishers_info_by_topic("/r1/kick")
        ]

    def is_publisher_replaced_while_recorder_is_stopped():
        rig.spin_for(1.0)
        first_ids = get_publisher_ids()
        recorder.send_signal(signal.SIGSTOP)
        try:
            rig.spin_for(3.0)
            return bool(
                first_ids and set(map(bytes, get_publisher_ids())) - set(map(bytes, first_ids))
            )
        finally:
            recorder.send_signal(signal.SIGCONT)

    # The recorder owes acknowledgements only once `drive` has matched its reliable subscription.
    assert any(is_publisher_replaced_while_recorder_is_stopped() for _ in range(20))
    kicks.clear()
    rig.wait_until(lambda: kicks)


TEAM_PROFILE = """<dds xmlns="http://www.eprosima.com"><profiles>
  <transport_descriptors>
    <transport_descriptor><transport_id>shm</transport_id><type>SHM</type></transport_descriptor>
    <transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type></transport_descriptor>
  </transport_descriptors>
  <participant profile_name="team" is_default_profile="true"><rtps>{}</rtps></participant>
</profiles></dds>"""
TEAM_TRANSPORTS = (
    "<userTransports><transport_id>shm</transport_id>{}</userTransports>"
    "<useBuiltinTransports>false</useBuiltinTransports>"
)


@pytest.mark.parametrize(
    ("variable", "rtps"),
    [
        (None, ""),
        ("FASTRTPS", ""),
        ("FASTRTPS", TEAM_TRANSPORTS.format("")),
        ("FASTDDS", TEAM_TRANSPORTS.format("<transport_id>udp</transport_id>")),
    ],
    ids=["packaged", "builtin transports", "shared memory", "shared memory and UDP"],
)
def test_a_node_maps_no_shared_memory_whatever_the_profile(rig, tmp_path, variable, rtps):
    if variable:
        (path := tmp_path / "team.xml").write_text(TEAM_PROFILE.format(rtps))
        rig.process_group.environment |= {
            f"{variable}_DEFAULT_PROFILES_FILE": str(path),
            "RMW_FASTRTPS_USE_QOS_FROM_XML": "1",
            "HMM_IMITATION_LOOPBACK_ONLY": "",
        }
    harness = DriveHarness(rig).enable_motion()
    assert "/dev/shm/fast" not in Path(f"/proc/{harness.process.pid}/maps").read_text()
    assert "Error" not in rig.process_group.read_log("r1/drive")

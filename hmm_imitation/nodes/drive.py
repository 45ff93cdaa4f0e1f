"""The `drive` node: the only publisher of motion."""

import time
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration
from std_msgs.msg import Bool, Float64

from hmm_imitation.drive.stage import STOP, Drive
from hmm_imitation.nodes.runtime import markers, topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import ENCODER
from hmm_imitation.nodes.runtime.emergency_stop import EmergencyStopMonitor
from hmm_imitation.nodes.runtime.health import ERROR, OK, WARN
from hmm_imitation.nodes.runtime.options import Options
from hmm_imitation.nodes.runtime.services import register_service
from hmm_imitation.nodes.runtime.transport import IntraProcessBus, create_qos_profile, get_consumers
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Command, GameState, Motion
from hmm_imitation.world.stamps import to_stamp


class DriveNode(BaseNode[Options]):
    """Converts `command` to `cmd_vel`, `dribbler` and `kick`.

    In lockstep the stage uses frame stamps as its clock, so that CPU load cannot change the result.
    A command timeout still publishes zero velocities, which the waiting simulator ignores.
    """

    NAME = "drive"
    SECTIONS = ("field", "robot", "drive", "ros")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        if self.options.source == "replay":
            raise InputError("source: a replay never drives; start it without the drive node")
        simulated = self.options.simulated
        self._stage = Drive(self.settings, enabled=simulated, needs_heartbeat=not simulated)
        self._emergency_stop_monitor = EmergencyStopMonitor(self, self._stage, self._run_watchdog)
        # Depth 1: a queue would deliver stale velocities and kicks to a base that reconnects.
        self._cmd_vel_publisher = self.create_topic_publisher(
            topics.get_cmd_vel_topic(self.settings), latch_in_lockstep=True, depth=1
        )
        self._dribbler_publisher = self.create_topic_publisher(
            topics.DRIBBLER, latch_in_lockstep=True, depth=1
        )
        self._kick_publisher = self._create_kick_publisher()
        self._kicked_at: int | None = None
        self._state_publisher = self.create_record_publisher(topics.DRIVE_STATE)
        self._marker_publisher = markers.MarkerPublisher(self)
        self._command_stamp = 0
        self._last_command_ns = time.monotonic_ns()
        self._base_discovered_ns: int | None = None

    def connect_topics(self) -> None:
        self.subscribe_records(topics.COMMAND, Command, self._on_command)
        self.subscribe_game_state(self._on_game_state)
        self._emergency_stop_monitor.subscribe_topic()
        register_service(self, topics.ENABLE, self._handle_enable)
        register_service(self, topics.CLEAR_EMERGENCY_STOP, self._handle_clear_emergency_stop)
        self.create_steady_timer(self.settings.drive.watchdog_period, self._handle_tick)

    def apply_parameters(self) -> None:
        self._stage.settings = self.settings

    def reset(self) -> None:
        self._stage.reset()

    def close(self) -> None:
        self._publish_motion(STOP, self._get_ros_time())
        for publisher in (self._cmd_vel_publisher, self._dribbler_publisher):
            publisher.wait_for_all_acked(Duration(seconds=0.2))

    def get_diagnostic_status(self) -> NodeStatus:
        switches, reason = self._stage.switches, self._stage.stop_reason
        details: dict[str, object] = {
            "enabled": switches.enabled,
            "emergency stop": switches.latched,
            "kick withheld": self._stage.kick_refusal or "",
        }
        is_waiting = self.lockstep and not self.health.is_receiving(topics.COMMAND.name)
        status_text = _format_status("no fresh frames" if is_waiting else reason)
        if not self._is_base_subscribed():
            message_type = self.settings.ros.cmd_vel_type
            return (
                ERROR,
                f"nobody takes cmd_vel as {message_type}; see ros.cmd_vel_type; {status_text}",
                details,
            )
        return (
            (ERROR if switches.latched else WARN if reason or is_waiting else OK),
            status_text,
            details,
        )

    def _is_base_subscribed(self) -> bool:
        if not self._cmd_vel_publisher.get_subscription_count():
            return False
        message_type = topics.get_cmd_vel_topic(self.settings).type
        return any(
            subscriber.topic_type == message_type
            for subscriber in get_consumers(self, self._cmd_vel_publisher.topic_name)
        )

    def _get_steady_time(self) -> int:
        return self._command_stamp if self.lockstep else time.monotonic_ns()

    def _get_ros_time(self) -> int:
        return self._command_stamp if self.lockstep else int(self.get_clock().now().nanoseconds)

    def _on_command(self, command: Command) -> None:
        self._command_stamp, self._last_command_ns = command.stamp, time.monotonic_ns()
        now = self._get_steady_time()
        motion = self._stage.step(command, now, self._get_ros_time())
        if self._stage.should_publish(now):
            self._publish_motion(motion, command.stamp)
        self._publish_state(command.stamp, motion)
        self._marker_publisher.publish_markers(markers.draw_motion, motion, self._stage.stop_reason)

    def _handle_tick(self) -> None:
        self._emergency_stop_monitor.update_publishers()
        self._run_watchdog()
        self._discard_undelivered_kick()

    def _create_kick_publisher(self) -> Any:
        lifespan = 0.0 if self.lockstep else self.settings.drive.command_timeout
        profile = create_qos_profile(1, latched=self.lockstep, lifespan=lifespan)
        return self.create_publisher(Float64, topics.KICK.name, profile)

    def _discard_undelivered_kick(self) -> None:
        """Prevent a late retransmission, also on middleware that ignores the QoS lifespan."""
        timeout = to_stamp(self.settings.drive.command_timeout)
        if self._kicked_at is not None and time.monotonic_ns() - self._kicked_at > timeout:
            self._kicked_at = None
            if not self._kick_publisher.wait_for_all_acked(Duration()):
                self.destroy_publisher(self._kick_publisher)
                self._kick_publisher = self._create_kick_publisher()

    def _run_watchdog(self) -> None:
        steady_ns, drive = time.monotonic_ns(), self.settings.drive
        if self.lockstep:
            overdue_ns = steady_ns - self._last_command_ns - to_stamp(drive.command_timeout)
            send_stop = 0 < overdue_ns <= to_stamp(drive.zeros_for)
        else:
            send_stop = self._stage.poll_stop(steady_ns) is not None
        # After a crash the base may still be moving, and receives nothing until it is discovered,
        # so publish zeros for `drive.zeros_for` from that time.
        if self._base_discovered_ns is None and self._is_base_subscribed():
            self._base_discovered_ns = steady_ns
        if self._stage.stop_reason and self._base_discovered_ns is not None:
            send_stop |= steady_ns - self._base_discovered_ns <= to_stamp(drive.zeros_for)
        if send_stop:
            self._publish_motion(STOP, self._get_ros_time())
        if not self.lockstep and self._stage.has_unreported_change:
            self._publish_state(self._get_ros_time(), STOP)

    def _publish_motion(self, motion: Motion, stamp: int) -> None:
        twist = ENCODER.encode_record(motion.velocity)
        if self._cmd_vel_publisher.msg_type is TwistStamped:
            header = ENCODER.encode_header(stamp, self.settings.ros.base_frame)
            twist = TwistStamped(header=header, twist=twist)
        self._cmd_vel_publisher.publish(twist)
        self._dribbler_publisher.publish(Bool(data=bool(motion.dribbler)))
        if motion.kick > 0:
            self._kick_publisher.publish(Float64(data=float(motion.kick)))
            if self._kicked_at is None and not self.lockstep:
                self._kicked_at = time.monotonic_ns()

    def _publish_state(self, stamp: int, motion: Motion) -> None:
        if self._stage.has_unreported_change:
            status_text = _format_status(self._stage.stop_reason)
            self.get_logger().info(status_text, throttle_duration_sec=0.2)
        self._state_publisher.publish_record(self._stage.report_state(stamp, motion))

    def _on_game_state(self, game_state: GameState) -> None:
        self._stage.set_game_state(game_state, self._get_steady_time())
        if not game_state.playing:
            self._run_watchdog()

    def _handle_enable(self, request: Any) -> str:
        self._emergency_stop_monitor.load_latch()
        self._emergency_stop_monitor.update_publishers()
        self._stage.switches.set_enabled(request.data)
        self._run_watchdog()
        if not request.data:
            return "motion is disabled"
        reason = None if self.lockstep else self._stage.stop_reason
        return f"motion is enabled, but {reason}" if reason else "motion is enabled"

    def _handle_clear_emergency_stop(self, _: Any) -> str:
        self._emergency_stop_monitor.clear_latch()
        return "the emergency stop is cleared; enable motion to continue"


def _format_status(stop_reason: str | None) -> str:
    return f"stopped: {stop_reason}" if stop_reason else "driving"


NODE = DriveNode

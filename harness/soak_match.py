"""A refereed match in the built-in simulator, played by robot stacks that run in hardware mode.

Each step waits for the responsive robots, so the simulation slows down under CPU load.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from harness.ros_rig import Rig
from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import (
    ENCODER,
    create_clock_message,
    create_image_message,
    create_jpeg_message,
)
from hmm_imitation.nodes.simulation.match import RemoteTeam
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.teams import HOME, get_robot_name
from hmm_imitation.training.match.controllers import Side
from hmm_imitation.training.match.runner import Match
from hmm_imitation.world.records import GameState, Motion, Velocity
from hmm_imitation.world.stamps import to_stamp

_EPOCH_NS = to_stamp(1e9)
_IDLE_FRAME_PERIOD_S = 0.5
"""Wall time between frames while no robot responds, so that rendering does not slow their start."""
_STOP_DELAY_FRAME_COUNT = 2
"""Frames that a robot may answer before it obeys a stop, which arrives on another topic."""


class SimulatedHardware:
    """One robot's hardware topics.

    `body_name` is the robot's name in the simulator. `violation_count` counts commands that exceed
    the limits, or that are non-zero while `stop_requirement_count` is positive.
    """

    def __init__(
        self, rig: Rig, name: str, number: int, settings: Settings, camera: topics.Topic
    ) -> None:
        self.number, self.body_name = number, get_robot_name(HOME, number)
        self._limits = settings.robot
        self.frame_publisher, self.odometry_publisher, self.game_state_publisher = (
            rig.create_publisher(topics.resolve_topic(name, topic))
            for topic in (camera, topics.ODOM, topics.GAME_STATE)
        )
        self.stop_requirement_count, self.violation_count, self.missed_frame_count = 0, 0, math.inf
        self.last_response_stamp, self.stop_reason = 0, "not started"
        self._velocity: Velocity | None = None
        self._dribbler, self._kick = False, 0.0
        for topic, callback in (
            (topics.CMD_VEL, self._on_velocity),
            (topics.DRIBBLER, lambda message: setattr(self, "_dribbler", message.data)),
            (topics.KICK, self._on_kick),
            (topics.DRIVE_STATE, self._on_drive_state),
        ):
            rig.subscribe_topic(topics.resolve_topic(name, topic), callback)

    @property
    def is_driving(self) -> bool:
        """Whether the robot responded to the last frame without a stop reason."""
        return not self.missed_frame_count and not self.stop_reason

    def pop_motion(self) -> Motion | None:
        """Return and clear the motion received since the last step, or None if no
        velocity arrived.
        """
        velocity, kick, self._velocity, self._kick = self._velocity, self._kick, None, 0.0
        return None if velocity is None else Motion(velocity, self._dribbler, kick)

    def _on_velocity(self, twist: Any) -> None:
        vx, vy, omega = self._velocity = Velocity(twist.linear.x, twist.linear.y, twist.angular.z)
        limit_factor = 0.0 if self.stop_requirement_count else 1 + 1e-6
        self.violation_count += not (
            math.hypot(vx, vy) <= limit_factor * self._limits.max_speed
            and abs(omega) <= limit_factor * self._limits.max_turn_rate
        )

    def _on_kick(self, message: Any) -> None:
        self._kick = message.data
        self.violation_count += (
            bool(self.stop_requirement_count) or not 0 < message.data <= self._limits.max_kick
        )

    def _on_drive_state(self, state: Any) -> None:
        self.last_response_stamp, self.stop_reason = get_header_stamp(state), state.stopped


class SoakMatch:
    """The stacks in the namespaces `names` are the home team; the last one has the number 1.

    With `remote`, frames are sent as JPEG and `game_state` must come from an external operator.
    """

    def __init__(
        self,
        rig: Rig,
        settings: Settings,
        names: list[str],
        opponents: str,
        seed: int,
        minutes: float = 30.0,
        remote: bool = False,
    ) -> None:
        self._rig, self._remote, self._home_team = rig, remote, RemoteTeam()
        self._encode_frame = create_jpeg_message if remote else create_image_message
        camera = topics.COMPRESSED_IMAGE if remote else topics.IMAGE
        home = Side(lambda *_: self._home_team, len(names))
        self.match = Match(settings, None, home, opponents, minutes, seed)
        self.world, self.referee = self.match.director.simulator, self.match.director.referee
        self.robots = {
            name: SimulatedHardware(rig, name, len(names) - index, settings, camera)
            for index, name in enumerate(names)
        }
        self.stamp_offset_ns = _EPOCH_NS
        self.step_callbacks: list[Callable[[], None]] = []
        self.counts: Counter[str] = Counter()
        self.max_off_field_distance_m = 0.0
        self._clock_publisher = rig.create_publisher(topics.CLOCK)
        self._stopped_frame_count = 0

    def run_for(self, duration_s: float) -> None:
        """Run for `duration_s` of simulated time, including stoppages."""
        end = self.world.time + duration_s
        while self.world.time < end:
            self.step()

    def wait_for_robots(self, timeout_s: float) -> bool:
        """Repeat the line-up's frames, before the kick-off, until every robot responds."""
        deadline = time.monotonic() + timeout_s
        while any(robot.missed_frame_count for robot in self.robots.values()):
            if time.monotonic() > deadline:
                return False
            self._exchange_frames(GameState(0, False, phase="stopped"))
            self.stamp_offset_ns += to_stamp(self.world.period)
        return True

    def run_until(self, condition: Callable[[], object], timeout_s: float = 180.0) -> bool:
        """Step until `condition` is true; return False if it is still false after `timeout_s` of
        wall time.
        """
        deadline = time.monotonic() + timeout_s
        while not condition() and time.monotonic() < deadline:
            self.step()
        return bool(condition())

    @contextmanager
    def require_stationary(self, *names: str) -> Iterator[None]:
        """Count any motion command of the named robots within this context as a violation."""
        for name in names:
            self.robots[name].stop_requirement_count += 1
        yield
        for name in names:
            self.robots[name].stop_requirement_count -= 1

    def step(self) -> None:
        """Publish one frame to every robot, wait for the responses, and step the match."""
        game_state = self.referee.get_game_state(HOME)
        is_stopped = not (game_state.playing or self._remote)
        self._stopped_frame_count = self._stopped_frame_count + 1 if is_stopped else 0
        is_stop_due = self._stopped_frame_count > _STOP_DELAY_FRAME_COUNT
        with self.require_stationary(*(self.robots if is_stop_due else ())):
            self._exchange_frames(game_state)
        self._home_team.motions = {
            robot.body_name: motion
            for robot in self.robots.values()
            if (motion := robot.pop_motion())
        }
        self.match.step()
        if not is_stopped:
            self._update_statistics()

    def _exchange_frames(self, game_state: GameState) -> None:
        world, stamp = self.world, self.world.stamp + self.stamp_offset_ns
        self._clock_publisher.publish(create_clock_message(stamp))
        for robot in self.robots.values():
            odometry = world.get_odometry(robot.body_name)._replace(stamp=stamp)
            frame = world.render_frame(robot.body_name)._replace(stamp=stamp)
            if not self._remote:
                message = ENCODER.encode_record(game_state._replace(stamp=stamp))
                robot.game_state_publisher.publish(message)
            robot.odometry_publisher.publish(ENCODER.encode_record(odometry))
            robot.frame_publisher.publish(self._encode_frame(frame, "camera"))
        for action in self.step_callbacks:
            action()
        responsive_robots = [
            robot for robot in self.robots.values() if robot.missed_frame_count < 2
        ]
        deadline = time.monotonic() + (2.0 if responsive_robots else _IDLE_FRAME_PERIOD_S)
        self._rig.wait_until(
            lambda: (
                (
                    responsive_robots
                    and all(robot.last_response_stamp == stamp for robot in responsive_robots)
                )
                or time.monotonic() > deadline
            )
        )
        for robot in self.robots.values():
            late = abs(stamp - robot.last_response_stamp) > to_stamp(2.5 * world.period)
            robot.missed_frame_count = robot.missed_frame_count + 1 if late else 0

    def _update_statistics(self) -> None:
        field = self.world.settings.field
        for robot in self.robots.values():
            self.counts["frames"] += 1
            self.counts["frames_driven"] += robot.is_driving
            x, y, _ = self.world.get_pose(robot.body_name)
            off_field_distance = max(abs(x) - field.length / 2, abs(y) - field.width / 2)
            self.max_off_field_distance_m = max(self.max_off_field_distance_m, off_field_distance)

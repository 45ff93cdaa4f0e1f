"""Test rig on real rclpy: the hardware and operator side of the topics, for tests and
benchmarks.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.nodes.launch.process_group import ProcessGroup
from hmm_imitation.nodes.names import STAGES
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.allocator import configure_allocator
from hmm_imitation.nodes.runtime.conversion import (
    ENCODER,
    create_image_message,
    get_interface_class,
)
from hmm_imitation.nodes.runtime.topics import Service, Topic
from hmm_imitation.nodes.runtime.transport import create_qos_profile
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.records import GamePhase, GameState, Odometry, Pose, Velocity

NAMESPACE = "r1"
WAIT_TIMEOUT_S = 120.0
"""Default wait timeout. Node startup can include JIT compilation on a loaded machine."""
STAMPED_CMD_VEL = topics.CMD_VEL._replace(type="geometry_msgs/msg/TwistStamped")


class ModelPaths(NamedTuple):
    """Paths of a robot's model files. The field names are those of the ROS parameters."""

    behaviors: Path
    team: Path


def save_models(directory: Path) -> ModelPaths:
    """Save the default skills and a team model learned from one demonstration to `directory`."""
    settings, models = Settings(), ModelPaths(directory / "behaviors.npz", directory / "team.npz")
    skills = get_default_skills(settings)
    save_skills(models.behaviors, skills)
    save_team(
        models.team, learn_from_demonstration(settings, skills, "pass_and_shoot", 0), settings
    )
    return models


class ReceivedMessage(NamedTuple):
    """A message and its arrival time in seconds on the monotonic clock."""

    arrival_time: float
    message: Any


class Rig:
    """The nodes under test in `process_group`, and a test node in their namespace.

    Like a team's drivers, the test node runs with the default DDS profile.
    """

    def __init__(self, exit_stack: ExitStack, **environment: str) -> None:
        self.process_group = ProcessGroup(exit_stack)
        self.process_group.environment |= {
            "ROS_HOME": str(self.process_group.directory),
            **environment,
        }
        self._exit_stack, context = exit_stack, rclpy.Context()
        with patch.dict(os.environ, self.process_group.environment):
            configure_allocator()
            rclpy.init(args=[], context=context)
            exit_stack.callback(context.shutdown)
            self.node = Node("rig", namespace=NAMESPACE, context=context)
        exit_stack.callback(self.node.destroy_node)
        self._executor = EventsExecutor(context=context)
        self._executor.add_node(self.node)
        exit_stack.callback(self._executor.shutdown)
        self._clients: dict[str, Any] = {}

    def start_node(self, name: str, *arguments: str, **parameters: Any) -> Any:
        """Start an executable in the robot's namespace."""
        return self.process_group.start_node(name, NAMESPACE, parameters, *arguments)

    def create_publisher(self, topic: Topic, **qos: Any) -> Any:
        """Create a publisher. `qos` is passed to `create_qos_profile`."""
        return self.node.create_publisher(
            get_interface_class(topic.type), topic.name, create_qos_profile(10, **qos)
        )

    def collect_messages(self, topic: Topic, **qos: Any) -> list[ReceivedMessage]:
        """Return a list to which the messages of `topic` are appended while the rig spins."""
        received: list[ReceivedMessage] = []
        self.subscribe_topic(
            topic,
            lambda message: received.append(ReceivedMessage(time.monotonic(), message)),
            **qos,
        )
        return received

    def subscribe_topic(self, topic: Topic, callback: Callable[[Any], object], **qos: Any) -> Any:
        """Subscribe with a queue depth of 1000, so that no message is dropped."""
        profile = create_qos_profile(1000, **{"latched": topic.latched, **qos})
        return self.node.create_subscription(
            get_interface_class(topic.type), topic.name, callback, profile
        )

    def wait_for_message(
        self, topic: Topic, predicate: Callable[[Any], object] = lambda _: True
    ) -> Any:
        """Return the next message that satisfies `predicate`, using a temporary subscription."""
        matches: list[Any] = []
        subscription = self.subscribe_topic(topic, lambda m: predicate(m) and matches.append(m))
        self.wait_until(lambda: matches)
        self.node.destroy_subscription(subscription)
        return matches[0]

    def call_service(self, service: Service, **request: Any) -> Any:
        """Call `service` and return the response. The request is resent every 3 s until
        answered.
        """
        service_class = get_interface_class(service.type)
        # A server drops its response to a client that it has not discovered yet, and the resent
        # request then takes effect a second time. So a client is kept for later calls.
        if service.name not in self._clients:
            self._clients[service.name] = self.node.create_client(service_class, service.name)
        client = self._clients[service.name]
        futures: list[Any] = []
        last_request_time = -math.inf

        def poll_response() -> list[Any]:
            nonlocal last_request_time
            # A killed server appears ready for some time, and a new one may not have discovered
            # this client.
            if client.service_is_ready() and time.monotonic() - last_request_time > 3.0:
                last_request_time = time.monotonic()
                client.call_async(service_class.Request(**request)).add_done_callback(
                    futures.append
                )
            return futures

        self.wait_until(poll_response)
        return futures[0].result()

    def wait_until(
        self, condition: Callable[[], object], timeout_s: float = WAIT_TIMEOUT_S
    ) -> None:
        """Spin until `condition` is true; raise `TimeoutError` with the node logs after
        `timeout_s`.
        """
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline:
                logs = "".join(
                    self.process_group.read_log(label)
                    for label in self.process_group.processes_by_label
                )
                raise TimeoutError(f"condition not met within {timeout_s:g} s\n{logs[-3000:]}")
            self._executor.spin_once(0.02)

    def spin_for(self, duration_s: float) -> None:
        """Process messages for `duration_s` seconds."""
        end = time.monotonic() + duration_s
        self.wait_until(lambda: time.monotonic() >= end, duration_s + WAIT_TIMEOUT_S)

    def run_periodically(self, rate: float, action: Callable[[], None]) -> threading.Event:
        """Call `action` at `rate` Hz in a thread. Clear the returned event to pause, and set it to
        resume.
        """
        active, stop_event = threading.Event(), threading.Event()

        def run_loop() -> None:
            next_time = time.monotonic()
            while not stop_event.wait(max(0.0, next_time - time.monotonic())):
                next_time = max(next_time + 1 / rate, time.monotonic() - 1 / rate)
                if active.is_set():
                    action()

        thread = threading.Thread(target=run_loop)
        self._exit_stack.callback(thread.join)
        self._exit_stack.callback(stop_event.set)
        active.set()
        thread.start()
        return active

    def start_heartbeat(self, phase: GamePhase = "") -> threading.Event:
        """Publish a playing `game_state` in `phase` at 10 Hz while the returned event is set."""
        publisher, message = (
            self.create_publisher(topics.GAME_STATE),
            ENCODER.encode_record(GameState(0, True, phase=phase)),
        )
        return self.run_periodically(10, lambda: publisher.publish(message))


class StationaryRobot:
    """Publishes the sensors of a robot that never moves, with a ball and two robots in view.

    Five frames with independent noise are rendered in advance and stamped at publication. The
    events `camera` and `odometry` enable the two streams, `frozen` repeats one frame, and
    `stamp_offset_ns` shifts all stamps.
    """

    START = Start(
        (
            Placement(NAMESPACE, Pose(-3.0, 0.5, 0.2)),
            Placement("mate", Pose(-1.0, 3.5, 0.0)),
            Placement("other", Pose(-0.5, -3.0, 0.0), "opponent"),
        ),
        ball=(0.5, 0.8),
    )

    def __init__(self, rig: Rig, settings: Settings, rate: float = 30.0, **qos: Any) -> None:
        world = Simulator(settings, self.START)
        self.camera_file: Path = rig.process_group.directory / "camera.yaml"
        save_camera(self.camera_file, world.camera)
        self.messages = []
        for _ in range(5):
            world.step({})
            self.messages.append(create_image_message(world.render_frame(NAMESPACE), "camera"))
        self._rig, self.parameters = rig, {"ros.camera": self.camera_file}
        self.frozen, self.stamp_offset_ns = False, 0
        self.sent_stamps: list[int] = []
        self._message_cycle = cycle(self.messages)
        self.frame_publisher, self._odometry_publisher = (
            rig.create_publisher(topics.IMAGE, **qos),
            rig.create_publisher(topics.ODOM),
        )
        self.camera = rig.run_periodically(rate, self._publish_frame)
        self.odometry = rig.run_periodically(50, self._publish_odometry)

    def start_nodes(self, models: ModelPaths, composed: bool = False, **parameters: Any) -> None:
        """Start the robot's nodes with `source` set to `hardware`."""
        self.parameters |= models._asdict() | parameters
        for name in ["stack"] if composed else STAGES:
            self.start_node(name)

    def start_node(self, name: str) -> None:
        """Start one executable with the stack's parameters."""
        self._rig.start_node(name, **self.parameters)

    def enable_motion(self) -> None:
        """Enable motion, and wait until `drive_state` has no stop reason."""
        self._rig.wait_until(lambda: self._rig.call_service(topics.ENABLE, data=True).success)
        self._rig.wait_for_message(topics.DRIVE_STATE, lambda state: not state.stopped)

    def _publish_frame(self) -> None:
        message = self.messages[0] if self.frozen else next(self._message_cycle)
        self.sent_stamps.append(time.time_ns() + self.stamp_offset_ns)
        message.header = ENCODER.encode_header(self.sent_stamps[-1], "camera")
        self.frame_publisher.publish(message)

    def _publish_odometry(self) -> None:
        stamp = time.time_ns() + self.stamp_offset_ns
        self._odometry_publisher.publish(ENCODER.encode_record(Odometry(stamp, Pose(), Velocity())))


@contextmanager
def open_rig(**environment: str) -> Iterator[Rig]:
    """Yield a rig whose processes and files are removed on exit."""
    with ExitStack() as exit_stack:
        yield Rig(exit_stack, **environment)


def is_moving(message: Any) -> bool:
    """Return whether a `Twist` or `TwistStamped` is non-zero."""
    twist = getattr(message, "twist", message)
    return bool(twist.linear.x or twist.linear.y or twist.angular.z)

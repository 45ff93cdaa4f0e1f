"""Base class of all nodes: parameters, topics, diagnostics and handling of invalid messages."""

import os
import time
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, cast

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from hmm_imitation.messages import decode_message, deserialize_record, get_header_stamp
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.arbitration import TopicArbiter
from hmm_imitation.nodes.runtime.conversion import (
    deserialize_game_state,
    get_interface_class,
)
from hmm_imitation.nodes.runtime.health import OK, WARN, HealthMonitor
from hmm_imitation.nodes.runtime.middleware import MIDDLEWARE_KEY, describe_middleware
from hmm_imitation.nodes.runtime.options import Options
from hmm_imitation.nodes.runtime.parameters import NodeParameters, SettingsValidator
from hmm_imitation.nodes.runtime.topics import Topic
from hmm_imitation.nodes.runtime.transport import (
    AdaptiveQosSubscription,
    Callback,
    InfoCallback,
    IntraProcessBus,
    QosPolicy,
    RecordPublisher,
    create_qos_profile,
    select_latched_qos,
    select_reliable_qos,
)
from hmm_imitation.perception.team_sides import apply_game_state
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState

NodeStatus = tuple[bytes, str, dict[str, object]]
"""Diagnostic level, status message and key-value details."""
_QOS_REFRESH_PERIOD_S = 5.0


class BaseNode[OwnOptions: Options](Node):  # type: ignore[misc]
    """Node that creates its stage and publishers in `__init__` and subscribes in `connect_topics`.

    In lockstep, control topics are latched. The simulator's first frame is then delivered exactly
    once whenever the nodes start, so results do not depend on the discovery order.
    """

    NAME: ClassVar[str]
    SECTIONS: ClassVar[tuple[str, ...]] = ()
    """Settings sections that are declared as ROS parameters."""
    SHUTDOWN_GRACE_S: ClassVar[float] = 0.0
    """Seconds for which messages are still processed after a shutdown request."""

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(self.NAME)
        self._bus = bus
        self._node_parameters = NodeParameters(
            self, self.NAME, self.SECTIONS, self.apply_parameters
        )
        self._node_parameters.restore_changes(
            self,
            self.get_state_path(f"{self.NAME}_parameters.json"),
            self.create_settings_validator(),
        )
        self.lockstep = self.options.source == "lockstep"
        self.health = HealthMonitor(self.get_logger())
        self.finished = False
        """Set to True to shut the process down."""
        self.interrupted = False
        """Whether Ctrl-C ends the run. After any other signal the node may be restarted."""
        self._adaptive_subscriptions: list[AdaptiveQosSubscription] = []
        self._graph_signature: object = None
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics_publisher = self.create_topic_publisher(topics.DIAGNOSTICS)
        self.create_steady_timer(1.0, self._publish_diagnostics)
        self.create_steady_timer(0.5, self._update_subscriptions)

    @property
    def options(self) -> OwnOptions:
        """Run options, including live parameter changes."""
        return cast(OwnOptions, self._node_parameters.options)

    @property
    def settings(self) -> Settings:
        """Robot settings, including live parameter changes."""
        return self._node_parameters.settings

    @property
    def state_directory(self) -> Path:
        """Directory for persistent state, separate per namespace and for simulated and
        real robots.
        """
        ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        source_name = "simulator" if self.options.simulated else self.options.source
        return ros_home / "hmm_imitation" / source_name / str(self.get_namespace()).strip("/")

    def create_settings_validator(self) -> SettingsValidator:
        """Return the check of live changes against the node's models. It may use `options` only."""
        return lambda _: None

    def connect_topics(self) -> None:
        """Create the subscriptions. Called after all nodes of the process are constructed."""

    def apply_parameters(self) -> None:
        """Apply a live change of `settings` or `options`."""

    def reset(self) -> None:
        """Clear the stage's temporal state."""

    def close(self) -> None:
        """Release resources before the process exits. Publishing is still possible."""

    def get_diagnostic_status(self) -> NodeStatus:
        """Return the status to publish on `/diagnostics`."""
        return OK, "running", {}

    def get_input_status(
        self, topic: Topic, details: dict[str, object] | None = None
    ) -> NodeStatus:
        """Return OK if messages are arriving on `topic`, otherwise WARN."""
        if self.health.is_receiving(topic.name):
            return OK, "running", details or {}
        return WARN, f"no messages on {topic.name}", details or {}

    def create_steady_timer(self, period_s: float, callback: Callable[[], None]) -> Any:
        """Create a timer on the steady clock, which also runs while ROS time is paused."""
        return self.create_timer(period_s, callback, clock=self._steady_clock)

    def create_topic_publisher(
        self, topic: Topic, latch_in_lockstep: bool = False, depth: int = 10
    ) -> Any:
        """Create a reliable publisher.

        Args:
            topic: Topic to publish on.
            latch_in_lockstep: Whether to latch in lockstep; set for topics that lockstep waits for.
            depth: Queue depth. Topics that are always latched use 1.
        """
        latched = topic.latched or (latch_in_lockstep and self.lockstep)
        profile = create_qos_profile(1 if topic.latched else depth, latched)
        return self.create_publisher(get_interface_class(topic.type), topic.name, profile)

    def create_record_publisher(self, topic: Topic) -> RecordPublisher:
        """Create a publisher of records that also delivers them to nodes in this process."""
        self._bus.published_topics.add(topic.name)
        listeners = self._bus.listeners[topic.name]
        return RecordPublisher(
            self.create_topic_publisher(topic, True), listeners, self.settings.ros.base_frame
        )

    def subscribe_records(self, topic: Topic, record_type: type, callback: Callback) -> None:
        """Subscribe to another stage's records with a queue depth of 1.

        If the publisher is in this process, `callback` is called directly, without serialization.
        """
        if topic.name in self._bus.published_topics:
            self._bus.listeners[topic.name].append(self.wrap_callback(topic, callback))
        else:
            self.subscribe_topic(
                topic,
                lambda data: callback(deserialize_record(record_type, data)),
                latch_in_lockstep=True,
                raw=True,
            )

    def subscribe_topic(
        self,
        topic: Topic,
        callback: Callback,
        policy: QosPolicy = select_reliable_qos,
        latch_in_lockstep: bool = False,
        depth: int = 1,
        raw: bool = False,
    ) -> None:
        """Subscribe to `topic` with a QoS profile that adapts to its publishers.

        Args:
            topic: Topic to subscribe to.
            callback: Called with each message; exceptions are handled by `wrap_callback`.
            policy: Selects durability and reliability. Unused if the subscription is latched.
            latch_in_lockstep: Whether to use a fixed, latched profile in lockstep.
            depth: Queue depth.
            raw: Whether `callback` receives serialized bytes.
        """
        wrapped_callback = self.wrap_callback(topic, callback)
        if topic.latched or (latch_in_lockstep and self.lockstep):
            profile = create_qos_profile(depth, latched=True)
            self.create_subscription(
                get_interface_class(topic.type), topic.name, wrapped_callback, profile, raw=raw
            )
        else:
            self._adaptive_subscriptions.append(
                AdaptiveQosSubscription(self, topic, wrapped_callback, policy, depth, raw)
            )

    def subscribe_with_info(
        self, topic: Topic, callback: InfoCallback, policy: QosPolicy, raw: bool = False
    ) -> None:
        """Subscribe with queue depth 10; `callback` receives the message and its metadata."""
        wrapped_callback = self.wrap_callback(topic, lambda arguments: callback(*arguments))

        # rclpy supplies the metadata if the signature has two parameters, which `wraps` copies.
        # The EventsExecutor of rclpy 7.1 then passes both as one tuple.
        @wraps(callback)
        def unpack_arguments(*arguments: Any) -> None:
            wrapped_callback(arguments[0] if len(arguments) == 1 else arguments)

        self._adaptive_subscriptions.append(
            AdaptiveQosSubscription(self, topic, unpack_arguments, policy, depth=10, raw=raw)
        )

    def subscribe_game_state(self, callback: Callable[[GameState], None]) -> None:
        """Subscribe to `game_state`, including a message latched before this node started.

        `playing` is true only while every publisher sets it, with the same goal and colour. An
        invalid field counts as a stop, since the robot might attack its own goal or break a rule.
        """
        # A publisher's value is the result of `apply_game_state` if `playing`, otherwise None.
        arbiter: TopicArbiter[object] = TopicArbiter(self, topics.GAME_STATE, lambda v: v is None)

        def handle_message(data: bytes, info: Mapping[str, Any]) -> None:
            message, sides = deserialize_game_state(data), None
            stamp = get_header_stamp(message)
            game_state = GameState(stamp, False, message.goal_attacked, message.team_color)
            try:
                game_state = decode_message(GameState, message)
                sides = apply_game_state(self.settings, game_state)
            finally:
                arbiter.add_message(sides if game_state.playing else None, info)
                values = arbiter.tracker.values
                playing = all(value is not None and value == values[0] for value in values)
                callback(game_state._replace(playing=playing))

        for policy in (select_reliable_qos, select_latched_qos):
            self.subscribe_with_info(topics.GAME_STATE, handle_message, policy, raw=True)

    def get_state_path(self, name: str) -> Path | None:
        """Return the path of state file `name`, or None unless `source` is `hardware`."""
        return self.state_directory / name if self.options.source == "hardware" else None

    def subscribe_resets(self) -> None:
        """Subscribe to `resets`, so that the `reset` service also resets this node."""
        self.subscribe_topic(topics.RESETS, lambda _: self.reset())

    def wrap_callback(self, topic: Topic, callback: Callback) -> Callback:
        """Wrap `callback` to count messages, and to drop and report those that raise an
        exception.
        """
        health, name = self.health, topic.name

        def handle_message(message: Any) -> None:
            health.record_message(name)
            try:
                callback(message)
            except InputError as error:
                health.record_drop(name, str(error))
            except Exception as error:
                # An interrupted step may have left the stage in an inconsistent state.
                health.record_drop(name, repr(error))
                self.reset()

        return handle_message

    def _update_subscriptions(self) -> None:
        # Counting publishers is cheap, but querying their QoS is not. Replacing a publisher leaves
        # the count unchanged, so also query every `_QOS_REFRESH_PERIOD_S`.
        publisher_counts = [
            self.count_publishers(subscription.name)
            for subscription in self._adaptive_subscriptions
        ]
        signature = (publisher_counts, time.monotonic() // _QOS_REFRESH_PERIOD_S)
        if signature != self._graph_signature:
            self._graph_signature = signature
            for subscription in self._adaptive_subscriptions:
                subscription.update_qos()

    def _publish_diagnostics(self) -> None:
        level, text, details = self.get_diagnostic_status()
        details = details | {MIDDLEWARE_KEY: describe_middleware()}
        status = self.health.build_status(level, text, details)
        status.name, status.hardware_id = self.get_fully_qualified_name(), self.get_namespace()
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics_publisher.publish(message)

"""Message transport between nodes: QoS selection and intra-process delivery."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from hmm_imitation.messages import serialize_record
from hmm_imitation.nodes.runtime.conversion import get_interface_class
from hmm_imitation.nodes.runtime.topics import Topic

Callback = Callable[[Any], None]
InfoCallback = Callable[[Any, Mapping[str, Any]], None]
"""Takes a message and its metadata from rclpy."""


def create_qos_profile(
    depth: int, latched: bool = False, reliable: bool = True, lifespan: float = 0.0
) -> QoSProfile:
    """Create a keep-last QoS profile. `lifespan` is in seconds; 0 means unlimited."""
    return QoSProfile(
        depth=depth,
        lifespan=Duration(seconds=lifespan),
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class IntraProcessBus:
    """Registry through which nodes in one process exchange records without conversion."""

    def __init__(self) -> None:
        self.published_topics: set[str] = set()
        self.listeners: defaultdict[str, list[Callback]] = defaultdict(list)


class RecordPublisher:
    """Publishes one topic's records to in-process listeners and to ROS."""

    def __init__(self, publisher: Any, listeners: list[Callback], frame_id: str) -> None:
        self._publisher, self._listeners, self._frame_id = publisher, listeners, frame_id
        self._latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    def publish_record(self, record: object) -> None:
        """Deliver `record` in-process first, so that message conversion does not delay
        `cmd_vel`.
        """
        for listener in self._listeners:
            listener(record)
        if self._latched or self._publisher.get_subscription_count():
            self._publisher.publish(serialize_record(record, self._frame_id))


QosPolicy = Callable[[list[QoSProfile]], tuple[bool, bool] | None]
"""Maps the publishers' QoS profiles to `(latched, reliable)`, or to None for no subscription."""


def select_reliable_qos(offered_profiles: list[QoSProfile]) -> tuple[bool, bool]:
    """Select volatile and reliable, or best effort if any publisher is best effort."""
    return False, all(
        profile.reliability == ReliabilityPolicy.RELIABLE for profile in offered_profiles
    )


def select_sensor_qos(offered_profiles: list[QoSProfile]) -> tuple[bool, bool]:
    """Select best effort until publishers appear, then reliable if offered, to avoid
    fragment loss.
    """
    return select_reliable_qos(offered_profiles) if offered_profiles else (False, False)


def select_best_effort_qos(_: list[QoSProfile]) -> tuple[bool, bool]:
    """Select volatile and best effort, so that a wireless link carries no retransmissions."""
    return False, False


def select_latched_qos(offered_profiles: list[QoSProfile]) -> tuple[bool, bool] | None:
    """Select latched and reliable if a publisher offers both, to receive its stored message."""
    latched = any(
        profile.durability == DurabilityPolicy.TRANSIENT_LOCAL and select_reliable_qos([profile])[1]
        for profile in offered_profiles
    )
    return (True, True) if latched else None


def create_fallback_policy(node: Node, preferred_topic: Topic) -> QosPolicy:
    """Create a sensor policy that subscribes only while `preferred_topic` has no publisher.

    This keeps a camera driver from encoding a second stream that is not needed.
    """
    name = node.resolve_topic_name(preferred_topic.name)
    return lambda offered_profiles: (
        None if node.count_publishers(name) else select_sensor_qos(offered_profiles)
    )


class AdaptiveQosSubscription:
    """Subscription that adapts its QoS to the publishers, because a mismatch silently drops all
    data.
    """

    def __init__(
        self,
        node: Node,
        topic: Topic,
        callback: Callback | InfoCallback,
        policy: QosPolicy,
        depth: int,
        raw: bool,
    ) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self._policy, self._depth, self._raw = policy, depth, raw
        self.name = node.resolve_topic_name(topic.name)
        self._selected_qos: tuple[bool, bool] | None = None
        self._subscription: Any = None
        self.update_qos()

    def update_qos(self) -> None:
        """Recreate the subscription if the policy selects a different QoS for the current
        publishers.
        """
        publishers = self._node.get_publishers_info_by_topic(self.name)
        selected_qos = self._policy([publisher.qos_profile for publisher in publishers])
        if selected_qos == self._selected_qos:
            return
        if self._selected_qos is not None:
            self._node.destroy_subscription(self._subscription)
        self._selected_qos = selected_qos
        if selected_qos is not None:
            self._subscription = self._node.create_subscription(
                get_interface_class(self._topic.type),
                self._topic.name,
                self._callback,
                create_qos_profile(self._depth, *selected_qos),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=self._raw,
            )


def get_consumers(node: Node, name: str) -> list[Any]:
    """Return the subscribers of topic `name`, excluding recorders, `doctor` and the ROS 2 CLI."""
    passive_node_prefixes = ("recorder", "rosbag2_recorder", "doctor", "_ros2cli")
    subscribers = node.get_subscriptions_info_by_topic(name)
    return [
        subscriber
        for subscriber in subscribers
        if not subscriber.node_name.startswith(passive_node_prefixes)
    ]

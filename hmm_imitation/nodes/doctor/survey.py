"""Passive sampling of a robot's topics for a few seconds."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.validate_namespace import validate_namespace

from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.doctor.remapping import find_remappings
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.middleware import initialize_ros
from hmm_imitation.nodes.runtime.transport import (
    AdaptiveQosSubscription,
    create_fallback_policy,
    get_consumers,
    select_sensor_qos,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import to_seconds

_DISCOVERY_WAIT_S = 3.2
"""Fast DDS announces participants every 3 s, and the first announcements can be missed."""
_SAMPLED_TOPICS = (
    topics.IMAGE,
    topics.COMPRESSED_IMAGE,
    topics.ODOM,
    topics.GAME_STATE,
    topics.CLOCK,
)


@dataclass
class TopicTraffic:
    """Observations of one topic. `ages` are the seconds from each header stamp to the arrival."""

    publishers: list[Any] = field(default_factory=list)
    consumers: list[Any] = field(default_factory=list)
    arrival_times: list[float] = field(default_factory=list)
    stamps: list[int] = field(default_factory=list)
    ages: list[float] = field(default_factory=list)
    last_messages: list[Any] = field(default_factory=list)
    """The last two messages."""

    @property
    def best_effort(self) -> bool:
        """Whether any publisher offers best-effort reliability."""
        reliabilities = (publisher.qos_profile.reliability for publisher in self.publishers)
        return ReliabilityPolicy.BEST_EFFORT in reliabilities


@dataclass
class TopicSurvey:
    """Traffic by default topic name, and the last diagnostic status of each of the robot's nodes.

    `remappings` has the name that was sampled instead, for each topic that the nodes remap.
    """

    duration_s: float
    traffic: dict[str, TopicTraffic]
    remappings: dict[str, str]
    image_topics: list[str] = field(default_factory=list)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    end_time: float = 0.0


def run_survey(namespace: str, duration_s: float) -> TopicSurvey:
    """Sample the topics in `namespace` for `duration_s` seconds, after waiting for discovery."""
    namespace = "/" + namespace.strip("/")
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException:
        raise InputError(
            f"--namespace: {namespace!r} is not a valid ROS name; use one like r1"
        ) from None
    with initialize_ros([]):
        node = Node("doctor", namespace=namespace)
    try:
        return _sample_topics(node, duration_s)
    finally:
        rclpy.shutdown()


def _sample_topics(node: Node, duration_s: float) -> TopicSurvey:
    time.sleep(_DISCOVERY_WAIT_S)
    traffic = {topic.name: TopicTraffic() for topic in topics.TOPICS}
    survey = TopicSurvey(duration_s, traffic, find_remappings(node))

    def remap_topic(topic: topics.Topic) -> topics.Topic:
        return topic._replace(name=survey.remappings.get(topic.name, topic.name))

    def record_message(topic_traffic: TopicTraffic, message: Any) -> None:
        topic_traffic.arrival_times.append(time.monotonic())
        topic_traffic.last_messages = [*topic_traffic.last_messages[-1:], message]
        if hasattr(message, "header"):
            topic_traffic.stamps.append(get_header_stamp(message))
            topic_traffic.ages.append(to_seconds(time.time_ns() - topic_traffic.stamps[-1]))

    def record_diagnostics(message: Any) -> None:
        robot_statuses = [
            entry for entry in message.status if entry.hardware_id == node.get_namespace()
        ]
        survey.diagnostics |= {status.name: status for status in robot_statuses}

    for topic in _SAMPLED_TOPICS:
        policy = (
            create_fallback_policy(node, remap_topic(topics.IMAGE))
            if topic is topics.COMPRESSED_IMAGE
            else select_sensor_qos
        )
        callback = partial(record_message, traffic[topic.name])
        AdaptiveQosSubscription(node, remap_topic(topic), callback, policy, depth=10, raw=False)
    AdaptiveQosSubscription(
        node, topics.DIAGNOSTICS, record_diagnostics, select_sensor_qos, depth=50, raw=False
    )
    executor = EventsExecutor()
    executor.add_node(node)
    survey.end_time = time.monotonic() + duration_s
    try:
        while time.monotonic() < survey.end_time:
            executor.spin_once(0.05)
    finally:
        executor.shutdown()
    _collect_endpoints(node, survey)
    return survey


def _collect_endpoints(node: Node, survey: TopicSurvey) -> None:
    """Query the ROS graph. Called last, so that every received message's publisher is
    discovered.
    """
    for topic, topic_traffic in survey.traffic.items():
        name = node.resolve_topic_name(survey.remappings.get(topic, topic))
        topic_traffic.publishers = node.get_publishers_info_by_topic(name)
        topic_traffic.consumers = get_consumers(node, name)
    image_types = {topics.IMAGE.type, topics.COMPRESSED_IMAGE.type}
    # The graph also lists topics that have only subscribers, such as this node's own.
    survey.image_topics = [
        name
        for name, types in node.get_topic_names_and_types()
        if image_types & set(types)
        and node.count_publishers(name)
        and not name.endswith(f"/{topics.DEBUG_IMAGE.name}")
    ]

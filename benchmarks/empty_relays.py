"""Latency baseline: rclpy nodes with the stack's topics and no computation.

`python -m benchmarks.empty_relays DIRECTORY NODE...` runs the relays in one process. Each publishes
a sample message of the real node, read from DIRECTORY, with the stamp of its input.
"""

import sys
from pathlib import Path
from typing import Any

from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from harness.ros_rig import NAMESPACE, STAMPED_CMD_VEL
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import get_interface_class
from hmm_imitation.nodes.runtime.middleware import initialize_ros
from hmm_imitation.nodes.runtime.transport import create_qos_profile

TOPICS_BY_STAGE = {
    "perception": (topics.IMAGE, topics.PERCEPTS),
    "viewpoint": (topics.PERCEPTS, topics.VIEWS),
    "teamplay": (topics.VIEWS, topics.PLAY),
    "recognition": (topics.VIEWS, topics.INTENTIONS),
    "behavior": (topics.PLAY, topics.COMMAND),
    "drive": (topics.COMMAND, STAMPED_CMD_VEL),
}


def create_relay_node(name: str, sample_directory: Path) -> Node:
    """Create the relay node that replaces stage `name`."""
    node, (source, target) = Node(name, namespace=NAMESPACE), TOPICS_BY_STAGE[name]
    sample_message = deserialize_message(
        (sample_directory / target.name).read_bytes(), get_interface_class(target.type)
    )
    publisher = node.create_publisher(
        get_interface_class(target.type), target.name, create_qos_profile(10)
    )

    def publish_sample(message: Any) -> None:
        sample_message.header.stamp = message.header.stamp
        publisher.publish(sample_message)

    node.create_subscription(
        get_interface_class(source.type), source.name, publish_sample, create_qos_profile(1)
    )
    return node


if __name__ == "__main__":
    with initialize_ros([]):
        # The executor holds no strong references to its nodes.
        nodes = [create_relay_node(stage, Path(sys.argv[1])) for stage in sys.argv[2:]]
    executor = EventsExecutor()
    for one in nodes:
        executor.add_node(one)
    while True:
        executor.spin_once(1.0)

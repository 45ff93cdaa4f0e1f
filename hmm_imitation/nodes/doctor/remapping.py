"""Finds the names that a running robot's hardware topics are remapped to."""

from rclpy.node import Node, NodeNameNonExistentError

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.topics import Topic

_NODE_NAMES_BY_TOPIC = {
    **dict.fromkeys((topics.IMAGE, topics.COMPRESSED_IMAGE, topics.ODOM), "perception"),
    **dict.fromkeys((topics.GAME_STATE, topics.EMERGENCY_STOP), "drive"),
    **dict.fromkeys((topics.CMD_VEL, topics.DRIBBLER, topics.KICK), "drive"),
}


def find_remappings(node: Node) -> dict[str, str]:
    """Return the absolute name in use, by default name, of each remapped hardware topic.

    The ROS graph does not expose remapping rules. A topic counts as remapped if its node in the
    namespace of `node` lacks the default name, and has exactly one unknown topic of that type.
    """
    default_names = {node.resolve_topic_name(topic.name) for topic in topics.TOPICS}
    remappings = {}
    for topic, node_name in _NODE_NAMES_BY_TOPIC.items():
        names = _list_topic_names(node, node_name, topic)
        unknown_names = names - default_names
        if node.resolve_topic_name(topic.name) not in names and len(unknown_names) == 1:
            remappings[topic.name] = unknown_names.pop()
    return remappings


def _list_topic_names(node: Node, node_name: str, topic: Topic) -> set[str]:
    """Return the topics of `node_name` with the direction and type of `topic`, stamped or not."""
    list_endpoints = (
        node.get_publisher_names_and_types_by_node
        if topic.provider
        else node.get_subscriber_names_and_types_by_node
    )
    try:
        endpoints = list_endpoints(node_name, node.get_namespace())
    except NodeNameNonExistentError:
        return set()
    return {name for name, types in endpoints if {topic.type, f"{topic.type}Stamped"} & set(types)}

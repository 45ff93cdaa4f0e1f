"""Feeds a `PublisherTracker` from a node's graph and message metadata."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node

from hmm_imitation.drive.arbitration import MessageId, PublisherIds, PublisherTracker
from hmm_imitation.nodes.runtime.topics import Topic

_GRAPH_QUERY_PERIOD_NS = 500_000_000


class TopicArbiter[Value]:
    """`tracker` holds the last value of each publisher on `topic`."""

    def __init__(self, node: Node, topic: Topic, is_stop: Callable[[Value], bool]) -> None:
        self._node, self._topic_name = node, node.resolve_topic_name(topic.name)
        self.tracker = PublisherTracker(is_stop)
        self._publisher_ids: PublisherIds = frozenset()
        self._next_query_at = 0

    def update_publishers(self) -> None:
        """Read the publishers from the graph. Counting them is cheap; listing them is not."""
        now, count = time.monotonic_ns(), self._node.count_publishers(self._topic_name)
        if count != len(self._publisher_ids) or (count and now >= self._next_query_at):
            publishers = self._node.get_publishers_info_by_topic(self._topic_name)
            self._publisher_ids = frozenset(bytes(one.endpoint_gid) for one in publishers)
            self._next_query_at = now + _GRAPH_QUERY_PERIOD_NS
        self.tracker.update_publishers(self._publisher_ids, now)

    def add_message(self, value: Value, info: Mapping[str, Any]) -> None:
        """Record a message's value, with the `info` that rclpy passes to a callback."""
        message_id = MessageId(info["publication_sequence_number"], info["source_timestamp"])
        # A publisher that replaces another leaves the count unchanged.
        if message_id.sequence_number == 1:
            self._next_query_at = 0
        self.update_publishers()
        self.tracker.add_message(value, message_id, time.monotonic_ns())

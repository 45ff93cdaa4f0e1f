"""The `player` node: replays a bag's frames or percepts and publishes the bag's time on `/clock`.

It never publishes motion topics, so no recorded command can reach a base.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import create_clock_message
from hmm_imitation.nodes.runtime.health import OK, WARN
from hmm_imitation.nodes.runtime.options import NO_CAMERA_MESSAGE, PlayerOptions
from hmm_imitation.nodes.runtime.topics import Topic
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.recordings.bag import topics as bag_topics
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.storage.base import SerializedMessage
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import to_seconds, to_stamp

_TIMER_PERIOD_S = 0.002
_CLOCK_PERIOD_S = 0.025
_MAX_GAP_NS = to_stamp(5.0)
"""Longer gaps between messages are skipped."""
_FRAME_COMPANION_TOPICS = (
    *(topics.ODOM, topics.BALL_HELD, topics.INITIALPOSE, topics.CAMERA_INFO),
    *(topics.FRONT_IMAGE, topics.FRONT_COMPRESSED_IMAGE, topics.FRONT_INFO),
)


class PlayerNode(BaseNode[PlayerOptions]):
    """Replays one robot's inputs into this node's namespace."""

    NAME = "player"
    SHUTDOWN_GRACE_S = 0.3

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self._bag = BagReader(Path(self.options.bag).expanduser())
        self._topic_publishers = {
            name: self.create_topic_publisher(topic)
            for name, topic in self._select_topics().items()
        }
        self._clock_publisher = self.create_topic_publisher(topics.CLOCK, depth=1)
        self._awaited_nodes = set(self.options.wait_for.replace(",", " ").split())
        self._last_timer_time = self._last_clock_time = time.monotonic()
        self._restart_playback()

    def connect_topics(self) -> None:
        self.subscribe_topic(topics.DIAGNOSTICS, self._on_diagnostics, depth=20)
        self.create_steady_timer(_TIMER_PERIOD_S, self._on_timer)

    def close(self) -> None:
        for warning in self._bag.notes:
            self.get_logger().warning(warning)

    def get_diagnostic_status(self) -> NodeStatus:
        if self._awaited_nodes:
            return WARN, f"waiting for {', '.join(sorted(self._awaited_nodes))}", {}
        seconds = round(to_seconds(self._playback_stamp - self._start_stamp), 1)
        return OK, "paused" if self.options.paused else "playing", {"seconds": seconds}

    def _select_topics(self) -> dict[str, Topic]:
        """Map the name of each bag topic to replay to its output topic."""
        bag, percepts, frames = self._bag, [bag_topics.PERCEPTS_TYPE], bag_topics.IMAGE_TYPES
        types_by_input: dict[str, list[Sequence[str]]] = {
            "frames": [frames],
            "percepts": [percepts],
        }
        types_by_input["auto"] = [percepts, frames]
        primary_topic = bag_topics.select_topic(
            bag, types_by_input[self.options.start_from], self.options.robot or None
        )
        by_type = {t.type: t for t in (topics.PERCEPTS, topics.IMAGE, topics.COMPRESSED_IMAGE)}
        selected, companion_topics = (
            {primary_topic: by_type[bag.topics[primary_topic].type]},
            [topics.GAME_STATE],
        )
        if selected[primary_topic] is not topics.PERCEPTS:
            if not self.settings.ros.camera:
                raise InputError(f"{NO_CAMERA_MESSAGE}, or give camera:=FILE")
            companion_topics += _FRAME_COMPANION_TOPICS
        for topic in companion_topics:
            if name := bag_topics.find_sibling_topic(bag, primary_topic, topic.name, topic.type):
                selected.setdefault(name, topic)
        return selected

    def _restart_playback(self) -> None:
        self._entries = self._bag.read(self._topic_publishers)
        self._next_entry: SerializedMessage | None = next(self._entries, None)
        if self._next_entry is None:
            raise InputError(
                f"{self._bag.path}: has no messages on {', '.join(self._topic_publishers)}"
            )
        self._start_stamp = self._playback_stamp = self._next_entry.stamp

    def _on_diagnostics(self, message: Any) -> None:
        self._awaited_nodes -= {status.name.rpartition("/")[2] for status in message.status}

    def _on_timer(self) -> None:
        now = time.monotonic()
        elapsed, self._last_timer_time = now - self._last_timer_time, now
        if self._awaited_nodes or self.finished:
            return
        if not self.options.paused:
            # After a stall, delay playback instead of flooding nodes whose queue depth is 1.
            self._playback_stamp += to_stamp(min(elapsed, 5 * _TIMER_PERIOD_S) * self.options.rate)
        if now - self._last_clock_time >= _CLOCK_PERIOD_S:
            self._last_clock_time = now
            self._clock_publisher.publish(create_clock_message(self._playback_stamp))
        if not self.options.paused:
            self._publish_due_messages()

    def _publish_due_messages(self) -> None:
        while self._next_entry is not None and self._next_entry.stamp <= self._playback_stamp:
            try:
                self._topic_publishers[self._next_entry.topic].publish(
                    self._bag.get_cdr_bytes(self._next_entry)
                )
            except InputError as error:
                self.health.record_drop(self._next_entry.topic, str(error))
            self._next_entry = next(self._entries, None)
        if self._next_entry is not None:
            if self._next_entry.stamp - self._playback_stamp > _MAX_GAP_NS:
                self._playback_stamp = self._next_entry.stamp
        elif self.options.loop:
            self._restart_playback()
        else:
            self.get_logger().info("the bag has ended")
            self.finished = True


NODE = PlayerNode

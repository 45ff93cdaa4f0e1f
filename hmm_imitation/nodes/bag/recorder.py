"""The `recorder` node: writes every stage's topics to an MCAP bag, with frames as JPEG."""

from collections import defaultdict, deque
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import create_jpeg_message, decode_frame
from hmm_imitation.nodes.runtime.deduplication import DuplicateFilter
from hmm_imitation.nodes.runtime.health import OK
from hmm_imitation.nodes.runtime.options import RecorderOptions
from hmm_imitation.nodes.runtime.topics import Topic
from hmm_imitation.nodes.runtime.transport import (
    IntraProcessBus,
    create_fallback_policy,
    select_latched_qos,
    select_reliable_qos,
    select_sensor_qos,
)
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.world.errors import InputError

_QUEUE_DEPTH = 1000
_FRAME_QUEUE_DEPTH = 30
_CAMERA_TOPICS = (
    (topics.IMAGE, topics.COMPRESSED_IMAGE),
    (topics.FRONT_IMAGE, topics.FRONT_COMPRESSED_IMAGE),
)
_SENSOR_TOPICS = (topics.ODOM, topics.CAMERA_INFO, topics.FRONT_INFO)
_LOCKSTEP_TOPICS = (
    *(topics.ODOM, topics.PERCEPTS, topics.VIEWS, topics.INTENTIONS),
    *(topics.PLAY, topics.COMMAND, topics.DRIBBLER, topics.KICK, topics.DRIVE_STATE),
)
_ASYNCHRONOUS_TOPICS = (
    *(topics.VALUES, topics.GAME_STATE, topics.EMERGENCY_STOP, topics.INITIALPOSE),
    *(topics.BALL_HELD, topics.RESETS, topics.CAMERA_INFO, topics.FRONT_INFO),
)


class RecorderNode(BaseNode[RecorderOptions]):
    """Writes serialized messages unchanged, logged at the ROS time of their arrival."""

    NAME = "recorder"
    SHUTDOWN_GRACE_S = 0.5

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        namespaces = self.options.namespaces.replace(",", " ").split()
        self._namespaces = namespaces or [self.get_namespace()]
        self._output_directory = Path(self.options.record).expanduser()
        self._bag = BagWriter(self._output_directory, self._namespaces[0], self.options.replace)
        self._pending_messages: deque[tuple[Topic, bytes]] = deque(maxlen=_QUEUE_DEPTH)
        self._duplicate_filters: defaultdict[str, DuplicateFilter] = defaultdict(DuplicateFilter)
        self._write_error: OSError | None = None
        self._message_count = 0
        required_topics = (topics.ODOM, topics.PERCEPTS, topics.COMMAND, topics.DRIVE_STATE)
        self._awaited_topics = {
            topics.resolve_topic(n, topic) for n in self._namespaces for topic in required_topics
        }
        self._ready_publisher = (
            self.create_topic_publisher(topics.RECORDING) if self.lockstep else None
        )

    def connect_topics(self) -> None:
        for namespace in self._namespaces:
            for topic in (
                *_LOCKSTEP_TOPICS,
                topics.get_cmd_vel_topic(self.settings),
                *_ASYNCHRONOUS_TOPICS,
            ):
                resolved_topic = topics.resolve_topic(namespace, topic)
                policy = select_sensor_qos if topic in _SENSOR_TOPICS else select_reliable_qos
                if topic in _ASYNCHRONOUS_TOPICS and not topic.latched:
                    # Their publishers are external, and may be latched, volatile, or one of each.
                    for one_policy, is_latched in ((policy, False), (select_latched_qos, True)):
                        write = partial(self._write_once, resolved_topic, is_latched)
                        self.subscribe_topic(
                            resolved_topic, write, one_policy, depth=_QUEUE_DEPTH, raw=True
                        )
                else:
                    write = partial(self._write_message, resolved_topic)
                    self.subscribe_topic(
                        resolved_topic,
                        write,
                        policy,
                        topic not in _ASYNCHRONOUS_TOPICS,
                        _QUEUE_DEPTH,
                        raw=True,
                    )
            for camera in _CAMERA_TOPICS:
                raw_topic, compressed_topic = (
                    topics.resolve_topic(namespace, topic) for topic in camera
                )
                write = partial(self._write_compressed, raw_topic, compressed_topic)
                compress = partial(self._write_compressed_image, compressed_topic)
                latch_in_lockstep = camera[0] is topics.IMAGE
                # As in perception, the raw topic is preferred: a Bayer camera's other one is grey.
                self.subscribe_topic(
                    raw_topic, compress, select_sensor_qos, latch_in_lockstep, _FRAME_QUEUE_DEPTH
                )
                fallback = create_fallback_policy(self, raw_topic)
                self.subscribe_topic(
                    compressed_topic,
                    write,
                    fallback,
                    latch_in_lockstep,
                    _FRAME_QUEUE_DEPTH,
                    raw=True,
                )
        for topic in (
            topics.DIAGNOSTICS,
            topics.CLOCK,
            topics.resolve_topic("", topics.ANNOUNCEMENTS),
        ):
            self.subscribe_topic(
                topic, partial(self._write_message, topic), depth=_QUEUE_DEPTH, raw=True
            )
        self.create_steady_timer(1.0, self._bag.flush)
        self.get_logger().info(f"recording into {self._output_directory}")

    def close(self) -> None:
        self._bag.close()
        if self._write_error:
            raise InputError(
                f"{self._output_directory}: {self._write_error.strerror}; the bag ends there"
            )

    def get_diagnostic_status(self) -> NodeStatus:
        return OK, f"recording into {self._output_directory}", {"messages": self._message_count}

    def _write_compressed_image(self, topic: Topic, image: Any) -> None:
        self._write_message(
            topic,
            serialize_message(create_jpeg_message(decode_frame(image), image.header.frame_id)),
        )

    def _write_compressed(self, raw_topic: Topic, compressed_topic: Topic, data: bytes) -> None:
        # The subscription outlasts the discovery of a raw publisher by up to half a second.
        if not self.count_publishers(self.resolve_topic_name(raw_topic.name)):
            self._write_message(compressed_topic, data)

    def _write_once(self, topic: Topic, is_latched: bool, data: bytes) -> None:
        if not self._duplicate_filters[topic.name].is_duplicate(data, is_latched):
            self._write_message(topic._replace(latched=is_latched), data)

    def _write_message(self, topic: Topic, data: bytes) -> None:
        self._pending_messages.append((topic, data))
        # Signal readiness only after every awaited topic has delivered a message. A simulator that
        # starts before discovery completes would overwrite its first frames.
        if self._ready_publisher and self._awaited_topics == {topic}:
            self._ready_publisher.publish(Bool(data=True))
        self._awaited_topics.discard(topic)
        # ROS time is 0 until the first `/clock` message, possibly decades too early, so buffer
        # until then.
        now = self.get_clock().now().nanoseconds
        try:
            while now and self._pending_messages:
                topic, data = self._pending_messages.popleft()
                self._bag.write_serialized(topic.name, topic.type, data, now, topic.latched)
                self._message_count += 1
        except OSError as error:
            self._write_error, self.finished = error, True


NODE = RecorderNode

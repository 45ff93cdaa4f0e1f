"""Writer of a rosbag2 directory with one MCAP file, in the ROS 2 Jazzy format, without ROS."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml
from mcap.writer import Writer

from hmm_imitation.messages import (
    MESSAGE_TYPES,
    STAGE_RECORD_TYPES,
    MessageEncoder,
    serialize_record,
)
from hmm_imitation.messages.definitions import get_message_typestore
from hmm_imitation.recordings.bag.reader import METADATA_RECORD_NAME
from hmm_imitation.recordings.bag.topics import COMPRESSED_IMAGE_TYPE
from hmm_imitation.recordings.format_detection import BAG_METADATA_FILENAME, is_storage_file
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Values
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

_INFINITE_DURATION = {"sec": 9223372036, "nsec": 854775807}


@dataclass
class _Channel:
    id: int
    description: dict[str, Any]
    message_count: int = 0
    last_stamp: int = 0


class BagWriter:
    """An open bag. Use it as a context manager, or call `close`.

    Args:
        directory: Bag directory; created if it is missing.
        main_robot: Namespace that readers select by default.
        replace: Delete an earlier bag in `directory`. A directory that contains other files is
            always rejected.
    """

    def __init__(self, directory: Path, main_robot: str = "", replace: bool = False) -> None:
        _prepare_directory(directory, replace)
        self._directory = directory
        self._main_robot = main_robot.strip("/")
        self._filename = f"{directory.resolve().name.lstrip('.')}_0.mcap"
        self._typestore = get_message_typestore()
        self._encoder = MessageEncoder(self._typestore.types.__getitem__)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, _Channel] = {}
        self._first_stamp: int | None = None
        self._last_flush_stamp = 0
        self._file = (directory / self._filename).open("wb")
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        self._writer.add_metadata(
            "rosbag2", {"serialized_metadata": yaml.safe_dump(self._build_metadata())}
        )
        self._writer.add_metadata(METADATA_RECORD_NAME, {"main_robot": self._main_robot})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write_serialized(
        self, topic: str, type_name: str, data: bytes, stamp: int, latched: bool = False
    ) -> None:
        """Append a CDR-serialized message received at `stamp`, in nanoseconds.

        `latched` sets transient-local durability, and is read on a topic's first message only.
        """
        channel = self._channels.get(topic) or self._add_channel(topic, type_name, latched)
        # Readers sort by receive time, so keep it monotonic per topic if the clock jumps backwards.
        stamp = channel.last_stamp = max(int(stamp), channel.last_stamp)
        channel.message_count += 1
        self._first_stamp = stamp if self._first_stamp is None else min(self._first_stamp, stamp)
        self._writer.add_message(channel.id, stamp, data, stamp, channel.message_count % 2**32)
        if stamp - self._last_flush_stamp >= NANOSECONDS_PER_SECOND:
            self._last_flush_stamp = stamp
            self.flush()

    def write(self, topic: str, record: Any, stamp: int | None = None) -> None:
        """Append `record` with the receive time `stamp`, by default `record.stamp`."""
        type_name = MESSAGE_TYPES[type(record)]
        if isinstance(record, STAGE_RECORD_TYPES):
            data = serialize_record(record, "base_link")
        else:
            message = self._encoder.encode_record(record, "base_link")
            data = bytes(self._typestore.serialize_cdr(message, type_name))
        latched = isinstance(record, Values | GameState)
        stamp = record.stamp if stamp is None else stamp
        self.write_serialized(topic, type_name, data, stamp, latched)

    def write_jpeg(
        self, topic: str, stamp: int, jpeg: bytes, receive_stamp: int | None = None
    ) -> None:
        """Append a JPEG frame captured at `stamp`; `receive_stamp` defaults to `stamp`."""
        message = self._typestore.types[COMPRESSED_IMAGE_TYPE](
            header=self._encoder.encode_header(stamp, "camera"),
            format="bgr8; jpeg compressed bgr8",
            data=np.frombuffer(jpeg, np.uint8),
        )
        data = self._typestore.serialize_cdr(message, COMPRESSED_IMAGE_TYPE)
        self.write_serialized(
            topic,
            COMPRESSED_IMAGE_TYPE,
            bytes(data),
            stamp if receive_stamp is None else receive_stamp,
        )

    def flush(self) -> None:
        """Pass buffered messages to the operating system, so that they survive a crash."""
        self._writer.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """Write the index and `metadata.yaml`."""
        if self._file.closed:
            return
        with self._file:
            metadata = self._build_metadata()
            self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(metadata)})
            self._writer.finish()  # type: ignore[no-untyped-call]
        with write_atomically(self._directory / BAG_METADATA_FILENAME) as temporary_path:
            temporary_path.write_text(
                yaml.safe_dump({"rosbag2_bagfile_information": metadata}), "utf-8"
            )

    def _add_channel(self, topic: str, type_name: str, latched: bool) -> _Channel:
        if type_name not in self._schemas:
            definition, _ = self._typestore.generate_msgdef(type_name, ros_version=2)
            schema = self._writer.register_schema(type_name, "ros2msg", definition.encode())
            self._schemas[type_name] = schema
        type_hash = self._typestore.hash_rihs01(type_name)
        qos = [_build_latched_qos()] if latched else []
        channel_id = self._writer.register_channel(
            topic,
            "cdr",
            self._schemas[type_name],
            {
                "offered_qos_profiles": yaml.safe_dump(qos) if qos else "",
                "topic_type_hash": type_hash,
            },
        )
        description = {
            "name": topic,
            "type": type_name,
            "serialization_format": "cdr",
            "offered_qos_profiles": qos,
            "type_description_hash": type_hash,
        }
        self._channels[topic] = _Channel(channel_id, description)
        return self._channels[topic]

    def _build_metadata(self) -> dict[str, Any]:
        channels = self._channels.values()
        first_stamp = self._first_stamp or 0
        last_stamp = max((channel.last_stamp for channel in channels), default=first_stamp)

        def build_time_range() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first_stamp},
                "duration": {"nanoseconds": last_stamp - first_stamp},
                "message_count": sum(channel.message_count for channel in channels),
            }

        return {
            "version": 9,
            "storage_identifier": "mcap",
            **build_time_range(),
            "topics_with_message_count": [
                {"topic_metadata": channel.description, "message_count": channel.message_count}
                for channel in channels
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._filename],
            "files": [{"path": self._filename, **build_time_range()}],
            "custom_data": {"main_robot": self._main_robot},
            "ros_distro": "jazzy",
        }


def _build_latched_qos() -> dict[str, Any]:
    return {
        "history": "keep_last",
        "depth": 1,
        "reliability": "reliable",
        "durability": "transient_local",
        "deadline": dict(_INFINITE_DURATION),
        "lifespan": dict(_INFINITE_DURATION),
        "liveliness": "automatic",
        "liveliness_lease_duration": dict(_INFINITE_DURATION),
        "avoid_ros_namespace_conventions": False,
    }


def _prepare_directory(directory: Path, replace: bool) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    files = list(directory.iterdir())
    has_only_bag_files = all(
        file.name == BAG_METADATA_FILENAME or is_storage_file(file) for file in files
    )
    if files and not (replace and has_only_bag_files):
        raise InputError(f"{directory}: is not empty; record into a new directory")
    for file in files:
        file.unlink()

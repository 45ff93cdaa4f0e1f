"""Reader of a rosbag2 directory, a single rosbag2 storage file, or a ROS 1 bag.

Topics and messages come from the storage files. `metadata.yaml` supplies only the file list and the
declared message count, because it is often missing, outdated or inconsistent.
"""

import os
import shutil
import struct
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml
import zstandard

from hmm_imitation.recordings.bag.storage import mcap_file, ros1_file, sqlite_file
from hmm_imitation.recordings.bag.storage.base import (
    ProblemCallback,
    SerializedMessage,
    Storage,
    TopicInfo,
    decompress_block,
)
from hmm_imitation.recordings.format_detection import BAG_METADATA_FILENAME, is_storage_file
from hmm_imitation.recordings.limits import (
    MAX_COMPRESSION_RATIO,
    MAX_METADATA_BYTES,
    MAX_RECORD_BYTES,
    MAX_STORAGE_BYTES,
)
from hmm_imitation.recordings.natural_sort import make_natural_sort_key
from hmm_imitation.world.errors import InputError

METADATA_RECORD_NAME = "hmm_imitation"
"""Name of the MCAP metadata record in which `BagWriter` stores the main robot."""
_METADATA_ERRORS = (
    OSError,
    yaml.YAMLError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class BagReader:
    """Topics and messages of a bag.

    Attributes:
        topics: Type and durability by topic name.
        files: Storage files in reading order.
        main_robot: Namespace that is selected by default; empty in third-party bags.
        declared_message_count: Message count in `metadata.yaml`; 0 if it was not read.
        notes: Warnings about unreadable data; the list grows during reading.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.topics: dict[str, TopicInfo] = {}
        self.malformed_messages: defaultdict[str, set[int]] = defaultdict(set)
        """The hash of each dropped entry by topic; reading a topic again does not count twice."""
        self.main_robot = ""
        self.declared_message_count = 0
        path.stat()
        self.files = (
            [path]
            if path.is_file() and path.name != BAG_METADATA_FILENAME
            else self._list_storage_files()
        )
        self._storages = [storage for file in self.files if (storage := self._open_storage(file))]
        for storage in self._storages:
            self.topics |= storage.topics
            if isinstance(storage, mcap_file.McapFile):
                self.main_robot = storage.metadata.get(METADATA_RECORD_NAME, {}).get(
                    "main_robot", ""
                )
        if not self.topics and self.notes:
            raise InputError(f"{self.notes[-1].split(';')[0]}; nothing in the bag can be read")
        self.is_ros1 = any(isinstance(storage, ros1_file.Ros1File) for storage in self._storages)

    def read(self, topics: Collection[str] | None = None) -> Iterator[SerializedMessage]:
        """Yield every complete message on `topics` (all if None), in recording order."""
        for storage in self._storages:
            for entry in storage.read(self.topics if topics is None else topics):
                # No CDR message starts with the zstd magic, so this detects compression without
                # metadata.
                if entry.data.startswith(_ZSTD_MAGIC):
                    entry = entry._replace(data=decompress_block(entry.data, "zstd", self.path))
                yield entry

    def get_cdr_bytes(self, entry: SerializedMessage) -> bytes:
        """Return the message in ROS 2's CDR serialization and in the current layout of its type."""
        return bytes(self._convert_message(entry, "upgrade_cdr"))

    def decode_message(self, entry: SerializedMessage) -> Any:
        """Deserialize a message of a standard or `hmm_imitation` type, or raise `InputError`."""
        return self._convert_message(entry, "deserialize_cdr")

    def add_note(self, text: str) -> None:
        """Append `text` to `notes` unless it is already there."""
        if text not in self.notes:
            self.notes.append(text)

    def _convert_message(self, entry: SerializedMessage, conversion: str) -> Any:
        # Imported lazily: the type store is slow to load, and `info` counts messages without it.
        from rosbags.serde import SerdeError

        from hmm_imitation.messages import released_layouts
        from hmm_imitation.messages.definitions import get_message_typestore

        type_name, data = self.topics[entry.topic].type, entry.data
        try:
            if self.is_ros1:
                data = bytes(get_message_typestore().ros1_to_cdr(data, type_name))
            return getattr(released_layouts, conversion)(data, type_name)
        except (SerdeError, struct.error, AssertionError, LookupError, ValueError):
            raise InputError(f"not a valid {type_name} message") from None

    def _list_storage_files(self) -> list[Path]:
        directory = self.path if self.path.is_dir() else self.path.parent
        try:
            metadata = yaml.safe_load(
                _read_prefix(directory / BAG_METADATA_FILENAME, MAX_METADATA_BYTES)
            )
            metadata = metadata["rosbag2_bagfile_information"]
            # Old bags prefix each file with the directory's name, which may have changed since.
            files = [directory / Path(name).name for name in metadata["relative_file_paths"]]
            self.declared_message_count = int(metadata.get("message_count", 0))
        except _METADATA_ERRORS:
            self.add_note(
                f"{directory}: has no readable {BAG_METADATA_FILENAME}, "
                "as when a recorder is killed; its storage files are read"
            )
            files = []
        if not any(map(os.path.isfile, files)):
            storage_files = set(filter(is_storage_file, directory.iterdir()))
            # A recorder killed during compression leaves the original file and a partial copy.
            files = [file for file in storage_files if file.with_suffix("") not in storage_files]
            files.sort(key=lambda file: make_natural_sort_key(file.name))
        if not files:
            raise InputError(f"{directory}: has no .mcap or .db3 file; copy the whole bag")
        return files

    def _open_storage(self, file: Path) -> Storage | None:
        def report_problem(problem: str) -> None:
            self.add_note(f"{file}: {problem}")

        if not os.path.isfile(file):  # noqa: PTH113 - a listed name may be too long for Path
            report_problem("is missing; its messages are skipped")
            return None
        path = file
        if _read_prefix(file).startswith(_ZSTD_MAGIC):
            path = self._create_temporary_directory() / file.stem
            _decompress_file(file, path, report_problem)
        magic = _read_prefix(path)
        if magic.startswith(mcap_file.MAGIC):
            return mcap_file.McapFile(path, report_problem)
        if magic.startswith(sqlite_file.MAGIC):
            return sqlite_file.SqliteFile(path, report_problem, self._create_temporary_directory())
        if magic.startswith(ros1_file.MAGIC):
            return ros1_file.Ros1File(path, report_problem)
        report_problem("is not an MCAP, SQLite or ROS 1 bag file" if magic else "is empty")
        return None

    def _create_temporary_directory(self) -> Path:
        directory = tempfile.mkdtemp(prefix="hmm-imitation-")
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        return Path(directory)


def _read_prefix(path: Path, size: int = 18) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _decompress_file(
    compressed_path: Path, output_path: Path, report_problem: ProblemCallback
) -> None:
    """Decompress a zstd file, subject to the size and ratio limits."""
    max_bytes = min(
        MAX_STORAGE_BYTES,
        max(MAX_RECORD_BYTES, MAX_COMPRESSION_RATIO * compressed_path.stat().st_size),
    )
    size_error = InputError(
        f"{compressed_path}: decompresses to more than {max_bytes >> 20} MiB; "
        "if that size is expected, run zstd -d first"
    )
    with compressed_path.open("rb") as source, output_path.open("wb") as target:
        try:
            if zstandard.frame_content_size(_read_prefix(compressed_path)) > max_bytes:
                raise size_error
            for chunk in zstandard.ZstdDecompressor().read_to_iter(source):
                if target.tell() + len(chunk) > max_bytes:
                    raise size_error
                target.write(chunk)
        except zstandard.ZstdError:
            report_problem("is damaged; only the part that decompresses is read")

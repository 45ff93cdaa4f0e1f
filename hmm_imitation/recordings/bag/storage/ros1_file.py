"""Reader of ROS 1 bags in format 2.0, including those without an index.

Record iteration is implemented here, because `rosbags` requires the index and does not limit a
chunk's decompressed size.
"""

import io
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hmm_imitation.recordings.bag.storage.base import (
    ProblemCallback,
    SerializedMessage,
    TopicInfo,
    decompress_block,
    merge_by_stamp,
    parse_topic_info,
)
from hmm_imitation.recordings.limits import MAX_RECORD_BYTES
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

MAGIC = b"#ROSBAG V2.0\n"
_OP_MESSAGE, _OP_CHUNK, _OP_CHUNK_INFO, _OP_CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_MAX_HEADER_BYTES = 2**20
_UNKNOWN_START_STAMP = 2**64
HeaderFields = dict[bytes, bytes]


class _Record(NamedTuple):
    """Header and byte range of a record. In a truncated file the data may extend past the end."""

    record_offset: int
    header: HeaderFields
    data_offset: int
    data_length: int


class Ros1File:
    """The topics and messages of one `.bag` file. Messages use ROS 1 serialization, not CDR."""

    def __init__(self, path: Path, report_problem: ProblemCallback) -> None:
        self.topics: dict[str, TopicInfo] = {}
        self._path, self._report_problem = path, report_problem
        self._topic_by_connection_id: dict[bytes, str] = {}
        self._chunks: list[_Record] = []
        self._start_stamp_by_offset: dict[int, int] = {}
        with path.open("rb") as file:
            if not self._scan_file(file):
                report_problem(
                    "is truncated or has no index, as when a recorder is killed; "
                    "only complete messages are read"
                )
                for chunk in self._chunks:
                    for header, data in self._iter_chunk_records(file, chunk):
                        self._parse_connection(header, data)
        self._chunks.sort(key=self._get_start_stamp)

    def read(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield every complete message on `topics` in chronological order."""
        selected_topics = {
            connection_id: name
            for connection_id, name in self._topic_by_connection_id.items()
            if name in topics
        }

        def iter_messages(chunk: _Record) -> Iterator[SerializedMessage]:
            for header, data in self._iter_chunk_records(file, chunk):
                if header.get(b"op") == _OP_MESSAGE and header.get(b"conn") in selected_topics:
                    yield SerializedMessage(
                        selected_topics[header[b"conn"]],
                        _parse_stamp(header.get(b"time", b"")),
                        data,
                    )

        with self._path.open("rb") as file:
            chunks = self._chunks if selected_topics else ()
            yield from merge_by_stamp(
                (self._get_start_stamp(chunk_record), iter_messages(chunk_record))
                for chunk_record in chunks
            )

    def _get_start_stamp(self, chunk: _Record) -> int:
        return self._start_stamp_by_offset.get(chunk.record_offset, _UNKNOWN_START_STAMP)

    def _scan_file(self, file: BinaryIO) -> bool:
        """List the chunks without decompressing them; return whether the index is complete."""
        file_size, end = file.seek(0, io.SEEK_END), len(MAGIC)
        for record in _iter_records(file, end):
            _, header, data_offset, length = record
            end = data_offset + length
            if header.get(b"op") == _OP_CHUNK:
                # The recorder writes a chunk's length only when it closes the chunk.
                self._chunks.append(record._replace(data_length=length or file_size - data_offset))
                if not length:
                    return False
            elif header.get(b"op") == _OP_CHUNK_INFO:
                record_offset = int.from_bytes(header.get(b"chunk_pos", b""), "little")
                self._start_stamp_by_offset[record_offset] = _parse_stamp(
                    header.get(b"start_time", b"")
                )
            elif end <= file_size:
                self._parse_connection(header, file.read(min(length, _MAX_HEADER_BYTES)))
        return end == file_size and all(
            chunk.record_offset in self._start_stamp_by_offset for chunk in self._chunks
        )

    def _parse_connection(self, header: HeaderFields, data: bytes) -> None:
        if header.get(b"op") == _OP_CONNECTION:
            name, fields = (
                header.get(b"topic", b"").decode(errors="replace"),
                _parse_header_fields(data),
            )
            self._topic_by_connection_id[header.get(b"conn", b"")] = name
            type_name = parse_topic_info(fields.get(b"type", b"").decode(errors="replace")).type
            self.topics[name] = TopicInfo(type_name, fields.get(b"latching") == b"1")

    def _iter_chunk_records(
        self, file: BinaryIO, chunk: _Record
    ) -> Iterator[tuple[HeaderFields, bytes]]:
        file.seek(chunk.data_offset)
        compressed = file.read(min(chunk.data_length, MAX_RECORD_BYTES))
        content = decompress_block(
            compressed, chunk.header.get(b"compression", b"").decode("latin-1"), self._path
        )
        end = 0
        for _, header, data_offset, length in _iter_records(io.BytesIO(content), 0):
            if data_offset + length <= len(content):
                end = data_offset + length
                yield header, content[data_offset:end]
        declared_size = int.from_bytes(chunk.header.get(b"size", b""), "little")
        if end != declared_size and chunk.record_offset in self._start_stamp_by_offset:
            self._report_problem(
                f"has a damaged chunk at byte {chunk.record_offset}; the rest of the chunk is"
                " skipped"
            )


def _iter_records(file: BinaryIO, record_offset: int) -> Iterator[_Record]:
    """Yield each record with a complete header, with `file` positioned at the record's data."""
    while True:
        file.seek(record_offset)
        header_size = int.from_bytes(file.read(4), "little")
        if (
            not 0 < header_size <= _MAX_HEADER_BYTES
            or len(header := file.read(header_size + 4)) < header_size + 4
        ):
            return
        data_offset, length = (
            record_offset + header_size + 8,
            int.from_bytes(header[header_size:], "little"),
        )
        yield _Record(
            record_offset, _parse_header_fields(header[:header_size]), data_offset, length
        )
        record_offset = data_offset + length


def _parse_header_fields(header: bytes) -> HeaderFields:
    fields, end = {}, 0
    while (start := end + 4) <= len(header):
        end = start + int.from_bytes(header[end:start], "little")
        name, _, value = header[start:end].partition(b"=")
        fields[name] = value
    return fields


def _parse_stamp(time_bytes: bytes) -> int:
    seconds, nanoseconds = struct.unpack_from("<II", time_bytes.ljust(8, b"\0"))
    return int(seconds * NANOSECONDS_PER_SECOND + nanoseconds)

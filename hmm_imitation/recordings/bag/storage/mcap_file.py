"""Reader of MCAP files, including those without an index or truncated inside a chunk.

The `mcap` library parses schema, channel and metadata records. Record iteration is implemented
here, because the library's readers discard a whole chunk, or the rest of the file, at the first
error.
"""

import io
import struct
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, Schema

from hmm_imitation.recordings.bag.storage.base import (
    ProblemCallback,
    SerializedMessage,
    TopicInfo,
    decompress_block,
    merge_by_stamp,
    parse_topic_info,
)
from hmm_imitation.recordings.limits import MAX_RECORD_BYTES

MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEADER = struct.Struct("<BQ")
_MESSAGE_HEADER = struct.Struct("<HIQQ")
_CHUNK_HEADER = struct.Struct("<QQQII")
_DEFINITION_OPCODES = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA)
_MAX_UNCHUNKED_BLOCK_BYTES = 2**20


class _Block(NamedTuple):
    """Earliest stamp and byte range of a chunk's body, or of consecutive unchunked messages."""

    start_stamp: int
    offset: int
    length: int
    is_chunk: bool


class McapFile:
    """The topics, metadata records and messages of one MCAP file."""

    def __init__(self, path: Path, report_problem: ProblemCallback) -> None:
        self.topics: dict[str, TopicInfo] = {}
        self.metadata: dict[str, dict[str, str]] = {}
        self._path, self._report_problem = path, report_problem
        self._type_by_schema_id: dict[int, str] = {}
        self._topic_by_channel_id: dict[int, str] = {}
        self._blocks: list[_Block] = []
        with path.open("rb") as file:
            has_footer = self._scan_file(file)
            if not (has_footer and self.topics and self._type_by_schema_id):
                for block in self._blocks:
                    for opcode, body in self._iter_records(file, block):
                        self._parse_definition(opcode, body)
        self._blocks.sort()

    def read(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield every complete message on `topics` in chronological order."""
        selected_topics = {
            channel_id: name
            for channel_id, name in self._topic_by_channel_id.items()
            if name in topics
        }

        def iter_messages(block: _Block) -> Iterator[SerializedMessage]:
            for opcode, body in self._iter_records(file, block):
                if opcode == Opcode.MESSAGE and len(body) >= _MESSAGE_HEADER.size:
                    channel, _, stamp, _ = _MESSAGE_HEADER.unpack_from(body)
                    if channel in selected_topics:
                        yield SerializedMessage(
                            selected_topics[channel], stamp, bytes(body[_MESSAGE_HEADER.size :])
                        )

        with self._path.open("rb") as file:
            blocks = self._blocks if selected_topics else ()
            yield from merge_by_stamp((block.start_stamp, iter_messages(block)) for block in blocks)

    def _scan_file(self, file: BinaryIO) -> bool:
        """Index the blocks without decompressing them; return whether the footer was reached."""
        file_size, offset = file.seek(0, io.SEEK_END), len(MAGIC)
        while offset + _RECORD_HEADER.size <= file_size:
            file.seek(offset)
            opcode, length = _RECORD_HEADER.unpack(file.read(_RECORD_HEADER.size))
            body_offset, end = offset + _RECORD_HEADER.size, offset + _RECORD_HEADER.size + length
            if opcode == Opcode.FOOTER:
                return True
            available_bytes = min(length, file_size - body_offset)
            if opcode == 0 or (available_bytes > MAX_RECORD_BYTES and opcode != Opcode.ATTACHMENT):
                break
            if opcode == Opcode.CHUNK and available_bytes >= _CHUNK_HEADER.size:
                self._blocks.append(
                    _Block(
                        _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))[0],
                        body_offset,
                        available_bytes,
                        True,
                    )
                )
            if end > file_size:
                break
            if opcode == Opcode.MESSAGE and length >= _MESSAGE_HEADER.size:
                self._add_unchunked_message(
                    _MESSAGE_HEADER.unpack(file.read(_MESSAGE_HEADER.size))[2], offset, end
                )
            elif opcode in _DEFINITION_OPCODES:
                self._parse_definition(opcode, memoryview(file.read(length)))
            offset = end
        self._report_problem(
            f"is truncated or damaged at byte {offset} of {file_size}, "
            "as when a recorder is killed; only complete messages are read"
        )
        return False

    def _add_unchunked_message(self, stamp: int, offset: int, end: int) -> None:
        last_block = self._blocks[-1] if self._blocks else None
        if (
            last_block
            and not last_block.is_chunk
            and end - last_block.offset < _MAX_UNCHUNKED_BLOCK_BYTES
        ):
            self._blocks[-1] = _Block(
                min(stamp, last_block.start_stamp),
                last_block.offset,
                end - last_block.offset,
                False,
            )
        else:
            self._blocks.append(_Block(stamp, offset, end - offset, False))

    def _parse_definition(self, opcode: int, body: memoryview) -> None:
        """Register a schema, channel or metadata record; ignore other opcodes."""
        if opcode not in _DEFINITION_OPCODES:
            return
        stream = ReadDataStream(io.BytesIO(body))
        try:
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(stream)
                self._type_by_schema_id[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(stream)
                self._topic_by_channel_id[channel.id] = channel.topic
                self.topics[channel.topic] = parse_topic_info(
                    self._type_by_schema_id.get(channel.schema_id, ""),
                    channel.metadata.get("offered_qos_profiles", ""),
                )
            else:
                record = Metadata.read(stream)
                self.metadata[record.name] = record.metadata
        except (McapError, struct.error, ValueError):
            self._report_problem(
                "has a damaged schema, channel or metadata record; a topic's messages may be"
                " skipped"
            )

    def _iter_records(self, file: BinaryIO, block: _Block) -> Iterator[tuple[int, memoryview]]:
        file.seek(block.offset)
        data = file.read(block.length)
        content = memoryview(self._decompress_chunk(data, block.offset) if block.is_chunk else data)
        offset = 0
        while offset + _RECORD_HEADER.size <= len(content):
            opcode, length = _RECORD_HEADER.unpack_from(content, offset)
            offset += _RECORD_HEADER.size + length
            if offset <= len(content):
                yield opcode, content[offset - length : offset]

    def _decompress_chunk(self, chunk: bytes, offset: int) -> bytes:
        _, _, size, checksum, name_length = _CHUNK_HEADER.unpack_from(chunk)
        name_end = _CHUNK_HEADER.size + name_length
        compressed_size = int.from_bytes(chunk[name_end : name_end + 8], "little")
        compressed = chunk[name_end + 8 : name_end + 8 + compressed_size]
        if not compressed:
            return b""
        content = decompress_block(
            compressed, chunk[_CHUNK_HEADER.size : name_end].decode("latin-1"), self._path
        )
        is_truncated = len(compressed) < compressed_size
        if not is_truncated and (
            len(content) != size or (checksum and zlib.crc32(content) != checksum)
        ):
            self._report_problem(f"has a damaged chunk at byte {offset}; its messages are skipped")
            return b""
        return content

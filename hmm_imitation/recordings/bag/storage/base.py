"""Interface and helpers shared by the storage file readers."""

import bz2
import heapq
import io
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple, Protocol

import lz4.frame
import zstandard

from hmm_imitation.recordings.limits import MAX_RECORD_BYTES
from hmm_imitation.world.errors import InputError

ProblemCallback = Callable[[str], None]
"""Called with a description of data that could not be read."""


class TopicInfo(NamedTuple):
    """A topic's message type, as `package/msg/Name`, and whether it is transient-local."""

    type: str
    latched: bool = False


class SerializedMessage(NamedTuple):
    """A serialized message. `stamp` is its receive time in nanoseconds."""

    topic: str
    stamp: int
    data: bytes


class Storage(Protocol):
    """Reader of one storage file of a bag."""

    topics: dict[str, TopicInfo]

    def read(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield every complete message on `topics` in chronological order."""


def parse_topic_info(type_name: str, offered_qos: str = "") -> TopicInfo:
    """Normalize a topic's type and QoS. Old bags omit `msg/` and store durability as a number."""
    if type_name.count("/") == 1:
        type_name = type_name.replace("/", "/msg/")
    return TopicInfo(type_name, "durability: 1" in offered_qos or "transient_local" in offered_qos)


def merge_by_stamp(
    blocks: Iterable[tuple[int, Iterable[SerializedMessage]]],
) -> Iterator[SerializedMessage]:
    """Merge blocks that may overlap in time into one chronological stream.

    Args:
        blocks: Pairs of a block's earliest stamp and its messages, sorted by that stamp.
    """
    heap: list[tuple[int, int, SerializedMessage]] = []
    tie_breaker = count()
    for start_stamp, entries in blocks:
        while heap and heap[0][0] <= start_stamp:
            yield heapq.heappop(heap)[2]
        for entry in entries:
            heapq.heappush(heap, (entry.stamp, next(tie_breaker), entry))
    while heap:
        yield heapq.heappop(heap)[2]


_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], Any]] = {
    "zstd": lambda compressed: zstandard.ZstdDecompressor().stream_reader(compressed),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


def decompress_block(data: bytes, compression: str, source: object) -> bytes:
    """Decompress `data`, returning the readable prefix if its end is truncated or corrupt.

    Args:
        data: Compressed block.
        compression: `zstd`, `lz4` or `bz2`; `none` or empty for uncompressed data.
        source: File named in error messages.

    Raises:
        InputError: If `compression` is unknown, or the output exceeds `MAX_RECORD_BYTES`.
    """
    if compression in ("", "none"):
        return data
    if compression not in _DECOMPRESSORS:
        raise InputError(f"{source}: has the unknown compression {compression!r:.40}")
    chunks, byte_count = [], 0
    try:
        with _DECOMPRESSORS[compression](io.BytesIO(data)) as stream:
            while byte_count <= MAX_RECORD_BYTES and (chunk := stream.read1(2**20)):
                chunks.append(chunk)
                byte_count += len(chunk)
    except (EOFError, OSError, RuntimeError, zstandard.ZstdError):
        pass  # The caller detects the truncated content.
    if byte_count > MAX_RECORD_BYTES:
        raise InputError(
            f"{source}: a block decompresses to more than {MAX_RECORD_BYTES >> 20} MiB"
        )
    return b"".join(chunks)

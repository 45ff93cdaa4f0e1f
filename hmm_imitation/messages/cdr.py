"""Reads and writes plain CDR, the serialization of ROS 2 messages.

After a header of four bytes, each number is aligned to its size. A sequence starts with its length
as a uint32, and so does a string, whose length includes a final zero byte.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from struct import Struct, calcsize
from typing import Any

import numpy as np

from hmm_imitation.messages.decoding import MAX_MAGNITUDE, validate_magnitude
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Body, create_tuple

HEADER_SIZE = 4
_LITTLE_ENDIAN_HEADER = b"\0\1\0\0"
_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_BODY_FORMAT = "6d"


class CdrReader:
    """Reads the fields of one message in order. Reading past its end raises `struct.error`.

    Attributes:
        data: The message without its header.
        offset: Index in `data` of the next byte to read.
        byte_order: `<` or `>`, as in `struct`.
    """

    def __init__(self, message: bytes) -> None:
        if message[:2] not in _BYTE_ORDERS:
            raise InputError(f"its header {message[:2].hex()} is not that of plain CDR")
        self.data, self.offset = message[HEADER_SIZE:], 0
        self.byte_order = _BYTE_ORDERS[message[:2]]
        self._unpack_length = _get_layout(self.byte_order, "I")[0].unpack_from
        self._unpack_body = _get_layout(self.byte_order, _BODY_FORMAT)[0].unpack_from

    def read_numbers(self, struct_format: str) -> tuple[Any, ...]:
        """Read numbers that have no padding between them, such as `3d?`."""
        layout, alignment = _get_layout(self.byte_order, struct_format)
        start = self.offset + -self.offset % alignment
        self.offset = start + layout.size
        return layout.unpack_from(self.data, start)

    def read_length(self, description: str, max_length: int) -> int:
        """Read the length of a sequence, which `description` names if it exceeds `max_length`."""
        start = self.offset + 3 & -4
        length: int = self._unpack_length(self.data, start)[0]
        if length > max_length:
            raise InputError(f"{length} {description}, but at most {max_length} are allowed")
        self.offset = start + 4
        return length

    def read_string(self) -> str:
        """Read a string; invalid UTF-8 raises `UnicodeDecodeError`."""
        start = (self.offset + 3 & -4) + 4
        self.offset = end = start + self._unpack_length(self.data, start - 4)[0]
        if end > len(self.data):
            raise InputError("a string is longer than the message")
        return self.data[start : end - 1].decode()

    def read_floats(self, description: str) -> Floats:
        """Read a `float64[]`."""
        length = self.read_length(description, len(self.data) // 8)
        numbers = np.empty(length)
        if length:
            start = self.offset + 7 & -8
            self.offset = start + 8 * length
            if self.offset > len(self.data):
                raise InputError(f"{description} are longer than the message")
            numbers[:] = np.frombuffer(self.data, f"{self.byte_order}f8", length, start)
        return numbers

    def read_bodies(self, description: str, max_length: int) -> list[Body]:
        """Read and validate a `Body[]`. The loop is inlined: ten robots' views have 90 bodies."""
        length, bodies = self.read_length(description, max_length), []
        data, offset = self.data, self.offset
        for _ in range(length):
            end = offset + 4 + self._unpack_length(data, offset)[0]
            start = end + 7 & -8
            x, y, vx, vy, sigma, age = self._unpack_body(data, start)
            if not math.hypot(x, y, vx, vy, sigma, age) < MAX_MAGNITUDE:
                validate_magnitude("a body", x, y, vx, vy, sigma, age)
            name = data[offset + 4 : end - 1].decode()
            bodies.append(create_tuple(Body, (name, x, y, vx, vy, sigma, age)))
            offset = start + 48
        self.offset = offset
        return bodies


class CdrWriter:
    """Appends the fields of one message, little-endian. NumPy scalars are accepted.

    Attributes:
        data: The message without its header.
    """

    def __init__(self) -> None:
        self.data = bytearray()

    def build_message(self) -> bytes:
        """Return the serialized message."""
        return _LITTLE_ENDIAN_HEADER + self.data

    def write_numbers(self, struct_format: str, *numbers: float) -> None:
        """Write `numbers`, which have no padding between them in `struct_format`."""
        layout, alignment = _get_layout("<", struct_format)
        self.data += bytes(-len(self.data) % alignment) + layout.pack(*numbers)

    def write_length(self, items: Sequence[object]) -> None:
        """Write the length of the sequence `items`, whose items have to follow."""
        self.write_numbers("I", len(items))

    def write_strings(self, *texts: str) -> None:
        """Write a string field for each of `texts`."""
        for text in texts:
            self.data += _encode_string(text, len(self.data) % 4, 1)

    def write_floats(self, numbers: Sequence[float] | Floats) -> None:
        """Write a `float64[]`."""
        self.write_numbers("I", len(numbers))
        if len(numbers):
            self.data += bytes(-len(self.data) % 8) + np.asarray(numbers, "<f8").tobytes()

    def write_bodies(self, bodies: Iterable[Body | None]) -> None:
        """Write a `Body[]` of those `bodies` that are not None."""
        data, present_bodies = self.data, [body for body in bodies if body]
        data += bytes(-len(data) % 4) + len(present_bodies).to_bytes(4, "little")
        for body in present_bodies:
            data += _encode_string(body[0], len(data) % 8, 8)
            data += _pack_body(*body[1:])


@cache
def _get_layout(byte_order: str, struct_format: str) -> tuple[Struct, int]:
    """Return the `Struct` and the alignment of its first number."""
    return Struct(byte_order + struct_format), calcsize("<" + struct_format.lstrip("0123456789")[0])


@lru_cache(1024)
def _encode_string(text: str, offset: int, next_alignment: int) -> bytes:
    """Return a string field at `offset`, with the padding before and after it."""
    content = text.encode() + b"\0"
    field = bytes(-offset % 4) + len(content).to_bytes(4, "little") + content
    return field + bytes(-(offset + len(field)) % next_alignment)


_pack_body = _get_layout("<", _BODY_FORMAT)[0].pack

"""The RefBox's framing: in both directions, a JSON object followed by a NUL byte."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hmm_imitation.world.text import replace_unprintable

MAX_FRAME_BYTES = 100_000
"""The RefBox's own limit for the frames that it receives."""
_MAX_TEXT_LENGTH = 80


class RefBoxCommand(NamedTuple):
    """A command. `target_team` is empty if it concerns both teams."""

    command: str
    target_team: str = ""
    robot_id: int | None = None


class MalformedFrame(NamedTuple):
    """A frame that was dropped, and why."""

    reason: str


class FrameDecoder:
    """Splits one connection's byte stream into commands."""

    def __init__(self) -> None:
        self._buffer = b""

    def decode_bytes(self, data: bytes) -> Iterator[RefBoxCommand | MalformedFrame]:
        """Yield one item for each frame that `data` completes, except blank ones."""
        *frames, remainder = (self._buffer + data).split(b"\0")
        self._buffer = remainder[: MAX_FRAME_BYTES + 1]
        return (_decode_frame(frame) for frame in frames if frame.strip() or _is_oversized(frame))


def encode_frame(content: Mapping[str, object]) -> bytes:
    """Return `content` as compact ASCII JSON with its terminator."""
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode("ascii") + b"\0"


def _is_oversized(frame: bytes) -> bool:
    return len(frame) > MAX_FRAME_BYTES


def _decode_frame(frame: bytes) -> RefBoxCommand | MalformedFrame:
    if _is_oversized(frame):
        return MalformedFrame(f"a frame exceeds {MAX_FRAME_BYTES} bytes")
    try:
        content = json.loads(frame.decode("ascii", "replace"))
    except (ValueError, RecursionError):
        return MalformedFrame(f"{frame[:_MAX_TEXT_LENGTH]!r} is not JSON")
    match content:
        case {"command": str(command)} if isinstance(team := content.get("targetTeam") or "", str):
            robot_id = content.get("robotID")
            return RefBoxCommand(
                replace_unprintable(command.strip()[:_MAX_TEXT_LENGTH]),
                replace_unprintable(team.strip()[:_MAX_TEXT_LENGTH]),
                robot_id if isinstance(robot_id, int) else None,
            )
    return MalformedFrame(f"{frame[:_MAX_TEXT_LENGTH]!r} lacks a string command or targetTeam")

"""Parser of the RefBox's log files, in a directory or a zip archive.

`NAME.msl` has the referee's commands. `NAME.A.msl` and `NAME.B.msl` have each team's world states.
"""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

from hmm_imitation.recordings.limits import MAX_MATCH_LOG_BYTES, MAX_WORLD_STATE_CHARS
from hmm_imitation.recordings.refbox.calls import (
    NANOSECONDS_PER_MILLISECOND,
    PlayInterval,
    find_play_intervals,
    parse_calls,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.referee import RefereeCall

REFEREE_PART = ""
"""Key of the referee's file among a log's parts; the other keys are `A` and `B`."""

_FILENAME_PATTERN = re.compile(r"([^.].*?)(?:\.([AB]|merged))?\.msl", re.IGNORECASE)
_WORLD_STATE_PATTERN = re.compile(r'"worldstate"\s*:\s*')
_TIMESTAMP_PATTERN = re.compile(r'"timestamp"\s*:\s*(\d{1,13})\b')
_TEAM_NAME_PATTERN = re.compile(r'"teamName"\s*:\s*"([^"]*)"')
_PREAMBLE_CHARS = 400
"""Number of characters before a world state that are searched for its timestamp and team name."""
_READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError)


class RefboxFiles:
    """The files of one match's log. `notes` lists data that could not be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.team_names: dict[str, str] = {}
        self._is_zip = path.suffix.lower() == ".zip" and path.is_file()
        sizes = self._list_file_sizes()
        parts_by_match: dict[str, dict[str, str]] = {}
        for name in sizes:
            # A merged log only repeats the two team files.
            if (pattern_match := _FILENAME_PATTERN.fullmatch(PurePosixPath(name).name)) and len(
                pattern_match[2] or ""
            ) < 2:
                parts_by_match.setdefault(pattern_match[1], {})[
                    (pattern_match[2] or REFEREE_PART).upper()
                ] = name
        if path_match := _FILENAME_PATTERN.fullmatch(path.name):
            parts_by_match = {path_match[1]: parts_by_match.get(path_match[1], {})}
        if len(parts_by_match) != 1:
            description = (
                f"several matches ({', '.join(sorted(parts_by_match)[:8])})"
                if parts_by_match
                else "no match"
            )
            raise InputError(
                f"{path}: contains {description}; specify one match's .msl file or zip archive"
            )
        (self._parts,) = parts_by_match.values()
        if not self._parts:
            raise InputError(f"{path}: is a merged log; its .A.msl and .B.msl files are needed")
        if sum(sizes[name] for name in self._parts.values()) > MAX_MATCH_LOG_BYTES:
            raise InputError(
                f"{path}: a match log may unpack to at most {MAX_MATCH_LOG_BYTES >> 30} GiB"
            )
        self.teams = sorted(set(self._parts) - {REFEREE_PART})

    def read_referee_log(self) -> tuple[list[RefereeCall], list[PlayInterval] | None]:
        """Return the referee's calls and the running play, which is None if the file is missing."""
        if REFEREE_PART not in self._parts:
            return [], None
        with self._open_part(REFEREE_PART) as file:
            calls = parse_calls(iter(lambda: file.readline(MAX_WORLD_STATE_CHARS), ""))
        return calls, find_play_intervals(calls)

    def iter_world_states(
        self, team: str, stamp_filter: Callable[[int], bool]
    ) -> Iterator[tuple[int, Any]]:
        """Yield (stamp, parsed JSON) for `team`'s world states that pass `stamp_filter`, in file
        order.

        Each state is parsed separately, so rejected states cost little, and a corrupt state or a
        truncated file loses no other state.
        """
        decoder, corrupt_count = json.JSONDecoder(), 0
        with self._open_part(team) as file:
            for text, start, end in _scan_world_states(file):
                preamble = text[max(start - _PREAMBLE_CHARS, 0) : start]
                if team not in self.team_names and (names := _TEAM_NAME_PATTERN.findall(preamble)):
                    self.team_names[team] = names[-1]
                try:
                    stamp = (
                        int(_TIMESTAMP_PATTERN.findall(preamble)[-1]) * NANOSECONDS_PER_MILLISECOND
                    )
                    if stamp_filter(stamp):
                        yield stamp, decoder.raw_decode(text[end : end + MAX_WORLD_STATE_CHARS])[0]
                except (IndexError, ValueError, RecursionError):
                    corrupt_count += 1
        if corrupt_count:
            self.notes.append(
                f"{self.path}: {corrupt_count} world states of team {team} are cut off or damaged"
            )

    def _list_file_sizes(self) -> dict[str, int]:
        """Return the uncompressed size in bytes of each candidate file, by name."""
        if not self._is_zip:
            directory = self.path if self.path.is_dir() else self.path.parent
            return {
                file.as_posix(): file.stat().st_size
                for file in directory.iterdir()
                if _FILENAME_PATTERN.fullmatch(file.name)
            }
        try:
            with zipfile.ZipFile(self.path) as archive:
                return {entry.filename: entry.file_size for entry in archive.infolist()}
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
            raise InputError(
                f"{self.path}: is damaged or not a zip archive; copy it again"
            ) from None

    @contextmanager
    def _open_part(self, part: str) -> Iterator[TextIO]:
        name = self._parts[part]
        try:
            with ExitStack() as stack:
                if self._is_zip:
                    binary_file = stack.enter_context(zipfile.ZipFile(self.path)).open(name)
                else:
                    binary_file = Path(name).open("rb")  # noqa: SIM115
                yield stack.enter_context(
                    io.TextIOWrapper(binary_file, "utf-8-sig", errors="replace")
                )
        except _READ_ERRORS as error:
            raise InputError(
                f"{self.path}: {name} cannot be read ({error}); copy it again"
            ) from None


def _scan_world_states(file: TextIO) -> Iterator[tuple[str, int, int]]:
    """Yield (buffer, start, end) for each `"worldstate":` key; the buffer holds the whole state."""
    text, position = "", 0
    while True:
        chunk = file.read(16 * MAX_WORLD_STATE_CHARS)
        text += chunk
        # A state that starts in the buffer's tail may continue in the next chunk.
        scan_end = len(text) - MAX_WORLD_STATE_CHARS if chunk else len(text)
        for pattern_match in _WORLD_STATE_PATTERN.finditer(text, position):
            if pattern_match.start() >= scan_end:
                break
            yield text, pattern_match.start(), pattern_match.end()
        if not chunk:
            return
        retained_start = max(scan_end - _PREAMBLE_CHARS, 0)
        text, position = text[retained_start:], max(scan_end, position) - retained_start

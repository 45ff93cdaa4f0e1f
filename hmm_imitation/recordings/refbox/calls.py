"""Parser of the referee's file of a RefBox log.

Version 1 writes `UNIX_MS,CLOCK,STATE,CHARACTER,TEXT`, with the team's colour in the text. Since
version 2.0 a line is `UNIX_MS,CLOCK,STATE,TEXT[,robotID:N],TEAM`, with the team's full name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import permutations
from typing import NamedTuple

from hmm_imitation.world.referee import RefereeCall

NANOSECONDS_PER_MILLISECOND = 1_000_000

_LINE = re.compile(r"(\d{1,13}),[^,]*,([^,]*),([^,]*),(?:robotID:(\d+),)?(.*)")
_COMMANDS = {
    "start": "START",
    "stop": "STOP",
    "kickoff": "KICKOFF",
    "freekick": "FREEKICK",
    "goalkick": "GOALKICK",
    "throw in": "THROWIN",
    "corner": "CORNER",
    "penalty": "PENALTY",
    "penalty kick": "PENALTY",
    "drop ball": "DROP_BALL",
    "park": "PARK",
    "goal+": "GOAL",
    "goal-": "SUBGOAL",
    "halftime": "HALF_TIME",
    "end part": "END_PART",
    "end game": "END_GAME",
    "game over": "GAME_OVER",
    "reset game": "RESET",
}
_STOP_COMMANDS = {"STOP", "HALF_TIME", "END_PART", "END_GAME", "GAME_OVER", "RESET"}
_TEAM_BY_COLOR = {"CYAN": "A", "MAGENTA": "B"}
_TEAM_BY_NAME_SUFFIX = {"Left": "A", "Right": "B", " A": "A", " B": "B"}
"""The RefBox's default names, and its suffixes for a team that plays against itself."""
_MIN_NAME_SIMILARITY = 0.5


class PlayInterval(NamedTuple):
    """Running play from the referee's start to the next stop, as stamps in ns."""

    start: int
    end: int
    period: str


def parse_calls(lines: Iterable[str]) -> list[RefereeCall]:
    """Parse the lines that have a stamp. `team` is the colour or name that the line gives."""
    calls = []
    for line in lines:
        if not (match := _LINE.match(line.strip())):
            continue
        milliseconds, state, call, robot_id, last = (
            (group or "").strip() for group in match.groups()
        )
        if len(call) == 1:
            color, _, remainder = last.partition(" ")
            team, call = (color, remainder) if color in _TEAM_BY_COLOR else ("", last)
            text = last
        else:
            team = last
            text = " ".join(filter(None, (team, call, robot_id and f"of robot {robot_id}")))
        stamp = int(milliseconds) * NANOSECONDS_PER_MILLISECOND
        period = re.sub(r"\s*[-/]\s*STOP$", "", state)
        calls.append(RefereeCall(stamp, text, period, _COMMANDS.get(call.lower(), ""), team))
    return calls


def find_play_intervals(calls: Sequence[RefereeCall]) -> list[PlayInterval]:
    """Return the intervals of running play, sorted. One that is never stopped has no end."""
    intervals, start = [], None
    for call in calls:
        if start is None and call.command == "START":
            start = call
        elif start is not None and call.command in _STOP_COMMANDS:
            intervals.append(PlayInterval(start.stamp, call.stamp, start.period))
            start = None
    if start is not None:
        intervals.append(PlayInterval(start.stamp, 2**63 - 1, start.period))
    return sorted(intervals)


def match_team_names(names: Iterable[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Map the team names in the referee's file to the team files `A` and `B`.

    The referee's file has full names, and a team's file an abbreviation of eight characters and
    the name that the team gives itself. The two most frequent names are assigned jointly, so one
    recognisable name decides both.

    Args:
        names: Team of each call.
        aliases: Names found in each team's file, by `A` or `B`.

    Returns:
        `A` or `B` by name, for the names that can be assigned.
    """
    letters, counts = {}, Counter(filter(None, names))
    for name in counts:
        suffixes = [team for suffix, team in _TEAM_BY_NAME_SUFFIX.items() if name.endswith(suffix)]
        if letter := _TEAM_BY_COLOR.get(name) or next(iter(suffixes), ""):
            letters[name] = letter
    unassigned = [name for name, _ in counts.most_common() if name not in letters][:2]

    def compute_similarity(order: Sequence[str]) -> float:
        return sum(
            max((_compare_names(name, alias) for alias in aliases.get(letter, ())), default=0.0)
            for name, letter in zip(unassigned, order, strict=False)
        )

    free_letters = sorted({"A", "B"} - set(letters.values())) or ["A", "B"]
    best = max(permutations(free_letters), key=compute_similarity)
    if len(free_letters) == 1 or compute_similarity(best) >= _MIN_NAME_SIMILARITY:
        letters |= zip(unassigned, best, strict=False)
    return letters


def _compare_names(name: str, alias: str) -> float:
    """Return the fraction of the shorter name's letters that occur in order in the other."""
    name, alias = (re.sub(r"\W", "", text.casefold())[:64] for text in (name, alias))
    blocks = SequenceMatcher(None, name, alias).get_matching_blocks()
    return sum(block.size for block in blocks) / max(min(len(name), len(alias)), 1)

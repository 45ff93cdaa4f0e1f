"""A performed attack laid over the demonstration that it resembles most."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.report.payload import serialize_field
from hmm_imitation.settings import Settings

_MISSING_KICK_COST_M = 10.0
_DECIMALS = 2


class Marker(NamedTuple):
    """A kick or a foul at `time` (s), with the ball at `x`, `y` (m). A kick's text is its robot."""

    time: float
    text: str
    x: float
    y: float


class AttackTrace(NamedTuple):
    """The positions of one attack in the field frame.

    Attributes:
        times: Increasing times from 0, in s, [sample].
        ball: Positions in m, [sample, xy].
        robots: Positions in m, [robot, sample, xy].
        names: Name of each robot.
        teams: Team of each robot.
        kicks: The kick that ends each possession.
        fouls: Ball-handling fouls.
    """

    times: NDArray[np.float64]
    ball: NDArray[np.float64]
    robots: NDArray[np.float64]
    names: Sequence[str]
    teams: Sequence[str]
    kicks: Sequence[Marker]
    fouls: Sequence[Marker] = ()


class Comparison(NamedTuple):
    """A performance and a demonstration. `is_mirrored` says that `shown` has its y negated."""

    played: AttackTrace
    shown: AttackTrace
    is_mirrored: bool
    settings: Settings

    def compute_kick_distances(self) -> list[float]:
        """Return the distance in m between each played kick and the shown one of that index."""
        pairs = zip(self.played.kicks, self.shown.kicks, strict=False)
        return [math.hypot(played.x - shown.x, played.y - shown.y) for played, shown in pairs]


def select_comparison(
    played: AttackTrace, demonstrations: Sequence[AttackTrace], settings: Settings
) -> Comparison:
    """Pair `played` with the demonstration, on either wing, whose start and kicks are nearest."""

    def compute_cost(comparison: Comparison) -> float:
        missing_count = abs(len(played.kicks) - len(comparison.shown.kicks))
        start_distance = math.dist(played.ball[0], comparison.shown.ball[0])
        kick_distance = sum(comparison.compute_kick_distances())
        return start_distance + kick_distance + _MISSING_KICK_COST_M * missing_count

    candidates = [Comparison(played, shown, False, settings) for shown in demonstrations]
    candidates += [
        Comparison(played, _mirror_trace(shown), True, settings) for shown in demonstrations
    ]
    return min(candidates, key=compute_cost)


def serialize_comparison(comparison: Comparison) -> dict[str, Any]:
    """Return the page data of `comparison`."""
    played, shown, is_mirrored, settings = comparison
    # The demonstration's clock is warped so that corresponding kicks coincide.
    anchors = [(a.time, b.time) for a, b in zip(played.kicks, shown.kicks, strict=False)]
    played_times, shown_times = map(list, zip((0.0, 0.0), *anchors, strict=True))
    remaining_s = float(played.times[-1]) - played_times[-1]
    kick_rows = [
        {
            "time": played_kick and played_kick.time,
            "played_by": played_kick.text if played_kick else "not played",
            "shown_by": shown_kick.text if shown_kick else "not shown",
            "distance": "" if distance is None else f"{distance:.2f} m",
        }
        for played_kick, shown_kick, distance in zip_longest(
            played.kicks, shown.kicks, comparison.compute_kick_distances()
        )
    ]
    robot = settings.robot
    return {
        "field": serialize_field(settings.field),
        "robot_radius": robot.radius,
        "team_colors": {"teammate": robot.team_color, "opponent": robot.opponent_color},
        "played": _serialize_trace(played),
        "shown": _serialize_trace(shown),
        "is_mirrored": is_mirrored,
        "alignment": {
            "played": [*played_times, played_times[-1] + remaining_s],
            "shown": [*shown_times, min(shown_times[-1] + remaining_s, float(shown.times[-1]))],
        },
        "kick_rows": kick_rows,
    }


def _mirror_trace(trace: AttackTrace) -> AttackTrace:
    kicks = [kick._replace(y=-kick.y) for kick in trace.kicks]
    return trace._replace(ball=trace.ball * (1, -1), robots=trace.robots * (1, -1), kicks=kicks)


def _serialize_trace(trace: AttackTrace) -> dict[str, Any]:
    def serialize_markers(markers: Sequence[Marker]) -> list[dict[str, Any]]:
        return [{"time": time, "text": text, "position": [x, y]} for time, text, x, y in markers]

    robots = zip(trace.names, trace.teams, trace.robots.round(_DECIMALS).tolist(), strict=True)
    return {
        "times": trace.times.round(3).tolist(),
        "ball": trace.ball.round(_DECIMALS).tolist(),
        "robots": [{"name": name, "team": team, "positions": xy} for name, team, xy in robots],
        "kicks": serialize_markers(trace.kicks),
        "fouls": serialize_markers(trace.fouls),
    }

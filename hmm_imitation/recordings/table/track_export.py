"""Export of any recording as a tracks table that reads back as the same scenes."""

import math
from collections.abc import Iterable, Iterator, Sequence

from hmm_imitation.recordings.recording import Labels, Period, Recording
from hmm_imitation.world.records import Body, Scene
from hmm_imitation.world.stamps import to_seconds

EXPORT_COLUMNS = ("t", "object", "x", "y", "heading", "team", "play")
TrackRow = tuple[float | str, ...]

_DECIMALS = 4


def get_export_columns(recording: Recording) -> tuple[str, ...]:
    """Return the header of the exported table, which ends in `period` if the source has one."""
    return (*EXPORT_COLUMNS, "period") if recording.periods else EXPORT_COLUMNS


def iter_track_rows(recording: Recording) -> Iterator[TrackRow]:
    """Yield the rows of `recording`, in the order of `get_export_columns`."""
    return iter_scene_rows(recording.iter_scenes(), recording.periods)


def iter_scene_rows(
    scenes: Iterable[tuple[Scene, Labels]], periods: Sequence[Period] = ()
) -> Iterator[TrackRow]:
    """Yield one row per object and instant: `EXPORT_COLUMNS`, then the period if there are any.

    A goal gets a row only when it first appears or has moved.
    """
    last_goal_positions: dict[tuple[str, int], tuple[float, float]] = {}
    for scene, labels in scenes:
        t = round(to_seconds(scene.stamp), 6)
        period = (periods[scene.period].name,) if periods else ()
        for name, goal in (("goal", scene.goal), ("own_goal", scene.own_goal)):
            if goal is not None and last_goal_positions.get(
                (name, scene.period)
            ) != _round_position(goal):
                last_goal_positions[name, scene.period] = _round_position(goal)
                yield t, name, *_round_position(goal), math.nan, "", "", *period
        if scene.ball is not None:
            yield t, "ball", *_round_position(scene.ball), math.nan, "", "", *period
        for body, team, heading, _ in scene.players:
            rounded_heading = math.nan if heading is None else round(heading, _DECIMALS)
            yield (
                t,
                body.name,
                *_round_position(body),
                rounded_heading,
                team,
                labels.get(body.name, ""),
                *period,
            )


def _round_position(body: Body) -> tuple[float, float]:
    """Return (x, y) rounded to `_DECIMALS`. Adding 0.0 turns -0.0 into 0.0."""
    return round(body.x, _DECIMALS) + 0.0, round(body.y, _DECIMALS) + 0.0

"""Estimation of a field's width from where it is played on.

Positions beyond a touchline are common: a bench, a parked robot, a player who fetches the ball or
throws it in. So only two things count as evidence of a wider field: running along the field while
the ball is in play, and receiving the ball at a position taken before the ball got there.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.field.location import FieldLocation, Points, to_complex
from hmm_imitation.recordings.field.standards import MAX_FIELD_WIDTH_M
from hmm_imitation.recordings.tracks.track_set import TrackSet
from hmm_imitation.world.arrays import Floats

_SAMPLE_PERIOD_NS = 100_000_000
_RUN_SAMPLE_COUNT = 5
"""Displacements are measured over this many samples, so that noise is not taken as running."""
_MIN_RUN_STEP_RADII, _MIN_RUN_DISTANCE_RADII = 0.5, 5.0
_REACH_RADII = 2.0
_MIN_CONTROL_SAMPLE_COUNT = 4
_MIN_OUTSIDE_FRACTION = 0.02
"""Fraction of the running or of the receptions that must be outside for the field to be wider."""
_RUN_TOLERANCE_RADII, _RECEPTION_TOLERANCE_RADII = 2.0, 0.5
"""Distance beyond a touchline that is not yet outside: players overrun it, and positions err."""
_WIDTH_QUANTILE = 0.995
_MARGIN_RADII = 1.5


def estimate_field_width(
    period_tracks: Sequence[TrackSet], location: FieldLocation, min_width_m: float, radius_m: float
) -> float:
    """Return `min_width_m`, or the larger width on which the recording was played.

    Args:
        period_tracks: Tracks of each period.
        location: Location of the field in the tracks' frame.
        min_width_m: Width of the standard field.
        radius_m: Distance at which a player controls the ball.
    """
    half_width = min_width_m / 2
    runs, receptions = [], []
    for tracks in period_tracks:
        players, ball = _sample_positions(tracks, location)
        is_ball_inside = np.abs(ball.imag) <= half_width
        runs.append(_find_runs(players, is_ball_inside | (tracks.ball is None), radius_m))
        receptions.append(_find_receptions(players, ball, half_width, radius_m))
    width_m = min_width_m
    for evidence, tolerance_radii, min_weight in (
        (runs, _RUN_TOLERANCE_RADII, _MIN_RUN_DISTANCE_RADII * radius_m),
        (receptions, _RECEPTION_TOLERANCE_RADII, 0.0),
    ):
        offsets, weights = np.concatenate(evidence, axis=1)
        outside_weight = weights[offsets > half_width + tolerance_radii * radius_m].sum()
        if outside_weight > max(min_weight, _MIN_OUTSIDE_FRACTION * weights.sum()):
            order = np.argsort(offsets)
            index = np.searchsorted(weights[order].cumsum(), _WIDTH_QUANTILE * weights.sum())
            played_width_m = 2 * (offsets[order[index]] + _MARGIN_RADII * radius_m)
            width_m = max(width_m, min(math.ceil(10 * played_width_m) / 10, MAX_FIELD_WIDTH_M))
    return width_m


def _sample_positions(tracks: TrackSet, location: FieldLocation) -> tuple[Points, Points]:
    """Return the players (samples, players) and the ball (samples,); NaN where missing."""
    stamps = tracks.stamps[np.unique(tracks.stamps // _SAMPLE_PERIOD_NS, return_index=True)[1]]
    trajectories = [robot.trajectory for robot in tracks.robots if robot.team != "obstacle"]
    ball = np.full(len(stamps), complex(math.nan, math.nan))
    # A tracker may rename players often, so tracks that follow each other share a column.
    columns, end_indices = [ball.copy()], [-_RUN_SAMPLE_COUNT - 1]
    for trajectory in sorted(trajectories, key=lambda one: int(one.stamps[0])):
        start, end = stamps.searchsorted([trajectory.stamps[0], trajectory.stamps[-1] + 1]).tolist()
        if len(trajectory.stamps) == 1:
            start, end = 0, len(stamps)
        index = int(np.argmin(end_indices))
        if end_indices[index] + _RUN_SAMPLE_COUNT >= start:
            index = len(columns)
            columns.append(ball.copy())
            end_indices.append(end)
        states = trajectory.interpolate_states(stamps[start:end])
        columns[index][start:end], end_indices[index] = location.to_field(to_complex(states)), end
    if tracks.ball is not None:
        ball = location.to_field(to_complex(tracks.ball.interpolate_states(stamps)))
    return np.column_stack(columns), ball


def _find_runs(players: Points, is_in_play: NDArray[np.bool_], radius_m: float) -> Floats:
    """Return rows of the lateral offset and the distance along the field of each running step."""
    points, is_in_play = players[::_RUN_SAMPLE_COUNT], is_in_play[::_RUN_SAMPLE_COUNT]
    distances = np.abs(np.diff(points.real, axis=0))
    is_run = (distances > _MIN_RUN_STEP_RADII * radius_m) & is_in_play[1:, None]
    return np.array([np.abs(points[1:].imag)[is_run], distances[is_run]])


def _find_receptions(players: Points, ball: Points, half_width: float, radius_m: float) -> Floats:
    """Return rows of the lateral offset and the weight (1) of each change of the ball's holder."""
    distances = np.nan_to_num(np.abs(players - ball[:, None]), nan=math.inf)
    holders = np.where(
        distances.min(axis=1) < _REACH_RADII * radius_m, distances.argmin(axis=1), -1
    )
    starts = np.flatnonzero(np.diff(holders, prepend=-2))
    is_control = np.diff(starts, append=len(holders)) >= _MIN_CONTROL_SAMPLE_COUNT
    starts = starts[(holders[starts] >= 0) & (is_control | (starts == 0))]
    starts = starts[1:][np.diff(holders[starts]) != 0]
    settled = np.minimum(starts + _MIN_CONTROL_SAMPLE_COUNT - 1, len(ball) - 1)
    indices = np.arange(len(ball))
    last_inside = np.maximum.accumulate(np.where(np.abs(ball.imag) <= half_width, indices, 0))
    was_outside = np.abs(players[last_inside[starts], holders[starts]].imag) > half_width
    offsets = np.minimum(np.abs(players[starts, holders[starts]].imag), np.abs(ball[settled].imag))
    return np.array([np.where(was_outside, offsets, 0.0), np.ones(len(starts))])

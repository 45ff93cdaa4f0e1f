"""Detection of tracks whose positions, times or headings are not in metres, seconds and radians."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

type RowGroups = Sequence[NDArray[np.intp]]
"""Rows of each moving object, sorted by stamp and without repeated stamps."""
type ErrorFactory = Callable[[int, str], InputError]
"""Makes the error for a row index and a problem."""

_MAX_DISTANCE_FROM_MEDIAN_M = 170.0
"""The largest field's diagonal is 150 m."""
_SMALL_FIELD_DISTANCE_M = 60.0
"""Beyond this distance from the median, only the speeds tell metres from centimetres."""
_MAX_TYPICAL_SPEED_M_S = 40.0
_MAX_SAMPLE_INTERVAL_S = 5.0
_MAX_TURN_RATE_RAD_S = 25.0
_MIN_FRAME_COUNT = 20
_MAX_FRAME_STEP_M, _MAX_FRAME_STEP_FRACTION = 0.8, 0.025
"""Largest step of a ball between two frames: a distance, or a fraction of the positions' span."""


def validate_position_units(
    row_groups: RowGroups, stamps: Stamps, points: Floats, make_error: ErrorFactory
) -> None:
    """Raise `InputError` if `points` (rows, 2) are too far apart or move too fast for metres."""
    distances = np.nan_to_num(np.hypot(*(points - np.nanmedian(points, axis=0)).T))
    is_too_far = distances > _MAX_DISTANCE_FROM_MEDIAN_M
    if not is_too_far.any() and distances.max() > _SMALL_FIELD_DISTANCE_M:
        speeds = [_compute_typical_speed(stamps[rows], points[rows]) for rows in row_groups]
        if max(speeds, default=0.0) > _MAX_TYPICAL_SPEED_M_S:
            is_too_far = distances > _SMALL_FIELD_DISTANCE_M
    if is_too_far.any():
        row = int(is_too_far.argmax())
        raise make_error(
            row,
            f"({points[row, 0]:g}, {points[row, 1]:g}) is {distances[row]:.0f} m from the middle "
            "of the rest, as on no field; give x and y in metres, not centi- or millimetres",
        )


def validate_time_units(
    row_groups: RowGroups, stamps: Stamps, points: Floats, make_error: ErrorFactory
) -> None:
    """Raise `InputError` if the stamps are milliseconds, nanoseconds or frame numbers.

    Whole numbers are taken as frame numbers if objects move, but none as fast as a kicked ball.
    """
    max_step_m, span_m, is_integer = 0.0, 0.0, True
    for rows in row_groups:
        intervals_s = np.diff(stamps[rows]) / NANOSECONDS_PER_SECOND
        if len(intervals_s) > 2 and np.median(intervals_s) > _MAX_SAMPLE_INTERVAL_S:
            index = int((intervals_s > _MAX_SAMPLE_INTERVAL_S).argmax())
            raise make_error(
                rows[index + 1],
                f"t is {intervals_s[index]:g} s after this object's last row, and most steps are "
                "as long; give t in seconds, not milli- or nanoseconds or frame numbers",
            )
        is_integer = is_integer and not (stamps[rows] % NANOSECONDS_PER_SECOND).any()
        if is_integer and len(rows) >= _MIN_FRAME_COUNT:
            steps_m = np.hypot(*np.diff(points[rows], axis=0).T) / intervals_s
            max_step_m = max(max_step_m, float(np.quantile(steps_m, 0.99)))
            span_m = max(span_m, float(np.ptp(points[rows], axis=0).max()))
    if is_integer and span_m > _MAX_FRAME_STEP_M:
        field_span_m = float(np.max(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))
        if max_step_m < max(_MAX_FRAME_STEP_M, _MAX_FRAME_STEP_FRACTION * field_span_m):
            raise make_error(
                max(row_groups, key=len)[1],
                f"t holds whole numbers and nothing moves over {max_step_m:.2g} m per step, "
                "so they are frame numbers; divide t by the frame rate, or name the column `t (s)` "
                "if they are seconds",
            )


def validate_heading_units(
    row_groups: RowGroups, stamps: Stamps, headings: Floats, make_error: ErrorFactory
) -> None:
    """Raise `InputError` if a heading starts beyond a full turn, or jumps there."""
    for rows in row_groups:
        turn_rates = np.abs(np.diff(headings[rows])) / (
            np.diff(stamps[rows]) / NANOSECONDS_PER_SECOND
        )
        is_invalid = np.abs(headings[rows]) > math.tau + 0.01
        is_invalid[1:] &= turn_rates > _MAX_TURN_RATE_RAD_S
        if is_invalid.any():
            row = rows[is_invalid.argmax()]
            raise make_error(row, f"heading is {headings[row]:g}; give it in radians, not degrees")


def _compute_typical_speed(stamps: Stamps, points: Floats) -> float:
    """Return the upper quartile of the speeds over successive seconds, in m/s."""
    indices = np.union1d(
        np.unique(stamps // NANOSECONDS_PER_SECOND, return_index=True)[1], len(stamps) - 1
    )
    if len(indices) < 2:
        return 0.0
    durations_s = np.maximum(np.diff(stamps[indices]) / NANOSECONDS_PER_SECOND, 1.0)
    return float(np.quantile(np.hypot(*np.diff(points[indices], axis=0).T) / durations_s, 0.75))

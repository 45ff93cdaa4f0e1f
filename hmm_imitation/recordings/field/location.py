"""Estimation of a field's length, centre and axis from goal positions and player positions.

Points are x + iy in the recording's frame, in m.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.field.standards import (
    MAX_FIELD_LENGTH_M,
    STANDARD_FIELDS,
    find_enclosing_length,
)
from hmm_imitation.recordings.tracks.track_set import GoalTrack
from hmm_imitation.world.arrays import Floats

type Points = NDArray[np.complex128]
type GoalPair = tuple[GoalTrack | None, GoalTrack | None]
"""The goal that the teammates attack, and their own goal."""

_AXES = (1 + 0j, -1 + 0j, 1j, -1j)
_EXTENT_QUANTILE = 0.995
_MIN_END_DISTANCE_M = 8.0
"""Positions of one goal that are this far apart are the two ends of the field."""
_ON_AXIS_TOLERANCE_M = 0.5
_EXACT_TOLERANCE = 0.015
_MIN_LENGTH_M = 4.0
_CORNER_RATIO_RANGE = (0.25, 0.42)
"""Half of a plausible field's width, over its length."""
_BEHIND_GOAL_QUANTILE, _BEHIND_GOAL_MARGIN_M = 0.9, 1.0


class FieldLocation(NamedTuple):
    """A field in the recording's frame.

    Attributes:
        center: Position of the centre mark.
        axis: Unit vector along the field's length.
        length_m: Distance between the goal lines.
        evidence: What `length_m` was taken from, for the note to the user.
    """

    center: complex
    axis: complex
    length_m: float
    evidence: str

    def to_field(self, points: Points) -> Points:
        """Transform points to the frame whose origin is `center` and whose x axis is `axis`."""
        return (points - self.center) / self.axis


def to_complex(points: Floats) -> Points:
    """Convert rows that start with x and y to x + iy."""
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def locate_field(
    goal_pairs: Sequence[GoalPair], player_points: Points, stated_length_m: float | None
) -> FieldLocation:
    """Locate the field.

    Args:
        goal_pairs: Goals of each period.
        player_points: Positions of the players over the whole recording.
        stated_length_m: Length from the settings; it replaces the estimate unless both ends of
            the field are known.
    """
    pairs = [(goal, own_goal) for goal, own_goal in goal_pairs if goal and own_goal]
    if pairs:
        goal, own_goal = pairs[0]
        stamps = np.union1d(goal.stamps, own_goal.stamps)
        return _locate_between_ends(*(to_complex(g.get_points(stamps)) for g in pairs[0]))
    goals = [to_complex(goal.points) for pair in goal_pairs for goal in pair if goal]
    if not goals:
        return _locate_without_goals(player_points, stated_length_m)
    points = np.concatenate(goals)
    is_far = abs(points - points[0]) > _MIN_END_DISTANCE_M
    if is_far.any():
        return _locate_between_ends(
            *(np.array([_compute_median(points[mask])]) for mask in (~is_far, is_far))
        )
    return _locate_from_one_goal(_compute_median(points), player_points, stated_length_m)


def _compute_median(points: Points) -> complex:
    return complex(np.median(points.real), np.median(points.imag))


def _locate_between_ends(ends: Points, other_ends: Points) -> FieldLocation:
    offsets = ends - other_ends
    offset = _compute_median(np.where((offsets * offsets[0].conj()).real < 0, -offsets, offsets))
    center, length_m = _compute_median((ends + other_ends) / 2), round(abs(offset), 2)
    return FieldLocation(center, offset / abs(offset) if offset else 1, length_m, "the goals")


def _locate_without_goals(points: Points, stated_length_m: float | None) -> FieldLocation:
    quantiles = [1 - _EXTENT_QUANTILE, _EXTENT_QUANTILE]
    low, high = np.quantile(points.real, quantiles) + 1j * np.quantile(points.imag, quantiles)
    length_m = stated_length_m or find_enclosing_length((high - low).real)
    center = complex(low + high) / 2
    is_centered = abs(center) < length_m / 2
    is_centered &= (
        max(-low.real, high.real) < length_m / 2 + _BEHIND_GOAL_MARGIN_M + 0.05 * length_m
    )
    return FieldLocation(0j if is_centered else center, 1, length_m, "the players' positions")


def _locate_from_one_goal(
    goal: complex, points: Points, stated_length_m: float | None
) -> FieldLocation:
    """Choose the likeliest of the conventional origins that has the players before the goal."""
    mean_direction = goal - complex(points.mean())
    is_rotated = min(abs(goal.real), abs(goal.imag)) > _ON_AXIS_TOLERANCE_M and any(
        _is_exact(2 * abs(goal), field.length) for field in STANDARD_FIELDS
    )
    candidates = []
    for axis in (*_AXES, goal / abs(goal)) if is_rotated else _AXES:
        depths = ((goal - points) / axis).real
        is_before_goal = np.quantile(-depths, _BEHIND_GOAL_QUANTILE) < _BEHIND_GOAL_MARGIN_M
        max_depth = float(np.quantile(depths, _EXTENT_QUANTILE))
        alignment = (mean_direction / axis).real
        for rank, length_m, evidence in _iter_length_hypotheses(goal / axis, max_depth):
            center = goal - axis * (stated_length_m or length_m) / 2
            location = FieldLocation(center, axis, stated_length_m or round(length_m, 2), evidence)
            candidates.append(((not is_before_goal, rank, -alignment), location))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _iter_length_hypotheses(goal: complex, max_depth: float) -> Iterator[tuple[int, float, str]]:
    """Yield the rank (lowest first), length and evidence of each field that fits.

    Args:
        goal: Position of the goal, rotated so that it is attacked along +x.
        max_depth: Largest distance of a player from that goal line, in m.
    """
    distance, offset = goal.real, abs(goal.imag)
    is_on_axis = offset < _ON_AXIS_TOLERANCE_M
    hypotheses = []
    for field in STANDARD_FIELDS:
        is_at_corner = _is_exact(2 * offset, field.width)
        if is_on_axis and _is_exact(2 * distance, field.length):
            hypotheses.append((0, 2 * distance, "the centre"))
        if (is_on_axis or is_at_corner) and _is_exact(distance, field.length):
            hypotheses.append((0, distance, "the other goal line"))
        if is_at_corner and abs(distance) < _ON_AXIS_TOLERANCE_M:
            hypotheses.append((0, field.length, "a corner"))
    if is_on_axis:
        hypotheses.append((1, 2 * distance, "the centre"))
    low, high = _CORNER_RATIO_RANGE
    if max_depth > distance / 2 and (is_on_axis or low * distance < offset < high * distance):
        hypotheses.append((2, distance, "the other goal line"))
    for rank, length_m, origin in hypotheses:
        encloses_players = max_depth < 1.05 * length_m + _BEHIND_GOAL_MARGIN_M
        if _MIN_LENGTH_M <= length_m <= MAX_FIELD_LENGTH_M and encloses_players:
            yield rank, length_m, f"one goal, with the origin at {origin}"
    yield 3, find_enclosing_length(max_depth), "one goal and the players' positions"


def _is_exact(value: float, standard: float) -> bool:
    return abs(value / standard - 1) < _EXACT_TOLERANCE

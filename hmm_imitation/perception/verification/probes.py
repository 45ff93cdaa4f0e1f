"""Probes: candidates on the boundary of the free carpet that no obstacle segment accounts for.

Colour does not separate dark legs from the barrier behind them, or two robots that overlap.
"""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, UInt8Array
from hmm_imitation.perception.detection.body_candidates import MAX_TENTATIVE_DISTANCE_M
from hmm_imitation.perception.detection.carpet_contrast import compute_contrast
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.obstacle_segments import CONTACT_STEP
from hmm_imitation.perception.detection.scan_pattern import (
    RAY_ANGLE_RAD,
    RAY_COUNT,
    ScanPattern,
    compute_ground_distances,
)
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.geometry import wrap_angle

_DISTANCE_RANGE_M = (0.8, MAX_TENTATIVE_DISTANCE_M)
_SPACING_M = 0.25
_MAX_PROBE_COUNT = 16
"""Boundary points per search in a video, besides those where an object was found."""
_MIN_CONTRAST = 45
_CONTRAST_HEIGHTS_M = (0.25, 0.55)
_BOARD_HEIGHT_M = 0.15
_NET_HEIGHTS_M = (0.5, 0.62, 0.74)
_INNER_OFFSETS_M = (-0.14, -0.07, 0.0, 0.07, 0.14)
_OUTER_OFFSET_M = 0.42
_MAX_BODY_HALF_WIDTH_M = 0.35
"""A wider segment may be several objects, so it does not account for the points on it."""
_CONFIDENCE = 0.6


@compile_kernel
def list_boundary_points(outline: Floats, contacts: Int32Array, distances: Floats) -> Floats:
    """Return evenly spaced points [points, (distance, bearing)] where the free carpet ends nearby.

    Args:
        outline: Step at which the carpet ends, [rays].
        contacts: Result of `find_ground_contacts`, [rays, fields].
        distances: Ground distance in metres, [steps].
    """
    points, point_count, path_length = np.empty((RAY_COUNT, 2)), 0, 0.0
    for ray in range(RAY_COUNT):
        step = int(contacts[ray, CONTACT_STEP])
        if step < 0:
            step = min(max(int(outline[ray]) + 1, 0), len(distances) - 1)
        if _DISTANCE_RANGE_M[0] < distances[step] < _DISTANCE_RANGE_M[1]:
            path_length += distances[step] * RAY_ANGLE_RAD
            if path_length >= _SPACING_M:
                points[point_count, 0] = distances[step]
                points[point_count, 1] = ray * RAY_ANGLE_RAD - math.pi
                point_count, path_length = point_count + 1, path_length - _SPACING_M
    return points[:point_count]


class ProbeScheduler:
    """Selects each frame's probes: all in a first frame, and later a few in rotation."""

    def __init__(self, rays: ScanPattern, has_white_goal: bool) -> None:
        self._has_white_goal = has_white_goal
        self._rays, self._distances = rays, compute_ground_distances(rays)
        self.reset()

    def reset(self) -> None:
        """Treat the next frame as a first frame."""
        self._next_bearing: float | None = None
        self.found_bearings: list[float] = []

    def select_probes(
        self,
        image: UInt8Array,
        outline: Floats,
        contacts: Int32Array,
        bodies: list[Detection],
        is_search_due: bool,
    ) -> list[Detection]:
        """Return tentative obstacles at the boundary points that none of `bodies` accounts for.

        A white column is not tentative but `is_goal_only`, and lies in front of the boundary.
        The points at `found_bearings`, which the caller sets after verification, are always probed,
        and others only if `is_search_due`.
        """
        if not is_search_due and not self.found_bearings:
            return []
        spans = [(body.foot_distance, body.bearing, body.half_angle) for body in bodies]
        points, self._next_bearing = _select_points(
            image.reshape(-1),
            self._rays,
            list_boundary_points(outline, contacts, self._distances),
            np.array(spans or np.empty((0, 3))),
            np.array(self.found_bearings, float),
            self._has_white_goal,
            self._next_bearing or 0.0,
            RAY_COUNT if self._next_bearing is None else _MAX_PROBE_COUNT * is_search_due,
        )
        return [
            Detection(
                "obstacle",
                distance + (-_SPACING_M if is_white else _SPACING_M),
                bearing,
                0.1 * distance,
                0.5 * _SPACING_M / distance,
                _CONFIDENCE,
                column,
                row,
                0.5 * _SPACING_M / distance,
                foot_distance=distance,
                is_goal_only=bool(is_white),
                is_tentative=not is_white,
                is_probe=True,
                can_be_robot=not _is_on_non_robot(distance, bearing, bodies),
            )
            for distance, bearing, column, row, is_white in points.tolist()
        ]


def _is_on_non_robot(distance: float, bearing: float, bodies: list[Detection]) -> bool:
    """Return whether a ground point is on one of `bodies` in a marker's colour, of no robot's size.

    That may be a person in a team's shirt. Other wide bodies are often several robots.
    """
    return any(
        body.has_marker_color
        and not body.can_be_robot
        and abs(body.foot_distance - distance) < _SPACING_M
        and abs(wrap_angle(body.bearing - bearing)) < body.half_angle
        for body in bodies
    )


@compile_kernel
def _to_ray(bearing: float) -> int:
    return round((bearing + math.pi) / RAY_ANGLE_RAD) % RAY_COUNT


@compile_with_callees
def _find_step(rays: ScanPattern, distance: float, height: float) -> int:
    step = np.searchsorted(rays.tilts, math.atan2(distance, rays.mount_height - height))
    return min(int(step), len(rays.tilts) - 1)


@compile_with_callees
def _has_lateral_contrast(
    flat_image: UInt8Array, rays: ScanPattern, distance: float, bearing: float
) -> bool:
    """Return whether anything above a ground point differs from both its sides; no wall does."""
    for height in _CONTRAST_HEIGHTS_M:
        step = _find_step(rays, distance, height)
        left = rays.offsets[_to_ray(bearing + _OUTER_OFFSET_M / distance), step]
        right = rays.offsets[_to_ray(bearing - _OUTER_OFFSET_M / distance), step]
        for offset in _INNER_OFFSETS_M:
            inner = rays.offsets[_to_ray(bearing + offset / distance), step]
            if (
                inner >= 0
                and (left < 0 or compute_contrast(flat_image, inner, left) > _MIN_CONTRAST)
                and (right < 0 or compute_contrast(flat_image, inner, right) > _MIN_CONTRAST)
            ):
                return True
    return False


@compile_with_callees
def _has_white_column(
    flat_image: UInt8Array, rays: ScanPattern, distance: float, bearing: float
) -> bool:
    """Return whether a goal's white board continues upwards in a column, with net on both sides.

    That is a post or a leg in white trousers, and only its position in the goal tells which.
    """
    left_ray = _to_ray(bearing + _OUTER_OFFSET_M / distance)
    right_ray = _to_ray(bearing - _OUTER_OFFSET_M / distance)
    for offset in _INNER_OFFSETS_M:
        ray = _to_ray(bearing + offset / distance)
        board = rays.offsets[ray, _find_step(rays, distance, _BOARD_HEIGHT_M)]
        is_column = board >= 0
        for height in _NET_HEIGHTS_M:
            step = _find_step(rays, distance, height)
            inner, left, right = (
                rays.offsets[ray, step],
                rays.offsets[left_ray, step],
                rays.offsets[right_ray, step],
            )
            is_column = (
                is_column
                and min(inner, left, right) >= 0
                and compute_contrast(flat_image, inner, board) < _MIN_CONTRAST
                and _compute_whiteness(flat_image, inner) - _MIN_CONTRAST
                > min(_compute_whiteness(flat_image, left), _compute_whiteness(flat_image, right))
            )
        if is_column:
            return True
    return False


@compile_with_callees
def _compute_whiteness(flat_image: UInt8Array, offset: int) -> int:
    return int(min(flat_image[offset], flat_image[offset + 1], flat_image[offset + 2]))


@compile_kernel
def _compute_separation(bearing: float, other_bearing: float) -> float:
    return abs((bearing - other_bearing + math.pi) % math.tau - math.pi)


@compile_kernel
def _select_points(
    flat_image: UInt8Array,
    rays: ScanPattern,
    points: Floats,
    spans: Floats,
    found_bearings: Floats,
    has_white_goal: bool,
    first_bearing: float,
    max_count: int,
) -> tuple[Floats, float]:
    """Return the `points` to probe, [probes, (distance, bearing, column, row, is white)].

    `spans` [bodies, 3] holds the foot distance, bearing and half angle of the known bodies. The
    rotation takes `max_count` points from `first_bearing` on, and its last bearing is returned too.
    """
    selected, selected_count, rotated_count = np.empty((len(points), 5)), 0, 0
    first_index, last_bearing = (points[:, 1] <= first_bearing).sum(), first_bearing
    for position in range(len(points)):
        index = (first_index + position) % len(points)
        distance, bearing = points[index, 0], points[index, 1]
        is_known = was_found = False
        for body in range(len(spans)):
            is_known |= (
                spans[body, 0] * spans[body, 2] < _MAX_BODY_HALF_WIDTH_M
                and spans[body, 0] < 1.2 * distance
                and _compute_separation(bearing, spans[body, 1]) < spans[body, 2] + 0.1 / distance
            )
        for found_bearing in found_bearings:
            was_found |= _compute_separation(bearing, found_bearing) < 0.6 * _SPACING_M / distance
        is_due = was_found or rotated_count < max_count
        if is_known or not is_due or not _has_lateral_contrast(flat_image, rays, distance, bearing):
            continue
        ray, step = _to_ray(bearing), _find_step(rays, distance, _CONTRAST_HEIGHTS_M[0])
        selected[selected_count, 0], selected[selected_count, 1] = distance, bearing
        selected[selected_count, 2] = rays.points[ray, step, 0]
        selected[selected_count, 3] = rays.points[ray, step, 1]
        selected[selected_count, 4] = has_white_goal and _has_white_column(
            flat_image, rays, distance, bearing
        )
        selected_count += 1
        if not was_found:
            rotated_count, last_bearing = rotated_count + 1, bearing
    return selected[:selected_count], last_bearing

"""Position, kind and confidence of the robot or person that an obstacle segment may show."""

import math

import numpy as np

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.detection import color_lookup, obstacle_segments
from hmm_imitation.perception.detection.detections import PIXEL_SIGMA_PX, Detection
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import ObjectKind

MAX_LEG_SEPARATION_M = 0.6
"""Unmarked obstacles closer together than this are merged, as the legs of one person."""
MAX_TENTATIVE_DISTANCE_M = 6.5
"""Range within which candidates at the carpet's edge are passed to the classifier."""
_MIN_INSET_STEPS = ((2.0, 4.0), (-math.inf, 2.0))
"""Minimum inset from the carpet outline for a (marked, unmarked) obstacle, indexed by whether
distances are calibrated. Without calibration there is no pose with which to reject off-field
objects later.
"""
_ROBOT_WIDTH_RATIOS = (0.8, 1.5)
"""Minimum and maximum width of a robot, relative to twice `robot.radius`."""
_PLAUSIBLE_WIDTH_RATIOS = (0.62, 1.9)
"""The same for a robot that the classifier recognizes."""
_MIN_OCCLUDED_WIDTH_RATIO = 0.25
"""The patch of a narrower segment shows its occluder, which may be a robot."""
_MIN_SILHOUETTE_INSET_STEPS = 4.0
_MARKER_FLAGS = color_lookup.TEAMMATE | color_lookup.OPPONENT
_GOAL_FLAGS = color_lookup.GOAL | color_lookup.OWN_GOAL
_WHITE_COLORED = obstacle_segments.SILHOUETTE | color_lookup.WHITE
_KIND_BY_MARKER_FLAG: dict[int, ObjectKind] = {
    0: "obstacle",
    color_lookup.TEAMMATE: "teammate",
    color_lookup.OPPONENT: "opponent",
}
_MEASUREMENT_COUNT = 8
"""A body record begins with this many fields of `Detection`, from `distance` to `half_angle`."""
_SEGMENT_INDEX, _FLAG, _MARKER_FLAG, _FOOT_DISTANCE = range(8, 12)
"""The segment's index and colour flag; that flag if the body is a marked robot, otherwise 0. The
remaining fields are those of `Detection` with the same name."""
_IS_OCCLUDED, _IS_GOAL_ONLY, _IS_TENTATIVE, _CAN_BE_ROBOT = range(12, 16)
_FIELD_COUNT = 16


def list_body_candidates(segments: Floats, settings: Settings, calibrated: bool) -> list[Detection]:
    """Convert obstacle segments to detections of robots and people.

    Args:
        segments: Records from `find_obstacle_segments`, [segments, fields].
        settings: Provides the robot radius.
        calibrated: Whether the camera's distances are calibrated.
    """
    field, records = settings.field, np.empty((len(segments), _FIELD_COUNT))
    radius, min_width = settings.robot.radius, settings.perception.min_obstacle_width
    body_count = _measure_bodies(segments, radius, min_width, field.border, calibrated, records)
    has_white_goal = "white" in (field.goal_color, field.own_goal_color)
    bodies = []
    for record in records[:body_count].tolist():
        flag, marker_flag = int(record[_FLAG]), int(record[_MARKER_FLAG])
        has_goal_color = flag & _GOAL_FLAGS or (flag == _WHITE_COLORED and has_white_goal)
        distance, bearing, distance_sigma, bearing_sigma, confidence, column, row, half_angle = (
            record[:_MEASUREMENT_COUNT]
        )
        bodies.append(
            Detection(
                _KIND_BY_MARKER_FLAG[marker_flag],
                distance,
                bearing,
                distance_sigma,
                bearing_sigma,
                confidence,
                column,
                row,
                half_angle,
                record[_IS_OCCLUDED] != 0,
                record[_IS_GOAL_ONLY] != 0,
                _list_foot_points(segments[int(record[_SEGMENT_INDEX])].tolist())
                if has_goal_color
                else (),
                record[_FOOT_DISTANCE],
                has_marker=marker_flag != 0,
                is_tentative=record[_IS_TENTATIVE] != 0,
                can_be_robot=record[_CAN_BE_ROBOT] != 0,
                has_marker_color=flag & _MARKER_FLAGS != 0,
            )
        )
    return bodies


def _list_foot_points(segment: list[float]) -> tuple[tuple[float, float], ...]:
    bearing, offset = segment[obstacle_segments.BEARING], segment[obstacle_segments.HALF_ANGLE] / 2
    points = (
        (segment[obstacle_segments.RIGHT_DISTANCE], bearing - offset),
        (segment[obstacle_segments.LEFT_DISTANCE], bearing + offset),
    )
    return tuple(point for point in points if point[0]) or (
        (segment[obstacle_segments.DISTANCE], bearing),
    )


def _is_goal_wall(segment: Floats, border: float) -> bool:
    """Return whether a goal-coloured segment has no more carpet behind it than a goal has."""
    return bool(
        segment[obstacle_segments.CARPET_DEPTH]
        < 2 * border + 0.3 * segment[obstacle_segments.DISTANCE]
    )


def _has_robot_shape(segment: Floats, radius: float) -> bool:
    """Return whether a marked segment has the width and height of a robot of `radius` (m)."""
    if segment[obstacle_segments.IS_TALL]:
        return False
    if not segment[obstacle_segments.CONTACT_COUNT]:
        return True
    expected = math.asin(radius / (segment[obstacle_segments.DISTANCE] + radius))
    half_angle, (min_ratio, max_ratio) = segment[obstacle_segments.HALF_ANGLE], _ROBOT_WIDTH_RATIOS
    is_too_narrow = half_angle + 0.75 * RAY_ANGLE_RAD < min_ratio * expected
    is_partial = (
        segment[obstacle_segments.OCCLUDED_SIDE] != 0 or segment[obstacle_segments.IS_MASKED] != 0
    )
    return half_angle < max_ratio * expected + RAY_ANGLE_RAD and (is_partial or not is_too_narrow)


def _has_plausible_robot_size(segment: Floats, radius: float) -> bool:
    """Return whether a segment can be a robot of `radius` (m), or a part of one."""
    sine = math.sin(min(segment[obstacle_segments.HALF_ANGLE], 1.5))
    ratio = segment[obstacle_segments.DISTANCE] * sine / (1 - sine) / radius
    min_ratio, max_ratio = _PLAUSIBLE_WIDTH_RATIOS
    if segment[obstacle_segments.OCCLUDED_SIDE]:
        min_ratio = _MIN_OCCLUDED_WIDTH_RATIO
    elif not int(segment[obstacle_segments.LABEL]) & _MARKER_FLAGS:
        # A robot without a black base falls into several segments.
        min_ratio = 0.0
    return not segment[obstacle_segments.IS_TALL] and min_ratio < ratio < max_ratio


def _locate_body(segment: Floats, radius: float, is_robot: bool) -> tuple[float, ...]:
    """Return the distance, bearing, their sigmas and the confidence of the body in `segment`."""
    near_distance, bearing = segment[obstacle_segments.DISTANCE], segment[obstacle_segments.BEARING]
    half_angle = segment[obstacle_segments.HALF_ANGLE]
    width, has_contact = (
        2 * half_angle * near_distance,
        segment[obstacle_segments.CONTACT_COUNT] > 0,
    )
    distance = near_distance + (radius if is_robot else min(width / 2, radius))
    distance_sigma = math.hypot(PIXEL_SIGMA_PX * segment[obstacle_segments.METERS_PER_PIXEL], 0.008)
    bearing_sigma = math.hypot(0.2 * RAY_ANGLE_RAD, 0.005 / distance)
    if is_robot:
        expected_half_angle = math.asin(min(radius / distance, 1.0))
        confidence = min(0.3 + 0.7 * half_angle / expected_half_angle, 1.0)
        bearing += segment[obstacle_segments.OCCLUDED_SIDE] * max(
            expected_half_angle - half_angle, 0.0
        )
        bearing_sigma += (
            max(abs(expected_half_angle - half_angle) - 0.1 * expected_half_angle, 0.0) * 0.7
        )
        if not has_contact and not segment[obstacle_segments.OCCLUDED_SIDE]:
            # The ball occludes the ground contact, so estimate the distance from the angular width.
            distance = min(distance, radius / math.sin(half_angle))
    else:
        is_black = segment[obstacle_segments.LABEL] == color_lookup.BLACK
        confidence = min(width / radius, 1.0) * (0.9 if is_black else 0.7)
        distance_sigma, bearing_sigma = distance_sigma + 0.04, bearing_sigma + 0.04 / distance
    if not has_contact:
        distance_sigma += 0.1 * distance
    return distance, wrap_angle(bearing), distance_sigma, bearing_sigma, confidence


@compile_with_callees
def _measure_bodies(
    segments: Floats, radius: float, min_width: float, border: float, calibrated: bool, out: Floats
) -> int:
    """Write a record to `out` for each of `segments` that may be a body, and return their count.

    The robots' `radius`, the obstacles' `min_width` and the field's `border` are in metres.
    """
    body_count = 0
    for index in range(len(segments)):
        segment, record = segments[index], out[body_count]
        flag, inset = int(segment[obstacle_segments.LABEL]), segment[obstacle_segments.INSET_STEPS]
        if flag in (color_lookup.GOAL, color_lookup.OWN_GOAL) and _is_goal_wall(segment, border):
            continue
        near_distance = segment[obstacle_segments.DISTANCE]
        half_angle = segment[obstacle_segments.HALF_ANGLE]
        width, is_unmarked = 2 * half_angle * near_distance, not flag & _MARKER_FLAGS
        # A person in a far goal is at the carpet's edge, but is accepted because the goal shows on
        # both sides.
        is_in_goal = (
            calibrated
            and segment[obstacle_segments.IN_GOAL] != 0
            and width < 2 * MAX_LEG_SEPARATION_M
        )
        at_edge = inset < _MIN_INSET_STEPS[int(calibrated)][int(is_unmarked)] and not is_in_goal
        is_tentative = at_edge and calibrated and near_distance < MAX_TENTATIVE_DISTANCE_M
        if width < min_width or (at_edge and not is_tentative):
            continue
        is_robot = not is_unmarked and _has_robot_shape(segment, radius)
        pixel = segment[obstacle_segments.COLUMN], segment[obstacle_segments.ROW]
        for field, value in enumerate(
            (*_locate_body(segment, radius, is_robot), *pixel, half_angle)
        ):
            record[field] = value
        record[_SEGMENT_INDEX], record[_FLAG], record[_MARKER_FLAG] = index, flag, flag * is_robot
        record[_FOOT_DISTANCE], record[_IS_TENTATIVE] = near_distance, is_tentative
        record[_IS_OCCLUDED] = (
            segment[obstacle_segments.OCCLUDED_SIDE] != 0
            or not segment[obstacle_segments.CONTACT_COUNT]
        )
        record[_IS_GOAL_ONLY] = (
            flag & obstacle_segments.SILHOUETTE != 0 and inset < _MIN_SILHOUETTE_INSET_STEPS
        )
        record[_CAN_BE_ROBOT] = _has_plausible_robot_size(segment, radius)
        body_count += 1
    return body_count

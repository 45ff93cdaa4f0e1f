"""Rejects detections whose field position is off the carpet or on a goal's frame."""

import math

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.world.field import POST_RADIUS_M, FieldSettings
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Pose

_ALWAYS_ON_CARPET_DISTANCE_M = 1.5
_MAX_LINE_HALF_ANGLE_RAD = 0.018
_MAX_PERSON_WIDTH_M = 1.2
_EDGE_MARGIN_RATIO = 0.15
_FRAME_TOLERANCE_M = 0.15
_POST_CLEARANCE_M = 0.22
_FRAME_POINT_SPACING_M = 0.1
_HEADING_TOLERANCE_RAD = 0.01


def is_body_on_carpet(detection: Detection, pose: Pose | None, field: FieldSettings) -> bool:
    """Return whether a robot or obstacle detection is on the carpet and is no part of a goal.

    Args:
        detection: The detection, in the robot frame.
        pose: The robot's pose in the field frame, if known.
        field: The field's plan.
    """
    if pose is None:
        return not detection.is_goal_only
    x, y = pose.to_parent(*detection.position)
    if detection.foot_points and all(
        _is_on_goal_frame(*point, detection.distance_sigma, pose, field)
        for point in detection.foot_points
    ):
        return False
    width = 2 * detection.half_angle * detection.distance
    # From afar, single rays pass from the goal line to the goal's wall without a carpet sample.
    is_on_goal_line = abs(abs(x) - field.length / 2) < field.line_width + detection.distance_sigma
    if (
        detection.foot_points
        and is_on_goal_line
        and detection.half_angle < _MAX_LINE_HALF_ANGLE_RAD
    ):
        return False
    if detection.is_probe and _is_in_goal_mouth(x, y, pose, field):
        return True
    if detection.is_probe and detection.is_goal_only:
        return False
    if detection.distance < _ALWAYS_ON_CARPET_DISTANCE_M:
        return True
    if detection.is_goal_only:
        depth = abs(x) - field.length / 2
        return abs(y) < field.goal_width / 2 and -field.goal_depth < depth < field.goal_depth
    if detection.kind != "obstacle":
        return field.contains_point(x, y, field.border + 2 * detection.distance_sigma)
    # The barrier is wide, and its measured distance is less accurate from afar.
    is_wide = width > _MAX_PERSON_WIDTH_M
    edge_margin = math.inf if is_wide else _EDGE_MARGIN_RATIO * detection.distance
    return field.contains_point(x, y, max(field.border - edge_margin, field.border / 2))


def _is_in_goal_mouth(x: float, y: float, pose: Pose, field: FieldSettings) -> bool:
    """Return whether the field point (`x`, `y`) is in a goal, and is seen between its posts."""
    depth = abs(x) - field.length / 2
    if not -field.goal_depth < depth < 2 * field.goal_depth or x == pose.x:
        return False
    if abs(y) > field.goal_width / 2 + field.goal_depth:
        return False
    slope = (y - pose.y) / (x - pose.x)
    entry_y = y - slope * math.copysign(1.0, x) * depth
    return abs(entry_y) < field.goal_width / 2 - _POST_CLEARANCE_M * math.hypot(1.0, slope)


def _is_on_goal_frame(
    distance: float, bearing: float, distance_sigma: float, pose: Pose, field: FieldSettings
) -> bool:
    """Return whether a ground point, polar in the robot frame, is at or behind a goal's frame."""
    x, y = pose.to_parent(distance * math.cos(bearing), distance * math.sin(bearing))
    radial_tolerance = _FRAME_TOLERANCE_M + distance_sigma
    # The goal line in front of a post merges with the post's foot.
    post_tolerance = radial_tolerance + 2 * field.line_width
    if abs(x) < field.length / 2 - post_tolerance:
        return False
    if not field.contains_point(x, y, field.border - _FRAME_TOLERANCE_M):
        return True
    lateral_tolerance = _FRAME_POINT_SPACING_M + _HEADING_TOLERANCE_RAD * distance
    for frame_x, frame_y in _sample_goal_frame(field):
        offset = math.copysign(frame_x, x) - x, frame_y - y
        radial, lateral = rotate_vector(*offset, -pose.heading - bearing)
        is_post = frame_x < field.length / 2 + 2 * POST_RADIUS_M
        tolerance = post_tolerance if is_post else radial_tolerance
        if -distance < radial < tolerance and abs(lateral) < lateral_tolerance:
            return True
    return False


def _sample_goal_frame(field: FieldSettings) -> list[tuple[float, float]]:
    """Return ground points along the posts, sides and back of the goal at +x."""
    front, back = field.length / 2 + POST_RADIUS_M, field.length / 2 + field.goal_depth
    side = field.goal_width / 2 + POST_RADIUS_M
    side_count = max(math.ceil((back - front) / _FRAME_POINT_SPACING_M), 1)
    back_count = math.ceil(side / _FRAME_POINT_SPACING_M)
    half = [(front + (back - front) * index / side_count, side) for index in range(side_count)]
    half += [(back, side * index / back_count) for index in range(back_count + 1)]
    return half + [(x, -y) for x, y in half]

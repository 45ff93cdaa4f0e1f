"""Merging of body candidates, and conflicts between balls and obstacle segments."""

import math

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.detection import color_lookup, obstacle_segments
from hmm_imitation.perception.detection.body_candidates import MAX_LEG_SEPARATION_M
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import wrap_angle

_BALL_WIDTH_TOLERANCE = 1.5
_MAX_LEGS_WIDTH_M = 0.45
_MAX_LIMB_WIDTH_M = 0.12
_MAX_OVERHANG_M = 0.35
_MAX_PERSON_WIDTH_M = 1.0
_MAX_BALL_PERSON_PROBABILITY = 0.75
"""`person_probability` from which a body is no airborne ball; such a ball can reach about 0.7."""
_BALL_COLORED = obstacle_segments.SILHOUETTE | color_lookup.BALL


def merge_bodies(candidates: list[Detection], robot_radius: float) -> list[Detection]:
    """Return `candidates` without duplicates and with legs paired, nearest first."""
    bodies: list[Detection] = []
    for body in sorted(candidates, key=_rank_reliability):
        for index, other in enumerate(bodies):
            if merged := _merge_pair(other, body, robot_radius):
                bodies[index] = merged
                break
        else:
            bodies.append(body)
    bodies.sort(key=lambda body: body.distance)
    return [body for index, body in enumerate(bodies) if not _is_limb(body, bodies[:index])]


def _rank_reliability(body: Detection) -> tuple[bool, bool, int, float]:
    probe_rank = body.is_probe * (1 + body.is_goal_only)
    return body.kind == "obstacle", not body.has_marker, probe_rank, -body.confidence


def _merge_pair(first: Detection, second: Detection, robot_radius: float) -> Detection | None:
    """Return the one object that both show, or None; `first` is the more reliable detection."""
    across = abs(wrap_angle(second.bearing - first.bearing)) * first.distance
    if across >= MAX_LEG_SEPARATION_M:
        return None
    along = abs(second.distance - first.distance) - 2 * second.distance_sigma
    separation = math.hypot(across, max(along, 0.0))
    if first.kind != "obstacle" or second.kind != "obstacle":
        if separation >= 1.4 * robot_radius or (second.has_marker and second.kind != first.kind):
            return None
        is_person = second.kind == "obstacle" and second.is_verified and not first.has_marker
        return _merge_detections(second, first) if is_person else first
    if separation >= MAX_LEG_SEPARATION_M or bool(first.foot_points) != bool(second.foot_points):
        return None
    if second.is_probe and (first.is_probe, first.is_goal_only) != (True, second.is_goal_only):
        # A probe is intermittent, and would make the position of a better detection jump.
        return first
    width = (first.half_angle + second.half_angle) * first.distance + across
    return _merge_detections(first, second) if width <= _MAX_PERSON_WIDTH_M else None


@compile_with_callees
def is_clothing(distance: float, bearing: float, segments: Floats) -> bool:
    """Return whether the ball candidate at `distance` (m) and `bearing` is part of a segment.

    It is if the segment has the ball's colour and is higher than a ball, or if the candidate
    begins just above the foot of a segment as narrow as a person's legs.
    """
    for index in range(len(segments)):
        foot_distance = segments[index, obstacle_segments.DISTANCE]
        half_angle = segments[index, obstacle_segments.HALF_ANGLE]
        offset = abs(wrap_angle(bearing - segments[index, obstacle_segments.BEARING]))
        if offset > half_angle or distance < foot_distance:
            continue
        if segments[index, obstacle_segments.LABEL] == _BALL_COLORED:
            return True
        is_leg = (
            segments[index, obstacle_segments.CONTACT_COUNT] > 0
            and 2 * half_angle * foot_distance < _MAX_LEGS_WIDTH_M
        )
        if is_leg and offset < 0.7 * half_angle and 1.1 < distance / foot_distance < 2.0:
            return True
    return False


def is_airborne_ball(body: Detection, airborne_balls: list[Detection]) -> bool:
    """Return whether the obstacle `body` is only the silhouette of one of `airborne_balls`."""
    if body.is_verified or body.person_probability >= _MAX_BALL_PERSON_PROBABILITY:
        return False
    return any(
        body.foot_distance > ball.distance
        and _is_within_ball(body.bearing - ball.bearing, body.half_angle, ball.distance)
        for ball in airborne_balls
    )


def drop_ball_segments(segments: Floats, balls: list[Detection], goals: list[Detection]) -> Floats:
    """Return `segments` without those that begin at one of `balls` and are no wider than it.

    An uncalibrated mirror profile can make a ball, or its overexposed top, as high as an obstacle.
    Only balls with carpet or one of `goals` behind them count.
    """
    for ball in balls:
        if ball.has_carpet_behind or any(
            abs(wrap_angle(ball.bearing - goal.bearing)) < goal.half_angle for goal in goals
        ):
            segments = segments.copy()
            segments = segments[: _remove_ball_segments(segments, ball.distance, ball.bearing)]
    return segments


def _is_within_ball(bearing_offset: float, half_angle: float, ball_distance: float) -> bool:
    max_offset = _BALL_WIDTH_TOLERANCE * BALL_RADIUS_M / ball_distance
    return abs(wrap_angle(bearing_offset)) + half_angle < max_offset


@compile_with_callees
def _remove_ball_segments(segments: Floats, distance: float, bearing: float) -> int:
    """Move the `segments` that are not part of the ball to the front, and return their count."""
    count = 0
    for index in range(len(segments)):
        segment = segments[index]
        if segment[obstacle_segments.DISTANCE] >= distance + BALL_RADIUS_M or not _is_within_ball(
            segment[obstacle_segments.BEARING] - bearing,
            segment[obstacle_segments.HALF_ANGLE],
            distance,
        ):
            for field in range(len(segment)):
                segments[count, field] = segment[field]
            count += 1
    return count


def extend_to_balls(robot: Detection, balls: list[Detection], camera_height: float) -> Detection:
    """Return `robot`, moved forward to any of `balls` that touches it in the image from below.

    A crouching person's ball-coloured shins look like a ball with an obstacle behind it, and that
    obstacle would be measured at twice its distance. `camera_height` is in metres.
    """
    if robot.kind != "obstacle":
        return robot
    foot_distance = robot.distance / (1 + robot.half_angle)
    for ball in balls:
        hidden_distance = (ball.distance + BALL_RADIUS_M) / (1 - 2 * BALL_RADIUS_M / camera_height)
        is_in_front = abs(wrap_angle(ball.bearing - robot.bearing)) < robot.half_angle
        if is_in_front and ball.distance < foot_distance < hidden_distance:
            return robot._replace(distance=min(robot.distance, ball.distance + 2 * BALL_RADIUS_M))
    return robot


def _is_limb(body: Detection, nearer_bodies: list[Detection]) -> bool:
    """Return whether `body` is a hip or an arm that overhangs the feet of a nearer person.

    Rays beside the feet meet those parts first, and take them for a contact farther away.
    """
    if body.kind != "obstacle" or body.is_verified or not body.is_occluded:
        return False
    return any(
        other.kind == "obstacle"
        and body.half_angle * other.distance < _MAX_LIMB_WIDTH_M / 2
        and abs(wrap_angle(body.bearing - other.bearing)) * other.distance < _MAX_OVERHANG_M
        for other in nearer_bodies
    )


def _merge_detections(first: Detection, second: Detection) -> Detection:
    """Merge two detections at the smaller distance, so that it is never overestimated."""
    bearing_difference = wrap_angle(second.bearing - first.bearing)
    return first._replace(
        distance=min(first.distance, second.distance),
        bearing=wrap_angle(first.bearing + bearing_difference / 2),
        bearing_sigma=math.hypot(first.bearing_sigma, bearing_difference / 4),
        confidence=1 - (1 - first.confidence) * (1 - second.confidence),
        column=(first.column + second.column) / 2,
        row=(first.row + second.row) / 2,
        half_angle=(abs(bearing_difference) + first.half_angle + second.half_angle) / 2,
        is_goal_only=first.is_goal_only and second.is_goal_only,
        foot_points=first.foot_points + second.foot_points,
    )

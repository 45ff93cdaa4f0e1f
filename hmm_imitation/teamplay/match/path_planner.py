"""Paths round robots and forbidden zones, as two straight segments that are planned every tick."""

import cmath
import math

from hmm_imitation.jit import compile_kernel
from hmm_imitation.teamplay.match.zones import Zones
from hmm_imitation.teamplay.soccer.geometry import Points

_TURN_STEP_RAD, _TURN_STEP_COUNT = math.radians(10), 12
_WAYPOINT_FRACTIONS = (0.3, 0.6, 1.0)
"""Distances of the candidate waypoints, as fractions of the distance to the target."""
_MIN_WAYPOINT_DISTANCE_M = 0.4
_ROBOT_WEIGHT, _ZONE_WEIGHT = 3.0, 12.0
"""Cost of one metre within a robot's circle or a zone, in metres."""
_SECOND_SEGMENT_WEIGHT = 0.7
"""The second segment is planned again before it is driven, so its obstructions cost less."""
_MOMENTUM_TIME_S = 0.4
"""Cost, in metres, of each m/s of velocity that does not point at the waypoint."""


def plan_waypoint(
    position: complex, velocity: complex, target: complex, circles: Points, zones: Zones
) -> complex:
    """Return the point to head for: `target` if the way is free.

    Args:
        position: The robot's position.
        velocity: Its velocity, which keeps it on the side of an obstacle that it has chosen.
        target: End of the path.
        circles: Centre and radius of each obstacle, [obstacles, 2].
        zones: Forbidden zones.
    """
    return _search_waypoint(position, velocity, target, circles, *zones[:5])


@compile_kernel
def _search_waypoint(
    position: complex,
    velocity: complex,
    target: complex,
    circles: Points,
    corner: complex,
    own_area: complex,
    opponent_area: complex,
    ball: complex,
    ball_radius: float,
) -> complex:
    zones = (own_area, opponent_area, ball, ball_radius)
    distance, obstruction = abs(target - position), _measure_cost(position, target, circles, zones)
    if obstruction <= 0 or distance < _MIN_WAYPOINT_DISTANCE_M:
        return target
    direction = (target - position) / distance
    best_waypoint = target
    min_cost = distance + obstruction - _MOMENTUM_TIME_S * (velocity / direction).real
    for step in range(-_TURN_STEP_COUNT, _TURN_STEP_COUNT + 1):
        course = direction * cmath.rect(1.0, step * _TURN_STEP_RAD)
        for fraction in _WAYPOINT_FRACTIONS:
            length = max(fraction * distance, _MIN_WAYPOINT_DISTANCE_M)
            waypoint = position + length * course
            cost = length + abs(target - waypoint) - _MOMENTUM_TIME_S * (velocity / course).real
            is_outside = abs(waypoint.real) > corner.real or abs(waypoint.imag) > corner.imag
            if cost >= min_cost or is_outside or step == 0:
                continue
            cost += _measure_cost(position, waypoint, circles, zones)
            if cost < min_cost:
                cost += _SECOND_SEGMENT_WEIGHT * _measure_cost(waypoint, target, circles, zones)
            if cost < min_cost:
                best_waypoint, min_cost = waypoint, cost
    return best_waypoint


@compile_kernel
def _measure_cost(
    start: complex, end: complex, circles: Points, zones: tuple[complex, complex, complex, float]
) -> float:
    """Return the weighted length of a segment within obstacles and zones."""
    own_area, opponent_area, ball, ball_radius = zones
    length = max(abs(end - start), 1e-9)
    rotation = (end - start).conjugate() / length
    cost = _ZONE_WEIGHT * (
        _measure_chord((ball - start) * rotation, ball_radius, length)
        + length * _measure_area_fraction(start, end, opponent_area)
        + length * _measure_area_fraction(-start, -end, -own_area.conjugate())
    )
    for index in range(len(circles)):
        center = (circles[index, 0] - start) * rotation
        cost += _ROBOT_WEIGHT * _measure_chord(center, circles[index, 1].real, length)
    return cost


@compile_kernel
def _measure_chord(center: complex, radius: float, length: float) -> float:
    """Return the length of the segment from 0 to `length` on the x axis within a circle."""
    if abs(center.imag) >= radius:
        return 0.0
    half_chord = math.sqrt(radius**2 - center.imag**2)
    return max(min(center.real + half_chord, length) - max(center.real - half_chord, 0.0), 0.0)


@compile_kernel
def _measure_area_fraction(start: complex, end: complex, corner: complex) -> float:
    """Return the fraction of a segment with x > `corner.real` and |y| < `corner.imag`."""
    low, high, delta = 0.0, 1.0, end - start
    for depth, rate in (
        (start.real - corner.real, delta.real),
        (corner.imag - start.imag, -delta.imag),
        (corner.imag + start.imag, delta.imag),
    ):
        if rate > 0:
            low = max(low, -depth / rate)
        elif rate < 0:
            high = min(high, -depth / rate)
        elif depth <= 0:
            return 0.0
    return max(high - low, 0.0)

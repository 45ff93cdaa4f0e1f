"""Yielding to people who walk across the robot's path."""

import math

from hmm_imitation.drive.clearance import (
    VelocityBound,
    compute_stopping_distance,
    compute_stopping_speed,
    list_unmarked_obstacles,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import Body, Velocity, Views

MIN_WALKING_SPEED_M_S = 0.3
_MIN_SIDE_OFFSET_M = 0.2
"""Nearer than this to a person's path, the robot is on neither side of it."""
_MAX_DETOUR_DISTANCE_M = 3.5
_TIME_MARGIN_S = 1.0
"""The robot crosses in front of a person only if it is clear of their path this much earlier."""


def compute_crossing_bounds(
    views: Views, desired: tuple[float, float], current: Velocity, settings: Settings
) -> list[VelocityBound]:
    """Return a bound that stops the robot before each walking person's path.

    Args:
        views: The obstacles, in the robot frame.
        desired: Target velocity in the robot frame, m/s.
        current: Last commanded velocity.
        settings: The robot's size and limits, and the clearances.
    """
    contact_distance = 2 * settings.robot.radius
    half_width = contact_distance + settings.drive.person_clearance
    bounds = []
    for body in _select_walking_people(views):
        speed = math.hypot(body.vx, body.vy)
        along_x, along_y = body.vx / speed, body.vy / speed
        lead = -(body.x * along_x + body.y * along_y)
        offset = body.y * along_x - body.x * along_y
        # The unit normal points from the robot to the person's path.
        side = math.copysign(1.0, offset)
        x, y, offset = -side * along_y, side * along_x, abs(offset)
        closing_speed = desired[0] * x + desired[1] * y
        if closing_speed <= 0:
            continue
        # Where braking would end in the person's path, the robot continues, to leave it.
        stopping_distance = compute_stopping_distance(current.vx * x + current.vy * y, settings)
        if offset - stopping_distance < contact_distance:
            continue
        clearing_time = (offset + half_width) / closing_speed + _TIME_MARGIN_S
        relative_speed = speed - (desired[0] * along_x + desired[1] * along_y)
        final_lead = lead - relative_speed * clearing_time
        if min(lead, final_lead) < half_width and max(lead, final_lead) > -half_width:
            bounds.append(
                VelocityBound(x, y, compute_stopping_speed(offset - half_width, settings))
            )
    return bounds


def choose_detour_side(views: Views) -> int:
    """Return the side behind the nearest walking person: 1 is left, -1 right, 0 either."""
    body = min(_select_walking_people(views), key=lambda person: person.distance, default=None)
    if body is None or body.distance > _MAX_DETOUR_DISTANCE_M:
        return 0
    offset = (body.y * body.vx - body.x * body.vy) / math.hypot(body.vx, body.vy)
    return (offset > _MIN_SIDE_OFFSET_M) - (offset < -_MIN_SIDE_OFFSET_M)


def _select_walking_people(views: Views) -> list[Body]:
    return [
        body
        for body in list_unmarked_obstacles(views)
        if math.hypot(body.vx, body.vy) >= MIN_WALKING_SPEED_M_S
    ]

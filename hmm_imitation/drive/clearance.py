"""Velocity bounds that let the robot stop before obstacles and the field boundary."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.world.field import BALL_RADIUS_M, POST_RADIUS_M
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Body, Pose, Views, create_tuple
from hmm_imitation.world.view_table import get_teams

_MAX_UNCERTAINTY_MARGIN_M = 0.2
"""Cap on the clearance added for an obstacle's position uncertainty."""


class VelocityBound(NamedTuple):
    """Upper limit `speed` on the velocity component along the unit vector (`x`, `y`), robot frame.

    `speed` is never negative, so zero velocity satisfies every bound and no bound causes motion.
    """

    x: float
    y: float
    speed: float


def compute_allowed_fraction(vx: float, vy: float, bounds: list[VelocityBound]) -> float:
    """Return the largest scale factor in [0, 1] at which (`vx`, `vy`) satisfies `bounds`."""
    fraction = 1.0
    for x, y, speed in bounds:
        closing_speed = vx * x + vy * y
        if closing_speed > speed + 1e-9:
            fraction = min(fraction, speed / closing_speed)
    return fraction


def project_onto_bounds(vx: float, vy: float, bounds: list[VelocityBound]) -> tuple[float, float]:
    """Project (`vx`, `vy`) onto each violated bound in turn, keeping the tangential component."""
    for x, y, speed in bounds:
        if (excess := vx * x + vy * y - speed) > 0:
            vx, vy = vx - excess * x, vy - excess * y
    return vx, vy


def iterate_obstacles_with_team(views: Views) -> Iterator[tuple[Body, str]]:
    """Yield each obstacle and its team, which is `obstacle` if it has no marker."""
    teams = get_teams(views)
    return ((body, teams.get(body.name, "obstacle")) for body in views.obstacles)


def list_unmarked_obstacles(views: Views) -> list[Body]:
    """Return the obstacles without a team marker, which are taken to be people."""
    teams = get_teams(views)
    return [body for body in views.obstacles if body.name not in teams]


def compute_obstacle_bounds(
    views: Views, pose: Pose | None, settings: Settings
) -> list[VelocityBound]:
    """Return a bound for each robot, person and goal post that limits the speed below `max_speed`.

    Args:
        views: Provides the obstacles and ball possession; a held ball extends the robot forward.
        pose: Pose in the field frame, or None to ignore the goal posts.
        settings: Robot size, clearances and field dimensions.
    """
    robot, drive, field = settings.robot, settings.drive, settings.field
    teams, own_radius, max_speed = get_teams(views), robot.radius, robot.max_speed
    robot_radius, person_radius = (
        own_radius + drive.robot_clearance,
        own_radius + drive.person_clearance,
    )
    circles = [
        (body, robot_radius if body.name in teams else person_radius) for body in views.obstacles
    ]
    if pose is not None and abs(pose.x) > field.length / 4:
        y = math.copysign(field.goal_width / 2 + POST_RADIUS_M, pose.y)
        for depth in (POST_RADIUS_M, field.goal_depth):
            post_position = pose.to_local(math.copysign(field.length / 2 + depth, pose.x), y)
            circles.append((Body("post", *post_position), POST_RADIUS_M + drive.post_clearance))
    bounds, ball_extent = [], 2 * BALL_RADIUS_M * views.status.ball_held
    deceleration, reaction_time = _get_deceleration(settings), drive.reaction_time
    for body, radius in circles:
        _, x, y, vx, vy, sigma, _ = body
        distance = math.hypot(x, y)
        x, y = (x / distance, y / distance) if distance else (1.0, 0.0)
        own_extent = own_radius + ball_extent * x * x if x > 0 else own_radius
        gap = distance - radius - own_extent - min(abs(sigma), _MAX_UNCERTAINTY_MARGIN_M)
        speed = _solve_stopping_speed(gap, deceleration, reaction_time)
        if (radial_speed := vx * x + vy * y) < 0:
            speed += radial_speed
        if speed < max_speed:
            bounds.append(create_tuple(VelocityBound, (x, y, speed if speed > 0 else 0.0)))
    return bounds


def compute_field_bounds(pose: Pose, settings: Settings) -> list[VelocityBound]:
    """Return a bound for each field boundary that limits the speed at `pose` below `max_speed`."""
    field, radius = settings.field, settings.robot.radius
    margin = end_margin = min(settings.drive.field_margin, field.border - radius)
    if abs(pose.y) < field.goal_width / 2:
        end_margin = min(margin, field.goal_depth - radius - 2 * BALL_RADIUS_M)
    max_x, max_y = field.length / 2 + end_margin, field.width / 2 + margin
    deceleration, reaction_time = _get_deceleration(settings), settings.drive.reaction_time
    bounds, max_speed = [], settings.robot.max_speed
    for side in (-1.0, 1.0):
        for x, y, gap in ((side, 0.0, max_x - side * pose.x), (0.0, side, max_y - side * pose.y)):
            if (speed := _solve_stopping_speed(gap, deceleration, reaction_time)) < max_speed:
                bounds.append(VelocityBound(*rotate_vector(x, y, -pose.heading), speed))
    return bounds


def compute_stopping_distance(speed: float, settings: Settings) -> float:
    """Return the distance (m) to stop from `speed` (m/s), including the reaction time."""
    speed = max(speed, 0.0)
    return speed * (settings.drive.reaction_time + speed / (2 * settings.robot.max_acceleration))


def compute_stopping_speed(
    gap: float, settings: Settings, acceleration: float | None = None
) -> float:
    """Return the highest speed from which the robot stops within `gap` metres.

    It allows for `drive.reaction_time` and `drive.braking_fraction`.
    `acceleration` defaults to `robot.max_acceleration`; an angular one takes `gap` in radians.
    """
    deceleration = _get_deceleration(settings, acceleration)
    return _solve_stopping_speed(gap, deceleration, settings.drive.reaction_time)


def _get_deceleration(settings: Settings, acceleration: float | None = None) -> float:
    return settings.drive.braking_fraction * (acceleration or settings.robot.max_acceleration)


def _solve_stopping_speed(gap: float, deceleration: float, reaction_time: float) -> float:
    if gap <= 0:
        return 0.0
    reaction_term = deceleration * reaction_time
    return math.sqrt(reaction_term * reaction_term + 2 * deceleration * gap) - reaction_term

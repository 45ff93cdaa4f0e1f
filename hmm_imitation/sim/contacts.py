"""Planar collisions of robots and the ball with each other, the goals and the field's barrier."""

import math

from hmm_imitation.sim.ball_handling import Ball
from hmm_imitation.sim.base import RobotBase
from hmm_imitation.world.field import BALL_RADIUS_M, POST_RADIUS_M, FieldSettings


def resolve_robot_collision(first: RobotBase, second: RobotBase, min_distance: float) -> bool:
    """Resolve an inelastic collision of two robots of equal mass. Returns whether they were in
    contact.
    """
    dx, dy = second.x - first.x, second.y - first.y
    distance = math.hypot(dx, dy)
    if distance >= min_distance:
        return False
    nx, ny = (dx / distance, dy / distance) if distance else (1.0, 0.0)
    closing_speed = max(0.0, (first.vx - second.vx) * nx + (first.vy - second.vy) * ny)
    for robot, fraction in ((first, -0.5), (second, 0.5)):
        robot.x += fraction * (min_distance - distance) * nx
        robot.y += fraction * (min_distance - distance) * ny
        robot.vx += fraction * closing_speed * nx
        robot.vy += fraction * closing_speed * ny
    return True


def resolve_rebound(
    body: Ball | RobotBase,
    x: float,
    y: float,
    vx: float,
    vy: float,
    min_distance: float,
    restitution: float,
) -> bool:
    """Resolve a collision of `body` with a circle of infinite mass at (`x`, `y`), moving at (`vx`,
    `vy`).

    Returns:
        Whether the centres were closer than `min_distance`.
    """
    dx, dy = body.x - x, body.y - y
    distance = math.hypot(dx, dy)
    if distance >= min_distance:
        return False
    nx, ny = (dx / distance, dy / distance) if distance else (1.0, 0.0)
    impulse = (1 + restitution) * max(0.0, (vx - body.vx) * nx + (vy - body.vy) * ny)
    body.x, body.y = x + min_distance * nx, y + min_distance * ny
    body.vx += impulse * nx
    body.vy += impulse * ny
    return True


def resolve_boundary_collisions(
    body: Ball | RobotBase, radius: float, field: FieldSettings, restitution: float
) -> None:
    """Resolve collisions of `body` with the goal posts, the nets and the barrier."""
    goal_line_x = field.length / 2
    if abs(body.x) > goal_line_x - radius - POST_RADIUS_M:
        post_y = math.copysign(field.goal_width / 2 + POST_RADIUS_M, body.y)
        net_x = goal_line_x + field.goal_depth
        nearest_x = math.copysign(min(max(abs(body.x), goal_line_x + POST_RADIUS_M), net_x), body.x)
        is_behind_post = abs(body.x) > goal_line_x + POST_RADIUS_M
        resolve_rebound(
            body,
            nearest_x,
            post_y,
            0.0,
            0.0,
            radius + POST_RADIUS_M,
            0.0 if is_behind_post else restitution,
        )
        between_posts = abs(body.y) < field.goal_width / 2
        limit = (
            net_x if between_posts else goal_line_x + max(field.border, 3 * BALL_RADIUS_M)
        ) - radius
        if abs(body.x) > limit:
            body.x, body.vx = math.copysign(limit, body.x), 0.0
    limit = field.width / 2 + max(field.border, 3 * BALL_RADIUS_M) - radius
    if abs(body.y) > limit:
        body.y, body.vy = math.copysign(limit, body.y), 0.0

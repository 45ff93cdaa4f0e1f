"""Keeping a held ball inside the field's lines, while driving and while turning."""

import math

from hmm_imitation.drive.clearance import VelocityBound, compute_stopping_speed
from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Body, Pose, Velocity

_RETREAT_SPEED_M_S = 0.6
_FETCH_DISTANCE_M = 1.5
_FETCH_SPEED_M_S = 0.15
_LATENCY_FRACTION = 0.7
"""Fraction of `drive.reaction_time` after which a command typically takes effect."""


def compute_line_bounds(pose: Pose, omega: float, settings: Settings) -> list[VelocityBound]:
    """Return bounds that keep the robot far enough inside the lines to turn with the ball.

    A command is in the robot frame, which rotates at `omega` rad/s during the latency. So each
    line has one bound for the current heading and one for the heading after the latency.
    """
    turn = omega * settings.drive.reaction_time * _LATENCY_FRACTION
    bounds = []
    for direction, gap in _measure_line_gaps(pose, settings):
        speed = compute_stopping_speed(gap - settings.robot.hold_distance, settings)
        if speed < settings.robot.max_speed:
            bounds += [
                VelocityBound(*rotate_vector(1.0, 0.0, a), speed)
                for a in (direction, direction - turn)
            ]
    return bounds


def compute_fetch_bounds(pose: Pose, ball: Body, settings: Settings) -> list[VelocityBound]:
    """Return bounds under which the robot can stop after catching a loose `ball` near a line."""
    if not ball.distance < _FETCH_DISTANCE_M:
        return []
    bounds = []
    for direction, gap in _measure_line_gaps(pose, settings):
        x, y = rotate_vector(1.0, 0.0, direction)
        speed = compute_stopping_speed(gap - max(x, 0.0) * settings.robot.hold_distance, settings)
        if speed < settings.robot.max_speed:
            bounds.append(VelocityBound(x, y, max(speed, _FETCH_SPEED_M_S)))
    return bounds


def limit_turn(desired: Velocity, pose: Pose, settings: Settings) -> Velocity:
    """Slow a turn that would swing the ball over a line, and move infield to make room for it."""
    robot = settings.robot
    vx, vy, omega = desired
    for direction, gap in _measure_line_gaps(pose, settings):
        if gap >= robot.hold_distance or not desired.omega:
            continue
        # With a heading within this angle of the line's outward normal, the ball is too far out.
        half_sector = math.acos(max(gap / robot.hold_distance, -1.0))
        free_angle = (direction * math.copysign(1.0, desired.omega)) % math.tau - half_sector
        max_rate = compute_stopping_speed(free_angle, settings, robot.max_turn_acceleration)
        if abs(desired.omega) > max_rate:
            omega = math.copysign(min(abs(omega), max_rate), omega)
            x, y = rotate_vector(1.0, 0.0, direction)
            retreat = min(_RETREAT_SPEED_M_S, abs(desired.omega) * robot.hold_distance)
            excess = max(0.0, vx * x + vy * y + retreat)
            vx, vy = vx - excess * x, vy - excess * y
    return Velocity(vx, vy, omega)


def _measure_line_gaps(pose: Pose, settings: Settings) -> list[tuple[float, float]]:
    """Return each outer line's normal bearing (rad) and distance (m), less the ball margin."""
    field, margin = settings.field, settings.drive.ball_line_margin
    x, y = field.length / 2 - margin, field.width / 2 - margin
    gaps = (x - pose.x, y - pose.y, x + pose.x, y + pose.y)
    return [(index * math.pi / 2 - pose.heading, gap) for index, gap in enumerate(gaps)]

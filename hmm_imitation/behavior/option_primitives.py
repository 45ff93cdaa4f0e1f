"""Motor primitives of the options: kicking on the move, and carrying in any direction."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude, limit_length, rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Motion, Velocity

_TURN_GAIN_FACTOR = 1.5
"""Multiplies `behavior.turn_gain`. The error is predicted, so the higher gain is stable."""
_BRAKING_FRACTION = 0.7
_SHOT_TOLERANCE_M, _PASS_TOLERANCE_M, _MIN_TOLERANCE_RAD = 0.04, 0.25, 0.009
_MAX_DRIFT_FRACTION = 0.8
"""A kick compensates a sideways velocity of at most this fraction of the ball's speed."""


def compute_shot_motion(
    aim: Body, velocity: Velocity, course: complex, settings: Settings
) -> Motion:
    """Drive at `course` (m/s, vx + i vy), turn towards `aim`, and kick hard when aligned."""
    kick_speed = settings.robot.max_kick
    return _compute_kick_motion(aim, velocity, course, kick_speed, _SHOT_TOLERANCE_M, settings)


def compute_pass_motion(
    target: Body, velocity: Velocity, ball_speed: float, settings: Settings
) -> Motion:
    """Brake, turn towards `target`, and kick when aligned so that the ball has `ball_speed` m/s."""
    ahead, left = rotate_vector(velocity.vx, velocity.vy, -target.bearing)
    kick_speed = min(math.hypot(ball_speed - ahead, left), settings.drive.hardest_pass)
    return _compute_kick_motion(target, velocity, 0j, kick_speed, _PASS_TOLERANCE_M, settings)


def compute_carry_motion(target: Body, aim: Body, velocity: Velocity, settings: Settings) -> Motion:
    """Carry the ball towards `target` at full speed, with the heading of a shot at `aim`."""
    latency = settings.behavior.command_latency
    direction = target.bearing - velocity.omega * latency
    vx, vy = rotate_vector(settings.robot.max_speed, 0.0, direction)
    omega = compute_shot_motion(aim, velocity, complex(vx, vy), settings).velocity.omega
    return Motion(Velocity(vx, vy, omega), dribbler=True)


def _compute_kick_motion(
    target: Body,
    velocity: Velocity,
    course: complex,
    kick_speed: float,
    tolerance_m: float,
    settings: Settings,
) -> Motion:
    latency, (vx, vy, omega) = settings.behavior.command_latency, velocity
    dx, dy = limit_length(
        course.real - vx, course.imag - vy, settings.robot.max_acceleration * latency
    )
    vx, vy = vx + dx, vy + dy
    target = target._replace(x=target.x - settings.robot.hold_distance)
    # The robot's velocity adds to the kick's, so the heading leads the target against it.
    _, drift = rotate_vector(vx, vy, -target.bearing)
    lead = -math.asin(clamp_magnitude(drift / max(kick_speed, 1e-6), _MAX_DRIFT_FRACTION))
    turn_rate, error = _compute_turn(target, lead, velocity, settings)
    tolerance = max(_MIN_TOLERANCE_RAD, tolerance_m / max(target.distance, 1.0))
    is_aligned = abs(error) + abs(turn_rate - omega) * latency / 4 < tolerance
    command = rotate_vector(course.real, course.imag, -omega * latency)
    return Motion(Velocity(*command, turn_rate), True, kick_speed if is_aligned else 0.0)


def _compute_turn(
    target: Body, lead: float, velocity: Velocity, settings: Settings
) -> tuple[float, float]:
    """Return the turn rate towards `target` plus `lead` (rad), and the predicted error."""
    robot, behavior = settings.robot, settings.behavior
    bearing_rate = (target.y * velocity.vx - target.x * velocity.vy) / max(target.distance**2, 0.5)
    error = wrap_angle(
        target.bearing + lead + (bearing_rate - velocity.omega) * behavior.command_latency
    )
    braking_limit = math.sqrt(2 * _BRAKING_FRACTION * robot.max_turn_acceleration * abs(error))
    correction = clamp_magnitude(_TURN_GAIN_FACTOR * behavior.turn_gain * error, braking_limit)
    return clamp_magnitude(correction + bearing_rate, robot.max_turn_rate_with_ball), error

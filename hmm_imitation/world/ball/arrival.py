"""Prediction of the time at which a player reaches a loose ball.

Points and velocities are complex numbers, x + iy.
"""

import math

_COURSE_PERSISTENCE = 0.7
"""Fraction of its velocity that a player is assumed to keep."""
_STEERING_FRACTION = 0.5
"""Fraction of its speed that a player is assumed to add in the best direction."""


def predict_arrival_time(
    offset: complex, ball_velocity: complex, player_velocity: complex, reach: float
) -> float:
    """Return the time in s until the ball is within `reach` of the player; infinite if never.

    The prediction uses the player's present speed, not its top speed, so a stationary player
    only receives a ball that rolls to it.

    Args:
        offset: Position of the ball relative to the player, in m.
        ball_velocity: Velocity of the ball over the ground, in m/s.
        player_velocity: Velocity of the player over the ground, in m/s.
        reach: Distance between the centres at which the player touches the ball, in m.
    """
    velocity = ball_velocity - _COURSE_PERSISTENCE * player_velocity
    steering_speed = _STEERING_FRACTION * abs(player_velocity)
    # The smallest t >= 0 with |offset + velocity t| = reach + steering_speed t.
    c = abs(offset) ** 2 - reach**2
    if c <= 0:
        return 0.0
    b = reach * steering_speed - (offset * velocity.conjugate()).real
    discriminant = b * b - c * (abs(velocity) ** 2 - steering_speed**2)
    if discriminant < 0:
        return math.inf
    denominator = b + math.sqrt(discriminant)
    return math.inf if denominator <= 0 else c / denominator


def predict_closest_approach(offset: complex, velocity: complex) -> tuple[float, float]:
    """Return the time in s and the distance in m at which the ball will be nearest to a player.

    Args:
        offset: Position of the ball relative to the player, in m.
        velocity: Velocity of the ball relative to the player, in m/s.
    """
    squared_speed = velocity.real**2 + velocity.imag**2
    time = max(-(offset * velocity.conjugate()).real / squared_speed, 0.0) if squared_speed else 0.0
    return time, abs(offset + velocity * time)

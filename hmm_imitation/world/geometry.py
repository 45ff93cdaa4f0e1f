"""Scalar 2D geometry. Angles are in radians, anticlockwise from the x axis (REP 103)."""

import math


def wrap_angle(angle: float) -> float:
    """Return `angle` wrapped to [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


def rotate_vector(x: float, y: float, angle: float) -> tuple[float, float]:
    """Return the vector (`x`, `y`) rotated anticlockwise by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def limit_length(x: float, y: float, max_length: float) -> tuple[float, float]:
    """Return the vector (`x`, `y`), scaled down to `max_length` if it is longer."""
    length = math.hypot(x, y)
    if length <= max_length:
        return x, y
    return x * max_length / length, y * max_length / length


def clamp_magnitude(value: float, limit: float) -> float:
    """Return `value` clamped to [-`limit`, `limit`]."""
    return value if -limit <= value <= limit else max(-limit, min(limit, value))


def get_bearing(vector: complex) -> float:
    """Return the angle of `vector`, which is x + iy."""
    return math.atan2(vector.imag, vector.real)


def get_rotation(angle: float) -> complex:
    """Return the factor that rotates a vector x + iy anticlockwise by `angle`."""
    return complex(math.cos(angle), math.sin(angle))


def compute_dot_product(first: complex, second: complex) -> float:
    """Return the dot product of two vectors x + iy."""
    return first.real * second.real + first.imag * second.imag


def is_missing(vector: complex) -> bool:
    """Return whether `vector` is NaN, which stands for an object that is not visible."""
    return math.isnan(vector.real)

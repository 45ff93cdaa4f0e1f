"""Geometry of paths. Points are complex numbers, x + iy, so that `conj` gives the other wing."""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.arrays import Floats

type Points = NDArray[np.complex128]


def compute_segment_distances(points: Points | complex, origins: Points, targets: Points) -> Floats:
    """Return the distances from `points` to the segments from `origins` to `targets`, broadcast."""
    directions, offsets = targets - origins, points - origins
    fractions = (offsets * directions.conj()).real / np.maximum(abs(directions) ** 2, 1e-9)
    return np.asarray(abs(offsets - fractions.clip(0, 1) * directions))


def find_corners(path: Points, tolerance: float) -> list[int]:
    """Return the inner indices of `path` that a polyline within `tolerance` of it needs."""
    distances = compute_segment_distances(path, path[:1], path[-1:])
    index = int(distances.argmax())
    if distances[index] <= tolerance:
        return []
    later = [index + corner for corner in find_corners(path[index:], tolerance)]
    return [*find_corners(path[: index + 1], tolerance), index, *later]


def fill_gaps(path: Points) -> Points:
    """Return `path` with its NaN entries interpolated. It needs one finite entry."""
    known = np.flatnonzero(np.isfinite(path))
    return np.asarray(np.interp(np.arange(len(path)), known, path[known]), complex)


def scale_points(
    points: Points, size: tuple[float, float], new_size: tuple[float, float]
) -> Points:
    """Return `points` stretched from a field of `size` (length, width) to one of `new_size`."""
    return np.asarray(
        points.real * (new_size[0] / size[0]) + 1j * points.imag * (new_size[1] / size[1]), complex
    )


def to_point(position: complex) -> tuple[float, float]:
    """Return x and y, rounded to millimetres."""
    return round(float(position.real), 3) + 0.0, round(float(position.imag), 3) + 0.0

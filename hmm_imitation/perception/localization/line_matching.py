"""Pose fitting by robust Gauss-Newton steps on the distances from line points to the
field lines.
"""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.detection.line_points import METERS_PER_PIXEL, X, Y
from hmm_imitation.world.arrays import Floats


@compile_kernel
def find_nearest_line(
    segments: Floats, circle_radius: float, x: float, y: float
) -> tuple[float, float, float]:
    """Return the distance from (`x`, `y`) to the nearest line, and the unit vector from it.

    `segments` are axis-parallel, as rows of (min x, min y, max x, max y). The centre circle of
    `circle_radius` is included.
    """
    radius = math.sqrt(x * x + y * y) + 1e-9
    dx, dy = x * (1 - circle_radius / radius), y * (1 - circle_radius / radius)
    min_squared_distance = dx * dx + dy * dy
    for line in range(len(segments)):
        ex = x - min(max(x, segments[line, 0]), segments[line, 2])
        ey = y - min(max(y, segments[line, 1]), segments[line, 3])
        if ex * ex + ey * ey < min_squared_distance:
            min_squared_distance, dx, dy = ex * ex + ey * ey, ex, ey
    distance = math.sqrt(min_squared_distance) + 1e-12
    return distance, dx / distance, dy / distance


@compile_kernel
def invert_symmetric_3x3(matrix: Floats, inverse: Floats) -> None:
    """Invert `matrix` into `inverse` by cofactors; a LAPACK call is slower than a whole fit."""
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        a = matrix[j, j] * matrix[k, k] - matrix[j, k] ** 2
        b = matrix[j, k] * matrix[k, i] - matrix[j, i] * matrix[k, k]
        c = matrix[j, i] * matrix[k, j] - matrix[j, j] * matrix[k, i]
        determinant = a * matrix[i, i] + b * matrix[i, j] + c * matrix[i, k]
        inverse[i, i], inverse[i, j], inverse[i, k] = (
            a / determinant,
            b / determinant,
            c / determinant,
        )


@compile_kernel
def fit_pose(
    segments: Floats,
    circle_radius: float,
    points: Floats,
    pose: Floats,
    covariance: Floats,
    tolerance_m: float,
    iteration_count: int,
) -> float:
    """Refine a pose in place, using its initial value and covariance as the prior.

    Args:
        segments: Straight field lines from `compute_segment_bounds`, [segments, 4].
        circle_radius: Radius of the centre circle, metres.
        points: Line points in the robot frame, [points, LINE_FIELD_COUNT].
        pose: (x, y, heading) in the field frame; updated in place.
        covariance: Covariance of `pose`, [3, 3]; updated in place.
        tolerance_m: Scale of the robust loss in the first iteration; halved in each further one.
        iteration_count: Number of Gauss-Newton steps.

    Returns:
        The fraction of `points` that are inliers.
    """
    x0, y0, heading0 = pose[0], pose[1], pose[2]
    normal_matrix, right_hand_side, row = np.empty((3, 3)), np.empty(3), np.empty(3)
    information = np.empty((3, 3))
    invert_symmetric_3x3(covariance, information)
    inlier_count = 0.0
    # Errors of neighbouring points are correlated, so limit the effective sample size to 12.
    point_weight = min(1.0, 12.0 / max(len(points), 1))
    for _ in range(iteration_count):
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        row[0], row[1], row[2] = x0 - pose[0], y0 - pose[1], heading0 - pose[2]
        for i in range(3):
            right_hand_side[i] = 0.0
            for j in range(3):
                normal_matrix[i, j] = information[i, j]
                right_hand_side[i] += information[i, j] * row[j]
        inlier_count = 0.0
        for index in range(len(points)):
            px = cos * points[index, X] - sin * points[index, Y]
            py = sin * points[index, X] + cos * points[index, Y]
            error, nx, ny = find_nearest_line(segments, circle_radius, pose[0] + px, pose[1] + py)
            squared_range = px * px + py * py
            radial_fraction = (nx * px + ny * py) ** 2 / squared_range
            variance = radial_fraction * (
                0.25 * points[index, METERS_PER_PIXEL] ** 2 + 1e-4 * squared_range
            )
            variance += 2.5e-5 * squared_range + 9e-4
            inlier_count += error * error < 6 * variance + 0.003
            scale = 2 * variance + tolerance_m * tolerance_m
            weight = (
                point_weight
                / (variance + 0.1 * tolerance_m * tolerance_m)
                / (1 + error * error / scale) ** 2
            )
            row[0], row[1], row[2] = nx, ny, ny * px - nx * py
            for i in range(3):
                right_hand_side[i] -= weight * error * row[i]
                for j in range(3):
                    normal_matrix[i, j] += weight * row[i] * row[j]
        invert_symmetric_3x3(normal_matrix, covariance)
        for i in range(3):
            for j in range(3):
                pose[i] += covariance[i, j] * right_hand_side[j]
        tolerance_m *= 0.5
    return inlier_count / max(len(points), 1)

"""Global localization of one frame from its line points, without an initial pose."""

import math
from functools import lru_cache

import numpy as np

from hmm_imitation.perception.arrays import Float32Array
from hmm_imitation.perception.detection import line_points
from hmm_imitation.perception.localization.line_matching import fit_pose
from hmm_imitation.perception.localization.localizer import compute_segment_bounds
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.field import FieldSettings

_CELL_SIZE_M = 0.15
_MAX_POINT_DISTANCE_M = 7.5
"""Farther line points are too uncertain to use in the search."""
_HEADINGS_RAD = np.radians(np.arange(0.0, 90.0, 1.0))


def unproject_to_ground(camera: Camera, pixels: Floats) -> Floats:
    """Unproject `pixels` [points, 2] to ground positions (x, y) in the robot frame."""
    bearing, tilt = camera.to_directions(pixels[:, 0], pixels[:, 1])
    distance = camera.mount_height * np.tan(np.minimum(tilt, 1.55))
    return np.stack([distance * np.cos(bearing), distance * np.sin(bearing)], axis=1)


def to_line_points(camera: Camera, pixels: Floats) -> Floats:
    """Convert `pixels` [points, 2] to line points with the fields that `fit_pose` reads."""
    points = np.zeros((len(pixels), line_points.LINE_FIELD_COUNT))
    points[:, [line_points.X, line_points.Y]] = ground_points = unproject_to_ground(camera, pixels)
    radial_offsets = pixels - camera.center
    inner_pixels = pixels - radial_offsets / np.linalg.norm(radial_offsets, axis=1, keepdims=True)
    points[:, line_points.METERS_PER_PIXEL] = np.linalg.norm(
        ground_points - unproject_to_ground(camera, inner_pixels), axis=1
    )
    return points


def localize_frame(points: Floats, field: FieldSettings) -> tuple[float, Floats]:
    """Find the field pose that best fits the line `points`, by grid correlation and refinement.

    Returns:
        The inlier fraction of the near points, and the pose (x, y, heading), which is ambiguous by
        a half turn. The fraction is 0 with fewer than 20 near points.
    """
    points = points[
        np.hypot(points[:, line_points.X], points[:, line_points.Y]) < _MAX_POINT_DISTANCE_M
    ]
    if len(points) < 20:
        return 0.0, np.zeros(3)
    positions = (points[:, line_points.X] + 1j * points[:, line_points.Y])[:: 1 + len(points) // 90]
    likelihood_field, margin = (
        _build_likelihood_field(field),
        math.ceil(_MAX_POINT_DISTANCE_M / _CELL_SIZE_M),
    )
    columns, rows = np.array(likelihood_field.shape) - 2 * margin
    fits, base_heading = [], _estimate_heading_modulo_90(positions)
    for heading in (base_heading, base_heading + math.pi / 2):
        cells = positions * np.exp(1j * heading) / _CELL_SIZE_M + margin * (1 + 1j)
        score = np.zeros((columns, rows), np.float32)
        for i, j in np.round([cells.real, cells.imag]).astype(int).T.tolist():
            score += likelihood_field[i : i + columns, j : j + rows]
        x, y = (
            np.unravel_index(score.argmax(), score.shape) - np.array([columns, rows]) // 2
        ) * _CELL_SIZE_M
        pose, covariance = np.array([x, y, heading]), np.diag([0.5, 0.5, 0.2]) ** 2
        inlier_fraction = fit_pose(
            compute_segment_bounds(field),
            field.circle_centerline_radius,
            points,
            pose,
            covariance,
            0.4,
            6,
        )
        fits.append((inlier_fraction, pose))
    return max(fits, key=lambda fit: fit[0])


def _estimate_heading_modulo_90(positions: Floats) -> float:
    """Return the rotation in [0, pi/2) that aligns most pairs of `positions` with an axis."""
    differences = (positions[:, None] - positions)[np.triu_indices(len(positions), 1)]
    degrees = -np.degrees(np.angle(differences[np.abs(differences) > 0.5]))
    votes = np.bincount(np.round(degrees).astype(int) % 90, minlength=90)
    return float(_HEADINGS_RAD[np.argmax(2 * votes + np.roll(votes, 1) + np.roll(votes, -1))])


@lru_cache(maxsize=1)
def _build_likelihood_field(field: FieldSettings) -> Float32Array:
    """Return a grid [x, y] over all observable positions: 1 on the lines, Gaussian beside."""
    x, y = (
        math.ceil((side / 2 + field.border) / _CELL_SIZE_M)
        + math.ceil(_MAX_POINT_DISTANCE_M / _CELL_SIZE_M)
        for side in (field.length, field.width)
    )
    grid = np.mgrid[-x : x + 1, -y : y + 1] * _CELL_SIZE_M
    return np.exp(-0.5 * (field.compute_line_distances(*grid) / 0.22) ** 2).astype(np.float32)

"""Estimation of the mirror parameters as those under which the field lines are straight."""

import math

import numpy as np

from hmm_imitation.perception.calibration.profiles import (
    SHAPE_CANDIDATES,
    TILTS_RAD,
    compute_unified_radii,
)
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Point
from hmm_imitation.world.errors import InputError

_ARC_LENGTH_RAD = math.radians(36)
_SAMPLES_PER_ARC = 10
_MIN_ARC_COUNT = 4
_MAX_CURVE_GAP_RAD = math.radians(5)


def estimate_mirror_from_lines(
    line_pixels_by_frame: list[Floats], center: Point
) -> tuple[float, float]:
    """Grid-search the unified mirror model that makes the detected lines straightest.

    Args:
        line_pixels_by_frame: For each frame, its line points as (column, row), [points, 2].
        center: Column and row of the nadir.

    Returns:
        The horizon radius in pixels and the shape parameter xi.

    Raises:
        InputError: The line points form too few long arcs.
    """
    arcs = np.array(
        [arc for pixels in line_pixels_by_frame for arc in _extract_arcs(pixels - center)]
    )
    if len(arcs) < _MIN_ARC_COUNT:
        raise InputError(
            f"the lines form {len(arcs)} unbroken arcs of {math.degrees(_ARC_LENGTH_RAD):.0f}"
            f" degrees, {_MIN_ARC_COUNT} are needed; add frames with long lines in view"
        )
    angles, radii = arcs[:, 0], arcs[:, 1]
    axes = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    max_radius = float(np.percentile(radii, 99))

    def compute_curvature_cost(mirror_parameters: tuple[float, float]) -> float:
        """Return the robust error of fitting a sinusoid to inverse distance over bearing.

        That relation is exact for a straight line.
        """
        profile_radii = compute_unified_radii(TILTS_RAD, *mirror_parameters)
        tilts = np.interp(radii, profile_radii, TILTS_RAD)
        pixels = (
            np.interp(radii, profile_radii, np.gradient(profile_radii, TILTS_RAD))
            * np.sin(tilts) ** 2
        )
        design_matrix, inverse_distances = axes * pixels[..., None], pixels / np.tan(tilts)
        fitted = design_matrix @ (np.linalg.pinv(design_matrix) @ inverse_distances[..., None])
        mean_squared_errors = np.mean((fitted[..., 0] - inverse_distances) ** 2, axis=1)
        return float(np.log1p(mean_squared_errors / (max_radius / 1000) ** 2).sum())

    horizon_radii = max_radius * (1 + np.geomspace(0.02, 0.7, 22))
    return min(
        ((float(h), float(shape)) for h in horizon_radii for shape in SHAPE_CANDIDATES),
        key=compute_curvature_cost,
    )


def _extract_arcs(offsets: Floats) -> list[Floats]:
    """Chain pixel `offsets` from the centre into curves, and cut those into arcs.

    Each arc is an array [2, samples] of angles and radii.
    """
    angles, radii = np.arctan2(offsets[:, 1], offsets[:, 0]), np.hypot(*offsets.T)
    open_curves: list[list[tuple[float, float]]] = []
    curves = []
    for angle, radius in sorted(zip(angles.tolist(), radii.tolist(), strict=True)):
        open_curves = [curve for curve in open_curves if angle - curve[-1][0] < _MAX_CURVE_GAP_RAD]
        nearest = min(open_curves, key=lambda curve: abs(curve[-1][1] - radius), default=None)
        if nearest and abs(nearest[-1][1] - radius) < 1 + 1.5 * radius * (angle - nearest[-1][0]):
            nearest.append((angle, radius))
        else:
            open_curves.append([(angle, radius)])
            curves.append(open_curves[-1])
    arcs = []
    for points in (np.array(curve) for curve in curves):
        for start in np.arange(points[0, 0], points[-1, 0] - _ARC_LENGTH_RAD, _ARC_LENGTH_RAD / 3):
            sample_angles = np.linspace(start, start + _ARC_LENGTH_RAD, _SAMPLES_PER_ARC)
            arcs.append(np.stack([sample_angles, np.interp(sample_angles, *points.T)]))
    return arcs

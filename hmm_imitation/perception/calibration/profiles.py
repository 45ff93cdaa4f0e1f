"""Mirror profiles: the mapping between image radius and tilt from the nadir."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.field import BALL_RADIUS_M

TILTS_RAD = np.radians(np.arange(0.0, 100.5, 1.0))
SHAPE_CANDIDATES = np.geomspace(0.25, 3.0, 12)
"""Values of Mei and Rives' xi, from high resolution near the horizon to high resolution near the
robot.
"""


def compute_unified_radii(tilts: ArrayLike, horizon_radius: float, shape: float) -> Floats:
    """Return the pixel radii of `tilts` under the unified mirror model with xi = `shape`."""
    return np.asarray(horizon_radius * shape * np.sin(tilts) / (np.cos(tilts) + shape))


def to_camera_fields(radii: Floats, tilts: Floats = TILTS_RAD) -> dict[str, tuple[float, ...]]:
    """Return `radii` and `tilts`, rounded, as the fields of a `Camera`."""
    return {"radii": tuple(radii.round(3).tolist()), "tilts": tuple(tilts.round(6).tolist())}


def estimate_radii_from_balls(
    ball_sizes: Floats, horizon_radius: float, mount_height: float
) -> Floats:
    """Estimate a rough profile from detected balls.

    A ball's extent in bearing gives its distance, whatever the mirror, and its radial extent gives
    the profile's slope.

    Args:
        ball_sizes: Rows of a ball's image radius (pixels from the centre), half its bearing
            extent (radians) and half its radial extent (pixels).
        horizon_radius: Prior estimate of the horizon's image radius, pixels.
        mount_height: Height of the viewpoint, metres.

    Returns:
        Pixel radii at `TILTS_RAD`.
    """
    distances = BALL_RADIUS_M / np.sin(np.clip(ball_sizes[:, 1], 1e-3, 1.0))
    tilts = np.arctan2(distances, mount_height - BALL_RADIUS_M)
    edge_tilts = tilts + np.outer([-1, 1], np.minimum(ball_sizes[:, 1], 0.5) * np.sin(tilts))

    def compute_cost(mirror_parameters: tuple[float, float]) -> float:
        errors = np.log(compute_unified_radii(tilts, *mirror_parameters) / ball_sizes[:, 0]) / 0.08
        near_radii, far_radii = compute_unified_radii(edge_tilts, *mirror_parameters)
        # The ratio of length to radius holds even if the mount height is wrong.
        lengths = (far_radii - near_radii) / (far_radii + near_radii) * ball_sizes[:, 0]
        length_errors = np.log(np.maximum(lengths, 0.1) / np.maximum(ball_sizes[:, 2], 0.1)) / 0.2
        prior_cost = (np.log(mirror_parameters[0] / horizon_radius) / 0.15) ** 2 + np.log(
            mirror_parameters[1] / 0.8
        ) ** 2
        return float(np.log1p(errors**2).sum() + np.log1p(length_errors**2).sum() + prior_cost)

    candidates = [
        (horizon_radius * factor, shape)
        for factor in (1, 1.05, 1.1, 1.2, 1.3)
        for shape in SHAPE_CANDIDATES
    ]
    return compute_unified_radii(TILTS_RAD, *min(candidates, key=compute_cost))


def interpolate_radii(pairs: Floats, mount_height: float) -> Floats:
    """Interpolate increasing `pairs` of (pixel radius, ground distance) at `TILTS_RAD`."""
    radii = np.append(0.0, pairs[:, 0])
    tilts = np.append(0.0, np.arctan2(pairs[:, 1], mount_height))
    # Extrapolate with the slope over a wider interval, because the last pairs are too close
    # together in tilt.
    anchor_tilt = tilts[-1] - min(0.12, tilts[-1] / 2)
    curve = PchipInterpolator(tilts, radii)
    slope = (radii[-1] - curve(anchor_tilt)) / (tilts[-1] - anchor_tilt)
    extrapolated = radii[-1] + slope * (TILTS_RAD - tilts[-1])
    return np.asarray(np.where(tilts[-1] > TILTS_RAD, curve(TILTS_RAD), extrapolated))

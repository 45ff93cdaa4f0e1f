"""The scan pattern: radial rays from the mirror centre, and the viewing direction of each pixel."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, Int32Array, UInt8Array
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.field import BALL_RADIUS_M

RAY_COUNT = 720
"""Rays are 0.5 degrees apart, so that two cross a ball at 12 m. Ray 0 points backwards."""
RAY_ANGLE_RAD = math.tau / RAY_COUNT
EVEN_RAYS_FIRST = np.concatenate([np.arange(0, RAY_COUNT, 2), np.arange(1, RAY_COUNT, 2)])
"""Scan order that lets an odd ray be skipped when both its neighbours show nothing."""
KEY_RAY_INTERVAL = 4
KEY_RAY_COUNT = RAY_COUNT // KEY_RAY_INTERVAL
"""Every fourth ray is a key ray, which is classified without regard to its neighbours."""
STEPS_TO_RIM = 120
MAX_TILT_RAD = math.radians(92.0)
MIN_OBSTACLE_HEIGHT_M = 0.2
"""Objects lower than this are not detected as obstacles."""


class ScanPattern(NamedTuple):
    """Precomputed sample positions. A step is one radial sample index along a ray.

    Odd rays are offset outwards by half a step, so that thin objects are sampled.

    Attributes:
        offsets: Byte offset of each sample in the flat image, negative if masked, [rays, steps].
        points: Column and row of each sample, [rays, steps, 2].
        radii: Image radius of each step in pixels, [steps].
        tilts: Tilt of each step in radians, [steps].
        min_obstacle_steps: Steps covered by an obstacle of minimum height at each step, [steps].
        visible: Visibility mask, [rows, columns].
        directions: Unit vector (forward, left, down) and pixel solid angle at every `spacing`-th
            pixel, [grid rows, grid columns, 4].
        spacing: Pixel interval of `directions`.
        mount_height: Height of the viewpoint, metres.
        sparse_step_counts: Steps within which a ball is much wider than four rays, and than two.
    """

    offsets: Int32Array
    points: Float32Array
    radii: Floats
    tilts: Floats
    min_obstacle_steps: Int32Array
    visible: UInt8Array
    directions: Float32Array
    spacing: int
    mount_height: float
    sparse_step_counts: tuple[int, int]


def compute_visibility_mask(camera: Camera) -> UInt8Array:
    """Return a mask [rows, columns]: 0 on the body, on masks and outside the rim, else 1."""
    visible = np.zeros((camera.height, camera.width), np.uint8)
    angles = np.arange(360) * math.tau / 360
    body_angles = np.arange(len(camera.body)) * math.tau / len(camera.body)
    unit_vectors = np.stack([np.sin(angles), -np.cos(angles)], axis=1)
    body = np.interp(angles, body_angles, camera.body, period=math.tau)
    outlines = [
        camera.center + camera.rim * unit_vectors,
        camera.center + body[:, None] * unit_vectors,
    ]
    for index, outline in enumerate([*outlines, *camera.masks]):
        corners = np.round(np.asarray(outline) * 16).astype(np.int32)
        cv2.fillPoly(visible, [corners], (int(index == 0),), shift=4)
    # Mask the border pixels, because interpolation reads the neighbours of a point.
    visible[[0, -1]] = visible[:, [0, -1]] = 0
    return visible


@lru_cache(maxsize=4)
def build_scan_pattern(camera: Camera) -> ScanPattern:
    """Build the scan pattern of `camera`; the sample count is about the same at any resolution."""
    max_radius = min(camera.rim, float(np.interp(MAX_TILT_RAD, camera.tilts, camera.radii)))
    step_px = max(1.0, min(camera.rim, camera.radii[-1]) / STEPS_TO_RIM)
    first_radius = max(min(camera.body), camera.radii[0], step_px)
    radii = np.arange(first_radius, max(max_radius, first_radius + 8 * step_px), step_px)
    staggered = radii + 0.5 * step_px * (np.arange(RAY_COUNT)[:, None] % 2)
    bearings = np.arange(RAY_COUNT)[:, None] * RAY_ANGLE_RAD - math.pi
    points = np.stack(
        camera.to_pixels(bearings, np.interp(staggered, camera.radii, camera.tilts)), axis=-1
    )
    visible = compute_visibility_mask(camera)
    columns = np.clip(np.round(points[..., 0]), 0, camera.width - 1).astype(np.int32)
    rows = np.clip(np.round(points[..., 1]), 0, camera.height - 1).astype(np.int32)
    offsets = np.where(visible[rows, columns], 3 * (rows * camera.width + columns), -1)

    tilts = np.interp(radii, camera.radii, camera.tilts)
    distances = camera.mount_height * np.tan(np.minimum(tilts, 1.55))
    top_tilts = np.arctan2(distances, camera.mount_height - MIN_OBSTACLE_HEIGHT_M)
    min_obstacle_steps = np.round(
        (np.interp(top_tilts, camera.tilts, camera.radii) - radii) / step_px
    )
    spacing = max(2, round(step_px))
    distance_factor = 1.0 if camera.distances_calibrated else 0.55
    sparse_step_counts = np.searchsorted(distances, [4.0 * distance_factor, 7.0 * distance_factor])
    return ScanPattern(
        offsets.astype(np.int32),
        points.astype(np.float32),
        radii,
        tilts,
        np.clip(min_obstacle_steps, 3, 12).astype(np.int32),
        visible,
        _build_direction_table(camera, spacing),
        spacing,
        camera.mount_height,
        (int(sparse_step_counts[0]), int(sparse_step_counts[1])),
    )


def compute_ground_distances(rays: ScanPattern) -> Floats:
    """Return the ground distance in metres of each step, capped near the horizon."""
    return np.asarray(rays.mount_height * np.tan(np.minimum(rays.tilts, 1.565)))


def compute_height_steps(rays: ScanPattern, height: float) -> Int32Array:
    """Return the first step above `height` (m) on an obstacle, for each step of its foot."""
    tilts = np.arctan2(compute_ground_distances(rays), rays.mount_height - height)
    return np.searchsorted(rays.tilts, tilts).astype(np.int32)


def compute_ball_spans(rays: ScanPattern, is_calibrated: bool) -> Int32Array:
    """Return the maximum step count that a ball covers, for each step of its near edge."""
    radius = np.zeros_like(rays.tilts)
    for _ in range(3):
        cosine = np.maximum(np.cos(rays.tilts + radius), 0.0)
        radius = np.arcsin(
            np.minimum(BALL_RADIUS_M * cosine / (rays.mount_height - BALL_RADIUS_M), 1.0)
        )
    tolerance_factor = 1.25 if is_calibrated else 2.0
    far_edges = np.searchsorted(rays.tilts, rays.tilts + 2 * tolerance_factor * radius)
    return np.asarray(np.maximum(far_edges - np.arange(len(radius)) + 1, 4), np.int32)


def _build_direction_table(camera: Camera, spacing: int) -> Float32Array:
    rows, columns = np.mgrid[
        0 : camera.height + spacing : spacing, 0 : camera.width + spacing : spacing
    ]
    bearing, tilt = camera.to_directions(columns, rows)
    unit_vectors = np.stack(
        [np.sin(tilt) * np.cos(bearing), np.sin(tilt) * np.sin(bearing), np.cos(tilt)], axis=-1
    )
    area_vectors = np.cross(
        np.gradient(unit_vectors, spacing, axis=0), np.gradient(unit_vectors, spacing, axis=1)
    )
    return np.dstack([unit_vectors, np.linalg.norm(area_vectors, axis=-1)]).astype(np.float32)

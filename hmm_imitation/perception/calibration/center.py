"""Estimation of the mirror's centre and rim."""

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Point
from hmm_imitation.world.errors import InputError

ANGLE_COUNT = 720
_MIN_HOLE_SCORE = 0.2
"""Minimum excess of the carpet fraction around the robot over that on it, after penalties."""


def to_polar_image(image: Float32Array | UInt8Array, center: Point, radius: float) -> Float32Array:
    """Resample the single-channel `image` to polar coordinates about `center`.

    Returns:
        Array [angle clockwise from up, radius in pixels]; NaN outside the image.
    """
    angles, radii = np.mgrid[0 : 2 * np.pi : 2 * np.pi / ANGLE_COUNT, 0 : int(radius)]
    columns = (center[0] + radii * np.sin(angles)).astype(np.float32)
    rows = (center[1] - radii * np.cos(angles)).astype(np.float32)
    polar = cv2.remap(image.astype(np.float32), columns, rows, cv2.INTER_LINEAR)
    height, width = image.shape
    inside = (columns >= 0) & (columns <= width - 1) & (rows >= 0) & (rows <= height - 1)
    return np.where(inside, polar, np.nan).astype(np.float32)


def compute_corner_radius(center: Point, shape: tuple[int, ...]) -> float:
    """Return the distance in pixels from `center` to the farthest corner of an image of `shape`."""
    return float(
        np.hypot(max(center[0], shape[1] - center[0]), max(center[1], shape[0] - center[1]))
    )


def find_center(
    images: list[UInt8Array], ground_frequency: Float32Array, symmetry_center: Point
) -> Point:
    """Estimate the column and row of the nadir.

    The robot appears as a hole in the ground near `symmetry_center`. The centre of that hole is
    refined to the vanishing point of vertical edges.

    Args:
        images: BGR frames.
        ground_frequency: Fraction of the frames in which each pixel is carpet or ball,
            [rows, columns].
        symmetry_center: Centre from `find_mirror_region`.
    """
    hole_center, hole_radius = _find_carpet_hole(ground_frequency, symmetry_center)
    # A person beside the robot enlarges the hole and shifts its centre, so try both starts.
    _, center, radius = max(
        _refine_center_by_symmetry(ground_frequency, start, hole_radius)
        for start in (hole_center, symmetry_center)
    )
    return _find_vanishing_point(images, ground_frequency, center, radius)


def find_rim(images: list[UInt8Array], center: Point, carpet_radius: float) -> float:
    """Return the radius of the strongest dark-outside circular edge beyond `carpet_radius`.

    Beyond a rim, the image is dark or has far fewer radial edges than within it. If there is no
    such edge, return the distance to the farthest image corner.
    """
    corner_radius = compute_corner_radius(center, images[0].shape)
    brightness = np.asarray(np.mean([image.max(axis=2) for image in images], axis=0), np.float32)
    polar = np.log(to_polar_image(brightness, center, corner_radius) + 12)
    gap = max(2, round(corner_radius / 120))
    brightness_drop = polar[:, : -2 * gap] - polar[:, 2 * gap :]
    texture = np.abs(polar - np.roll(polar, ANGLE_COUNT // 180, axis=0))
    first_radius = max(int(carpet_radius), gap)
    # The rim need not be concentric with the nadir.
    for max_offset in (gap, 3 * gap):
        edges = _score_circular_edges(brightness_drop, first_radius, max_offset)
        for _, radius in sorted(edges, reverse=True):
            outside = np.s_[:, radius + max_offset + 2 * gap :]
            if not np.isfinite(texture[outside]).any():
                continue
            inner_texture = np.nanmean(texture[:, round(0.8 * radius) : radius])
            is_dark = np.nanpercentile(polar[outside], 90) < np.log(90)
            if is_dark or np.nanmean(texture[outside]) < 0.4 * inner_texture:
                return float(radius + max_offset + gap)
    return corner_radius


def _score_circular_edges(
    brightness_drop: Float32Array, first_radius: int, max_offset: int
) -> list[tuple[float, int]]:
    """Return strength and radius of the edges that stay within `max_offset` pixels of a circle.

    `brightness_drop` is the outward drop of the log brightness, [angle, radius].
    """
    edges = []
    for radius in range(max(first_radius, max_offset), brightness_drop.shape[1] - max_offset):
        drops = brightness_drop[:, radius - max_offset : radius + max_offset].max(axis=1)
        drops = drops[np.isfinite(drops)]
        if len(drops) >= 0.12 * ANGLE_COUNT and (strength := np.percentile(drops, 35)) > 0.1:
            edges.append((float(strength), radius))
    return edges


def _find_carpet_hole(carpet_frequency: Float32Array, prior: Point) -> tuple[Point, float]:
    """Return centre and radius of the disc near `prior` with least carpet inside, most around."""
    scale = min(carpet_frequency.shape) / 120
    downscaled = cv2.resize(
        carpet_frequency, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA
    )
    rows, columns = np.indices(downscaled.shape)
    center_offset = np.hypot(columns + 0.5 - prior[0] / scale, rows + 0.5 - prior[1] / scale) / 120
    best_score, best_disc = -np.inf, (prior, 0.0)
    for radius in np.geomspace(3, 36, 14):
        size = int(1.5 * radius + 3)
        kernel_radii = np.hypot(*np.mgrid[-size : size + 1, -size : size + 1])
        disc, ring = kernel_radii <= radius, (kernel_radii > radius) & (kernel_radii <= size)
        kernel = (ring / ring.sum() - disc / disc.sum()).astype(np.float32)
        score = (
            cv2.filter2D(downscaled, -1, kernel, borderType=cv2.BORDER_CONSTANT)
            - 25 * center_offset**2
        )
        score += 0.1 * np.log(radius / 10)
        if score.max() > best_score:
            row, column = np.unravel_index(score.argmax(), score.shape)
            center = float((column + 0.5) * scale - 0.5), float((row + 0.5) * scale - 0.5)
            best_score, best_disc = float(score.max()), (center, float(radius * scale))
    if best_score < _MIN_HOLE_SCORE:
        raise InputError(
            "cannot estimate the mirror centre: found no robot with carpet around it (the best disc"
            f" scores {best_score:.2f}, {_MIN_HOLE_SCORE} is needed); check that this is a mirror"
            " camera, or pass --center COLUMN ROW"
        )
    return best_disc


def _refine_center_by_symmetry(
    carpet_frequency: Float32Array, center: Point, radius: float
) -> tuple[float, Point, float]:
    """Return the body outline's symmetry (0 to 1), its centre of symmetry and its median radius."""
    angles = np.arange(ANGLE_COUNT // 2) * 2 * np.pi / ANGLE_COUNT
    axes, symmetry = np.stack([np.sin(angles), -np.cos(angles)], axis=1), 0.0
    for _ in range(3):
        polar = np.nan_to_num(to_polar_image(carpet_frequency, center, 2 * radius + 4))
        # The body may reflect the carpet.
        polar[:, : round(0.6 * radius)] = 0
        body_radii = np.cumsum(0.3 - polar, axis=1).argmax(axis=1).astype(float)
        first_radii, opposite_radii = np.split(body_radii, 2)
        asymmetry = (first_radii - opposite_radii) / 2
        shift = _fit_point_robustly(axes, asymmetry, np.ones(len(axes)), 0.05 * radius)
        symmetry = float(np.mean(np.abs(asymmetry - axes @ shift) < 0.06 * first_radii))
        center = center[0] + float(shift[0]), center[1] + float(shift[1])
        radius = float(np.median(body_radii))
    return symmetry, center, radius


def _find_vanishing_point(
    images: list[UInt8Array], carpet_frequency: Float32Array, center: Point, radius: float
) -> Point:
    """Return the intersection of near-radial edges, or `center` if too few agree."""
    scale = max(1.0, min(carpet_frequency.shape) / 480)
    normals, offsets = [], []
    for image in images[:: 1 + len(images) // 8]:
        gray = cv2.GaussianBlur(image.max(axis=2).astype(np.float32), (0, 0), scale)
        dx, dy = cv2.Scharr(gray, -1, 1, 0) / 32, cv2.Scharr(gray, -1, 0, 1) / 32
        xx, xy, yy = (cv2.GaussianBlur(v, (0, 0), 3 * scale) for v in (dx * dx, dx * dy, dy * dy))
        is_straight_edge = np.hypot(xx - yy, 2 * xy) > 0.93 * (xx + yy)
        rows, columns = np.nonzero(is_straight_edge & (np.hypot(dx, dy) * scale > 2.5))
        angle = 0.5 * np.arctan2(2 * xy[rows, columns], (xx - yy)[rows, columns])
        normal = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        positions = np.stack([columns - center[0], rows - center[1]], axis=1)
        offset = np.sum(normal * positions, axis=1)
        is_radial = (np.abs(offset) < 0.5 * radius) & (np.hypot(*positions.T) > 1.5 * radius)
        normals.append(normal[is_radial])
        offsets.append(offset[is_radial])
    axes, edge_offsets = np.concatenate(normals), np.concatenate(offsets)
    if len(axes) < 300 or np.linalg.eigvalsh(axes.T @ axes)[0] < 0.12 * len(axes):
        return center
    # Balance the weights between direction sectors, so that a single long edge cannot dominate the
    # fit.
    sector = (np.arctan2(axes[:, 1], axes[:, 0]) % np.pi / np.pi * 18).astype(int)
    shift = _fit_point_robustly(axes, edge_offsets, np.bincount(sector)[sector] ** -0.5, 4 * scale)
    inlier_normals = axes[np.abs(edge_offsets - axes @ shift) < 5 * scale]
    min_eigenvalue = np.linalg.eigvalsh(inlier_normals.T @ inlier_normals)[0]
    # Require more inliers for a larger shift from the body's centre.
    relative_shift = float(np.hypot(*shift)) / radius
    if relative_shift > 0.3 or min_eigenvalue < max(
        (0.06 + 0.45 * relative_shift) * len(axes), 100 * scale
    ):
        return center
    return center[0] + float(shift[0]), center[1] + float(shift[1])


def _fit_point_robustly(axes: Floats, offsets: Floats, weights: Floats, tolerance: float) -> Floats:
    """Return the point whose projections on `axes` match `offsets`, under a Cauchy loss."""
    point: Floats = np.zeros(2)
    for _ in range(20):
        weighted_axes = (
            axes.T * weights / (1 + ((offsets - axes @ point) / max(tolerance, 0.5)) ** 2)
        )
        point = np.asarray(np.linalg.solve(weighted_axes @ axes, weighted_axes @ offsets), float)
    return point

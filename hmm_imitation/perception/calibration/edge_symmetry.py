"""Estimation of the mirror's centre and size from edges alone, independent of any colour.

Vertical edges and struts are radial in the image, and the rim and the robot's body are concentric.
"""

from typing import NamedTuple

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Point

_WORKING_SIZE_PX = 240
_SECTOR_COUNT = 12
_MAX_EDGE_COUNT = 2500
_MAX_IMAGE_COUNT = 5
_MIN_COHERENCE = 0.8
_MIN_RADIUS_FRACTION = 0.12
"""Edges nearer to a candidate than this fraction of the shorter side, such as a ball's outline, do
not vote for it.
"""
_ANGLE_SIGMA_RAD = 0.05
_COARSE_STEP_PX = 5


class MirrorRegion(NamedTuple):
    """Rough centre (column, row) of the mirror, and its diameter in pixels within the image."""

    center: Point
    diameter: float

    def compute_radii(self, shape: tuple[int, ...], scale: float = 1.0) -> Floats:
        """Return each pixel's distance from `center` in diameters, for an image of `shape`.

        That image is the frame resized by the factor `scale`.
        """
        rows, columns = np.indices(shape[:2]) / scale
        return np.asarray(np.hypot(columns - self.center[0], rows - self.center[1]) / self.diameter)


def find_mirror_region(images: list[UInt8Array], known_center: Point | None) -> MirrorRegion:
    """Return the region about whose centre most edges of `images` are radial or concentric.

    `known_center` replaces the estimated centre.
    """
    height, width = images[0].shape[:2]
    scale = min(height, width) / _WORKING_SIZE_PX
    edges = np.concatenate(
        [_find_edges(image, scale) for image in images[:: 1 + len(images) // _MAX_IMAGE_COUNT]]
    )
    edges = edges[:: 1 + len(edges) // _MAX_EDGE_COUNT]
    center = np.array([width, height]) / (2 * scale)
    for reach, step in ((0.55 * center, _COARSE_STEP_PX), ((_COARSE_STEP_PX,) * 2, 1)):
        offsets = np.mgrid[-reach[0] : reach[0] + 1 : step, -reach[1] : reach[1] + 1 : step]
        candidates = center + offsets.reshape(2, -1).T
        center = candidates[np.argmax(_score_centers(candidates.astype(np.float32), edges))]
    edge_radii = np.linalg.norm(edges[:, :2] - center, axis=1) if len(edges) else _WORKING_SIZE_PX
    diameter = np.clip(2.2 * np.percentile(edge_radii, 85) / _WORKING_SIZE_PX, 0.4, 1.0)
    column, row = ((center + 0.5) * scale - 0.5).tolist()
    return MirrorRegion(known_center or (column, row), float(diameter) * min(height, width))


def _find_edges(image: UInt8Array, scale: float) -> Float32Array:
    """Return column, row and normal angle [edges, 3] of the straight edges, divided by `scale`."""
    small = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    level = small.max(axis=2).astype(np.float32)
    gray = cv2.GaussianBlur(np.log(level + 0.3 * level.mean() + 1), (0, 0), 0.7)
    dx, dy = cv2.Scharr(gray, -1, 1, 0) / 32, cv2.Scharr(gray, -1, 0, 1) / 32
    xx, xy, yy = (cv2.GaussianBlur(v, (0, 0), 2.0) for v in (dx * dx, dx * dy, dy * dy))
    is_straight = np.hypot(xx - yy, 2 * xy) > _MIN_COHERENCE * (xx + yy)
    rows, columns = np.nonzero(is_straight & (np.hypot(dx, dy) > 0.025))
    angles = 0.5 * np.arctan2(2 * xy[rows, columns], (xx - yy)[rows, columns])
    return np.stack([columns, rows, angles], axis=1).astype(np.float32)


def _score_centers(candidates: Float32Array, edges: Float32Array) -> Float32Array:
    """Score `candidates` [candidates, 2] by the `edges` that are radial or concentric about them.

    The square root of the votes per edge direction keeps one long line from dominating.
    """
    dx, dy = edges[:, 0] - candidates[:, :1], edges[:, 1] - candidates[:, 1:]
    cos, sin = np.cos(edges[:, 2]), np.sin(edges[:, 2])
    along, across = (dx * cos + dy * sin) ** 2, (dy * cos - dx * sin) ** 2
    squared_radii = along + across + 1e-6
    is_distant = squared_radii > (_MIN_RADIUS_FRACTION * _WORKING_SIZE_PX) ** 2
    sectors = (edges[:, 2:] / np.pi % 1 * _SECTOR_COUNT).astype(int) == np.arange(_SECTOR_COUNT)
    score = np.zeros(len(candidates), np.float32)
    for squared_offsets in (along, across):
        votes = is_distant / (1 + squared_offsets / (squared_radii * _ANGLE_SIGMA_RAD**2)) ** 2
        score += np.sqrt(votes @ sectors.astype(np.float32)).sum(axis=1)
    return score

"""Rejection of the furniture around the field, for cameras that cannot localize."""

import math

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.line_points import X, Y
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT, ScanPattern
from hmm_imitation.world.arrays import Floats

_BEARING_MARGIN_RAD = math.radians(12)
_MIN_RADIUS_RATIO = 0.68
"""Minimum image radius of the line in front of an object, relative to the carpet's outline."""
_MIN_FRONT_COUNT, _MIN_BEHIND_COUNT = 2, 4
"""Points that make a line in front of an object, and behind it, where clutter adds false ones."""


def drop_bodies_beyond_outer_line(
    bodies: list[Detection], points: Floats, outline: Floats, rays: ScanPattern
) -> list[Detection]:
    """Return `bodies` without those between the last line and the carpet's nearby edge.

    Args:
        bodies: Robots and obstacles.
        points: Line points, [points, LINE_FIELD_COUNT].
        outline: Carpet boundary in steps, [rays].
        rays: Scan pattern of the camera.
    """
    # Converting all of `rays` for each call would take longer than the kernel.
    profile = rays.radii, rays.tilts, rays.mount_height
    return [
        body
        for body in bodies
        if not _is_beyond_outer_line(body.foot_distance, body.bearing, points, outline, *profile)
    ]


@compile_with_callees
def _is_beyond_outer_line(
    foot_distance: float,
    bearing: float,
    points: Floats,
    outline: Floats,
    radii: Floats,
    tilts: Floats,
    mount_height: float,
) -> bool:
    ray = round((bearing + math.pi) / RAY_ANGLE_RAD) % RAY_COUNT
    step = min(max(int(outline[ray]), 0), len(radii) - 1)
    min_radius = _MIN_RADIUS_RATIO * radii[step]
    while step > 0 and radii[step] > min_radius:
        step -= 1
    min_distance = mount_height * math.tan(min(tilts[step], 1.55))
    cos, sin, front_count, behind_count = math.cos(bearing), math.sin(bearing), 0, 0
    for index in range(len(points)):
        x, y = points[index, X], points[index, Y]
        distance = math.sqrt(x * x + y * y)
        if x * cos + y * sin > distance * math.cos(_BEARING_MARGIN_RAD):
            front_count += min_distance < distance <= foot_distance
            behind_count += distance > 1.15 * foot_distance
    return front_count >= _MIN_FRONT_COUNT and behind_count < _MIN_BEHIND_COUNT

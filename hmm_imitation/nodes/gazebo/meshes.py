"""Low-polygon meshes, one per material, for fast rendering without a GPU."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np

from hmm_imitation.sim.rendering.shapes import CYLINDER, WALL, Shape, compute_line_boxes
from hmm_imitation.world.field import FieldSettings

Point = tuple[float, ...]
Face = tuple[Point, Point, Point, Point]
"""Four vertices, anticlockwise as seen from the visible side."""

_LINE_HEIGHT_M = 0.002
_HALL_MARGIN_M, _HALL_HEIGHT_M = 3.0, 1.0


def create_rectangle(x0: float, x1: float, y0: float, y1: float, height: float = 0.0) -> Face:
    """Return a horizontal rectangle that faces up."""
    return (x0, y0, height), (x1, y0, height), (x1, y1, height), (x0, y1, height)


def create_ring(
    inner_radius: float, outer_radius: float, height: float, segment_count: int = 64
) -> list[Face]:
    """Return a horizontal annulus about the origin that faces up."""
    circles = (
        _sample_circle(0.0, 0.0, radius, segment_count) for radius in (inner_radius, outer_radius)
    )
    return [
        ((*a, height), (*b, height), (*d, height), (*c, height))
        for (a, b), (c, d) in pairwise(zip(*circles, strict=True))
    ]


def create_hall_faces(half_length: float, half_width: float) -> list[Face]:
    """Return the hall's walls, and its floor around a carpet of the given half extents (m)."""
    hall_x, hall_y = half_length + _HALL_MARGIN_M, half_width + _HALL_MARGIN_M
    corners = [
        (hall_x, hall_y),
        (hall_x, -hall_y),
        (-hall_x, -hall_y),
        (-hall_x, hall_y),
        (hall_x, hall_y),
    ]
    return [
        create_rectangle(-hall_x, -half_length, -half_width, half_width),
        create_rectangle(half_length, hall_x, -half_width, half_width),
        create_rectangle(-hall_x, hall_x, -hall_y, -half_width),
        create_rectangle(-hall_x, hall_x, half_width, hall_y),
        *_create_strip(corners, 0.0, corners, _HALL_HEIGHT_M),
    ]


def create_line_faces(field: FieldSettings) -> list[Face]:
    """Return the faces of the field lines."""
    circle = create_ring(
        field.circle_radius - field.line_width, field.circle_radius, _LINE_HEIGHT_M
    )
    return [create_rectangle(*box, _LINE_HEIGHT_M) for box in compute_line_boxes(field)] + circle


def create_shape_faces(shape: Shape) -> list[Face]:
    """Tessellate `shape`. Walls are two-sided; cylinders have no caps and are invisible from
    inside.
    """
    ends = (shape.x, shape.y), (shape.x2, shape.y2)
    if shape.kind == WALL:
        return _create_strip([*ends, ends[0]], shape.bottom, [*ends, ends[0]], shape.top)
    if shape.kind == CYLINDER:
        circle = _sample_circle(shape.x, shape.y, shape.radius, 32)
        return _create_strip(circle, shape.bottom, circle, shape.top)
    center_z = (shape.bottom + shape.top) / 2
    levels = [
        (
            _sample_circle(*ends[0], shape.radius * math.cos(elevation), 24),
            center_z + shape.radius * math.sin(elevation),
        )
        for elevation in np.linspace(-1.55, 1.55, 13).tolist()
    ]
    return [face for low, high in pairwise(levels) for face in _create_strip(*low, *high)]


def save_mesh(path: Path, faces: list[Face]) -> None:
    """Write `faces` as a Wavefront OBJ file."""
    obj_lines = []
    for index, face in enumerate(np.array(faces)):
        normal = np.cross(face[2] - face[0], face[3] - face[1])
        obj_lines += ["v {:.5f} {:.5f} {:.5f}".format(*corner) for corner in face]
        obj_lines.append("vn {:.5f} {:.5f} {:.5f}".format(*normal / np.linalg.norm(normal)))
        for triangle in ((1, 2, 3), (1, 3, 4)):
            obj_lines.append("f " + " ".join(f"{4 * index + k}//{index + 1}" for k in triangle))
    path.write_text("\n".join(obj_lines) + "\n")


def _sample_circle(
    x: float, y: float, radius: float, segment_count: int
) -> list[tuple[float, float]]:
    angles = np.linspace(0, math.tau, segment_count + 1).tolist()
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


def _create_strip(
    lower: list[tuple[float, float]], bottom: float, upper: list[tuple[float, float]], top: float
) -> list[Face]:
    return [
        ((*a, bottom), (*c, bottom), (*d, top), (*b, top))
        for (a, b), (c, d) in pairwise(zip(lower, upper, strict=True))
    ]

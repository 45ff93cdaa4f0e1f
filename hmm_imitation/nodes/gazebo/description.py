"""Generates the world's SDF from the settings and the templates in `gazebo/`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from hmm_imitation.nodes.gazebo import meshes
from hmm_imitation.nodes.gazebo.installation import ASSET_DIRECTORY, CAMERA_FILE
from hmm_imitation.nodes.names import get_robot_name
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.settings import Settings
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.rendering.shapes import Color, Shape
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.field import BALL_RADIUS_M, POST_RADIUS_M

BALL_MASS_KG = 0.43
BALL_INERTIA_KG_M2 = 2 / 3 * BALL_MASS_KG * BALL_RADIUS_M**2
PHYSICS_STEPS_PER_FRAME = 10

_AMBIENT_INTENSITY, _ROOF_LIGHT_INTENSITY = 0.75, 0.3
_FRICTION_COEFFICIENT = 0.3
_EMISSIVE_FRACTION = 0.4
"""Emission that approximates indirect light from walls and roof, which Gazebo does not render."""

CollisionShape = tuple[tuple[float, ...], tuple[float, ...], float]
"""Pose, size (box sides, or cylinder radius and height) and coefficient of restitution."""


class VisualPart(NamedTuple):
    """A mesh with one material. The SDF templates read these fields by name."""

    name: str
    mesh: Path
    color: str
    glow: str
    opacity: float


@cache
def load_gazebo_camera() -> Camera:
    """Load the calibration of the Gazebo robots' lens, which approximates the built-in mirror
    camera.
    """
    return load_camera(CAMERA_FILE)


def get_parking_position(robot_index: int) -> tuple[float, float]:
    """Return the position (m) of an unused robot, outside the range of every camera."""
    return 2.0 * robot_index, 200.0


def write_world(directory: Path, settings: Settings, teams: Sequence[str], window: bool) -> Path:
    """Write the world's SDF file and meshes.

    Args:
        directory: Existing output directory.
        settings: Field, robot and simulation settings.
        teams: Team of each robot to create.
        window: Whether Gazebo's GUI will be opened.

    Returns:
        Path of the SDF file.
    """
    field, sim, camera = settings.field, settings.sim, load_gazebo_camera()
    x, y = field.length / 2 + field.border, field.width / 2 + field.border
    fixtures = shapes.build_goal_shapes(field) + shapes.build_clutter_shapes(
        settings, np.random.default_rng(0)
    )
    scenery = [
        _write_part(directory, "hall", meshes.create_hall_faces(x, y), shapes.HALL),
        _write_part(directory, "lines", meshes.create_line_faces(field), shapes.WHITE),
        *_write_parts(directory, "fixture", fixtures),
    ]
    ball = shapes.build_ball_shape(0.0, 0.0, field)._replace(
        bottom=-BALL_RADIUS_M, top=BALL_RADIUS_M
    )
    deck = _write_part(
        directory, "deck", meshes.create_ring(0.001, settings.robot.radius, 0.02), shapes.BLACK
    )
    robots = [
        {
            "name": get_robot_name(robot_index),
            "parking": get_parking_position(robot_index),
            "parts": [deck, *_write_parts(directory, team, _create_robot_shapes(team, settings))],
        }
        for robot_index, team in enumerate(teams)
    ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSET_DIRECTORY),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
    )
    text = templates.get_template("world.sdf.jinja").render(
        physics_step=1 / (sim.gazebo_frame_rate * PHYSICS_STEPS_PER_FRAME),
        frame_rate=sim.gazebo_frame_rate,
        window=window,
        ambient=_AMBIENT_INTENSITY * sim.brightness,
        roof_light=_ROOF_LIGHT_INTENSITY * sim.brightness,
        carpet=_format_linear_color(shapes.CARPET),
        solids=_create_collision_shapes(settings),
        scenery=scenery,
        ball=_write_parts(directory, "ball", [ball])[0],
        ball_radius=BALL_RADIUS_M,
        ball_mass=BALL_MASS_KG,
        ball_inertia=BALL_INERTIA_KG_M2,
        robots=robots,
        radius=settings.robot.radius,
        bounce=_compute_restitution(settings),
        friction=_FRICTION_COEFFICIENT,
        camera=camera,
    )
    path = directory / "field.sdf"
    path.write_text(text)
    return path


def _create_robot_shapes(team: str, settings: Settings) -> list[Shape]:
    body, *marker = shapes.build_robot_shapes(0.0, 0.0, team, settings)
    # Offset the marker by 3 mm to avoid z-fighting with the body.
    return [body, *(band._replace(radius=band.radius + 0.003) for band in marker)]


def _compute_restitution(settings: Settings) -> float:
    """Scale `sim.bounce` by 5/3: a thin shell rebounding without spin keeps 3/5 of its speed
    rolling.
    """
    return min(1.0, settings.sim.bounce * 5 / 3)


def _create_collision_shapes(settings: Settings) -> list[CollisionShape]:
    """Return the collision shapes of the field barrier, the goal posts and the nets."""
    field, thickness = settings.field, 2 * POST_RADIUS_M
    border, height = max(field.border, 3 * BALL_RADIUS_M), field.goal_height
    goal_line_x, post_y = field.length / 2, field.goal_width / 2 + POST_RADIUS_M
    x, y = goal_line_x + max(border, field.goal_depth) + 0.5, field.width / 2 + border + 0.5
    solids: list[CollisionShape] = []

    def add_shape(x: float, y: float, size: tuple[float, ...], restitution: float = 0.0) -> None:
        solids.append(((x, y, height / 2, 0.0, 0.0, 0.0), (*size, height), restitution))

    for side in (-1, 1):
        add_shape(side * x, 0.0, (1.0, 2 * y))
        add_shape(0.0, side * y, (2 * x, 1.0))
        add_shape(
            side * (goal_line_x + field.goal_depth + POST_RADIUS_M), 0.0, (thickness, 2 * post_y)
        )
        for offset_y in (-post_y, post_y):
            add_shape(
                side * (goal_line_x + POST_RADIUS_M),
                offset_y,
                (POST_RADIUS_M,),
                _compute_restitution(settings),
            )
            add_shape(
                side * (goal_line_x + thickness + field.goal_depth / 2),
                offset_y,
                (field.goal_depth, thickness),
            )
    return solids


def _write_parts(directory: Path, name: str, part_shapes: list[Shape]) -> list[VisualPart]:
    faces_by_material: defaultdict[tuple[Color, float], list[meshes.Face]] = defaultdict(list)
    for shape in part_shapes:
        faces_by_material[(shape.blue, shape.green, shape.red), shape.opacity] += (
            meshes.create_shape_faces(shape)
        )
    return [
        _write_part(directory, f"{name}{index}", faces, *material)
        for index, (material, faces) in enumerate(faces_by_material.items())
    ]


def _write_part(
    directory: Path, name: str, faces: list[meshes.Face], color: Color, opacity: float = 1.0
) -> VisualPart:
    meshes.save_mesh(directory / f"{name}.obj", faces)
    return VisualPart(
        name,
        directory / f"{name}.obj",
        _format_linear_color(color),
        _format_linear_color(color, _EMISSIVE_FRACTION),
        opacity,
    )


def _format_linear_color(color: Color, scale: float = 1.0) -> str:
    """Convert a BGR colour to the linear RGB string that SDF expects (gamma 2.2), times `scale`."""
    return " ".join(f"{scale * (level / 255) ** 2.2:.4f}" for level in reversed(color))

"""The hall's objects as cylinders, vertical walls and spheres in the field frame."""

import colorsys
import math
from typing import NamedTuple

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import PERSON_RADIUS_M, Person
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.field import BALL_RADIUS_M, POST_RADIUS_M, FieldSettings
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Scene

Color = tuple[float, float, float]
"""Blue, green and red, 0 to 255."""

CYLINDER, WALL, SPHERE = range(3)
CARPET: Color = (52.0, 140.0, 44.0)
HALL: Color = (138.0, 134.0, 132.0)
WHITE: Color = (245.0, 245.0, 245.0)
BLACK: Color = (22.0, 22.0, 22.0)
ROBOT_HEIGHT_M = 0.8
MARKER_HEIGHTS_M = (0.4, 0.6)
"""Heights of the bottom and top of a robot's team marker."""
BOARD_HEIGHT_M = 0.35
"""Height up to which a board covers a white goal's net."""
_GAIT_CYCLE_M = 1.2
_LEG_SWING_M = 0.2


class Shape(NamedTuple):
    """One primitive. A wall runs from (`x`, `y`) to (`x2`, `y2`); other kinds have their centre in
    both.
    """

    kind: int
    x: float
    y: float
    x2: float
    y2: float
    radius: float
    bottom: float
    top: float
    blue: float
    green: float
    red: float
    opacity: float = 1.0


def get_color(name: str) -> Color:
    """Return the BGR value of a colour name."""
    if name == "white":
        return WHITE
    red, green, blue = colorsys.hsv_to_rgb(NOMINAL_HUES_DEG[name] / 360, 0.92, 240.0)
    return blue, green, red


def compute_line_boxes(field: FieldSettings) -> list[tuple[float, float, float, float]]:
    """Return the straight field lines as (min x, max x, min y, max y)."""
    half_width = field.line_width / 2
    return [
        (
            min(x0, x1) - half_width,
            max(x0, x1) + half_width,
            min(y0, y1) - half_width,
            max(y0, y1) + half_width,
        )
        for x0, y0, x1, y1 in field.compute_line_segments().tolist()
    ]


def build_goal_shapes(field: FieldSettings) -> list[Shape]:
    """Return both goals: posts, crossbar, and coloured walls or white boards under a net."""
    shapes = []
    y, height = field.goal_width / 2 + POST_RADIUS_M, field.goal_height
    for side, name in ((1, field.goal_color), (-1, field.own_goal_color)):
        front = side * (field.length / 2 + POST_RADIUS_M)
        back, color = side * (field.length / 2 + field.goal_depth), get_color(name)
        opaque_height = min(BOARD_HEIGHT_M, height) if name == "white" else height
        for ends in ((back, -y, back, y), (front, y, back, y), (front, -y, back, -y)):
            shapes.append(Shape(WALL, *ends, 0.0, 0.0, opaque_height, *color))
            if opaque_height < height:
                shapes.append(Shape(WALL, *ends, 0.0, opaque_height, height, *color, 0.25))
        top = height + 2 * POST_RADIUS_M
        shapes.append(Shape(WALL, front, -y, front, y, 0.0, height, top, *color))
        shapes += [_build_cylinder(front, post, POST_RADIUS_M, 0.0, top, color) for post in (-y, y)]
    return shapes


def build_clutter_shapes(settings: Settings, rng: np.random.Generator) -> list[Shape]:
    """Return spare balls, crates and spectators in random colours, all outside the carpet."""
    field, shapes = settings.field, []
    for index in range(settings.sim.clutter):
        angle, margin = rng.uniform(0, math.tau), field.border + rng.uniform(0.6, 2.5)
        cos, sin = math.cos(angle), math.sin(angle)
        distance = 1 / max(
            abs(cos) / (field.length / 2 + margin), abs(sin) / (field.width / 2 + margin)
        )
        x, y = distance * cos, distance * sin
        blue, green, red = colorsys.hsv_to_rgb(*rng.uniform((0, 0.1, 60), (1, 0.9, 220)))
        if index % 3 == 0:
            shapes.append(build_ball_shape(x, y, field))
        elif index % 3 == 1:
            shapes.append(_build_cylinder(x, y, 0.17, 0.0, 0.9, (60.0, 42.0, 36.0)))
            shapes.append(_build_cylinder(x, y, 0.22, 0.9, 1.6, (blue, green, red)))
        else:
            shapes.append(_build_cylinder(x, y, 0.3, 0.0, 0.45, (blue, green, red)))
    return shapes


def build_moving_shapes(scene: Scene, observer: str, settings: Settings) -> list[Shape]:
    """Return the shapes of the ball and of every robot except `observer`."""
    shapes = (
        [] if scene.ball is None else [build_ball_shape(scene.ball.x, scene.ball.y, settings.field)]
    )
    for (name, x, y, *_), team, _, _ in scene.players:
        if name != observer:
            shapes += build_robot_shapes(x, y, team, settings)
    return shapes


def build_robot_shapes(x: float, y: float, team: str, settings: Settings) -> list[Shape]:
    """Return a black body followed by the marker of `team`; an obstacle has no marker."""
    robot = settings.robot
    shapes = [_build_cylinder(x, y, robot.radius, 0.0, ROBOT_HEIGHT_M, BLACK)]
    if name := {"teammate": robot.team_color, "opponent": robot.opponent_color}.get(team):
        shapes.append(_build_cylinder(x, y, robot.radius, *MARKER_HEIGHTS_M, get_color(name)))
    return shapes


def build_person_shapes(person: Person, time: float) -> list[Shape]:
    """Return the shoes, legs, torso and head of `person` at `time` (s)."""
    body = person.get_body(time)
    colors = person.shoes, person.trousers, person.shirt, person.skin
    shoes, trousers, shirt, skin = ((blue, green, red) for red, green, blue in colors)
    hip, shoulder, leg_radius = (0.4, 0.9, 0.11) if person.is_crouching else (0.9, 1.5, 0.07)
    phase = math.tau * person.speed * time / _GAIT_CYCLE_M
    stride = _LEG_SWING_M * math.sin(phase) if body.vx or body.vy else 0.0
    shapes = [
        _build_cylinder(body.x, body.y, PERSON_RADIUS_M, hip, shoulder, shirt),
        _build_cylinder(body.x, body.y, 0.1, shoulder, shoulder + 0.25, skin),
    ]
    for side in (-1, 1):
        dx, dy = rotate_vector(side * stride, side * 0.1, person.heading)
        shapes.append(_build_cylinder(body.x + dx, body.y + dy, leg_radius, 0.0, 0.08, shoes))
        shapes.append(_build_cylinder(body.x + dx, body.y + dy, leg_radius, 0.08, hip, trousers))
    return shapes


def _build_cylinder(
    x: float, y: float, radius: float, bottom: float, top: float, color: Color
) -> Shape:
    return Shape(CYLINDER, x, y, x, y, radius, bottom, top, *color)


def build_ball_shape(x: float, y: float, field: FieldSettings) -> Shape:
    """Return a ball on the ground at (`x`, `y`)."""
    color = get_color(field.ball_color)
    return Shape(SPHERE, x, y, x, y, BALL_RADIUS_M, 0.0, 2 * BALL_RADIUS_M, *color)

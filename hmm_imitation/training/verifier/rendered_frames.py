"""Rendered frames of random scenes, annotated from the scene."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import PERSON_RADIUS_M, Person, Rgb
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.rendering.renderer import Renderer
from hmm_imitation.training.verifier.annotations import AnnotatedFrame, Annotation
from hmm_imitation.world.camera import Camera, create_simulated_camera
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.records import Body, Player, Pose, Scene

_FRAMES_PER_HALL = 20
_GOAL_SCENE_FRACTION = 0.35
"""Share of the scenes in which the first person stands in the goal at +x."""
_ROBOT_COUNT, _PERSON_COUNT = 5, 5
_COLOR_NAMES = [name for name in NOMINAL_HUES_DEG if name != "green"]
_CONFUSABLE_COLORS = [
    *(shapes.get_color(name)[::-1] for name in _COLOR_NAMES),
    *[shapes.WHITE, shapes.BLACK] * 3,
    shapes.CARPET[::-1],
]


def iter_rendered_frames(hall_count: int, rng: np.random.Generator) -> Iterator[AnnotatedFrame]:
    """Yield frames from `hall_count` halls with random ball, marker and goal colours."""
    camera = create_simulated_camera()
    for hall_index in range(hall_count):
        ball_color, team_color, opponent_color = rng.permutation(_COLOR_NAMES)[:3].tolist()
        field = {"ball_color": ball_color}
        if hall_index % 2:
            field |= {"goal_color": "white", "own_goal_color": "white"}
        # These settings only colour the scene, so the colours need not be distinguishable.
        defaults = Settings()
        markers = {"team_color": team_color, "opponent_color": opponent_color}
        settings = defaults.model_copy(
            update={
                "field": defaults.field.model_copy(update=field),
                "robot": defaults.robot.model_copy(update=markers),
            }
        )
        renderer = Renderer(settings, camera, hall_index)
        for _ in range(_FRAMES_PER_HALL):
            image, annotations = _render_scene(renderer, settings, camera, rng)
            yield AnnotatedFrame(image, camera, annotations, (ball_color, opponent_color))


def _render_scene(
    renderer: Renderer, settings: Settings, camera: Camera, rng: np.random.Generator
) -> tuple[UInt8Array, list[Annotation]]:
    limits = np.array([settings.field.length, settings.field.width]) / 2
    points = [rng.uniform(-limits, limits)]
    if rng.random() < _GOAL_SCENE_FRACTION:
        points = [rng.uniform((limits[0] - 5.0, -3.0), (limits[0] - 1.2, 3.0))]
        points.append(rng.uniform((limits[0] - 0.3, -0.9), (limits[0] + 0.3, 0.9)))
    pose = Pose(points[0][0], points[0][1], rng.uniform(-math.pi, math.pi))
    while len(points) < 2 + _ROBOT_COUNT + _PERSON_COUNT:
        is_ball = len(points) == 1 + _ROBOT_COUNT + _PERSON_COUNT
        point = points[rng.integers(len(points))] + rng.normal(0, 1.0 if is_ball else 2.5, 2)
        clearance = min(math.dist(point, other) for other in points)
        if np.all(np.abs(point) < limits + 0.4) and clearance > (0.35 if is_ball else 0.55):
            points.append(point)

    def annotate(kind: Literal["ball", "robot", "person"], radius: float, *xy: float) -> Annotation:
        x, y = pose.to_local(*xy)
        distance = math.hypot(x, y)
        tilt = math.atan2(distance, camera.mount_height - BALL_RADIUS_M)
        half_angle = math.asin(radius / distance)
        return Annotation(kind, distance - radius, math.atan2(y, x), half_angle, tilt)

    teams = rng.choice(["teammate", "opponent", "obstacle"], _ROBOT_COUNT, p=[0.4, 0.45, 0.15])
    players = [Player(Body("", *points[-2 - index]), team) for index, team in enumerate(teams)]
    people = [_sample_person(x, y, rng) for x, y in points[1 : 1 + _PERSON_COUNT]]
    if abs(people[0].x) > limits[0] - 0.3 and rng.random() < 0.6:
        # Trousers in the goal's colour are what the colour scan cannot detect.
        people[0] = people[0]._replace(trousers=shapes.get_color(settings.field.goal_color)[::-1])
    annotations = [annotate("ball", BALL_RADIUS_M, *points[-1])]
    annotations += [annotate("person", PERSON_RADIUS_M, one.x, one.y) for one in people]
    annotations += [
        annotate("person" if team == "obstacle" else "robot", settings.robot.radius, body.x, body.y)
        for body, team, *_ in players
    ]
    observer = Player(Body("observer", pose.x, pose.y), heading=pose.heading)
    scene = Scene(int(rng.integers(1 << 30)), (observer, *players), Body("ball", *points[-1]))
    return renderer.render_frame(scene, "observer", people, rng.random()).image, annotations


def _sample_person(x: float, y: float, rng: np.random.Generator) -> Person:
    def sample_color() -> Rgb:
        red, green, blue = rng.uniform(0, 255, 3)
        if rng.random() < 0.5:
            red, green, blue = _CONFUSABLE_COLORS[rng.integers(len(_CONFUSABLE_COLORS))]
        return red, green, blue

    return Person(x, y, sample_color(), sample_color(), sample_color())._replace(
        heading=rng.uniform(0, math.tau), is_crouching=rng.random() < 0.4
    )

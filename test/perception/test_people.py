"""People in rendered frames: obstacles in any clothing, and never a robot, a goal or the ball."""

import math
from itertools import count

import numpy as np
import pytest

from hmm_imitation.perception.detection.body_conflicts import is_airborne_ball
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.stage import Perception
from hmm_imitation.perception.tracking.robot_tracker import RobotTracker
from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import Person
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Pose

COLORS = {
    "black": (25, 25, 25),
    "denim": (55, 85, 140),
    "yellow": (225, 210, 30),
    "white": (235, 235, 235),
    "khaki": (180, 160, 120),
    "skin": (215, 160, 125),
    "orange": (240, 110, 20),
    "olive": (75, 100, 55),
    "cyan": (20, 200, 215),
    "magenta": (220, 30, 200),
}
GOALS = {"colored": {}, "white": {"goal_color": "white", "own_goal_color": "white"}}
POSE = Pose(-5.0, 1.0, 0.2)


def detect_tracks(people, pose=POSE, goals="colored", robots=(), ball=(90.0, 0.0)):
    """Return the tracks other than goals after four frames, as (kind, x, y) in the field frame."""
    settings = Settings(field=GOALS[goals], robot={"start_pose": pose})
    simulator = Simulator(settings, Start((Placement("a", pose), *robots), ball), people=people)
    perception = Perception(settings, simulator.camera)
    for _ in range(4):
        simulator.step({})
        percepts = perception.step(simulator.render_frame("a"), simulator.get_odometry("a"))
    assert math.dist(percepts.status.pose[:2], pose[:2]) < 0.15
    return [
        (kind, *pose.to_parent(distance * math.cos(bearing), distance * math.sin(bearing)))
        for _, kind, distance, bearing, *_ in percepts.tracks
        if "goal" not in kind and distance < 6.5
    ]


def assert_only_obstacle(tracks, person, tolerance=0.5):
    assert {kind for kind, *_ in tracks} == {"obstacle"}
    assert min(math.dist(position, person[:2]) for _, *position in tracks) < tolerance


@pytest.mark.parametrize("goals", GOALS)
@pytest.mark.parametrize("trousers", COLORS)
def test_person_is_obstacle_in_any_trousers(trousers, goals):
    for x, shoes in ((-3.9, trousers), (-2.8, "white"), (-1.4, "black")):
        person = Person(x, 1.3, COLORS[trousers], shoes=COLORS[shoes])
        assert_only_obstacle(detect_tracks([person], goals=goals), person, 0.6)


@pytest.mark.parametrize("trousers", ["black", "olive", "cyan"])
@pytest.mark.parametrize("shirt", ["cyan", "magenta"])
def test_crouching_person_in_marker_color_is_obstacle(trousers, shirt):
    for x in (-3.9, -2.8, -1.4):
        person = Person(x, 1.3, COLORS[trousers], COLORS[shirt], is_crouching=True)
        assert_only_obstacle(detect_tracks([person]), person, 0.6)


@pytest.mark.parametrize(
    ("radius", "height", "expected"),
    [
        (0.25, 0.8, "teammate"),
        (0.14, 0.8, "obstacle"),
        (0.5, 0.8, "obstacle"),
        (0.25, 1.5, "obstacle"),
    ],
)
def test_marked_body_needs_robot_width_and_height(monkeypatch, radius, height, expected):
    body, marker = shapes.build_robot_shapes(-2.5, 1.3, "teammate", Settings())
    parts = [body._replace(radius=radius, top=height), marker._replace(radius=radius)]
    monkeypatch.setattr(shapes, "build_moving_shapes", lambda *_: list(parts))
    assert [kind for kind, *_ in detect_tracks([])] == [expected]


@pytest.mark.parametrize("distance", [0.7, 1.5, 3.0, 6.0])
def test_teammate_is_recognized_at_every_bearing(distance):
    pose = Pose(-1.0, 0.0, 0.0)
    for heading in np.linspace(0, math.tau, 12, endpoint=False).tolist():
        teammate = Placement("b", Pose(distance - 1.0, 0.3, 0.0))
        tracks = detect_tracks([], pose._replace(heading=heading), robots=[teammate])
        assert [kind for kind, *_ in tracks] == ["teammate"]


@pytest.mark.parametrize("goals", GOALS)
@pytest.mark.parametrize("trousers", ["denim", "white", "khaki", "olive", "orange"])
def test_person_in_goal_is_obstacle(trousers, goals):
    person = Person(9.1, 0.3, COLORS[trousers], shoes=COLORS[trousers])
    for x in (3.7, 4.0, 4.5, 5.5, 7.5):
        assert_only_obstacle(detect_tracks([person], Pose(x, 0.0, 0.0), goals), person, 0.7)


@pytest.mark.parametrize("goals", GOALS)
def test_lines_goals_and_ball_are_no_obstacles(goals):
    on_lines = [(0.0, 3.0), (0.0, 0.0), (6.8, 1.0), (3.0, 5.94), (8.94, 3.0), (1.94, 0.0)]
    near_goal = [(5.0, 0.0), (6.5, -2.0), (7.5, 0.5), (8.3, -0.8), (8.0, 2.5)]
    for x, y in on_lines + near_goal:
        tracks = detect_tracks([], Pose(x, y, 0.3), goals, ball=(x - 1.0, y - 0.5))
        assert [kind for kind, *_ in tracks] == ["ball"], (x, y)


@pytest.mark.parametrize(
    ("pose", "ball"),
    [
        (Pose(-6.49, 0.42, 1.96), (-6.86, 1.35)),
        (Pose(-0.25, -1.8, 1.2), (0.1, -0.9)),
        (Pose(0.28, 3.4, 0.4), (-0.11, 4.2)),
    ],
)
def test_ball_that_touches_a_line_in_the_image_is_no_obstacle(pose, ball):
    assert [kind for kind, *_ in detect_tracks([], pose, ball=ball)] == ["ball"]


@pytest.mark.parametrize("trousers", ["white", "orange", "black"])
@pytest.mark.parametrize("ball", [(-6.86, 1.35), (-6.6, 1.6), (-7.2, 2.1)])
def test_person_on_a_line_next_to_the_ball_is_obstacle(trousers, ball):
    person = Person(-6.95, 1.75, COLORS[trousers], shoes=COLORS["white"])
    tracks = detect_tracks([person], Pose(-6.49, 0.42, 1.96), ball=ball)
    assert_only_obstacle([track for track in tracks if track[0] != "ball"], person, 0.7)


def test_crouching_person_with_ball_colored_shins_is_not_measured_too_far():
    person = Person(-4.1, 1.0, COLORS["orange"], shoes=COLORS["white"], is_crouching=True)
    obstacle_xs = [x for kind, x, _ in detect_tracks([person]) if kind == "obstacle"]
    assert min(obstacle_xs) < person.x + 0.3


def test_ball_colored_knees_in_a_goal_are_no_airborne_ball():
    colors = COLORS["orange"], COLORS["skin"], COLORS["olive"]
    person = Person(8.695, -0.092, *colors, heading=4.72, is_crouching=True)
    tracks = detect_tracks([person], Pose(6.631, 0.694, 0.59), "white")
    assert_only_obstacle([track for track in tracks if track[0] != "ball"], person)


@pytest.mark.parametrize(("person_probability", "expected"), [(0.73, True), (0.75, False)])
def test_a_probable_person_is_no_silhouette_of_an_airborne_ball(person_probability, expected):
    ball = Detection("ball", 2.0, 0.0, 0.1, 0.02, 0.9, height=0.3)
    body = Detection("obstacle", 3.2, 0.0, 0.2, 0.02, 0.7, foot_distance=3.0, half_angle=0.05)
    body = body._replace(person_probability=person_probability)
    assert is_airborne_ball(body, [ball]) == expected


@pytest.mark.parametrize("is_verified", [True, False])
def test_only_a_verified_person_is_kept_after_two_detections(is_verified):
    tracker = RobotTracker(Settings(), count())
    detection = Detection("obstacle", 5.0, 0.0, 0.2, 0.02, 0.7, is_verified=is_verified)
    for detections in ([detection], [detection], []):
        tracks = tracker.step(detections, Pose(), 1 / 30)
    assert len(tracks) == is_verified

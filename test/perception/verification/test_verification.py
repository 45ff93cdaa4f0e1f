"""The shipped classifier in rendered frames: robots in any shirt, balls in the air, and people."""

import csv
import math

import cv2
import numpy as np
import pytest

from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.stage import Perception
from hmm_imitation.perception.verification import network
from hmm_imitation.perception.verification.cached_classifier import CachedClassifier
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import Person
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame, Pose

POSE = Pose(-5.0, 1.0, 0.0)


@pytest.fixture
def render_shapes(monkeypatch):
    """Factory of the camera and the image in which a robot at `POSE` sees the given shapes."""

    def render(*parts):
        monkeypatch.setattr(shapes, "build_moving_shapes", lambda *_: list(parts))
        simulator = Simulator(Settings(), Start((Placement("a", POSE),), (90.0, 0.0)))
        return simulator.camera, simulator.render_frame("a").image

    return render


def build_robot(distance, color_name):
    body, marker = shapes.build_robot_shapes(POSE.x + distance, POSE.y, "opponent", Settings())
    blue, green, red = shapes.get_color(color_name)
    return body, marker._replace(blue=blue, green=green, red=red)


def build_ball(distance, height=0.0, left=0.0):
    ball = shapes.build_ball_shape(POSE.x + distance, POSE.y + left, Settings().field)
    return ball._replace(bottom=height, top=ball.top + height)


def list_kinds(camera, image, **settings):
    tracks = Perception(Settings(perception=settings), camera).step(Frame(0, image)).tracks
    return [track.kind for track in tracks if "goal" not in track.kind and track.distance < 6]


@pytest.mark.parametrize("color_name", ["red", "orange", "yellow", "purple"])
@pytest.mark.parametrize("distance", [1.2, 2.5, 4.5])
def test_robot_in_any_other_shirt_is_opponent(render_shapes, color_name, distance):
    assert list_kinds(*render_shapes(*build_robot(distance, color_name))) == ["opponent"]


def test_unknown_shirt_is_obstacle_without_classifier_or_distances(render_shapes):
    camera, image = render_shapes(*build_robot(2.5, "red"))
    assert list_kinds(camera, image, verify=False) == ["obstacle"]
    uncalibrated_camera = camera.model_copy(update={"distances_calibrated": False})
    assert set(list_kinds(uncalibrated_camera, image)) == {"obstacle"}


@pytest.mark.parametrize(
    ("distance", "height"), [(1.2, 0.3), (2.0, 0.4), (3.0, 0.35), (2.0, 0.22), (2.0, 0.0)]
)
def test_ball_in_air_has_true_distance_and_height(render_shapes, distance, height):
    camera, image = render_shapes(build_ball(distance, height))
    detections = Detector(Settings(), camera).detect_objects(image)
    (ball,) = detections.balls
    assert ball.distance == pytest.approx(distance, rel=0.1)
    assert ball.height == pytest.approx(height, abs=0.06)
    assert not [body for body in detections.robots if abs(body.bearing) < 0.2]


def test_detect_writes_height_and_lists_tracked_ball_first(render_shapes, run_cli, tmp_path):
    camera, image = render_shapes(build_ball(2.0, 0.4), build_ball(2.0, left=1.5))
    cv2.imwrite(str(tmp_path / "frame.png"), image)
    save_camera(tmp_path / "camera.yaml", camera)
    options = "--camera", tmp_path / "camera.yaml", "--tracks", "-o", tmp_path / "found.csv"
    result = run_cli("detect", tmp_path / "frame.png", *options)
    with (tmp_path / "found.csv").open() as file:
        tracked, other = (row for row in csv.DictReader(file) if row["object"] == "ball")
    assert "the ball in 1 of 1 frames" in result.stdout
    assert (tracked["id"] != "0", float(tracked["height"])) == (True, 0.0)
    assert other["id"] == "0"
    assert float(other["height"]) == pytest.approx(0.4, abs=0.06)


@pytest.mark.parametrize("y", [-0.4, 1.5])
@pytest.mark.parametrize("x", [4.5, 5.8, 7.0, 7.8])
def test_person_in_white_goal_with_white_trousers_and_carpet_colored_shoes_is_obstacle(x, y):
    pose = Pose(x, y, -0.7)
    field = {"goal_color": "white", "own_goal_color": "white"}
    settings = Settings(field=field, robot={"start_pose": pose})
    person = Person(9.12, 0.26, (235, 235, 235), shoes=shapes.CARPET[::-1])
    simulator = Simulator(settings, Start((Placement("a", pose),), (90.0, 0.0)), people=[person])
    perception = Perception(settings, simulator.camera)
    for _ in range(4):
        simulator.step({})
        tracks = perception.step(simulator.render_frame("a"), simulator.get_odometry("a")).tracks
    positions = [
        pose.to_parent(distance * math.cos(bearing), distance * math.sin(bearing))
        for _, kind, distance, bearing, *_ in tracks
        if kind == "obstacle"
    ]
    assert min(math.dist(position, person[:2]) for position in positions) < 1.0


@pytest.mark.parametrize("distance", [3.0, 6.0])
@pytest.mark.parametrize(
    ("label", "expected"), [(network.PERSON, {"obstacle"}), (network.BACKGROUND, set())]
)
def test_classifier_decides_on_pale_legs_at_carpet_edge(tmp_path, distance, label, expected):
    parameters = np.zeros(network.PARAMETER_COUNT)
    parameters[label - 3] = 10.0
    np.savez(tmp_path / "constant.npz", body=parameters, ball=parameters)
    settings = Settings(
        field={"goal_color": "white", "own_goal_color": "white"},
        perception={"verifier_weights": str(tmp_path / "constant.npz")},
    )
    edge_y = settings.field.width / 2 + settings.field.border
    start = Start((Placement("a", Pose(1.0, edge_y - distance, math.pi / 2)),), (90.0, 0.0))
    person = Person(1.0, edge_y - 0.2, (200, 200, 200), shoes=(200, 200, 200))
    simulator = Simulator(settings, start, people=[person])
    tracks = Perception(settings, simulator.camera).step(simulator.render_frame("a")).tracks
    assert {track.kind for track in tracks if abs(track.bearing) < 0.1} == expected


def test_cached_result_is_replaced_when_patch_changes_or_expires():
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.1, network.PARAMETER_COUNT).astype(np.float32)
    classifier, transforms = CachedClassifier(parameters), np.float32(np.eye(3)[None] / 255)
    patch = rng.integers(0, 200, (1, 24, 24, 3), np.uint8)
    first = classifier.classify(patch.copy(), transforms)
    results = [classifier.classify(patch + 3, transforms) for _ in range(9)]
    assert results[:8] == [first] * 8
    assert results[8] == network.classify_patches(parameters, patch + 3, transforms).tolist()
    assert results[8] != first
    assert classifier.classify(patch + 40, transforms) != results[8]


@pytest.mark.parametrize("content", ["missing", "text", "wrong_size"])
def test_unusable_weights_file_is_reported_by_name(tmp_path, content):
    path = tmp_path / "weights.npz"
    if content == "text":
        path.write_text("no archive")
    elif content == "wrong_size":
        np.savez(path, body=np.zeros(3), ball=np.zeros(3))
    with pytest.raises(InputError, match=r"weights\.npz: .*training\.verifier"):
        network.load_networks(path)


@pytest.mark.parametrize("shirt", [(140, 120, 130), (75, 100, 55), (200, 40, 40)])
@pytest.mark.parametrize("distance", [1.6, 3.0, 4.6])
def test_crouching_person_in_black_trousers_is_no_robot(render_shapes, shirt, distance):
    person = Person(POSE.x + distance, POSE.y, (25, 25, 25), shirt, is_crouching=True)
    assert set(list_kinds(*render_shapes(*shapes.build_person_shapes(person, 0.0)))) == {"obstacle"}

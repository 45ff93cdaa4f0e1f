"""The renderer compared with the camera model and with supersampled ray casting."""

import math

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.records import Pose

NOISELESS = Settings(sim={"sensor_noise": 0, "clutter": 0})
OWN_POSE = Pose(-3, 0.5, 0.4)
CAMERAS = [
    create_simulated_camera(),
    create_simulated_camera(803, 601).model_copy(
        update={"mirrored": False, "ahead": 1.0, "center": (380.2, 310.7), "mount_height": 0.7}
    ),
]


def render_image(ball, *others, camera=None, settings=NOISELESS, seed=0):
    start = Start((Placement("a", OWN_POSE), *others), ball)
    return Simulator(settings, start, seed, camera=camera).render_frame("a").image.astype(float)


def find_ball_pixels(distance, bearing, camera):
    position = OWN_POSE.to_parent(distance * math.cos(bearing), distance * math.sin(bearing))
    difference = render_image(position, camera=camera) - render_image((90, 0), camera=camera)
    return np.abs(difference[..., 2] - difference[..., 0]) > 40


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize(("distance", "bearing"), [(0.4, 0), (1, 2), (3, -0.7), (7, -0.3)])
def test_ball_pixels_match_camera_model(camera, distance, bearing):
    rows, columns = np.nonzero(find_ball_pixels(distance, bearing, camera))
    bearings, tilts = camera.to_directions(columns, rows)
    drop = camera.mount_height - 0.11
    assert np.mean(bearings) == pytest.approx(bearing, abs=0.005)
    assert (tilts.min() + tilts.max()) / 2 == pytest.approx(math.atan2(distance, drop), abs=0.008)
    assert np.ptp(tilts) == pytest.approx(
        2 * math.asin(0.11 / math.hypot(distance, drop)), rel=0.25
    )


def test_a_far_ball_moves_by_fractions_of_a_pixel():
    empty, radii = render_image((90, 0)), []
    rows, columns = np.mgrid[:480, :640]
    for distance in np.arange(8, 8.2, 0.04):
        weight = np.abs(render_image(OWN_POSE.to_parent(distance, 0)) - empty)[..., 2]
        radii.append(np.average(np.hypot(columns - 319.5, rows - 239.5), weights=weight))
    assert np.all((np.diff(radii) > 0.05) & (np.diff(radii) < 0.3))


@pytest.mark.parametrize("camera", CAMERAS)
def test_line_coverage_matches_supersampling(camera):
    rng = np.random.default_rng(0)
    columns, rows = camera.to_pixels(rng.uniform(-1, 1, 4000), np.arctan(rng.uniform(1, 6, 4000)))
    columns, rows = columns.round().astype(int), rows.round().astype(int)
    subpixel_offsets = rng.uniform(-0.5, 0.5, (2, 200, 1))
    bearing, tilt = camera.to_directions(columns + subpixel_offsets[0], rows + subpixel_offsets[1])
    ground_range, angle = camera.mount_height * np.tan(tilt), bearing + OWN_POSE.heading
    x, y = OWN_POSE.x + ground_range * np.cos(angle), OWN_POSE.y + ground_range * np.sin(angle)
    expected = (NOISELESS.field.compute_line_distances(x, y) < NOISELESS.field.line_width / 2).mean(
        axis=0
    )
    _, green, red = render_image((90, 0), camera=camera)[rows, columns].T
    (_, carpet_green, carpet_red), white, ratio = shapes.CARPET, shapes.WHITE[0], red / green
    coverage = (ratio * carpet_green - carpet_red) / (
        white - carpet_red - ratio * (white - carpet_green)
    )
    assert (expected > 0.5).sum() > 50
    assert np.abs(coverage - expected)[expected > 0].mean() < 0.05
    assert np.abs(coverage - expected).max() < 0.3


def test_robot_shows_marker_and_occludes_ball():
    other = Placement("b", Pose(*OWN_POSE.to_parent(2, 0)), "opponent")
    image = render_image(OWN_POSE.to_parent(2.4, 0), other)
    assert np.array_equal(image, render_image(OWN_POSE.to_parent(2.5, 0), other))
    for height, color in ((0.2, shapes.BLACK), (0.5, shapes.get_color("magenta"))):
        column, row = CAMERAS[0].to_pixels(0, math.atan2(1.75, 0.8 - height))
        assert image[round(float(row)), round(float(column))] == pytest.approx(color, rel=0.2)


def test_noise_repeats_with_the_seed_and_changes_with_each_frame():
    start = Start((Placement("a", OWN_POSE),))
    first, second = (Simulator(Settings(), start, 5) for _ in range(2))
    before = first.render_frame("a").image
    assert np.array_equal(before, second.render_frame("a").image)
    first.step({})
    difference = (first.render_frame("a").image.astype(float) - before)[150:200, 300:340]
    assert difference.std() == pytest.approx(2.5 * math.sqrt(2), rel=0.1)

"""Renderer of a robot's mirror camera."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_kernel
from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import Person
from hmm_imitation.sim.rendering import shapes
from hmm_imitation.sim.rendering.rasterizer import render_tiles, transform_to_camera
from hmm_imitation.sim.rendering.rays import TILE_SIZE_PX, compute_rays
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.records import Frame, Scene

_SENSOR_NOISE_SIGMA = 2.5
"""Standard deviation of the sensor's noise, in grey levels."""
_NOISE_OFFSET_COUNT = 1 << 16
_BRIGHTNESS_SPREAD = 0.1


class Renderer:
    """Renders one hall through `camera`. `seed` determines the brightness and the clutter."""

    def __init__(self, settings: Settings, camera: Camera, seed: int) -> None:
        self._settings, self._camera, self._seed = settings, camera, seed
        field, rng = settings.field, np.random.default_rng(seed)
        self._rays = compute_rays(camera, settings.robot.radius)
        self._brightness = settings.sim.brightness * rng.uniform(
            1 - _BRIGHTNESS_SPREAD, 1 + _BRIGHTNESS_SPREAD
        )
        self._static_shapes = np.array(
            shapes.build_goal_shapes(field) + shapes.build_clutter_shapes(settings, rng), np.float32
        )
        x, y = field.length / 2 + field.border, field.width / 2 + field.border
        quadrant_lines = [
            box for box in shapes.compute_line_boxes(field) if box[1] > 0 and box[3] > 0
        ]
        self._boxes = np.array([(-x, x, -y, y), *quadrant_lines], np.float32)
        self._ring = np.array([-1.0, 0.0], np.float32) * field.line_width + field.circle_radius
        rows, columns = (
            TILE_SIZE_PX * math.ceil(size / TILE_SIZE_PX) for size in (camera.height, camera.width)
        )
        self._background = np.zeros((rows, 3 * columns), np.uint8)
        self._render_shapes(
            self._background, np.zeros(4, np.float32), self._static_shapes, is_background=True
        )

    def render_frame(
        self, scene: Scene, observer: str, people: Sequence[Person] = (), time: float = 0.0
    ) -> Frame:
        """What the named robot's camera shows, with `people` as they are at `time` (s).

        The same arguments always give the same picture.
        """
        robot_index = [player.body.name for player in scene.players].index(observer)
        own_player, camera = scene.players[robot_index], self._camera
        heading = own_player.heading or 0.0
        pose = np.array(
            [own_player.body.x, own_player.body.y, math.cos(heading), math.sin(heading)], np.float32
        )
        bodies = shapes.build_moving_shapes(scene, observer, self._settings)
        for person in people:
            bodies += shapes.build_person_shapes(person, time)
        moving_shapes = np.array(bodies, np.float32)
        canvas = self._background.copy()
        all_shapes = np.concatenate(
            [self._static_shapes, moving_shapes.reshape(-1, len(shapes.Shape._fields))]
        )
        self._render_shapes(canvas, pose, all_shapes, is_background=False)
        image = np.ascontiguousarray(canvas[: camera.height, : 3 * camera.width])
        add_sensor_noise(
            image, self._settings.sim.sensor_noise, (self._seed, robot_index, scene.stamp)
        )
        return Frame(scene.stamp, image.reshape(camera.height, camera.width, 3))

    def _render_shapes(
        self,
        canvas: NDArray[np.uint8],
        pose: NDArray[np.float32],
        all_shapes: NDArray[np.float32],
        is_background: bool,
    ) -> None:
        local, extents = transform_to_camera(all_shapes, pose, self._camera.mount_height)
        order = np.argsort(-extents[:, 6], kind="stable")
        ground, brightness = (pose, self._boxes, self._ring), np.float32(self._brightness)
        render_tiles(
            canvas, *self._rays, *ground, local[order], extents[order], brightness, is_background
        )


def add_sensor_noise(image: NDArray[np.uint8], scale: float, key: tuple[int, ...]) -> None:
    """Add sensor noise to `image` in place. `key` selects an offset into one precomputed noise
    buffer.
    """
    if scale:
        offset = hash(key) % _NOISE_OFFSET_COUNT
        _add_saturating(image.reshape(-1), _generate_noise(image.size, scale)[offset:])


@compile_kernel
def _add_saturating(levels: NDArray[np.uint8], noise: NDArray[np.int8]) -> None:
    for index in range(len(levels)):
        level = np.int16(levels[index] + noise[index])
        levels[index] = min(max(level, np.int16(0)), np.int16(255))


@lru_cache(maxsize=4)
def _generate_noise(size: int, scale: float) -> NDArray[np.int8]:
    noise = (
        np.random.default_rng(0)
        .normal(0, _SENSOR_NOISE_SIGMA * scale, size + _NOISE_OFFSET_COUNT)
        .round()
    )
    return np.asarray(noise.clip(-127, 127), np.int8)

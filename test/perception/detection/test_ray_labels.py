"""The bitmask kernels of the ray scan, against NumPy references."""

import numpy as np
import pytest

from hmm_imitation.perception.detection.color_lookup import BALL, CARPET, MASKED, WHITE
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.label_search import find_step_with, find_step_without
from hmm_imitation.perception.detection.ray_labels import (
    create_labels,
    create_lookup_plan,
    label_rays,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import create_simulated_camera


@pytest.mark.parametrize("step_count", [8, 64, 65, 150])
@pytest.mark.parametrize("ray", [0, 9])
def test_search_returns_first_matching_step_or_end(step_count, ray):
    is_ball = np.random.default_rng(step_count).random((10, step_count)) < 0.02
    labels = np.where(is_ball, BALL | WHITE, CARPET).astype(np.uint16)
    for end in (step_count // 2, step_count):
        for start in range(step_count + 1):
            expected = next((step for step in range(start, end) if is_ball[ray, step]), end)
            assert find_step_with(labels, ray, start, end, BALL) == expected
            assert find_step_without(labels, ray, start, end, CARPET) == expected


def test_labels_equal_dense_lookup_except_between_carpet_samples():
    camera = create_simulated_camera()
    detector, rng = Detector(Settings(), camera), np.random.default_rng(0)
    rays, far_step = detector.rays._replace(sparse_step_counts=(67, 72)), 80
    plan, labels = create_lookup_plan(rays, far_step), create_labels(rays)
    for _ in range(2):
        image = rng.integers(256, size=(camera.height, camera.width, 3), dtype=np.uint8)
        image[rng.random(image.shape[:2]) < 0.6] = camera.colors.carpet_rgb[::-1]
        image.flags.writeable = False
        tables = detector.illumination.index_tables, detector.color_table
        label_rays(image.reshape(-1), rays.offsets, plan, *tables, labels)

        dense = detector.label_pixels(image).astype(np.uint16).reshape(-1)[rays.offsets // 3]
        expected = np.where(rays.offsets < 0, MASKED, dense)
        for samples, previous, following in (
            (np.s_[::4, 1:66:2], np.s_[::4, 0:65:2], np.s_[::4, 2:67:2]),
            (np.s_[2::4, :67], np.s_[::4, :67], np.s_[np.arange(4, 724, 4) % 720, :67]),
            (np.s_[1::2, :72], np.s_[::2, :72], np.s_[np.arange(2, 722, 2) % 720, :72]),
        ):
            is_skipped = (expected[previous] == CARPET) & (expected[following] == CARPET)
            expected[samples][is_skipped] = CARPET
            expected[rays.offsets < 0] = MASKED
        expected[1::2, far_step:] = expected[::2, far_step:]
        expected[rays.offsets < 0] = MASKED
        np.testing.assert_array_equal(labels, expected)

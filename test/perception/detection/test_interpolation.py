"""The SIMD interpolation equals a plain bilinear one, up to the arrays' last elements."""

import numpy as np
import pytest

from hmm_imitation.perception.detection.interpolation import (
    interpolate_color,
    interpolate_direction,
)

POSITIONS = [(0.0, 0.0), (2.25, 1.5), (5.75, 3.875), (-3.0, 99.0), (99.0, 99.0)]


def interpolate_reference(cells, column, row):
    row, column = np.clip((row, column), 0, np.subtract(cells.shape[:2], 1.001))
    window = cells[int(row) : int(row) + 2, int(column) : int(column) + 2]
    return np.einsum("i,j,ijk", (1 - row % 1, row % 1), (1 - column % 1, column % 1), window)


@pytest.mark.parametrize("position", POSITIONS)
def test_color_is_interpolated_bilinearly(position):
    image = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    image.flags.writeable = False
    assert interpolate_color(image, *position) == pytest.approx(
        interpolate_reference(image, *position)
    )


@pytest.mark.parametrize(("column", "row"), POSITIONS)
def test_direction_is_interpolated_bilinearly(column, row):
    directions = np.random.default_rng(0).normal(size=(5, 7, 4)).astype(np.float32)
    assert interpolate_direction(directions, 2, 2 * column, 2 * row)[:3] == pytest.approx(
        interpolate_reference(directions, column, row)[:3]
    )

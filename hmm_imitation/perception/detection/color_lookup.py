"""Lookup table from a quantized BGR colour to the flags of all classes it may belong to."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.arrays import Float32Array, Int32Array, UInt8Array
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.colors import ColorRange, Palette

# Bit flags, because a colour can belong to several classes: a yellow ball and a yellow goal differ
# only in shape.
CARPET = 1
WHITE = 2
BLACK = 4
BALL = 8
GOAL = 16
OWN_GOAL = 32
TEAMMATE = 64
OPPONENT = 128
MASKED = 256
"""Label of a sample on the robot's body, on a strut or outside the image; not a colour class."""

BITS_PER_CHANNEL = 6
_LEVELS = np.arange(1 << BITS_PER_CHANNEL)
_LEVEL_INDICES = np.outer(
    (4, 2, 1), np.sum([(_LEVELS >> bit & 1) << 3 * bit for bit in range(BITS_PER_CHANNEL)], axis=0)
).astype(np.int32)
"""Each quantized level's contribution to the table index, [3, levels]. This is the Morton order, in
which similar colours share cache lines."""
WHITE_THRESHOLD_FRACTION = 0.4
"""A colour is white from this fraction of the way from the carpet's whiteness to the lines'."""


def to_hsv(bgr: NDArray[np.uint8] | Floats) -> Float32Array:
    """Convert the last axis from BGR to hue (degrees), saturation (0-1) and value (0-255)."""
    hsv = cv2.cvtColor(np.asarray(bgr, np.float32).reshape(1, -1, 3), cv2.COLOR_BGR2HSV)
    return np.asarray(hsv, np.float32).reshape(bgr.shape)


def compute_hue_offset(hues: Float32Array | Floats, reference_hue: float) -> Floats:
    """Return `hues` minus `reference_hue` in degrees, wrapped to [-180, 180)."""
    return np.asarray((hues - reference_hue + 180.0) % 360.0 - 180.0)


def is_in_color_range(hsv: Float32Array, color_range: ColorRange) -> NDArray[np.bool_]:
    """Return the mask [...] of the colours `hsv` [..., 3] that lie in `color_range`."""
    hue_difference = np.abs(hsv[..., 0] - np.float32(color_range.hue))
    is_near_hue = (hue_difference <= color_range.spread) | (
        hue_difference >= 360 - color_range.spread
    )
    return np.asarray(
        is_near_hue & (hsv[..., 1] >= color_range.saturation) & (hsv[..., 2] >= color_range.value)
    )


@lru_cache(maxsize=1)
def _compute_cell_colors() -> tuple[Float32Array, Float32Array]:
    """Return the centre colour of each table cell, as BGR and as HSV, each [cells, 3]."""
    levels = np.indices((len(_LEVELS),) * 3).reshape(3, -1)
    indices = np.take_along_axis(_LEVEL_INDICES, levels, axis=1).sum(axis=0)
    bgr = np.empty((len(indices), 3))
    bgr[indices] = (levels.T + 0.5) * (256 >> BITS_PER_CHANNEL)
    return bgr.astype(np.float32), to_hsv(bgr)


def _is_line_edge(palette: Palette) -> NDArray[np.bool_]:
    """Return the mask of the cells that mix carpet and line colour, as thin or blurred lines do."""
    bgr, _ = _compute_cell_colors()
    end_colors = np.array([palette.carpet_rgb[::-1], palette.line_rgb[::-1]], np.float32)
    carpet, line = mixing_weights = np.linalg.pinv(end_colors).T @ bgr.T
    residual = np.abs(mixing_weights.T @ end_colors - bgr) @ np.ones(3, np.float32)
    is_mixture = (carpet > 0.1) & (line > 0.12) & (carpet + line > 0.65)
    return np.asarray(is_mixture & (residual < 0.07 * bgr @ np.ones(3, np.float32)))


def build_strict_color_table(color_table: UInt8Array, ball_range: ColorRange) -> UInt8Array:
    """Return `color_table` with `BALL` set only for the saturated core of `ball_range`."""
    saturation = min(1.3 * ball_range.saturation, 0.85)
    strict_range = ball_range.model_copy(
        update={"spread": 0.7 * ball_range.spread, "saturation": saturation}
    )
    return np.where(
        is_in_color_range(_compute_cell_colors()[1], strict_range),
        color_table,
        color_table & (255 - BALL),
    ).astype(np.uint8)


@lru_cache(maxsize=8)
def build_color_table(
    palette: Palette, ball_range: ColorRange, color_names: tuple[str, str, str, str]
) -> UInt8Array:
    """Build the table of colour flags, indexed as by `compute_index_tables`.

    Args:
        palette: Calibrated colours of the camera.
        ball_range: Colour range of the ball.
        color_names: Colours of the goal, the own goal, teammates and opponents, in that order.
    """
    _, hsv = _compute_cell_colors()
    is_ball = is_in_color_range(hsv, ball_range)
    carpet = is_in_color_range(hsv, palette.carpet) & ~is_ball
    whiteness = hsv[:, 2] * (1 - hsv[:, 1])
    whiteness_threshold = min(palette.carpet_rgb) + WHITE_THRESHOLD_FRACTION * (
        min(palette.line_rgb) - min(palette.carpet_rgb)
    )
    color_table = CARPET * carpet + BALL * is_ball
    white = (whiteness >= whiteness_threshold) & (hsv[:, 1] < 0.45) | _is_line_edge(
        palette
    ) & ~carpet
    color_table += WHITE * (white & ~is_ball)
    color_table += BLACK * ((hsv[:, 2] <= palette.black) & ~carpet)
    for flag, name in zip((GOAL, OWN_GOAL, TEAMMATE, OPPONENT), color_names, strict=True):
        if name != "white":
            color_table += flag * (is_in_color_range(hsv, palette.get_color_range(name)) & ~carpet)
    return np.asarray(color_table, np.uint8)


def compute_index_tables(gains: tuple[float, ...]) -> Int32Array:
    """Return each BGR level's contribution to the colour table index after `gains`, [3, 256]."""
    levels = np.minimum(np.outer(gains, np.arange(256)), 255).astype(np.int32) >> (
        8 - BITS_PER_CHANNEL
    )
    return np.take_along_axis(_LEVEL_INDICES, levels, axis=1)


@compile_with_callees
def lookup_flags(
    flat_image: UInt8Array, offset: int, index_tables: Int32Array, color_table: UInt8Array
) -> int:
    """Return the colour flags of the pixel at byte `offset` of `flat_image`."""
    # Unsigned indices let Numba skip its check for negative ones.
    blue, green, red = np.uint64(offset), np.uint64(offset + 1), np.uint64(offset + 2)
    index = (
        index_tables[0, flat_image[blue]]
        + index_tables[1, flat_image[green]]
        + index_tables[2, flat_image[red]]
    )
    return int(color_table[np.uint32(index)])

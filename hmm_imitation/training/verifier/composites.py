"""Synthetic people and robots on real background patches.

The match frames show few people, in few kinds of clothing, and few objects before a barrier or a
crowd. At the size of a patch, a drawn figure is hard to tell from a real one.
"""

from collections.abc import Callable

import numpy as np

from hmm_imitation.perception.arrays import Float32Array
from hmm_imitation.perception.verification.network import BACKGROUND, PATCH_SIZE_PX, PERSON, ROBOT
from hmm_imitation.perception.verification.patches import (
    BODY_PATCH_CENTER_HEIGHT_M,
    BODY_PATCH_HALF_SIZE_M,
    CARPET_LEVEL,
)
from hmm_imitation.training.verifier.samples import Samples, concatenate_samples
from hmm_imitation.world.arrays import Floats

_OFFSETS_M = np.linspace(1, -1, 2 * PATCH_SIZE_PX + 1, dtype=np.float32)[1::2]
_OFFSETS_M *= BODY_PATCH_HALF_SIZE_M
_HIP_HEIGHT_M, _SHOE_HEIGHT_M, _ROBOT_HEIGHT_M = 0.85, 0.08, 0.8
_CLOTH_COLORS = np.array(
    [(0.05,) * 3, (0.1,) * 3, (0.2,) * 3, (0.3, 0.2, 0.15), (0.6, 0.45, 0.3), (0.5, 0.6, 0.7)]
)
_CHASSIS_COLORS = _CLOTH_COLORS[:3]
_SHOE_COLORS = np.array([(0.08,) * 3, (0.3,) * 3, (1.2,) * 3])
_SKIN_COLORS = np.array([(0.5, 0.6, 0.85), (0.25, 0.32, 0.45)])
"""All colours are BGR, relative to the carpet's green level."""
_PERSON_FRACTION, _ROBOT_FRACTION = 0.6, 0.3
"""Composites per background patch."""
_SHORTS_FRACTION = 0.2
_MIN_CONTRAST = 0.1
"""Minimum mean change of the square root of the relative level; fainter figures are discarded."""

FigureGenerator = Callable[
    [Float32Array, Float32Array, np.random.Generator], tuple[Float32Array, Float32Array]
]
"""Maps lateral offsets [patches, 1, columns] and heights [patches, rows, 1], in metres from a
figure's foot, to each pixel's distance inside its outline (m) and its colour [..., 3]."""


def add_composites(samples: Samples, rng: np.random.Generator) -> Samples:
    """Return the body `samples`, and copies of their backgrounds with a person or robot drawn."""
    parts = [samples]
    for label, fraction, generate_figures in (
        (PERSON, _PERSON_FRACTION, _generate_people),
        (ROBOT, _ROBOT_FRACTION, _generate_robots),
    ):
        is_selected = (samples.labels == BACKGROUND) & (rng.random(len(samples.labels)) < fraction)
        backgrounds = Samples(*(array[is_selected] for array in samples))
        parts.append(_draw_figures(backgrounds, label, generate_figures, rng))
    return concatenate_samples(parts)


def _draw_figures(
    backgrounds: Samples, label: int, generate_figures: FigureGenerator, rng: np.random.Generator
) -> Samples:
    count, is_visible = len(backgrounds.labels), backgrounds.patches.any(axis=3)
    carpet_levels = (CARPET_LEVEL / backgrounds.transforms[:, 0, 0]).reshape(-1, 1, 1, 1)
    levels = backgrounds.patches / carpet_levels
    scales = _sample_uniform(0.75, 1.15, count, rng)
    lateral = (_OFFSETS_M - _sample_uniform(-0.15, 0.15, count, rng)) / scales
    foot_heights = _sample_uniform(-0.08, 0.12, count, rng) - BODY_PATCH_CENTER_HEIGHT_M
    heights = np.asarray((_OFFSETS_M[:, None] - foot_heights) / scales, np.float32)
    insets, colors = generate_figures(lateral, heights, rng)
    blur_m = _sample_uniform(0.04, 0.1, count, rng)
    coverage = (np.clip(insets / blur_m + 0.5, 0, 1) * is_visible)[..., None]
    # Stray light raises the black level of a whole frame.
    black_levels = np.where(is_visible, levels.min(axis=3), 0.3).min(axis=(1, 2), keepdims=True)
    composites = levels + coverage * (colors + 0.8 * black_levels[..., None] - levels)
    change = np.abs(np.sqrt(composites) - np.sqrt(levels)).mean(axis=3).sum(axis=(1, 2))
    is_distinct = change > _MIN_CONTRAST * np.maximum(coverage.sum(axis=(1, 2, 3)), 40)
    patches = np.minimum(composites * carpet_levels, 255).astype(np.uint8)[is_distinct]
    labels = np.full(len(patches), label, np.int32)
    return Samples(patches, backgrounds.transforms[is_distinct], labels)


def _generate_people(
    lateral: Float32Array, heights: Float32Array, rng: np.random.Generator
) -> tuple[Float32Array, Float32Array]:
    """Generate standing and walking people; see `FigureGenerator`."""
    count, rise = len(heights), np.clip(heights / _HIP_HEIGHT_M, 0, 1)
    half_widths = (0.05 + 0.05 * rise) * _sample_uniform(0.8, 1.3, count, rng)
    half_widths += (heights < _SHOE_HEIGHT_M) * _sample_uniform(0.0, 0.06, count, rng)
    hip_offsets = _sample_uniform(0.02, 0.1, count, rng)
    leg_insets = []
    for side in (-1, 1):
        foot_offsets = 0.04 + 0.3 * _sample_uniform(0, 1, count, rng) ** 2
        knee_offsets = _sample_uniform(-0.15, 0.15, count, rng) * rise * (1 - rise)
        centers = side * (foot_offsets + rise * (hip_offsets - foot_offsets)) + knee_offsets
        soles = _sample_uniform(-0.02, 0.04, count, rng)
        leg_insets.append(np.minimum(half_widths - np.abs(lateral - centers), heights - soles))
    has_shorts = _sample_uniform(0, 1, count, rng) < _SHORTS_FRACTION
    colors = _sample_colors(_CLOTH_COLORS, 0.7, count, rng)
    for top, palette, random_fraction in (
        (_sample_uniform(0.75, 1.0, count, rng), _CLOTH_COLORS, 0.15),
        (has_shorts * _sample_uniform(0.4, 0.65, count, rng), _SKIN_COLORS, 0.0),
        (_SHOE_HEIGHT_M, _SHOE_COLORS, 0.15),
    ):
        layer_colors = _sample_colors(palette, random_fraction, count, rng)
        colors = np.where((heights < top)[..., None], layer_colors, colors)
    return np.maximum(*leg_insets), colors * _sample_texture(0.07, count, rng)


def _generate_robots(
    lateral: Float32Array, heights: Float32Array, rng: np.random.Generator
) -> tuple[Float32Array, Float32Array]:
    """Generate dark bases that taper to a mast, with a marker or shirt; see `FigureGenerator`."""
    count, offsets = len(heights), np.abs(lateral)
    base_heights = _sample_uniform(0.12, 0.35, count, rng)
    rise = np.clip((heights - base_heights) / (_ROBOT_HEIGHT_M - base_heights), 0, 1)
    taper = (1 - rise) ** _sample_uniform(1.0, 3.5, count, rng)
    half_widths = 0.06 + taper * _sample_uniform(0.15, 0.21, count, rng)
    insets = np.minimum(half_widths - offsets, np.minimum(heights, _ROBOT_HEIGHT_M - heights))
    marker_offsets = np.abs(heights - _sample_uniform(0.35, 0.5, count, rng))
    is_marker = (marker_offsets < _sample_uniform(0.03, 0.18, count, rng)) & (
        offsets < _sample_uniform(0.03, 0.2, count, rng)
    )
    colors = np.where(
        is_marker[..., None],
        _sample_colors(_CLOTH_COLORS, 0.6, count, rng),
        _sample_colors(_CHASSIS_COLORS, 0.0, count, rng),
    )
    return insets, colors * _sample_texture(0.3, count, rng)


def _sample_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> Float32Array:
    return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)


def _sample_colors(
    palette: Floats, random_fraction: float, count: int, rng: np.random.Generator
) -> Float32Array:
    """Return colours [count, 1, 1, 3]: shades of `palette`, and `random_fraction` of any others."""
    colors = rng.choice(palette, count) * rng.lognormal(0, 0.3, (count, 1))
    is_random = rng.random((count, 1)) < random_fraction
    colors = np.where(is_random, rng.uniform(0, 1.3, (count, 3)), colors)
    return colors.astype(np.float32).reshape(count, 1, 1, 3)


def _sample_texture(max_sigma: float, count: int, rng: np.random.Generator) -> Float32Array:
    """Return log-normal gains [count, rows, columns, 1], correlated between adjacent pixels."""
    noise = rng.standard_normal((count, PATCH_SIZE_PX, PATCH_SIZE_PX), np.float32)
    noise += np.roll(noise, 1, axis=1)
    noise += np.roll(noise, 1, axis=2)
    return np.asarray(np.exp(_sample_uniform(0, max_sigma, count, rng) * noise)[..., None])

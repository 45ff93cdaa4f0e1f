"""Estimation of the ball's colour range from its samples."""

from itertools import product

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.calibration.ball_samples import BallSample
from hmm_imitation.perception.calibration.color_calibration import (
    compute_color_cast,
    compute_weighted_median,
)
from hmm_imitation.perception.detection.color_lookup import (
    compute_hue_offset,
    is_in_color_range,
    to_hsv,
)
from hmm_imitation.world.colors import NOMINAL_HUES_DEG, ColorRange, Palette


def estimate_ball_range(balls: list[BallSample], palette: Palette, name: str) -> ColorRange:
    """Return a colour range around `balls`, with margins for distance, shadow and glare."""
    hsv, weights = np.array([ball.hsv for ball in balls]), np.array([ball.score for ball in balls])
    hue = (
        compute_weighted_median(compute_hue_offset(hsv[:, 0], NOMINAL_HUES_DEG[name]), weights)
        + NOMINAL_HUES_DEG[name]
    )
    saturation, value = (
        compute_weighted_median(hsv[:, 1], weights),
        compute_weighted_median(hsv[:, 2], weights),
    )
    scatter = compute_weighted_median(np.abs(compute_hue_offset(hsv[:, 0], hue)), weights)
    # Widen the range for low saturation, where hue is noisy. Glare and carpet both shift the hue
    # towards yellow.
    spread = min(15 + 18 * (1 - saturation) + scatter, 30)
    return ColorRange(
        hue=round(hue + np.clip(NOMINAL_HUES_DEG["yellow"] - hue, -3, 3)) % 360,
        spread=round(spread),
        saturation=round(
            max(0.72 * saturation - 0.09, compute_color_cast(palette, hue) + 0.04, 0.12), 2
        ),
        value=round(min(0.38 * value, 1.3 * palette.black)),
    )


def trim_ball_range(
    color_range: ColorRange, balls: list[BallSample], images: list[UInt8Array], palette: Palette
) -> ColorRange:
    """Shrink `color_range` to exclude carpet noise and the colour fringes of lines.

    A grid search trades the false positive rate on the carpet in `images` against the amount of
    shrinking in hue, saturation and value.
    """
    false_positives, carpet_pixel_count = _collect_false_positives(color_range, images, palette)
    default_hsv = np.array([0.0, 0.7, 1.8 * max(palette.carpet_rgb)], np.float32)
    _, saturation, value = np.median([ball.hsv for ball in balls] or [default_hsv], axis=0).tolist()
    green_direction = (
        1 if compute_hue_offset(np.array(NOMINAL_HUES_DEG["green"]), color_range.hue) > 0 else -1
    )

    def shrink_range(shrink_fractions: tuple[float, ...]) -> ColorRange:
        spread_reduction = round(0.45 * shrink_fractions[0] * color_range.spread)
        return ColorRange(
            hue=(color_range.hue - green_direction * spread_reduction) % 360,
            spread=color_range.spread - spread_reduction,
            saturation=round(
                color_range.saturation
                + shrink_fractions[1] * max(0.9 * saturation - color_range.saturation, 0),
                2,
            ),
            value=round(
                color_range.value
                + shrink_fractions[2] * max(0.8 * min(value, 255) - color_range.value, 0)
            ),
        )

    def compute_cost(shrink_fractions: tuple[float, ...]) -> float:
        false_positive_rate = (
            np.count_nonzero(is_in_color_range(false_positives, shrink_range(shrink_fractions)))
            / carpet_pixel_count
        )
        return float(
            np.log1p(false_positive_rate / 6e-4) + 2.5 * np.dot(shrink_fractions, shrink_fractions)
        )

    return shrink_range(min(product(np.linspace(0, 1, 6).tolist(), repeat=3), key=compute_cost))


def _collect_false_positives(
    color_range: ColorRange, images: list[UInt8Array], palette: Palette
) -> tuple[Float32Array, int]:
    """Return the HSV of isolated `color_range` pixels on the carpet, and the carpet's area."""
    false_positives, carpet_pixel_count = [], 1
    for image in images[:: 1 + len(images) // 6]:
        hsv, min_image_size = to_hsv(image), min(image.shape[:2])
        on_carpet = (
            cv2.blur(
                is_in_color_range(hsv, palette.carpet).astype(np.float32),
                (min_image_size // 12,) * 2,
            )
            > 0.7
        )
        in_range, kernel = (
            is_in_color_range(hsv, color_range),
            np.ones((max(3, min_image_size // 160),) * 2, np.uint8),
        )
        patches = cv2.dilate(cv2.erode(in_range.astype(np.uint8), kernel), kernel, iterations=3)
        false_positives.append(hsv[on_carpet & in_range & (patches == 0)])
        carpet_pixel_count += int(np.count_nonzero(on_carpet))
    return np.concatenate(false_positives), carpet_pixel_count

"""Carpet colour estimation, on which all later calibration steps depend."""

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.calibration.edge_symmetry import MirrorRegion
from hmm_imitation.perception.detection.color_lookup import (
    compute_hue_offset,
    is_in_color_range,
    to_hsv,
)
from hmm_imitation.world.colors import ColorRange, Palette
from hmm_imitation.world.errors import InputError

_GREEN_RANGE = ColorRange(hue=127.0, spread=67.0, saturation=0.15, value=18.0)
_PALE_GREEN_RANGE = ColorRange(hue=125.0, spread=70.0, saturation=0.08, value=12.0)
_MIN_GREEN_FRACTION = 0.08
_BODY_RADIUS_FRACTION = 0.05
"""The robot covers at least this fraction of the mirror's diameter around the centre."""
_NEAR_RADIUS_FRACTION = 0.27
"""The carpet reaches within this fraction of the mirror's diameter from the centre."""


def estimate_carpet_palette(images: list[UInt8Array], region: MirrorRegion) -> Palette:
    """Estimate the carpet range from the dominant green in `region`, including its shadows.

    Raises:
        InputError: Too few of the central pixels are green.
    """
    stride = max(1, int(region.diameter) // 100)
    radii = region.compute_radii(images[0].shape)[::stride, ::stride]
    is_central = radii < 0.42
    bgr = np.concatenate([image[::stride, ::stride][is_central] for image in images])
    hsv = to_hsv(bgr)
    is_green = is_in_color_range(hsv, _GREEN_RANGE)
    if is_green.mean() < 0.25:
        is_green = is_in_color_range(hsv, _PALE_GREEN_RANGE)
    if is_green.mean() < _MIN_GREEN_FRACTION:
        raise InputError(
            f"no green carpet around the robot: {is_green.mean():.0%} of the central pixels are"
            f" green, {_MIN_GREEN_FRACTION:.0%} are needed; {_suggest_remedy(hsv)}"
        )
    chroma = (hsv[:, 1] * hsv[:, 2])[is_green]
    votes = np.bincount(hsv[is_green, 0].astype(int), chroma, 360)
    peak = float(np.convolve(votes, np.hanning(21), "same").argmax())
    core = is_green & (np.abs(compute_hue_offset(hsv[:, 0], peak)) < 30)
    core &= hsv[:, 1] * hsv[:, 2] > 0.4 * np.percentile(chroma, 75)
    # Much brighter pixels are the fringes of lines, or a pale blue goal.
    is_typical = core & (hsv[:, 2] <= 1.35 * np.median(hsv[core, 2]))
    low, high = np.percentile(hsv[is_typical, 0], [2, 98])
    low, high = min(low - 8, peak - 16), max(high + 10, peak + 18)
    saturation, value = np.median(hsv[core, 1:], axis=0).tolist()
    carpet = ColorRange(
        hue=round((low + high) / 2),
        spread=round((high - low) / 2),
        saturation=round(0.42 * saturation, 2),
        value=round(0.36 * value),
    )
    # Under a green cast, only brightness separates the robot's body from the carpet.
    body_hsv = hsv[np.tile(radii[is_central] < _BODY_RADIUS_FRACTION, len(images))]
    body_value = 1.1 * float(np.percentile(body_hsv[:, 2], 80))
    if is_in_color_range(body_hsv, carpet).mean() > 0.4 and body_value < 0.75 * value:
        carpet = carpet.model_copy(update={"value": float(round(body_value))})
    blue, green_level, red = bgr[is_in_color_range(hsv, carpet)].mean(axis=0).round().tolist()
    return Palette(carpet=carpet, carpet_rgb=(red, green_level, blue), black=round(0.5 * value))


def _suggest_remedy(hsv: Float32Array) -> str:
    """Return the likely remedy for central pixels `hsv` [pixels, 3] that show no carpet."""
    level = float(np.median(hsv[:, 2]))
    if level > 245:
        return f"their median level is {level:.0f} of 255, so reduce the exposure"
    if level < _GREEN_RANGE.value:
        return f"their median level is {level:.0f} of 255, so increase the exposure"
    return "record with the robot on the field"


def normalize_brightness(image: UInt8Array, palette: Palette) -> UInt8Array:
    """Scale `image` so that its carpet is as bright as that of `palette`, as the detector does."""
    subsampled = image[::4, ::4]
    carpet = subsampled[is_in_color_range(to_hsv(subsampled), palette.carpet)]
    if len(carpet) < 100:
        return image
    gain = sum(palette.carpet_rgb) / (3 * float(carpet.mean()))
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)


def compute_color_mask(image: UInt8Array, color_range: ColorRange) -> UInt8Array:
    """Return a mask [rows, columns] that is 1 where the BGR `image` is in `color_range`."""
    return is_in_color_range(to_hsv(image), color_range).astype(np.uint8)


def compute_carpet_frequency(
    images: list[UInt8Array], palette: Palette, region: MirrorRegion
) -> Float32Array:
    """Return the fraction of `images` in which each pixel is carpet, [rows, columns].

    Green regions that are small or far from the centre of `region`, such as lens reflections and
    the floor seen beside the mirror, are excluded.
    """
    total = np.zeros(images[0].shape[:2], np.float32)
    edge_kernel, line_kernel = (
        np.ones((int(region.diameter) // divisor | 1,) * 2, np.uint8) for divisor in (80, 30)
    )
    is_near = region.compute_radii(total.shape) < _NEAR_RADIUS_FRACTION
    for image in images:
        carpet = compute_color_mask(image, palette.carpet)
        # Join the regions that only a line separates, but not a reflection in the robot's body.
        solid = cv2.morphologyEx(carpet, cv2.MORPH_OPEN, np.ones((3, 3)))
        lines = np.asarray(cv2.dilate(solid, line_kernel), np.uint8) & (
            image[..., 1] > palette.carpet_rgb[1]
        )
        _, component_labels, component_stats, _ = cv2.connectedComponentsWithStats(
            np.maximum(cv2.dilate(solid, edge_kernel), lines)
        )
        labels = np.asarray(component_labels, np.int32)
        areas = component_stats[:, cv2.CC_STAT_AREA] * (
            np.bincount(labels[is_near], minlength=len(component_stats)) > 0
        )
        areas[0] = 0
        total += carpet * (areas > 0.06 * areas.sum())[labels]
    return total / np.float32(len(images))

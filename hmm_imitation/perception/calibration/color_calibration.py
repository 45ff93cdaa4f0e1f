"""Colour calibration for dark bodies, the lines, the goals and the team markers."""

from collections.abc import Iterable

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.detection import line_points
from hmm_imitation.perception.detection.color_lookup import (
    WHITE_THRESHOLD_FRACTION,
    compute_hue_offset,
    is_in_color_range,
    to_hsv,
)
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.scan_pattern import compute_visibility_mask
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.colors import NOMINAL_HUES_DEG, ColorName, ColorRange, Palette

MAX_HUE_SHIFT_DEG = 30.0
"""Maximum shift of a colour from its nominal hue due to white balance and exposure."""
_LARGE_PATCH_FRACTION = 0.004


def create_broad_range(name: str, palette: Palette, saturation: float) -> ColorRange:
    """Return a broad range around the hue of `name`, excluding the carpet's hues."""
    low, high = (
        NOMINAL_HUES_DEG[name] - MAX_HUE_SHIFT_DEG,
        NOMINAL_HUES_DEG[name] + MAX_HUE_SHIFT_DEG,
    )
    carpet = palette.carpet
    if NOMINAL_HUES_DEG[name] < carpet.hue - carpet.spread:
        high = min(high, carpet.hue - carpet.spread)
    elif NOMINAL_HUES_DEG[name] > carpet.hue + carpet.spread:
        low = max(low, carpet.hue + carpet.spread)
    return ColorRange(
        hue=(low + high) / 2 % 360,
        spread=(high - low) / 2,
        saturation=saturation,
        value=min(0.9 * palette.black + 5, 255),
    )


def estimate_black_level(images: list[UInt8Array], camera: Camera) -> Palette:
    """Return the palette with `black` raised for lens flare, which brightens dark pixels."""
    visible = compute_visibility_mask(camera)[::3, ::3] > 0
    darkest = np.percentile([image[::3, ::3][visible].max(axis=1) for image in images], 1)
    current_black = camera.colors.black
    black = np.clip(darkest + 0.55 * current_black, current_black, 1.6 * current_black)
    return camera.colors.model_copy(update={"black": float(round(black))})


def estimate_line_color(images: list[UInt8Array], camera: Camera, settings: Settings) -> Palette:
    """Return the palette with `line_rgb` from the brighter line points, or a default."""
    level = min(2.0 * max(camera.colors.carpet_rgb), 255.0)
    palette = camera.colors.model_copy(update={"line_rgb": (level,) * 3})
    detector, line_colors = Detector(settings, replace_palette(camera, palette)), []
    for image in images:
        points = detector.detect_objects(image).line_points
        rows, columns = points[:, [line_points.ROW, line_points.COLUMN]].round().astype(int).T
        line_colors.append(image[rows, columns, ::-1])
    rgb = np.concatenate(line_colors)
    if len(rgb) < 20:
        return palette
    brighter = rgb[rgb.min(axis=1) >= np.median(rgb.min(axis=1))]
    line_rgb = np.maximum(np.median(brighter, axis=0), _compute_min_line_level(images, camera))
    return palette.model_copy(update={"line_rgb": tuple(line_rgb.tolist())})


def _compute_min_line_level(images: list[UInt8Array], camera: Camera) -> float:
    """Return the line level at which the colour table labels at most 5% of the carpet as white.

    Thin or blurred lines are barely brighter than a carpet under glare.
    """
    visible = compute_visibility_mask(camera)[::3, ::3] > 0
    colors = np.concatenate([image[::3, ::3][visible] for image in images])
    whiteness = colors[is_in_color_range(to_hsv(colors), camera.colors.carpet)].min(axis=1)
    carpet_level = min(camera.colors.carpet_rgb)
    excess = np.percentile(whiteness, 95) - carpet_level if len(whiteness) else 0.0
    return float(min(round(carpet_level + excess / WHITE_THRESHOLD_FRACTION), 255))


def estimate_named_ranges(
    images: list[UInt8Array], camera: Camera, names: Iterable[ColorName]
) -> tuple[tuple[ColorName, ColorRange], ...]:
    """Estimate the ranges of the goal and marker colours `names`, in order of precedence.

    A colour that is visible in `images` gets a measured range. Otherwise its nominal range is
    narrowed to exclude similar background colours, or omitted if there are none.
    """
    visible = compute_visibility_mask(camera)
    hsv_images = [to_hsv(image) for image in images[:: 1 + len(images) // 8]]
    ranges: dict[ColorName, ColorRange] = {}
    for name in dict.fromkeys(names):
        if (color_range := _estimate_named_range(hsv_images, visible, camera.colors, name)) is None:
            continue
        ranges[name] = color_range
        # A patch belongs to one name: a pale blue goal is not also the cyan marker.
        for hsv in hsv_images:
            hsv[is_in_color_range(hsv, color_range)] = 0
    return tuple(ranges.items())


def _estimate_named_range(
    hsv_images: list[Float32Array], visible: UInt8Array, palette: Palette, name: str
) -> ColorRange | None:
    def collect_patch_pixels(color_range: ColorRange) -> Float32Array:
        masks = (
            cv2.erode(is_in_color_range(hsv, color_range) & visible, np.ones((3, 3)))
            for hsv in hsv_images
        )
        return np.concatenate([hsv[mask > 0] for hsv, mask in zip(hsv_images, masks, strict=True)])

    search_range = create_broad_range(
        name, palette, min(0.45 + compute_color_cast(palette, NOMINAL_HUES_DEG[name]), 0.7)
    )
    hsv = collect_patch_pixels(
        search_range.model_copy(update={"value": min(1.35 * palette.black, 255)})
    )
    hsv = hsv[~is_in_color_range(hsv, palette.carpet)]
    if (
        palette.ball is not None
        and abs(compute_hue_offset(np.array(NOMINAL_HUES_DEG[name]), palette.ball.hue)) > 15
    ):
        hsv = hsv[~is_in_color_range(hsv, palette.ball)]
    if len(hsv) >= 40:
        weights = hsv[:, 1] ** 2 * hsv[:, 2]
        offset = compute_weighted_median(
            compute_hue_offset(hsv[:, 0], NOMINAL_HUES_DEG[name]), weights
        )
        saturation, value = (
            compute_weighted_median(hsv[:, 1], weights),
            compute_weighted_median(hsv[:, 2], weights),
        )
        # Accept only a cluster well inside the search range; a marginal one is another colour.
        # Only a goal is large enough to be unmistakable.
        is_large = len(hsv) > _LARGE_PATCH_FRACTION * len(hsv_images) * np.count_nonzero(visible)
        max_offset, min_margin = (0.9, 0.03) if is_large else (0.6, 0.1)
        is_near_hue = abs(offset) < max_offset * MAX_HUE_SHIFT_DEG
        if is_near_hue and saturation > search_range.saturation + min_margin:
            return ColorRange(
                hue=round(NOMINAL_HUES_DEG[name] + offset) % 360,
                saturation=round(max(0.6 * saturation, 0.4), 2),
                value=round(max(0.4 * value, palette.black)),
            )
    nominal_range = palette.get_color_range(name)
    background_pixels = collect_patch_pixels(nominal_range.model_copy(update={"saturation": 0.25}))
    if len(background_pixels) < 200:
        return None
    min_saturation = np.clip(
        np.percentile(background_pixels[:, 1], 90) + 0.15, nominal_range.saturation, 0.7
    )
    return nominal_range.model_copy(update={"saturation": round(float(min_saturation), 2)})


def replace_palette(camera: Camera, palette: Palette) -> Camera:
    """Return a copy of `camera` with `palette` as its colours."""
    return camera.model_copy(update={"colors": palette})


def compute_color_cast(palette: Palette, hue: float) -> float:
    """Return the saturation towards `hue` that the illumination gives to white surfaces."""
    line_hue, saturation, _ = to_hsv(np.array([palette.line_rgb[::-1]]))[0].tolist()
    return float(saturation * np.clip(1.5 * np.cos(np.radians(line_hue - hue)), 0, 1))


def compute_weighted_median(values: Floats | Float32Array, weights: Floats | Float32Array) -> float:
    """Return the value at which the cumulative sum of `weights` reaches half its total."""
    order = np.argsort(values)
    sums = np.cumsum(weights[order], dtype=float)
    return float(values[order][np.searchsorted(sums, sums[-1] / 2)])

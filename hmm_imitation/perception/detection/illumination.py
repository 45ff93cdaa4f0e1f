"""Illumination compensation from the carpet's colour: brightness fully, and colour cast in part."""

import math
from functools import lru_cache

import numpy as np

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, UInt8Array
from hmm_imitation.perception.detection.color_lookup import compute_index_tables
from hmm_imitation.perception.detection.scan import compute_checksum, sample_image_statistics
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.colors import Palette

_GAIN_RANGE = (0.3, 4.0)
_LOG_GAIN_STEP = 0.05
"""Quantization step of the log gains, so that their index tables can be cached."""
_CACHE_LINE_BYTES = 64
_MAX_LOG_TINT = 0.3
_LOG_TINT_DEADBAND = 0.08
"""A colour cast up to this log ratio is attributed to the carpet itself, and not corrected."""
_DARK_LEVEL_OFFSET = 25.0
"""Added to both levels of a ratio, because lower levels say little about the illumination."""


class IlluminationEstimator:
    """Estimates BGR `gains`.

    `index_tables` map a pixel under them to a colour table index, and `carpet_bgr` is the carpet's
    colour in the image.
    """

    def __init__(self, palette: Palette, offsets: Int32Array, color_table: UInt8Array) -> None:
        self._carpet_bgr = tuple(map(float, palette.carpet_rgb[::-1]))
        self._offsets, self._color_table, self._means = offsets, color_table, np.zeros((2, 3))
        is_sampled = np.bincount(offsets[offsets >= 0] // _CACHE_LINE_BYTES) > 0
        self._cache_lines = (_CACHE_LINE_BYTES * np.flatnonzero(is_sampled)).astype(np.int32)
        self.reset()

    def reset(self) -> None:
        """Reset the gains to 1, the illumination of the calibration."""
        self._set_gain_steps((0, 0, 0))

    def update_gains(self, flat_image: UInt8Array) -> tuple[int, bool]:
        """Adapt the gains to `flat_image`; return its checksum and whether it has noise."""
        checksum = compute_checksum(flat_image, self._cache_lines)
        for _ in range(4):
            carpet_fraction, has_sensor_noise = sample_image_statistics(
                flat_image, self._offsets, self.index_tables, self._color_table, self._means
            )
            gain_steps, max_change = _estimate_gain_steps(
                self._carpet_bgr, self._means, carpet_fraction, self._gain_steps
            )
            if max_change > 0.8:
                self._set_gain_steps(gain_steps)
            if max_change < 4:
                break
        return checksum, has_sensor_noise

    def _set_gain_steps(self, gain_steps: tuple[int, int, int]) -> None:
        self._gain_steps = gain_steps
        self.gains, self.carpet_bgr, self.index_tables = _build_gain_tables(
            self._carpet_bgr, gain_steps
        )


@lru_cache(maxsize=256)
def _build_gain_tables(
    calibrated_bgr: tuple[float, ...], gain_steps: tuple[int, int, int]
) -> tuple[tuple[float, ...], Floats, Int32Array]:
    """Return the gains, the carpet's BGR in the image, and the index tables for `gain_steps`."""
    gains = tuple(math.exp(_LOG_GAIN_STEP * gain_step) for gain_step in gain_steps)
    return gains, np.maximum(np.divide(calibrated_bgr, gains), 1.0), compute_index_tables(gains)


@compile_with_callees
def _estimate_gain_steps(
    calibrated_bgr: tuple[float, ...],
    means: Floats,
    carpet_fraction: float,
    gain_steps: tuple[int, int, int],
) -> tuple[tuple[int, int, int], float]:
    """Return the rounded BGR gain steps, and their largest unrounded change from `gain_steps`.

    `means` and `carpet_fraction` are results of `sample_image_statistics`.
    """
    # If the image is too dark to classify the carpet, use the overall mean: most of it is still
    # carpet.
    is_carpet = carpet_fraction > 0.05
    measured_bgr = means[0 if is_carpet else 1]
    gain = min(max(calibrated_bgr[1] / max(measured_bgr[1], 1.0), _GAIN_RANGE[0]), _GAIN_RANGE[1])

    def compute_step(channel: int) -> float:
        tint = is_carpet * math.log(
            (calibrated_bgr[channel] + _DARK_LEVEL_OFFSET)
            / (gain * measured_bgr[channel] + _DARK_LEVEL_OFFSET)
        )
        tint = math.copysign(
            min(max(abs(tint) - _LOG_TINT_DEADBAND, 0.0) * 2, abs(tint), _MAX_LOG_TINT), tint
        )
        return (math.log(gain) + tint) / _LOG_GAIN_STEP

    blue, green, red = compute_step(0), compute_step(1), compute_step(2)
    max_change = max(
        abs(blue - gain_steps[0]), abs(green - gain_steps[1]), abs(red - gain_steps[2])
    )
    return (round(blue), round(green), round(red)), max_change

"""Estimation of the `ImageCorrection` under which a noisy, pale or tinted carpet is plain green."""

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.calibration.edge_symmetry import MirrorRegion
from hmm_imitation.perception.detection.color_lookup import to_hsv
from hmm_imitation.perception.detection.image_correction import correct_image
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import ImageCorrection

_WORKING_SIZE_PX = 120
_CARPET_RADII = (0.08, 0.27)
_SCENE_RADIUS = 0.45
"""Radii about the centre, as fractions of the mirror's diameter, within which the carpet and the
neutral colour are sampled.
"""
_PLAIN_HUES_DEG, _MIN_PLAIN_SATURATION = (75.0, 168.0), 0.26
"""A carpet within these limits needs no colour correction."""
_TARGET_SATURATION, _MAX_SATURATION_GAIN = 0.5, 3.0
_MAX_LOG_GAIN, _MAX_CARPET_LEVEL = 1.2, 225.0
_MAX_NOISE_RATIO, _TARGET_NOISE_RATIO = 0.25, 0.12
"""Chroma noise over the carpet's chroma: above the first, frames are smoothed to the second."""
_MAX_SMOOTHING_FRACTION = 0.005
"""Limit of the blur's sigma as a fraction of the diameter; more would erase the lines."""


def estimate_image_correction(images: list[UInt8Array], region: MirrorRegion) -> ImageCorrection:
    """Return the correction for the BGR `images`, which show the mirror in `region`."""
    images = images[:: 1 + len(images) // 8]
    scale = _WORKING_SIZE_PX / region.diameter
    colors = np.array(
        [
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for image in images
        ],
        np.float32,
    )
    radii = region.compute_radii(colors.shape[1:], scale)
    near_colors = colors[:, (radii > _CARPET_RADII[0]) & (radii < _CARPET_RADII[1])].reshape(-1, 3)
    carpet = _estimate_carpet_color(near_colors)
    correction = ImageCorrection()
    hue, saturation, _ = to_hsv(carpet)
    if not _PLAIN_HUES_DEG[0] <= hue <= _PLAIN_HUES_DEG[1] or saturation < _MIN_PLAIN_SATURATION:
        gains = _estimate_white_balance(colors[:, radii < _SCENE_RADIUS].reshape(-1, 3), carpet)
        saturation_gain = _TARGET_SATURATION / max(float(to_hsv(gains * carpet)[1]), 0.01)
        correction = ImageCorrection(
            white_balance=tuple(gains[::-1].round(3).tolist()),
            saturation=round(min(max(saturation_gain, 1.0), _MAX_SATURATION_GAIN), 2),
        )
    corrected_carpet = correct_image(carpet.astype(np.uint8).reshape(1, 1, 3), correction)
    noise = _measure_chroma_noise(correct_image(images[0], correction), region)
    noise_ratio = noise / max(float(np.ptp(corrected_carpet)), 1.0)
    if noise_ratio <= _MAX_NOISE_RATIO:
        return correction
    # A Gaussian blur divides white noise by 3.5 sigma; demosaiced noise is correlated.
    smoothing = min(
        noise_ratio / _TARGET_NOISE_RATIO / 2.5, _MAX_SMOOTHING_FRACTION * region.diameter
    )
    return correction.model_copy(update={"smoothing": round(float(smoothing), 2)})


def _estimate_carpet_color(colors: Float32Array) -> Floats:
    """Return the median BGR of the greener half of `colors` [pixels, 3]."""
    greenness = (2 * colors[:, 1] - colors[:, 0] - colors[:, 2]) / (colors.sum(axis=1) + 30)
    return np.asarray(np.median(colors[greenness >= np.median(greenness)], axis=0), float)


def _estimate_white_balance(colors: Float32Array, carpet: Floats) -> Floats:
    """Return the BGR gains that make the median of the `colors` other than `carpet` grey."""
    log_colors = np.log(colors + 4)
    differences = log_colors - np.log(carpet + 4)
    brightness = differences.mean(axis=1)
    chroma_distances = np.linalg.norm(differences - brightness[:, None], axis=1)
    is_reference = (chroma_distances > np.median(chroma_distances)) & (colors.max(axis=1) < 250)
    is_reference &= brightness > -0.7
    if not is_reference.any():
        return np.ones(3)
    log_tint = np.median((log_colors - log_colors[:, 1:2])[is_reference], axis=0)
    # Gains of at least 1 keep overexposed pixels white, but must not overexpose the carpet.
    gains = np.exp(np.minimum(log_tint.max() - log_tint, _MAX_LOG_GAIN))
    return np.asarray(gains * min(_MAX_CARPET_LEVEL / max((gains * carpet).max(), 1), 1), float)


def _measure_chroma_noise(image: UInt8Array, region: MirrorRegion) -> float:
    """Return the robust sigma, in levels, of the colour noise in the middle of `region`."""
    side = round(2 * _CARPET_RADII[1] * region.diameter)
    left, top = (max(round(coordinate) - side // 2, 0) for coordinate in region.center)
    patch = image[top : top + side, left : left + side].astype(np.float32)
    residuals = patch - cv2.blur(patch, (1 + 2 * max(side // 70, 3),) * 2)
    return 1.48 * float(np.median(np.abs(residuals[..., 1:] - residuals[..., :2])))

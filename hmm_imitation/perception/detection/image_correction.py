"""Application of a camera's `ImageCorrection`, for rigs with noisy, pale or tinted frames."""

import cv2
import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.world.camera import ImageCorrection


def correct_image(image: UInt8Array, correction: ImageCorrection) -> UInt8Array:
    """Return the BGR `image` after `correction`; `image` itself if there is nothing to correct."""
    if correction.smoothing:
        kernel_size = 2 * max(round(1.5 * correction.smoothing), 1) + 1
        image = np.asarray(cv2.GaussianBlur(image, (kernel_size,) * 2, correction.smoothing))
    # Clipping between the two transforms keeps overexposed pixels white.
    if correction.white_balance != (1, 1, 1):
        image = np.asarray(cv2.transform(image, np.diag(correction.white_balance[::-1])))
    if (gain := correction.saturation) != 1:
        image = np.asarray(cv2.transform(image, gain * np.eye(3) + (1 - gain) / 3))
    return image

"""Selection of a bounded number of images from a recording, for calibration."""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback

_MAX_SAMPLE_COUNT, _MAX_SAMPLE_BYTES = 40, 80_000_000


def sample_images(frame_reader: FrameReader, progress: ProgressCallback) -> list[NDArray[np.uint8]]:
    """Return evenly spaced BGR images, limited by `_MAX_SAMPLE_COUNT` and `_MAX_SAMPLE_BYTES`.

    Raises:
        InputError: If there is no readable frame, or the frames differ in size.
    """
    samples: list[NDArray[np.uint8]] = []
    stride = 1
    for frame_index, sensor_frame in enumerate(frame_reader):
        progress(f"Reading {frame_reader.path.name}", frame_index + 1, frame_reader.frame_count)
        image = sensor_frame.frame.image
        if samples and image.shape != samples[0].shape:
            raise InputError(
                f"{frame_reader.path}: frame {frame_index} differs in size from frame 0; "
                "calibrate on the frames of one camera"
            )
        if frame_index % stride == 0:
            samples.append(image)
        if len(samples) > _MAX_SAMPLE_COUNT or (
            len(samples) > 2 and len(samples) * image.size > _MAX_SAMPLE_BYTES
        ):
            samples, stride = samples[::2], 2 * stride
    if not samples:
        raise InputError(f"{frame_reader.path}: contains no readable frame")
    return samples

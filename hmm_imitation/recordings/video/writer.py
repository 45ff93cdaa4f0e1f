"""Atomic writing of images and videos."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.recordings.video.frames import disable_opencv_logging
from hmm_imitation.world.errors import InputError

_CODEC_BY_SUFFIX = {".mp4": "mp4v", ".mkv": "mp4v", ".mov": "mp4v", ".avi": "MJPG"}


def save_image(path: Path, image: NDArray[np.uint8]) -> None:
    """Write a BGR image atomically, in the format given by the suffix of `path`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


@contextmanager
def open_video_writer(
    path: Path, get_frame_rate: Callable[[], float]
) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Yield a function that appends a BGR frame. `get_frame_rate` is called at the first frame.

    `path` is replaced only if every frame can be read back: OpenCV reports no failed write.
    """
    codec = _CODEC_BY_SUFFIX.get(path.suffix.lower())
    if codec is None:
        raise InputError(f"{path}: the video suffix must be one of {', '.join(_CODEC_BY_SUFFIX)}")
    disable_opencv_logging()
    writer, frame_size, frame_count = cv2.VideoWriter(), None, 0
    with write_atomically(path) as temporary_path:

        def write_frame(image: NDArray[np.uint8]) -> None:
            nonlocal frame_size, frame_count
            frame_count += 1
            if frame_size is None:
                frame_size = image.shape[1::-1]
                if not writer.open(
                    str(temporary_path),
                    cv2.VideoWriter.fourcc(*codec),
                    get_frame_rate(),
                    frame_size,
                ):
                    raise InputError(f"{path}: cannot be written; try another directory, or .avi")
            writer.write(
                image if image.shape[1::-1] == frame_size else cv2.resize(image, frame_size)
            )

        try:
            yield write_frame
        finally:
            writer.release()
        readable_count = _count_readable_frames(temporary_path)
        if not 0 < frame_count <= readable_count:
            raise InputError(
                f"{path}: only {readable_count} of {frame_count} frames could be written; "
                "check the free disk space"
            )


def _count_readable_frames(path: Path) -> int:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    try:
        return sum(iter(video.grab, False))
    finally:
        video.release()

"""Reading frames from an image, an image directory, a video or a bag."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.messages.image_codecs import GRAYSCALE_MESSAGE, decode_compressed_image
from hmm_imitation.messages.image_faults import PartialJpegError
from hmm_imitation.recordings.bag.frames import SensorFrame, iter_sensor_frames
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.topics import IMAGE_TYPES, select_topic
from hmm_imitation.recordings.format_detection import IMAGE_SUFFIXES, is_bag
from hmm_imitation.recordings.natural_sort import make_natural_sort_key
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame
from hmm_imitation.world.stamps import to_seconds, to_stamp

PREVIEW_SUFFIX = ".preview.png"
"""Suffix of the preview that `calibrate` writes. Such files in an image directory are skipped."""
DEFAULT_FRAME_RATE_HZ = 30.0


class FrameReader:
    """Single-pass iterable of `SensorFrame`s. Only bags supply odometry and other inputs.

    Args:
        path: Image, directory of images, video or bag.
        fps: Frame rate of images or a video. By default a video's own timestamps are used, and
            images are stamped one second apart, so that nothing is tracked between them.
        source_name: Namespace or topic that selects one of a bag's cameras.
        check_stamps: Drop a bag's frames that have a late or repeated stamp.

    Attributes:
        frame_count: Expected number of frames, or None if unknown.
        notes: Warnings about skipped data; complete only after reading.
    """

    def __init__(
        self,
        path: Path,
        fps: float | None = None,
        source_name: str | None = None,
        check_stamps: bool = True,
    ) -> None:
        path.stat()
        self.path, self.frame_rate_hz = path, fps or DEFAULT_FRAME_RATE_HZ
        self.notes: list[str] = []
        self.frame_count: int | None = None
        self._has_image_files = False
        if is_bag(path):
            bag = BagReader(path)
            self.notes = bag.notes
            self._sensor_frames = iter_sensor_frames(
                bag, select_topic(bag, [IMAGE_TYPES], source_name), check_stamps
            )
        elif path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
            files = _list_image_files(path) if path.is_dir() else [path]
            self.frame_count, self.frame_rate_hz = len(files), fps or 1.0
            self._has_image_files = True
            self._sensor_frames = map(SensorFrame, self._read_image_files(files))
        else:
            self._sensor_frames = map(SensorFrame, self._read_video(fps))

    def __iter__(self) -> Iterator[SensorFrame]:
        """Yield each frame once. Raises `InputError` if the first frame is grayscale."""
        for frame_index, sensor_frame in enumerate(self._sensor_frames):
            if frame_index == 0 and _is_grayscale(sensor_frame.frame.image):
                raise InputError(f"{self.path}: {GRAYSCALE_MESSAGE}")
            yield sensor_frame

    def get_frame_index(self, stamp: int, read_count: int) -> int:
        """Return an image file's index, counting dropped files; for other input, `read_count`."""
        return (
            round(to_seconds(stamp) * self.frame_rate_hz) if self._has_image_files else read_count
        )

    def _read_image_files(self, files: list[Path]) -> Iterator[Frame]:
        """Yield each file's frame. Partial JPEGs are skipped with a note, unless all are."""
        disable_opencv_logging()
        partial_files = []
        for index, file in enumerate(files):
            try:
                yield Frame(
                    to_stamp(index / self.frame_rate_hz), decode_compressed_image(file.read_bytes())
                )
            except InputError as error:
                partial_files.append(file)
                if not isinstance(error, PartialJpegError) or len(partial_files) == len(files):
                    raise InputError(f"{file}: {error}") from None
        if partial_files:
            self.notes.append(
                f"{self.path}: partial JPEG frames are skipped, {len(partial_files)} in all; "
                f"the first: {partial_files[0].name}"
            )

    def _read_video(self, fps: float | None) -> Iterator[Frame]:
        disable_opencv_logging()
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        # Ignore a rotation tag, as for pictures: the calibration refers to the sensor's pixel grid.
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        declared_fps = video.get(cv2.CAP_PROP_FPS)
        self.frame_rate_hz = fps or (
            declared_fps if 0 < declared_fps <= 1000 else DEFAULT_FRAME_RATE_HZ
        )
        self.frame_count = max(round(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        frame_index, time_s = 0, -1 / self.frame_rate_hz
        try:
            while (image := video.read()[1]) is not None:
                # Phones record at a variable frame rate, so use the file's timestamps while they
                # increase.
                container_time_s = -math.inf if fps else video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = (
                    container_time_s
                    if container_time_s > time_s
                    else time_s + 1 / self.frame_rate_hz
                )
                yield Frame(to_stamp(time_s), np.asarray(image, np.uint8))
                frame_index += 1
        finally:
            video.release()
        if frame_index == 0:
            raise InputError(f"{self.path}: damaged, or not an image, a video or a bag")
        if self.frame_count and frame_index < 0.98 * self.frame_count - 1:
            self.notes.append(
                f"{self.path}: only {frame_index} of {self.frame_count} frames can be read"
            )


def read_frames(path: Path, fps: float | None = None) -> Iterator[Frame]:
    """Yield the frames of `path` without odometry or other inputs."""
    return (sensor_frame.frame for sensor_frame in FrameReader(path, fps))


def disable_opencv_logging() -> None:
    """Silence OpenCV and FFmpeg, whose log output would obscure the one-line error message."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)


def _list_image_files(directory: Path) -> list[Path]:
    """Return the image files in natural order: 2.png precedes 10.png."""
    files = [
        file
        for file in directory.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES
        and not (file.name.startswith(".") or file.name.endswith(PREVIEW_SUFFIX))
    ]
    if not files:
        raise InputError(
            f"{directory}: contains no images and is not a bag; specify the directory of the frames"
        )

    return sorted(sorted(files), key=lambda file: make_natural_sort_key(file.stem))


def _is_grayscale(image: NDArray[np.uint8]) -> bool:
    """Return whether `image` has contrast but no colour. Blank start-up frames do not count."""
    subsampled = image[::8, ::8]
    return bool(np.ptp(subsampled, axis=2).max() <= 3 and np.ptp(subsampled) > 60)

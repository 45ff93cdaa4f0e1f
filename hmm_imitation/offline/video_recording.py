"""Camera frames as a `Recording`, processed by the same stages as on a robot."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.stage import Perception
from hmm_imitation.recordings.bag.frames import SensorFrame
from hmm_imitation.recordings.batching import BATCH_SIZE, prefetch_batches
from hmm_imitation.recordings.cameras import list_calibration_warnings, load_camera
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.recordings.video.frames import DEFAULT_FRAME_RATE_HZ, FrameReader
from hmm_imitation.settings import Settings
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import SensorReadout
from hmm_imitation.world.progress import ProgressCallback
from hmm_imitation.world.records import Frame, Percepts, Views


class VideoRecording(Recording):
    """A video, a directory of images, or the frames on one `topic` of a bag.

    Without odometry, the camera is assumed to be stationary.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        camera_path: Path,
        progress: ProgressCallback,
        topic: str | None = None,
    ) -> None:
        super().__init__(path, settings)
        self._camera, self._progress, self._topic = load_camera(camera_path), progress, topic
        self.settings = apply_venue(settings, self._camera)
        self.notes += [
            f"{camera_path}: {warning}" for warning in list_calibration_warnings(self._camera)
        ]
        # Image files have no timestamps.
        self._frame_rate_hz = DEFAULT_FRAME_RATE_HZ if path.is_dir() and topic is None else None
        if self._frame_rate_hz:
            self.notes.append(f"{path}: assuming {self._frame_rate_hz:g} images per second")

    def iter_views(self) -> Iterator[Views]:
        """Yield the camera robot's own view and the views of the robots that it tracks."""
        frame_reader, viewpoint = (
            FrameReader(self.path, self._frame_rate_hz, self._topic),
            Viewpoint(self.settings),
        )
        percepts_stream = run_perception(frame_reader, self.settings, self._camera, self.path)
        for frame_number, (_, percepts) in enumerate(prefetch_batches(percepts_stream), 1):
            self._progress(f"Reading {self.path.name}", frame_number, frame_reader.frame_count)
            yield viewpoint.step(percepts)
        self.notes += [note for note in frame_reader.notes if note not in self.notes]


def run_perception(
    sensor_frames: Iterable[SensorFrame],
    settings: Settings,
    camera: Camera,
    source_path: Path,
    keep_frames: bool = False,
    on_balls: Callable[[list[Detection]], object] | None = None,
) -> Iterator[tuple[Frame | None, Percepts]]:
    """Run the `perception` stage over a stream of frames.

    Args:
        sensor_frames: Frames with their odometry and other inputs.
        settings: Settings of the stage.
        camera: Calibration of the camera that captured the frames.
        source_path: Path named in error messages.
        keep_frames: Also yield each frame. This disables batching, to bound memory.
        on_balls: Called with `Perception.ball_candidates` before each frame is yielded.

    Yields:
        The frame, or None unless `keep_frames`, and its percepts.
    """
    # Detection runs one batch ahead of tracking. Separate instances let each use the game state of
    # the frame that it is processing.
    detector, tracker = Perception(settings, camera), Perception(settings, camera)

    @cache
    def get_camera(readout: SensorReadout | None) -> Camera:
        return camera if readout is None else camera.apply_readout(readout)

    def add_error_context(error: InputError, frame_index: int) -> InputError:
        return InputError(f"{source_path}: frame {frame_index}: {error}")

    def iter_detections() -> Iterator[tuple[Any, ...]]:
        for frame_index, sensor_frame in enumerate(sensor_frames):
            frame, odometry, ball_held, game, pose, readout, front = sensor_frame
            try:
                if game is not None:
                    detector.set_game_state(game)
                detector.set_camera(get_camera(readout))
                tracker_inputs = frame.stamp, detector.detect_objects(frame), odometry, ball_held
            except InputError as error:
                raise add_error_context(error, frame_index) from None
            yield frame if keep_frames else None, game, pose, readout, front, tracker_inputs

    stream = prefetch_batches(iter_detections(), 1 if keep_frames else BATCH_SIZE)
    for frame_index, (frame, game, pose, readout, front, tracker_inputs) in enumerate(stream):
        try:
            if game is not None:
                tracker.set_game_state(game)
            if pose is not None:
                pose.decode_into(tracker.set_pose, settings)
            if front is not None:
                front.decode_into(tracker.process_front_frame)
            tracker.set_camera(get_camera(readout))
            percepts = tracker.update_tracks(*tracker_inputs)
        except InputError as error:
            raise add_error_context(error, frame_index) from None
        if on_balls is not None:
            on_balls(tracker.ball_candidates)
        yield frame, percepts

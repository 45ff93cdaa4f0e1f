"""The `detect` workflow: objects detected in frames, or recorded by a bag's `perception` node."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from hmm_imitation.offline.sources import MISSING_CAMERA_MESSAGE, open_recording
from hmm_imitation.offline.video_recording import run_perception
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.overlay import draw_tracks
from hmm_imitation.recordings.bag.recording import BagRecording
from hmm_imitation.recordings.cameras import list_calibration_warnings, load_camera
from hmm_imitation.recordings.format_detection import is_bag
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.recordings.video.writer import open_video_writer
from hmm_imitation.settings import Settings
from hmm_imitation.workflows.options import ReadOptions, resolve_settings, validate_range
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Frame, Percepts, Track
from hmm_imitation.world.stamps import to_seconds

DETECTION_COLUMNS = ("frame", "t", "object", "distance", "bearing", "column", "row", "confidence")
TRACKING_COLUMNS = ("id", "vx", "vy", "distance_sigma", "bearing_sigma")
"""Columns added by `--tracks`. These, and those from `distance` on, are fields of `Track`."""
HEIGHT_COLUMN = "height"
"""The last column: metres between the ground and a ball in the air; NaN if it is not recorded."""
_UNTRACKED_ID = 0


def run_detect(
    frames: Path,
    output: TableOutput,
    read_options: ReadOptions,
    *,
    fps: float | None = None,
    tracks: bool = False,
    video: Path | None = None,
    progress: ProgressCallback = discard_progress,
) -> Counter[str]:
    """Write one row per detected object and frame to `output`.

    `api.detect` documents the options.

    Returns:
        The number of `frames` read, and the number of tracked detections by object kind.
    """
    validate_range("fps", fps, 0.01, 1000)
    inputs = read_options.list_input_paths(frames)
    validate_output_paths([output.path, video], inputs, ["table", "video"])
    settings = resolve_settings(read_options.config)
    reader = DetectionReader(frames, settings, read_options.camera, read_options.source, fps)
    columns = (*DETECTION_COLUMNS, *(TRACKING_COLUMNS if tracks else ()), HEIGHT_COLUMN)
    if video is None:
        output.write_rows(columns, reader.iter_rows(columns, progress))
    else:
        with closing(_iter_rows_writing_video(reader, columns, video, progress)) as rows:
            output.write_rows(columns, rows)
    read_options.emit_notes(reader.notes)
    return reader.counts


class DetectionReader:
    """Source of the rows of the `detect` table.

    Attributes:
        frame_reader: Source of the frames; None if a bag's percepts or views are read instead.
        counts: Number of `frames` read so far, and number of tracked detections by kind.
        notes: Warnings about assumptions and skipped data.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        camera_path: Path | None,
        source_name: str | None = None,
        fps: float | None = None,
    ) -> None:
        self.path, self.counts = path, Counter[str]()
        self.frame_reader: FrameReader | None = None
        self._balls: list[Detection] = []
        self._is_calibrated = False
        self._iter_percepts: Callable[[bool], Iterator[tuple[Frame | None, Percepts]]]
        recording = (
            open_recording(path, settings, camera_path, source_name) if is_bag(path) else None
        )
        if isinstance(recording, BagRecording):
            self.notes = recording.notes
            self.notes.append(f"{path}: listing the detections recorded on {recording.topic}")
            self._iter_percepts = lambda _: (
                (None, percepts) for percepts in recording.iter_percepts()
            )
            return
        if camera_path is None:
            raise InputError(f"{path}: {MISSING_CAMERA_MESSAGE}")
        camera_model, self.frame_reader = (
            load_camera(camera_path),
            FrameReader(path, fps, source_name),
        )
        self.notes = self.frame_reader.notes
        self.notes += [
            f"{camera_path}: {warning}" for warning in list_calibration_warnings(camera_model)
        ]
        self._iter_percepts = partial(
            run_perception,
            self.frame_reader,
            settings,
            camera_model,
            path,
            on_balls=self._set_balls,
        )
        self._is_calibrated = camera_model.distances_calibrated

    def iter_rows(
        self,
        columns: tuple[str, ...],
        progress: ProgressCallback = discard_progress,
        on_frame: Callable[[Frame, Percepts], object] | None = None,
    ) -> Iterator[list[object]]:
        """Yield one row per detected object and frame; tracks that were only predicted are skipped.

        Args:
            columns: `DETECTION_COLUMNS`, optionally `TRACKING_COLUMNS`, and `HEIGHT_COLUMN`.
            progress: Called once per frame.
            on_frame: Called with each frame and its percepts, if frames are read.
        """
        frame_count = self.frame_reader.frame_count if self.frame_reader else None
        for frame_index, (frame, percepts) in enumerate(self._iter_percepts(on_frame is not None)):
            progress(f"Detecting in {self.path.name}", frame_index + 1, frame_count)
            self.counts["frames"] += 1
            index = (
                self.frame_reader.get_frame_index(percepts.stamp, frame_index)
                if self.frame_reader
                else frame_index
            )
            if on_frame and frame:
                on_frame(frame, percepts)
            # Views and third-party percepts have no pixel coordinates; there `age` 0 marks a
            # detection.
            has_pixels = self.frame_reader or any(
                math.isfinite(track.column) for track in percepts.tracks
            )
            tracks = [
                track
                for track in percepts.tracks
                if (math.isfinite(track.column) if has_pixels else track.age == 0)
            ]
            self.counts.update(track.kind for track in tracks)
            heights = {(ball.column, ball.row): ball.height for ball in self._balls}
            default_height = 0.0 if self.frame_reader else math.nan
            for track in tracks + self._list_other_balls(tracks):
                values = [getattr(track, name) for name in columns[3:-1]]
                values.append(heights.get((track.column, track.row), default_height))
                rounded_values = (round(value, 4) for value in values)
                yield [index, to_seconds(percepts.stamp), track.kind, *rounded_values]

    def _set_balls(self, balls: list[Detection]) -> None:
        self._balls = balls

    def _list_other_balls(self, tracks: list[Track]) -> list[Track]:
        """Return the verified balls besides the one in `tracks`, as tracks without an identity.

        With uncalibrated distances, neither their size nor their field position can be checked.
        """
        pixels = [(track.column, track.row) for track in tracks if track.kind == "ball"]
        return [
            ball.to_track(_UNTRACKED_ID, vx=math.nan, vy=math.nan)
            for ball in (self._balls if pixels and self._is_calibrated else ())
            if ball.is_verified and (ball.column, ball.row) not in pixels
        ]


def _iter_rows_writing_video(
    reader: DetectionReader, columns: tuple[str, ...], video: Path, progress: ProgressCallback
) -> Generator[list[object]]:
    """Yield the rows of `reader`, and write the annotated frames to `video`.

    The video is verified before the iterator ends, so that a failed video also aborts the table.
    """
    frame_reader = reader.frame_reader
    if frame_reader is None:
        raise InputError(f"{reader.path}: --video needs a bag with frames, and its --camera")
    with open_video_writer(video, lambda: frame_reader.frame_rate_hz) as write_frame:
        yield from reader.iter_rows(
            columns,
            progress,
            lambda frame, percepts: write_frame(draw_tracks(frame.image, percepts)),
        )

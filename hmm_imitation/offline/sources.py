"""Opening of any recording: a bag, frames with a camera file, a match log or a tracks table.

Readers are imported on demand, because those of bags and frames are slow to import.
"""

from pathlib import Path

from hmm_imitation.recordings.format_detection import detect_format
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

MISSING_CAMERA_MESSAGE = "has camera frames, which need --camera from `calibrate`"


def open_recording(
    path: Path,
    settings: Settings,
    camera_path: Path | None = None,
    source_name: str | None = None,
    progress: ProgressCallback = discard_progress,
) -> Recording:
    """Open `path` with the reader for its format.

    Args:
        path: Bag, video, image directory, match log or tracks table.
        settings: Base settings; the recording may override some, such as the field size.
        camera_path: Camera file, required for frames. If it is given, a bag's frames take priority
            over its views and percepts.
        source_name: Namespace or topic of a bag, or team of a match log or table (`--source`).
        progress: Called as the recording is read.

    Raises:
        InputError: If `path` is not a recording with positions or frames.
    """
    file_format = detect_format(path)
    if file_format == "bag":
        return _open_bag(path, settings, camera_path, source_name, progress)
    if file_format == "frames":
        return _open_frames(path, settings, camera_path, progress)
    if file_format == "tracks":
        from hmm_imitation.recordings.table.tracks import read_tracks

        return read_tracks(path, settings, source_name, progress)
    if file_format == "match log":
        from hmm_imitation.recordings.refbox.recording import read_refbox

        return read_refbox(path, settings, source_name, progress)
    if file_format == "observations":
        raise InputError(
            f"{path}: is an observations table (t,agent), which only `teamplay` reads; "
            "this needs positions (t,object,x,y)"
        )
    raise InputError(
        f"{path}: is a {file_format} file, not a recording; give a bag, match log, video or table"
    )


def _open_bag(
    path: Path,
    settings: Settings,
    camera_path: Path | None,
    source_name: str | None,
    progress: ProgressCallback,
) -> Recording:
    from hmm_imitation.recordings.bag.pose_topics import is_mocap_bag
    from hmm_imitation.recordings.bag.reader import BagReader
    from hmm_imitation.recordings.bag.recording import BagRecording
    from hmm_imitation.recordings.bag.topics import (
        IMAGE_TYPES,
        PERCEPTS_TYPE,
        VIEWS_TYPE,
        select_topic,
    )

    bag = BagReader(path)
    if is_mocap_bag(bag, camera_path is not None):
        from hmm_imitation.recordings.bag.mocap import read_mocap_bag

        return read_mocap_bag(bag, settings, source_name, progress)
    type_priority = (
        [[VIEWS_TYPE], [PERCEPTS_TYPE], IMAGE_TYPES]
        if camera_path is None
        else [IMAGE_TYPES, [VIEWS_TYPE], [PERCEPTS_TYPE]]
    )
    topic = select_topic(bag, type_priority, source_name)
    if bag.topics[topic].type not in IMAGE_TYPES:
        return BagRecording(bag, topic, settings, progress)
    recording = _open_frames(path, settings, camera_path, progress, topic)
    recording.notes += bag.notes
    return recording


def _open_frames(
    path: Path,
    settings: Settings,
    camera_path: Path | None,
    progress: ProgressCallback,
    topic: str | None = None,
) -> Recording:
    if camera_path is None:
        raise InputError(f"{path}: {MISSING_CAMERA_MESSAGE}")

    from hmm_imitation.offline.video_recording import VideoRecording

    return VideoRecording(path, settings, camera_path, progress, topic)

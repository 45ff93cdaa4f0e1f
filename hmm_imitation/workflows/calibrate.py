"""The `calibrate` workflow: a camera file from frames captured on the field."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.cameras import list_calibration_warnings, save_camera
from hmm_imitation.recordings.format_detection import BAG_METADATA_FILENAME
from hmm_imitation.recordings.mirror_calibration import read_mirror_calibration
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.video.frames import PREVIEW_SUFFIX, FrameReader
from hmm_imitation.recordings.video.sampling import sample_images
from hmm_imitation.recordings.video.writer import save_image
from hmm_imitation.settings.venue import parse_venue
from hmm_imitation.workflows.options import ReadOptions, resolve_settings, validate_range
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress


def run_calibrate(
    frames: Path,
    output: Path,
    read_options: ReadOptions,
    *,
    ball: str,
    mirror: Path | None = None,
    mirror_camera: str | None = None,
    ahead: Path | None = None,
    left: Path | None = None,
    height: float | None = None,
    field: str | None = None,
    goal: str | None = None,
    own_goal: str | None = None,
    team: str | None = None,
    opponent: str | None = None,
    center: tuple[float, float] | None = None,
    force: bool = False,
    progress: ProgressCallback = discard_progress,
) -> Path:
    """Estimate a mirror camera's geometry and colour ranges, and write them to `output`.

    `api.calibrate` documents the options.

    Returns:
        Path of the preview image, which is written next to `output`.
    """
    validate_range("height", height, 0.25, 5)
    preview_path = output.with_name(output.stem + PREVIEW_SUFFIX)
    inputs = read_options.list_input_paths(mirror, ahead, left, None if frames.is_dir() else frames)
    _validate_outputs(output, preview_path, inputs, force)
    if (ahead is None) != (left is None):
        raise InputError("--ahead and --left require each other; give both")
    venue = parse_venue(field, ball, goal, own_goal, team, opponent)
    settings = resolve_settings(read_options.config)
    mirror_calibration = None if mirror is None else read_mirror_calibration(mirror, mirror_camera)

    frame_reader = FrameReader(frames, source_name=read_options.source, check_stamps=False)
    images = sample_images(frame_reader, progress)

    def read_orientation_image(path: Path) -> NDArray[np.uint8]:
        reader = FrameReader(path, source_name=read_options.source, check_stamps=False)
        image = sample_images(reader, progress)[0]
        if image.shape != images[0].shape:
            raise InputError(
                f"{path}: differs in image size from {frames}; use the same camera mode"
            )
        return image

    orientation_images = (
        (read_orientation_image(ahead), read_orientation_image(left)) if ahead and left else None
    )
    progress("Calibrating", 0, None)
    # Imported after the inputs are validated, because it loads numba.
    from hmm_imitation.perception.calibration import procedure
    from hmm_imitation.perception.calibration.preview import render_preview

    height = height or procedure.DEFAULT_MOUNT_HEIGHT_M
    hints = procedure.CalibrationHints(
        venue, mirror_calibration, orientation_images, height, center
    )
    try:
        camera, notes = procedure.calibrate_camera(images, hints, settings)
    except InputError as error:
        raise InputError(f"{frames}: {error}") from None
    save_image(preview_path, render_preview(images, camera, settings))
    save_camera(output, camera)
    read_options.emit_notes([*frame_reader.notes, *notes, *list_calibration_warnings(camera)])
    return preview_path


def _validate_outputs(output: Path, preview_path: Path, inputs: list[Path], force: bool) -> None:
    if output.suffix.lower() not in (".yaml", ".yml") or output.name == BAG_METADATA_FILENAME:
        raise InputError(
            f"{output}: is not a valid name for a camera file; use one such as camera.yaml"
        )
    validate_output_paths([output, preview_path], inputs, ["camera", "image"])
    if output.exists() and not force:
        raise InputError(
            f"{output}: exists and may contain manual corrections; replace it with --force"
        )

"""Camera files: YAML written by `calibrate` and editable by hand."""

from pathlib import Path
from typing import Any

import yaml

from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.settings.loading import read_yaml, validate_content
from hmm_imitation.world.camera import Camera


def load_camera(path: Path) -> Camera:
    """Read and validate a camera file."""
    return validate_content(Camera, read_yaml(path), path)


def save_camera(path: Path, camera: Camera) -> None:
    """Write a camera file atomically, with each field's description as a comment above it."""
    sections = []
    for name, value in _round_floats(camera.model_dump(mode="json", exclude_none=True)).items():
        flow_style = None if isinstance(value, list | dict) else False
        text = yaml.safe_dump(
            {name: value}, sort_keys=False, default_flow_style=flow_style, width=96
        )
        sections.append(f"# {Camera.model_fields[name].description}\n{text}")
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("".join(sections), encoding="utf-8")


def list_calibration_warnings(camera: Camera) -> list[str]:
    """Return one warning, with its remedy, for each uncalibrated property of `camera`."""
    warnings = []
    if not camera.distances_calibrated:
        warnings.append(
            "distances are uncalibrated, and a robot will not drive on them; calibrate with "
            "--mirror, or with --field on frames that show many lines"
        )
    if not camera.oriented:
        warnings.append(
            "the orientation is unknown, and a robot will not drive without it; calibrate with "
            "--ahead and --left"
        )
    return warnings


def _round_floats(value: Any) -> Any:
    """Round every float in a nested structure to 7 significant digits."""
    if isinstance(value, dict):
        return {key: _round_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_round_floats(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value

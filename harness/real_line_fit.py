"""Calibration from the lines of MinhoTeam's laboratory field, and localization on it."""

import math
from pathlib import Path

import numpy as np

from hmm_imitation import api
from hmm_imitation.perception.stage import Perception
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.recordings.video.frames import read_frames
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.records import Frame, Pose

LABORATORY_SETTINGS = Settings(
    field={
        "length": 10.2,
        "width": 7.54,
        "line_width": 0.1,
        "circle_radius": 1.37,
        "goal_width": 2.0,
        "goal_area": (0.7, 3.2),
        "penalty_area": (1.55, 4.42),
    }
)
"""The field of `omni/minho/field_2017.txt`."""
_START_X_M, _START_ERROR_M = -2.6, 0.3
"""The `line_distance` frames face a touch line from about this x. The initial pose is that much
too near to the line.
"""


def calibrate_from_lines(frames: Path, output_directory: Path) -> Camera:
    """Return the camera that `calibrate` writes for `frames`, given the field's plan only."""
    camera_path = output_directory / f"{frames.name}.yaml"
    api.calibrate(frames, camera_path, ball="orange", goal="white", config=LABORATORY_SETTINGS)
    return load_camera(camera_path)


def measure_localization_errors(frames: Path, camera: Camera) -> np.ndarray:
    """Return, per `line_distance` frame, the localized minus the true distance to the touch line.

    The true distance in metres is the file's name, taken as to the line's near edge. A frame that
    is not localized has an infinite error.
    """
    field, errors = LABORATORY_SETTINGS.field, []
    edge_y = field.width / 2 - field.line_width
    for file in sorted(frames.glob("*.png")):
        true_distance = float(file.stem.replace(",", "."))
        perception = Perception(LABORATORY_SETTINGS, camera)
        perception.set_pose(Pose(_START_X_M, edge_y - true_distance + _START_ERROR_M, math.pi / 2))
        pose = perception.step(Frame(0, next(read_frames(file)).image)).status.pose
        errors.append(math.inf if pose is None else edge_y - pose.y - true_distance)
    return np.array(errors)

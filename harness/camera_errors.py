"""Errors of the camera model against published calibrations and measured distances."""

import math
import re
from pathlib import Path

import cv2
import numpy as np
import yaml

from hmm_imitation.perception.calibration.procedure import CalibrationHints, calibrate_camera
from hmm_imitation.perception.detection import line_points
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.recordings.mirror_calibration import read_mirror_calibration
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera

_REFERENCE_CENTER_PX = (240, 240)


def load_reference_pairs(data_directory: Path) -> np.ndarray:
    """Return the MINHO team's table as rows of pixel radius and distance in metres."""
    text = (data_directory / "omni/minho/calib/Robot1/mirror.cfg").read_text()
    radii = np.array(re.search(r"PIXEL_DISTANCES=(.*)", text)[1].split(","), float)
    return np.c_[radii, 0.25 * np.arange(1, len(radii) + 1)]


def measure_line_distances(data_directory: Path) -> np.ndarray:
    """Return rows of metres to the line ahead: true (from the file name), own, reference.

    The own estimate uses the MINHO team's table as `--mirror`, with an estimated centre. The
    reference applies their table and their centre to the same line points.
    """
    directory = data_directory / "omni/minho"
    pairs = load_reference_pairs(data_directory)
    files = sorted((directory / "line_distance").glob("*.png"))
    images = [cv2.imread(str(file)) for file in files]
    detector, rows = (
        Detector(
            Settings(), calibrate_camera(images, CalibrationHints(mirror=pairs), Settings())[0]
        ),
        [],
    )
    for file, image in zip(files, images, strict=True):
        detector.detect_objects(image)
        points = detector.detect_line_points(image, 1)
        points_ahead = points[
            np.abs(np.arctan2(points[:, line_points.Y], points[:, line_points.X])) < 0.06
        ]
        radius = np.median(
            np.hypot(
                *(points_ahead[:, [line_points.COLUMN, line_points.ROW]] - _REFERENCE_CENTER_PX).T
            )
        )
        true_distance = float(file.stem.replace(",", "."))
        rows.append(
            (true_distance, np.median(points_ahead[:, line_points.X]), np.interp(radius, *pairs.T))
        )
    return np.array(sorted(rows))


def measure_ocamcalib_error(path: Path) -> float:
    """Return the maximum pixel error of the OCamCalib import against its direct polynomial."""
    rows = [line.split() for line in path.read_text().splitlines() if line.strip()[:1] not in "#"]
    direct, _, center, (c, d, e), size = (np.array(row, float) for row in rows)
    pixels = np.mgrid[0 : size[0] : 16, 0 : size[1] : 16].reshape(2, -1)
    down, right = np.linalg.solve([[c, d], [e, 1]], pixels - center[:, None])
    up = np.polynomial.polynomial.polyval(np.hypot(down, right), direct[1:])
    return _compute_max_projection_error(
        read_mirror_calibration(path), np.array([right, down, -up]), pixels[::-1]
    )


def measure_unified_error(path: Path, name: str | None) -> float:
    """Return the maximum pixel error of camera `name` against Mei and Rives' full model."""
    content = yaml.safe_load(path.read_text().replace("%YAML:1.0", ""))
    if name is None:
        xi, distortion = (
            content["mirror_parameters"]["xi"],
            content["distortion_parameters"].values(),
        )
        fu, fv, column, row = content["projection_parameters"].values()
    else:
        (xi, fu, fv, column, row), distortion = (
            content[name]["intrinsics"],
            content[name]["distortion_coeffs"],
        )
    tilt, azimuth = np.radians(np.mgrid[1:93:1.3, 0:360:7].reshape(2, -1))
    rays = np.array([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)])
    matrix = np.array([[fu, 0, column], [0, fv, row], [0, 0, 1]])
    shifted = np.ascontiguousarray(rays.T + np.array([0, 0, xi]))
    pixels, _ = cv2.projectPoints(
        shifted, np.zeros(3), np.zeros(3), matrix, np.array([*distortion])
    )
    return _compute_max_projection_error(read_mirror_calibration(path, name), rays, pixels[:, 0].T)


def _compute_max_projection_error(camera: Camera, rays: np.ndarray, pixels: np.ndarray) -> float:
    """Return the maximum error from `pixels` of projecting `rays` (right, down, along the axis).

    Only pixels inside the image and below the horizon count.
    """
    tilt = np.arctan2(np.hypot(*rays[:2]), rays[2])
    own_result = np.array(camera.to_pixels(np.arctan2(rays[0], -rays[1]), tilt))
    inside = ((pixels.T >= 0) & ([camera.width, camera.height] > pixels.T)).all(axis=1)
    return float(np.hypot(*(own_result - pixels))[inside & (tilt <= math.pi / 2)].max())

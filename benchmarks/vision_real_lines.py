"""The fit to the field's lines, and localization, on MinhoTeam's real frames.

`calibrate` gets the frames and the field's plan, and no mirror file. `vision_real_line_fit_error`
is the worst relative difference between the fit to `cam2017` and the team's table, over its entries
from 1 to 3 m. `vision_real_localization_error` is the worst error in metres of the localized
distance to a touch line, over the nine `line_distance` frames at 0.5 to 2.5 m, with the fit to
those frames and an initial pose 0.3 m off.
"""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.camera_errors import load_reference_pairs
from harness.real_line_fit import calibrate_from_lines, measure_localization_errors
from harness.vision_datasets import get_data_directory

NAMES = ("vision_real_line_fit_error", "vision_real_localization_error")


def measure() -> dict[str, float]:
    """Return both errors; that of a refused fit is infinite."""
    if (data_directory := get_data_directory()) is None:
        print("  skipped: HMM_IMITATION_DATA does not name the directory of real recordings")
        return {}
    directory = data_directory / "omni/minho"
    with TemporaryDirectory() as output_directory:
        camera, line_camera = (
            calibrate_from_lines(directory / name, Path(output_directory))
            for name in ("cam2017", "line_distance")
        )
    pairs = load_reference_pairs(data_directory)
    radii, distances = pairs[(pairs[:, 1] >= 1) & (pairs[:, 1] <= 3)].T
    errors = camera.mount_height * np.tan(np.interp(radii, camera.radii, camera.tilts)) / distances
    errors = errors - 1 if camera.distances_calibrated else np.full(len(radii), math.inf)
    print(f"  relative errors at {distances.tolist()} m: {errors.round(3).tolist()}")
    pose_errors = measure_localization_errors(directory / "line_distance", line_camera)
    return {
        "vision_real_line_fit_error": float(np.abs(errors).max()),
        "vision_real_localization_error": float(np.abs(pose_errors).max()),
    }

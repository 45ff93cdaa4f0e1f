"""Accuracy of distances and projections, against measurements, other tools and ground truth."""

import math

import numpy as np

from harness.camera_errors import (
    measure_line_distances,
    measure_ocamcalib_error,
    measure_unified_error,
)
from harness.vision_datasets import get_data_directory
from hmm_imitation.perception.calibration.procedure import CalibrationHints, calibrate_camera
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.camera import create_simulated_camera

NAMES = (
    "vision_line_distance_error",
    "vision_line_distance_error_team",
    "vision_projection_error_ocamcalib",
    "vision_projection_error_unified",
    "vision_line_fit_error",
    "vision_line_fit_accepted",
)


def measure_line_fit_error(seed: int) -> float | None:
    """Return the worst relative distance error at 1 to 6 m, calibrating on six frames.

    Returns None if the line fit is rejected.
    """
    rng, settings = np.random.default_rng(seed), Settings()
    overrides = {"center": tuple(rng.uniform(-15, 15, 2) + np.array([320, 240])), "masks": ()}
    camera = create_simulated_camera().model_copy(
        update=overrides | {"mount_height": rng.uniform(0.7, 0.85)}
    )
    starts = (sample_start(settings, ("a", "b"), rng) for _ in range(6))
    images = [
        Simulator(settings, start, seed, camera=camera).render_frame("a").image for start in starts
    ]
    estimated_camera = calibrate_camera(images, CalibrationHints(), settings).camera
    distances = np.arange(1.0, 7.0)[:, None]
    pixels = camera.to_pixels(np.arange(6), np.arctan2(distances, camera.mount_height))
    errors = (
        estimated_camera.mount_height
        * np.tan(estimated_camera.to_directions(*pixels)[1])
        / distances
        - 1
    )
    return float(np.abs(errors).max()) if estimated_camera.distances_calibrated else None


def measure() -> dict[str, float]:
    """Return the worst case of each error, and the fraction of accepted line fits."""
    fit_errors = [
        error
        for seed in range(10_000, 10_010)
        if (error := measure_line_fit_error(seed)) is not None
    ]
    figures = {
        "vision_line_fit_error": max(fit_errors, default=math.inf),
        "vision_line_fit_accepted": len(fit_errors) / 10,
    }
    if (data_directory := get_data_directory()) is None:
        print(
            "  skipped in part: HMM_IMITATION_DATA does not name the directory of real recordings"
        )
        return figures
    true_distance, own_result, reference_result = measure_line_distances(data_directory).T
    directory = data_directory / "calibration"
    chains = [
        directory / "unified" / name for name in ("fisheye_cams.yaml", "kalibr_cam_chain.yaml")
    ]
    unified = [(directory / "unified/left_mei.yaml", None)]
    unified += [(chain, f"cam{index}") for chain in chains for index in range(4)]
    return figures | {
        "vision_line_distance_error": float(np.abs(own_result - true_distance).max()),
        "vision_line_distance_error_team": float(np.abs(reference_result - true_distance).max()),
        "vision_projection_error_ocamcalib": max(
            map(measure_ocamcalib_error, directory.glob("ocam*/calib*"))
        ),
        "vision_projection_error_unified": max(
            measure_unified_error(*calibration) for calibration in unified
        ),
    }

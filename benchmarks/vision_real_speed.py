"""Speed of the detector against the baseline of `vision_speed`, on three real mirror rigs.

Each rig is timed on ten of its calibration frames. They are unrelated, so the classifier's cache
helps less than in a video.
"""

import math

import cv2

from benchmarks.vision_speed import (
    TIMED_FRAME_COUNT,
    count_hits,
    measure_frame_times,
)
from harness.vision_datasets import DATASET_NAMES, HIT_RADIUS_PX, get_data_directory, load_dataset
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.settings import Settings

NAMES = ("speed_vision_real", "vision_ms_real")


def measure() -> dict[str, float]:
    """Return the worst rig's speedup, 0 if its recall is below the baseline's, and worst time."""
    data_directory = get_data_directory()
    if data_directory is None:
        print("  skipped: HMM_IMITATION_DATA does not name the directory of real recordings")
        return {}
    cv2.setNumThreads(1)
    min_speedup, max_time = math.inf, 0.0
    for name in DATASET_NAMES:
        dataset = load_dataset(data_directory, name)
        detector = Detector(Settings(), dataset.run_calibration())
        frames = [frame for frame in dataset.labeled_images if frame[1] is not None]
        own_hits, opencv_hits = count_hits(detector, frames, HIT_RADIUS_PX)
        own_time, opencv_time = measure_frame_times(detector, dataset.samples[:TIMED_FRAME_COUNT])
        print(f"  {name}: {opencv_time / own_time:.2f} times, {own_hits} hits to {opencv_hits}")
        min_speedup = min(min_speedup, opencv_time / own_time * (own_hits >= opencv_hits))
        max_time = max(max_time, own_time)
    return {"speed_vision_real": min_speedup, "vision_ms_real": 1000 * max_time}

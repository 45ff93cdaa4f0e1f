"""Share of `omni/hard_frames.csv` that `calibrate` and `detect` get right.

Each frame is calibrated alone, with only the ball's colour given, and then detected as a still. It
counts if the ball is within 12 pixels, or absent where none is on the field, and the fault in its
remark is gone; `harness.hard_frames` has those checks.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness.hard_frames import HardFrame, list_faults, load_hard_frames
from harness.vision_datasets import get_data_directory
from hmm_imitation import api
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.world.errors import InputError

NAMES = ("vision_hard_frames",)


def find_faults(frame: HardFrame, data_directory: Path) -> list[str]:
    """Calibrate on `frame`, detect in it, and return the faults of the result."""
    image_path = data_directory / "omni" / frame.file
    with TemporaryDirectory() as directory:
        camera_path = Path(directory, "camera.yaml")
        try:
            api.calibrate(image_path, camera_path, ball=frame.ball_color)
        except InputError as error:
            return [str(error)]
        table = api.detect(image_path, camera_path)
        detections = list(zip(table["object"], table["column"], table["row"], strict=True))
        return list_faults(frame, load_camera(camera_path), detections)


def measure() -> dict[str, float]:
    """Return the share of the frames without a fault, and print the faults."""
    if (data_directory := get_data_directory()) is None:
        print("  skipped: HMM_IMITATION_DATA does not name the directory of real recordings")
        return {}
    results = []
    for frame in load_hard_frames(data_directory):
        faults = find_faults(frame, data_directory)
        print(f"  {frame.file}: {', '.join(faults) or 'correct'}")
        results.append(not faults)
    return {"vision_hard_frames": sum(results) / len(results)}

"""Run time of `recognize` on ten minutes of JPEG frames, relative to only decoding them.

The baseline is a loop over the `mcap` reader with `cv2.imdecode` on each frame. Both are timed as
whole processes, including start-up, after a short run that warms the caches.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness.inputs import FRAME_RATE_HZ, measure_command, write_camera_file, write_frames_bag

NAMES = ("replay_time_vs_reading", "replay_cpu_vs_reading", "replay_seconds")

DURATION_S = 600
BASELINE_SCRIPT = """
import sys, cv2, numpy, mcap.reader
with open(sys.argv[1], "rb") as file:
    for *_, message in mcap.reader.make_reader(file).iter_messages("/image_raw/compressed"):
        start = message.data.index(b"\\xff\\xd8\\xff\\xe0")
        jpeg = numpy.frombuffer(message.data, numpy.uint8, offset=start)
        assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR) is not None
"""


def measure(duration_s: int = DURATION_S) -> dict[str, float]:
    """Return the wall-clock and CPU time ratios, and the wall-clock time of `recognize`."""
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        options = "--camera", write_camera_file(directory), "-o", directory / "out.csv"
        measure_command("recognize", write_frames_bag(directory, 10 * FRAME_RATE_HZ), *options)
        bag = write_frames_bag(directory, duration_s * FRAME_RATE_HZ)
        baseline_cost = measure_command(*bag.glob("*.mcap"), program=("-c", BASELINE_SCRIPT))
        recognize_cost = measure_command("recognize", bag, *options)
    return {
        "replay_time_vs_reading": recognize_cost.wall / baseline_cost.wall,
        "replay_cpu_vs_reading": recognize_cost.cpu / baseline_cost.cpu,
        "replay_seconds": recognize_cost.wall,
    }

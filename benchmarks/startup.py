"""Start-up time of commands on minimal inputs with warm caches, in seconds; best of five."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import inputs
from harness.inputs import measure_command

NAMES = (
    "startup_help",
    "startup_info",
    "startup_recognize",
    "startup_detect",
    "startup_second_run_compiles",
)


def measure() -> dict[str, float]:
    """Return the times, and the number of Numba kernels that second runs compile again."""
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        output_arguments, model = ("-o", directory / "out.csv"), directory / "team.npz"
        tracks, camera = (
            inputs.write_tracks_table(directory, 300),
            inputs.write_camera_file(directory),
        )
        frames = inputs.write_frames_bag(directory, 30)
        timed_commands = {
            "startup_help": ("--help",),
            "startup_info": ("info", frames),
            "startup_recognize": ("recognize", tracks, *output_arguments),
            "startup_detect": ("detect", frames, "--camera", camera, *output_arguments),
        }
        untimed_commands = (
            ("calibrate", frames, "--ball", "orange", "--force", "-o", directory / "new.yaml"),
            ("teamplay", "learn", tracks, "-o", model),
            ("teamplay", "segment", tracks, "--model", model, *output_arguments),
            ("teamplay", "generate", "--model", model, "-o", directory / "generated.csv"),
            ("evaluate", "--starts", 1),
        )
        recompilation_count = sum(
            map(_count_recompilations, (*timed_commands.values(), *untimed_commands))
        )
        times = {
            name: min(measure_command(*arguments).wall for _ in range(5))
            for name, arguments in timed_commands.items()
        }
    return {**times, "startup_second_run_compiles": recompilation_count}


def _count_recompilations(arguments: tuple[object, ...]) -> int:
    """Run a command twice; return the number of kernels that the second run compiled."""
    measure_command(*arguments)
    command = [sys.executable, "-m", "hmm_imitation", *map(str, arguments)]
    debug_environment = {**os.environ, "NUMBA_DEBUG_CACHE": "1"}
    output = subprocess.run(
        command, env=debug_environment, capture_output=True, text=True, check=True
    ).stdout
    return output.count("[cache] data saved")

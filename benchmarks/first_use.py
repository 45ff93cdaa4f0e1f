"""Wall-clock time of the first `recognize` on `practice.csv` after an install, over the second.

The install is a copy of the package without bytecode or compiled kernels, as colcon leaves it, and
the user's cache directory is empty. The result is the median of three installs.
"""

import contextlib
import os
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from harness.inputs import measure_command

NAMES = ("first_use_ratio", "first_use_seconds")
_INSTALL_COUNT = 3
_REPOSITORY = Path(__file__).parents[1]


def measure() -> dict[str, float]:
    """Return the ratio, and the time of the first run."""
    times = [_measure_two_runs() for _ in range(_INSTALL_COUNT)]
    return {
        "first_use_ratio": statistics.median(first / second for first, second in times),
        "first_use_seconds": statistics.median(first for first, _ in times),
    }


def _measure_two_runs() -> list[float]:
    table = _REPOSITORY / "docs/examples/practice.csv"
    # `python -m` looks in the working directory first.
    with TemporaryDirectory() as directory, contextlib.chdir(directory), patch.dict(os.environ):
        ignore_caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_REPOSITORY / "hmm_imitation", "hmm_imitation", ignore=ignore_caches)
        os.environ["XDG_CACHE_HOME"] = f"{directory}/cache"
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "NUMBA_CACHE_DIR"):
            os.environ.pop(name, None)
        return [measure_command("recognize", table, "-o", "out.csv").wall for _ in range(2)]

"""Team models from tables: accuracy on synthetic domains, and memory on a large table."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np

from harness.domain_scoring import evaluate_domain
from harness.domains import OBSERVATION_KINDS, Domain

NAMES = (
    "tables_frame_accuracy",
    "tables_switches_in_order",
    "tables_switches_in_order_learners",
    "tables_timing_error",
    "teamplay_million_steps_megabytes",
)
TEAMS = {
    "short phases": {"dwell": (8, 14)},
    "long and short phases": {"dwell": (20, 150), "phases": 6},
    "five agents": {"agents": 5, "plays": 3, "phases": 12, "dwell": (15, 40)},
    "eight plays": {"agents": 3, "plays": 8, "phases": 12, "dwell": (20, 40)},
    "joint switches": {"agents": 4, "plays": 5, "phases": 6, "dwell": (20, 50), "together": True},
    "30% missing": {"missing": 0.3, "dwell": (30, 50)},
}
SEEDS = range(10_000, 10_004)


def measure_process(*arguments: object) -> tuple[float, float]:
    """Return the wall time in seconds and the peak memory in megabytes of a Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *map(str, arguments)], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure_commands(directory: Path) -> dict[str, float]:
    """Return the peak memory of the commands on a million steps of two agents."""
    domain = Domain(SEEDS[0], "grid", phases=16, dwell=(40, 40))
    examples = domain.write_examples(directory / "examples.csv", 400)
    demonstration = domain.write_team(directory / "shown.csv", domain.build_script(17))
    prefix, model, output_path = (
        ("-m", "hmm_imitation", "teamplay"),
        directory / "team.npz",
        directory / "out.csv",
    )
    measure_process(*prefix, "learn", examples, demonstration, "-o", model)
    long_table = directory / "long.csv"
    large = [
        measure_process(*prefix, "generate", "--model", model, "--steps", 10**6, "-o", long_table),
        measure_process(*prefix, "segment", long_table, "--model", model, "-o", output_path),
        measure_process(*prefix, "learn", long_table, "--states", 20, "-o", directory / "long.npz"),
    ]
    print(f"  seconds and MB to generate, segment and learn: {np.round(large).tolist()}")
    return {"teamplay_million_steps_megabytes": max(megabytes for _, megabytes in large)}


def measure_domains() -> dict[str, float]:
    """Return the means over all teams, observation kinds and seeds."""
    cases = [
        (team, observation_kind, seed)
        for team in TEAMS
        for observation_kind in OBSERVATION_KINDS
        for seed in SEEDS
    ]
    results = joblib.Parallel(n_jobs=-1)(
        joblib.delayed(evaluate_domain)(Domain(seed, observation_kind, **TEAMS[team]))
        for team, observation_kind, seed in cases
    )
    table = np.reshape(results, (len(TEAMS), len(OBSERVATION_KINDS), len(SEEDS), -1)).mean(axis=2)
    for name, row in zip(
        (*TEAMS, *OBSERVATION_KINDS), (*table.mean(axis=1), *table.mean(axis=0)), strict=True
    ):
        print(f"  {name:24} {row.round(3)}")
    return dict(zip(NAMES, table.mean(axis=(0, 1)).tolist(), strict=False))


def measure() -> dict[str, float]:
    """Return the figures."""
    with TemporaryDirectory() as directory:
        return measure_commands(Path(directory)) | measure_domains()

"""Wall-clock time of `teamplay learn` and `segment` as whole commands: hmmlearn's over ours.

Two agents cycle through 16 phases of four plays, and observe symbols. The large table has 100,000
rows and the small one 1,360, like the paper's Exp. 1. We run with default options, which include
the selection of the state count; `hmmlearn_job.py` is the baseline. Each time is the best of
interleaved runs, except that learning from the large table runs once.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.domains import Domain
from harness.inputs import measure_command

NAMES = (
    "speed_teamplay_learn",
    "speed_teamplay_learn_large",
    "speed_teamplay_segment",
    "speed_teamplay_small",
)
SEED, _DWELL_STEPS, _SMALL_PHASE_COUNT = 10_000, 40, 17
_PROGRAMS = ("-m", "hmm_imitation", "teamplay"), (str(Path(__file__).with_name("hmmlearn_job.py")),)


def measure(row_count: int = 100_000, run_count: int = 4) -> dict[str, float]:
    """Return the worse ratio on the large table, both of them, and the worse on the small one."""
    domain = Domain(SEED, "grid", phases=16, dwell=(_DWELL_STEPS, _DWELL_STEPS))
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        examples = domain.write_examples(directory / "examples.csv", 400)
        small_table, large_table = (
            domain.write_team(directory / f"{count}.csv", domain.build_script(count))
            for count in (_SMALL_PHASE_COUNT, row_count // (domain.agents * _DWELL_STEPS))
        )
        small = _compare_commands(examples, small_table, run_count, run_count)
        large = _compare_commands(examples, large_table, 1, run_count)
    return dict(zip(NAMES, (min(large), *large, min(small)), strict=True))


def _compare_commands(
    examples: Path, table: Path, learn_run_count: int, segment_run_count: int
) -> tuple[float, float]:
    """Return the ratios of learning from `table`, and of segmenting it with the learned models."""
    own_model, peer_model = table.with_name("own.npz"), table.with_name("peer.npz")
    own_output, peer_output = table.with_name("own.csv"), table.with_name("peer.csv")
    learn_ratio = _measure_ratio(
        ("learn", examples, table, "-o", own_model),
        ("learn", examples, table, peer_model),
        learn_run_count,
    )
    segment_ratio = _measure_ratio(
        ("segment", table, "--model", own_model, "-o", own_output),
        ("segment", table, peer_model, peer_output),
        segment_run_count,
    )
    return learn_ratio, segment_ratio


def _measure_ratio(own_arguments: tuple, peer_arguments: tuple, run_count: int) -> float:
    commands = list(zip((own_arguments, peer_arguments), _PROGRAMS, strict=True))
    times = [
        [measure_command(*arguments, program=program).wall for arguments, program in commands]
        for _ in range(run_count)
    ]
    own_s, peer_s = np.min(times, axis=0)
    print(f"  {own_arguments[0]}: ours {own_s:.2f} s, hmmlearn {peer_s:.2f} s")
    return float(peer_s / own_s)

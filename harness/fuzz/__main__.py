"""Command line of the fuzzer: `FIRST COUNT [SAMPLE...]`."""

import sys
from pathlib import Path

from harness.fuzz.runner import run_cases

first, count = map(int, sys.argv[1:3])
failures = list(run_cases(range(first, first + count), sys.argv[3:], Path("out/fuzz")))
print(f"{sum(map(bool, failures))} of {len(failures)} cases failed")
sys.exit(any(failures))

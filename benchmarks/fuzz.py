"""Damaged files that give neither a result nor an error that names the file; see `harness.fuzz`."""

import logging

from harness.fuzz.runner import run_cases

NAMES = ("fuzz_cases", "fuzz_failures")


def measure() -> dict[str, float]:
    """Return the number of cases and the number of failures."""
    logging.disable(logging.WARNING)
    outcomes = list(run_cases(range(10000, 10100)))
    return {"fuzz_cases": len(outcomes), "fuzz_failures": sum(map(bool, outcomes))}

"""Runs mutated samples through their readers, and classifies the outcomes."""

import resource
import shutil
import signal
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from harness.fuzz.mutations import mutate_bytes
from harness.fuzz.samples import Sample, create_samples
from hmm_imitation import api

CPU_TIMEOUT_S = 10
MEMORY_LIMIT_BYTES = 2 * 2**30
"""Address space that a case may use in addition to that of the loaded program."""


def run_cases(
    seeds: range, names: Sequence[str] = (), failure_directory: Path | None = None
) -> Iterator[str]:
    """Yield each case's failure description, or an empty string if it passed.

    This permanently limits the address space of the calling process.

    Args:
        seeds: Mutation seeds to apply to each sample.
        names: Samples to run; all if empty.
        failure_directory: Directory in which failing files are saved.
    """
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        samples = {n: s for n, s in create_samples(directory).items() if n in names or not names}
        for sample in samples.values():
            sample.read(sample.path)
        used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(
            resource.RLIMIT_AS, (used_bytes + MEMORY_LIMIT_BYTES, resource.RLIM_INFINITY)
        )
        signal.signal(signal.SIGPROF, _raise_timeout)
        for label, sample in samples.items():
            target_file = directory / label
            original_bytes = target_file.read_bytes()
            for seed in seeds:
                target_file.write_bytes(mutate_bytes(original_bytes, Random(seed)))
                if failure := _run_case(sample):
                    print(f"{label} {seed}: {failure}", flush=True)
                    if failure_directory is not None:
                        failure_directory.mkdir(parents=True, exist_ok=True)
                        shutil.copy(target_file, failure_directory / f"{seed}-{target_file.name}")
                yield failure
            target_file.write_bytes(original_bytes)


def _raise_timeout(*_: object) -> None:
    raise KeyboardInterrupt(f"over {CPU_TIMEOUT_S} s")


def _run_case(sample: Sample) -> str:
    signal.setitimer(signal.ITIMER_PROF, CPU_TIMEOUT_S)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            sample.read(sample.path)
    except api.InputError as error:
        return "" if str(sample.path.parent) in str(error) else f"names no file: {error!s:.200}"
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and not error.args:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((one for one in frames[::-1] if "hmm_imitation" in one.filename), frames[-1])
        return f"{error!r:.200} at {Path(frame.filename).name}:{frame.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return ""

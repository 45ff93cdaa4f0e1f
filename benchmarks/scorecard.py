"""Run the benchmarks and write their figures to one JSON file.

Each module that defines `NAMES` and `measure` runs in its own process, sequentially, so that none
inherits another's threads or caches. With `--only`, the other figures in the output file are
preserved.
"""

import argparse
import ast
import json
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from hmm_imitation.recordings.output import write_atomically


def read_figure_names(path: Path) -> tuple[str, ...]:
    """Return the `NAMES` of the module at `path`, parsed without importing it."""
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="NAMES")], value=value):
                return tuple(ast.literal_eval(value))
    return ()


def _run_benchmark(module: str) -> dict[str, float]:
    return dict(import_module(f"benchmarks.{module}").measure())


def main() -> None:
    """Run every benchmark that has a figure whose name starts with the `--only` prefix."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", default=os.environ.get("ONLY", ""), help="prefix of the figure names to measure"
    )
    parser.add_argument("--output", type=Path, default=Path("out/scorecard.json"))
    arguments = parser.parse_args()
    modules = [
        path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if any(name.startswith(arguments.only) for name in read_figure_names(path))
    ]
    if not modules:
        sys.exit(f"error: no figure's name begins with {arguments.only!r}")
    keep_existing = arguments.only and arguments.output.exists()
    scores = json.loads(arguments.output.read_bytes()) if keep_existing else {}
    failed_modules, missing_names = [], []
    for module in modules:
        print(f"{module} ...", flush=True)
        try:
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                figures = executor.submit(_run_benchmark, module).result()
        except Exception as error:
            print(f"  failed: {error!r}", flush=True)
            failed_modules.append(module)
            figures = {}
        names = read_figure_names(Path(__file__).with_name(f"{module}.py"))
        missing_names += [name for name in names if name not in figures]
        for name in names if module in failed_modules else ():
            scores.pop(name, None)
        for name, value in figures.items():
            print(f"  {name:44} {value:.4g}", flush=True)
            # Clamp the value: a failed measurement is infinite, which JSON cannot represent.
            scores[name] = max(-1e308, min(float(value), 1e308)) if not math.isnan(value) else None
        with write_atomically(arguments.output) as temporary_path:
            temporary_path.write_text(json.dumps(scores, indent=2, sort_keys=True) + "\n")
    if missing_names:
        print(f"Not measured: {', '.join(missing_names)}")
    if failed_modules:
        sys.exit(f"error: these benchmarks failed: {', '.join(failed_modules)}")


if __name__ == "__main__":
    main()

"""The `reproduce` workflow, which runs the papers' experiments."""

from importlib import import_module
from pathlib import Path

from hmm_imitation.workflows.options import (
    validate_choice,
    validate_output_directory,
    validate_range,
)
from hmm_imitation.world.progress import ProgressCallback, discard_progress

EXPERIMENT_MODULES = {
    "tamura": "hmm_imitation.experiments.tamura.experiment",
    "noda-1": "hmm_imitation.experiments.noda.experiment_1",
    "noda-2": "hmm_imitation.experiments.noda.experiment_2",
}
"""Each module has a function `run_experiment(output_directory, seed, progress)`."""


def run_reproduce(
    experiment: str,
    output_directory: Path,
    *,
    seed: int = 0,
    progress: ProgressCallback = discard_progress,
) -> str:
    """Write the figures of `experiment` to `output_directory`, and return its text summary."""
    validate_choice("experiment", experiment, EXPERIMENT_MODULES)
    validate_range("seed", seed, 0)
    validate_output_directory(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    module = import_module(EXPERIMENT_MODULES[experiment])
    summary: str = module.run_experiment(output_directory, seed, progress)
    return summary

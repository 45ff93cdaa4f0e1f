"""The `hmm-imitation reproduce` command, which runs the papers' experiments."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import SeedOption
from hmm_imitation.cli.progress import show_progress

app = typer.Typer()


class Experiment(StrEnum):
    """The experiments of the two papers."""

    tamura = "tamura"
    noda_1 = "noda-1"
    noda_2 = "noda-2"


@app.command()
def reproduce(
    experiment: Annotated[Experiment, typer.Argument(help="Experiment to run.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Directory for the results.")],
    seed: SeedOption = 0,
) -> None:
    """Reproduce a paper's figures, and print its results next to those of the default method."""
    from hmm_imitation.workflows.reproduce import run_reproduce

    with show_progress() as progress:
        summary = run_reproduce(experiment.value, output, seed=seed, progress=progress)
    print(summary)

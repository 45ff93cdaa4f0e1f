"""The `hmm-imitation simulate` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    BehaviorsOption,
    ConfigOption,
    GazeboOption,
    OpponentsOption,
    OutputOption,
    RenderedOption,
    ReportOption,
    SeedOption,
)
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer()


@app.command()
def simulate(
    team: Annotated[Path, typer.Option("--team", help="A file from `teamplay learn`.")],
    output: OutputOption,
    start: Annotated[
        Path | None,
        typer.Option(
            "--start",
            help="Start as in this tracks table's first instant; other teams follow their tracks.",
        ),
    ] = None,
    replay: Annotated[
        list[str] | None,
        typer.Option("--replay", help="A teammate that follows its track. May be repeated."),
    ] = None,
    opponents: OpponentsOption = None,
    report: ReportOption = None,
    rendered: RenderedOption = False,
    gazebo: GazeboOption = False,
    config: ConfigOption = None,
    behaviors: BehaviorsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Simulate one attack by a team, and write its true positions as a tracks table."""
    from hmm_imitation.workflows.attack_summary import summarize_attack
    from hmm_imitation.workflows.simulate import SimulateOptions, run_simulate
    from hmm_imitation.workflows.table_output import CsvOutput

    options = SimulateOptions(
        team, start, replay or (), opponents, report, rendered, gazebo, config, behaviors, seed
    )
    with show_progress() as progress:
        result = run_simulate(options, CsvOutput(output), on_note=print_note, progress=progress)
    print("\n".join(map(": ".join, summarize_attack(result).items())))

"""The `hmm-imitation evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    BehaviorsOption,
    ConfigOption,
    GazeboOption,
    OpponentsOption,
    RenderedOption,
    ReportOption,
    SeedOption,
)
from hmm_imitation.cli.progress import show_progress

app = typer.Typer()

_MAX_SERIAL_STARTS = 50
"""Up to this many trials without rendering take less time than starting worker processes."""


@app.command()
def evaluate(
    behaviors: BehaviorsOption = None,
    team: Annotated[
        Path | None,
        typer.Option(
            "--team", help="Evaluate this file from `teamplay learn`, with simulated cameras."
        ),
    ] = None,
    opponents: OpponentsOption = None,
    robots: Annotated[
        int | None,
        typer.Option(min=1, max=5, help="Number of robots in the team. Default: one per role."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option("--only", help="Only this behaviour. May be repeated.")
    ] = None,
    starts: Annotated[
        int,
        typer.Option(
            min=1,
            max=10_000,
            help="Number of trials per behaviour, or of attacks by the team.",
        ),
    ] = 20,
    rendered: RenderedOption = False,
    gazebo: GazeboOption = False,
    config: ConfigOption = None,
    seed: SeedOption = 0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the success rates as JSON.")
    ] = False,
    report: ReportOption = None,
) -> None:
    """Measure the success rate of each behaviour, or of a team, from new simulated starts."""
    import joblib

    from hmm_imitation.workflows.evaluate import format_success_rates, run_evaluate

    job_count = -1 if team or rendered or starts > _MAX_SERIAL_STARTS else 1
    with show_progress() as progress, joblib.parallel_config(n_jobs=job_count):
        success_rates = run_evaluate(
            behaviors,
            team=team,
            opponents=opponents,
            robots=robots,
            only=only or (),
            starts=starts,
            rendered=rendered,
            gazebo=gazebo,
            config=config,
            seed=seed,
            report=report,
            progress=progress,
        )
    lines = map(": ".join, format_success_rates(success_rates, starts).items())
    print(json.dumps(success_rates) if as_json else "\n".join(lines))

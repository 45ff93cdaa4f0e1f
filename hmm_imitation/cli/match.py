"""The `hmm-imitation match` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    TEAM_HELP,
    BehaviorsOption,
    ConfigOption,
    GazeboOption,
    RenderedOption,
    SeedOption,
)
from hmm_imitation.cli.progress import show_progress

app = typer.Typer()


@app.command()
def match(
    team: Annotated[str, typer.Option("--team", help=f"Home, which attacks +x: {TEAM_HELP}")],
    opponents: Annotated[str, typer.Option("--opponents", help="Away, as for --team.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Directory; an earlier match in it is replaced.")
    ],
    minutes: Annotated[
        float, typer.Option("--minutes", help="Total running play of both halves.")
    ] = 10.0,
    robots: Annotated[
        int | None, typer.Option("--robots", help="Robots of the home team, 2 to 5.")
    ] = None,
    opponent_robots: Annotated[
        int | None, typer.Option("--opponent-robots", help="Robots of the away team, 2 to 5.")
    ] = None,
    watchers: Annotated[
        int, typer.Option("--watchers", help="Robots beside the field that each record a bag.")
    ] = 0,
    rendered: RenderedOption = False,
    gazebo: GazeboOption = False,
    config: ConfigOption = None,
    behaviors: BehaviorsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Play a refereed match, and write its tracks, events, result and report."""
    from hmm_imitation.workflows.match.directory import REPORT_FILENAME
    from hmm_imitation.workflows.match.play import MatchOptions, run_match
    from hmm_imitation.workflows.match.summary import format_score, format_statistics

    options = MatchOptions(
        *(team, opponents, minutes, output, robots, opponent_robots, watchers),
        *(rendered, gazebo, config, behaviors, seed),
    )
    with show_progress() as progress:
        summary = run_match(options, progress)
    print(format_score(summary))
    for label, home, away in format_statistics(summary):
        print(f"{label.lower()}: {home} : {away}")
    print(f"report: {output / REPORT_FILENAME}")

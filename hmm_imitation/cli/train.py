"""The `hmm-imitation train` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    TEAM_HELP,
    BehaviorsOption,
    CameraOption,
    ConfigOption,
    GazeboOption,
    Method,
    OutputOption,
    ReportOption,
    SeedOption,
    SourceOption,
)
from hmm_imitation.cli.progress import print_note, show_progress
from hmm_imitation.world.errors import InputError

app = typer.Typer()


@app.command()
def train(
    output: OutputOption,
    observe: Annotated[
        list[Path] | None,
        typer.Option(
            "--observe",
            metavar="RECORDING...",
            help="Learn from these recordings before the robot's own trials.",
        ),
    ] = None,
    # An option takes one value, so the other recordings after `--observe` arrive as arguments.
    additional_recordings: Annotated[
        list[Path] | None, typer.Argument(hidden=True, metavar="")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", help="Continue from this file, written by `train` or by a robot."),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=0, max=100_000, help="Overrides the setting `behavior.trials`."),
    ] = None,
    team: Annotated[
        Path | None,
        typer.Option("--team", help="Improve this team by own matches, instead of the behaviours."),
    ] = None,
    opponents: Annotated[
        str | None, typer.Option("--opponents", help=f"Practise against {TEAM_HELP}")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option("--minutes", help="Running play of the practice. Default: 60.")
    ] = None,
    behaviors: BehaviorsOption = None,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
    method: Annotated[
        Method | None,
        typer.Option(
            help="This project's default algorithm, or the paper's. Default: from --config."
        ),
    ] = None,
    gazebo: GazeboOption = False,
    seed: SeedOption = 0,
    report: ReportOption = None,
) -> None:
    """Train the behaviour modules by observation and own trials, or a team by own matches."""
    if any(option is not None for option in (team, opponents, minutes, behaviors)):
        import joblib

        from hmm_imitation.workflows.teamplay.practice import run_practice

        unused: dict[str, object] = {
            "--observe": observe or additional_recordings or None,
            "--from": start,
        }
        unused |= {"--trials": trials, "--camera": camera, "--source": source}
        unused |= {"--method": method, "--gazebo": gazebo or None}
        with show_progress() as progress, joblib.parallel_config(n_jobs=-1):
            scores = run_practice(
                output,
                team,
                opponents,
                minutes=minutes,
                behaviors=behaviors,
                config=config,
                seed=seed,
                report=report,
                unused_options=unused,
                progress=progress,
            )
        total_minutes, scored, conceded = map(sum, zip(*scores, strict=True))
        print(f"{output}: practised for {total_minutes:g} minutes; goals {scored} : {conceded}")
        return

    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.train import run_train

    read_options = ReadOptions(config, camera, source, print_note)
    if additional_recordings and not observe:
        raise InputError(f"{additional_recordings[0]}: put --observe before the recordings")
    with show_progress() as progress:
        result = run_train(
            output,
            [*(observe or []), *(additional_recordings or [])],
            read_options,
            start=start,
            trials=trials,
            method=None if method is None else method.value,
            gazebo=gazebo,
            seed=seed,
            report=report,
            progress=progress,
        )
    for name, summary in result.summaries.items():
        print(f"{name}: {summary}")
    print(f"{output}: {len(result.summaries)} behaviours and their basic plays")

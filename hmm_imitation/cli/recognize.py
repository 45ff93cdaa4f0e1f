"""The `hmm-imitation recognize` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    BehaviorsOption,
    CameraOption,
    ConfigOption,
    Method,
    MethodOption,
    OutputOption,
    RecordingArgument,
    ReportOption,
    SourceOption,
)
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer()


@app.command()
def recognize(
    recording: RecordingArgument,
    output: OutputOption,
    behaviors: BehaviorsOption = None,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
    method: MethodOption = Method.default,
    report: ReportOption = None,
    team: Annotated[
        Path | None,
        typer.Option("--team", help="A file from `teamplay learn`, whose plays the report shows."),
    ] = None,
) -> None:
    """Recognize each robot's behaviour; write t, agent, behavior and each reliability."""
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.recognize import run_recognize
    from hmm_imitation.workflows.table_output import CsvOutput

    table = CsvOutput(output)
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress:
        run_recognize(
            recording,
            table,
            read_options,
            behaviors=behaviors,
            method=method.value,
            report=report,
            team=team,
            progress=progress,
        )
    print(f"{output}: {table.row_count} rows")

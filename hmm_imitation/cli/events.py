"""The `hmm-imitation events` command."""

import typer

from hmm_imitation.cli.options import (
    CameraOption,
    ConfigOption,
    OutputOption,
    RecordingArgument,
    SourceOption,
)
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer()


@app.command()
def events(
    recording: RecordingArgument,
    output: OutputOption,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
) -> None:
    """List the passes, shots and referee's calls of a recording, with their outcomes."""
    from hmm_imitation.workflows.events import run_events
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.table_output import CsvOutput

    table = CsvOutput(output)
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress:
        run_events(recording, table, read_options, progress=progress)
    print(f"{output}: {table.row_count} events")

"""The `hmm-imitation export` command."""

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
def export(
    recording: RecordingArgument,
    output: OutputOption,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
) -> None:
    """Write a recording as a tracks table, to inspect, correct or label."""
    from hmm_imitation.workflows.export import run_export
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.table_output import CsvOutput

    table = CsvOutput(output)
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress:
        run_export(recording, table, read_options, progress=progress)
    print(f"{output}: {table.row_count} rows")

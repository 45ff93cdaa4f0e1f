"""The `export` workflow: any recording as a tracks table."""

from pathlib import Path

from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.table.track_export import get_export_columns, iter_track_rows
from hmm_imitation.workflows.options import ReadOptions
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.world.progress import ProgressCallback, discard_progress


def run_export(
    path: Path,
    output: TableOutput,
    read_options: ReadOptions,
    *,
    progress: ProgressCallback = discard_progress,
) -> None:
    """Write the positions in the recording at `path` to `output`."""
    validate_output_paths([output.path], read_options.list_input_paths(path), ["tracks"])
    recording = read_options.load_recording(path, progress)
    output.write_rows(get_export_columns(recording), iter_track_rows(recording))
    read_options.emit_notes(recording.notes)

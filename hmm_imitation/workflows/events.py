"""The `events` workflow: the passes, shots and referee's calls of a recording."""

from pathlib import Path

from hmm_imitation.recordings.events import EVENT_COLUMNS, build_event_rows, find_ball_events
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.workflows.options import ReadOptions
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.world.progress import ProgressCallback, discard_progress


def run_events(
    path: Path,
    output: TableOutput,
    read_options: ReadOptions,
    *,
    progress: ProgressCallback = discard_progress,
) -> None:
    """Write the events of the recording at `path` to `output`, in chronological order."""
    validate_output_paths([output.path], read_options.list_input_paths(path), ["table"])
    recording = read_options.load_recording(path, progress)
    rows = build_event_rows(find_ball_events(recording), recording.events, recording.team_names)
    output.write_rows(EVENT_COLUMNS, rows)
    read_options.emit_notes(recording.notes)

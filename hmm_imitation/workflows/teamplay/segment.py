"""The `teamplay segment` workflow: each agent's play at each step of a recording."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hmm_imitation.offline.team_rows import (
    AgentSegmentation,
    SegmentedBlock,
    get_observation_columns,
    iter_segmented_blocks,
    iter_segmented_rows,
    segment_table,
)
from hmm_imitation.recordings.format_detection import detect_format
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.workflows.options import ReadOptions, resolve_settings, resolve_team
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.stamps import to_seconds

if TYPE_CHECKING:
    from hmm_imitation.recordings.recording import Recording
    from hmm_imitation.world.records import Views

SEGMENT_COLUMNS = ("t", "agent", "play", "probability")


def run_segment(
    path: Path,
    team: TeamModel | Path,
    output: TableOutput,
    read_options: ReadOptions,
    *,
    report: Path | None = None,
    progress: ProgressCallback = discard_progress,
) -> None:
    """Write the plays that `team` infers in `path` to `output`, and then `report` if given."""
    inputs = read_options.list_input_paths(path, team)
    validate_output_paths([output.path, report], inputs, ["table", "report"])
    if read_options.config is not None:
        read_options = read_options._replace(config=resolve_settings(read_options.config))
    model = resolve_team(team)

    def write_blocks(blocks: Iterable[SegmentedBlock]) -> None:
        columns = (
            (np.fromiter(map(to_seconds, stamps.tolist()), float), *others)
            for stamps, *others in blocks
        )
        output.write_blocks(SEGMENT_COLUMNS, columns)

    if report is None:
        write_blocks(segment_recording(model, path, read_options, progress))
        return

    from hmm_imitation.report.builders import SegmentationReportBuilder

    builder = SegmentationReportBuilder(path.name, resolve_settings(read_options.config), model)
    blocks = list(segment_recording(model, path, read_options, progress, builder.attach_recording))
    builder.add_rows(iter_segmented_rows(blocks))
    write_blocks(blocks)
    builder.write_report(report)


def segment_recording(
    model: TeamModel,
    path: Path,
    read_options: ReadOptions,
    progress: ProgressCallback = discard_progress,
    create_view_callback: Callable[[Recording], Callable[[Views], object]] | None = None,
) -> Iterator[SegmentedBlock]:
    """Yield each agent's play at each step, in time order and in blocks.

    `create_view_callback` is called with a soccer recording once it is open, and returns a function
    that receives each of its views.
    """
    if detect_format(path) == "observations":
        yield from iter_segmented_blocks(
            model, segment_table(replace(model, columns=get_observation_columns(model)), path)
        )
        return
    if model.columns:
        raise InputError(
            f"{path}: is not an observations table (t,agent), which this model requires"
        )

    from hmm_imitation.teamplay.soccer.learning import segment_views

    def iter_views() -> Iterator[Views]:
        on_views = None if create_view_callback is None else create_view_callback(recording)
        for views in recording.iter_views():
            if on_views is not None:
                on_views(views)
            yield views

    recording, stamps = read_options.load_recording(path, progress), None
    for stamps, agents in segment_views(model, iter_views()):
        yield from iter_segmented_blocks(
            model, {a: AgentSegmentation(stamps, x) for a, x in agents.items()}
        )
    read_options.emit_notes(recording.notes)
    if stamps is None:
        raise InputError(f"{path}: shows no teammate; check the marker colour or --source")

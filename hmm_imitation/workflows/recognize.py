"""The `recognize` workflow: each observed robot's behaviour at each instant."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.recordings.batching import prefetch_batches
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.recording import Labels, Recording
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.workflows.options import ReadOptions, resolve_team, validate_method
from hmm_imitation.workflows.table_output import ColumnBlock, TableOutput
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Intention, Intentions, Values
from hmm_imitation.world.stamps import to_seconds

if TYPE_CHECKING:
    from hmm_imitation.teamplay.model import TeamModel

COLUMNS = ("t", "agent", "behavior")
_DECIMALS = 6
_BLOCK_FRAME_COUNT = 512

RecognitionStream = Iterator[tuple[Intentions, Labels]]


def run_recognize(
    path: Path,
    output: TableOutput,
    read_options: ReadOptions,
    *,
    behaviors: Path | None = None,
    method: str = "default",
    report: Path | None = None,
    team: TeamModel | Path | None = None,
    progress: ProgressCallback = discard_progress,
) -> None:
    """Write the behaviours recognized in `path` to `output`, and then `report` if given.

    `api.recognize` documents the options.
    """
    inputs = read_options.list_input_paths(path, behaviors, team)
    validate_output_paths([output.path, report], inputs, ["table", "report"])
    model = None if team is None else resolve_team(team)
    if model is not None and (report is None or model.columns):
        raise InputError(
            "--team needs a soccer team model and --report, in which its plays are shown"
        )
    recording = read_options.load_recording(path, progress)
    recognized = prefetch_batches(recognize_recording(recording, behaviors, method, progress))
    if report is None:
        output.write_blocks(*build_recognition_table(recording, recognized))
    else:
        from hmm_imitation.report.builders import RecognitionReportBuilder

        builder = RecognitionReportBuilder(recording, model)
        output.write_blocks(*build_recognition_table(recording, builder.collect_stream(recognized)))
        builder.write_report(report)
    read_options.emit_notes(recording.notes)


def recognize_recording(
    recording: Recording,
    behaviors: Path | None = None,
    method: str = "default",
    progress: ProgressCallback = discard_progress,
) -> RecognitionStream:
    """Recognise each observed robot's behaviour at every instant.

    Args:
        recording: Recording to read.
        behaviors: File with the values to use. If None, the recording robot's own recorded values
            are used, or else the default ones.
        method: `paper`, or `default` for the method in the settings.
        progress: Progress callback for training the default values.

    Yields:
        The intentions of each instant, with the recording's own labels.
    """
    validate_method(method)
    settings = recording.settings
    if method == "paper":
        settings = override_settings(settings, recognition={"method": method})
    snapshots = recording.iter_value_snapshots() if behaviors is None else iter(())
    first = next(snapshots, None)
    if first is None:
        values = _load_trained_values(recording, behaviors, progress)
        stage = Recognition(settings, values, compiled=not recording.is_short)
    else:
        recording.notes.append(
            f"{recording.path}: the robot's recorded values are used; use --behaviors for others"
        )
        stage = Recognition(settings, None)
        _set_recorded_values(stage, first[1], recording)
    next_snapshot = next(snapshots, None)
    for views, labels in prefetch_batches(recording.iter_labeled_views()):
        while next_snapshot is not None and next_snapshot[0] <= views.stamp:
            _set_recorded_values(stage, next_snapshot[1], recording)
            next_snapshot = next(snapshots, None)
        yield stage.step(views), labels


def build_recognition_table(
    recording: Recording, recognized: RecognitionStream
) -> tuple[tuple[str, ...], Iterator[ColumnBlock]]:
    """Return the header and blocks: `t`, `agent`, `behavior`, then each behaviour's reliability."""
    stream = (intentions for intentions, _ in recognized)
    first = next(stream, None)
    if first is None:
        raise InputError(f"{recording.path}: contains no readable instant")
    if reserved_names := set(first.behaviors) & set(COLUMNS):
        raise InputError(f"behaviour {reserved_names.pop()!r} has the name of a column; rename it")
    return COLUMNS + first.behaviors, _iter_blocks(
        recording, chain([first], stream), first.behaviors
    )


def _load_trained_values(
    recording: Recording, behaviors: Path | None, progress: ProgressCallback
) -> Values:
    # Imported lazily: the training code is slow to load, and recorded values do not need it.
    from hmm_imitation.training.model_cache import load_skills_or_default

    return create_values_snapshot(
        load_skills_or_default(behaviors, recording.base_settings, progress).modules
    )


def _set_recorded_values(stage: Recognition, values: Values, recording: Recording) -> None:
    try:
        stage.set_values(values)
    except InputError as error:
        raise InputError(f"{recording.path}: recorded {error}; give --behaviors") from None


def _iter_blocks(
    recording: Recording, stream: Iterator[Intentions], columns: tuple[str, ...]
) -> Iterator[ColumnBlock]:
    is_empty = True
    frames = ((to_seconds(frame.stamp), _select_columns(frame, columns)) for frame in stream)
    while block := list(islice(frames, _BLOCK_FRAME_COUNT)):
        times, groups = zip(*block, strict=True)
        if not any(groups):
            continue
        is_empty = False
        fields = list(chain.from_iterable(chain.from_iterable(groups)))
        field_count = len(Intention._fields)
        agents, behaviors, reliabilities = (fields[i::field_count] for i in range(field_count))
        values = np.fromiter(chain.from_iterable(reliabilities), float).round(_DECIMALS)
        yield (
            np.repeat(times, list(map(len, groups))),
            np.array(agents, object),
            np.array(behaviors, object),
            *values.reshape(len(agents), len(columns)).T,
        )
    if is_empty:
        recording.notes.append(
            f"{recording.path}: shows no other robot with a team's marker; check their colours"
        )


def _select_columns(intentions: Intentions, columns: tuple[str, ...]) -> Sequence[Intention]:
    """Return the agents with a reliability for each of `columns`; NaN if it has no behaviour."""
    if intentions.behaviors == columns:
        return intentions.agents
    selected = []
    for agent, behavior, reliabilities in intentions.agents:
        by_name = dict(zip(intentions.behaviors, reliabilities, strict=True))
        selected.append(
            Intention(agent, behavior, tuple(by_name.get(n, math.nan) for n in columns))
        )
    return selected

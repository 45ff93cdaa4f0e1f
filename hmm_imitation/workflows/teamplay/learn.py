"""The `teamplay learn` workflow: a team model from demonstrations.

The readers of soccer recordings are imported lazily, because loading them takes longer than
learning from a small observations table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hmm_imitation.recordings.format_detection import detect_format
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.teamplay.description import is_large_model
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.workflows.options import (
    ReadOptions,
    discard_note,
    resolve_settings,
    validate_method,
    validate_range,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

if TYPE_CHECKING:
    from hmm_imitation.offline.team_matches import Observation
    from hmm_imitation.settings import Settings
    from hmm_imitation.teamplay.soccer.attacks import Attack

MAX_STATES = 100
MAX_DISCOVERED_PLAYS = 32
_MATCH_TASK = "Learning positions, tactics and restarts"


class _LoadedRecording(NamedTuple):
    attacks: list[Attack]
    observation: Observation
    settings: Settings
    notes: list[str]


def run_learn(
    paths: Sequence[Path],
    output: Path | None,
    read_options: ReadOptions,
    *,
    behaviors: Path | None = None,
    method: str = "default",
    states: int | None = None,
    discover: int | None = None,
    seed: int = 0,
    report: Path | None = None,
    add_to: TeamModel | Path | None = None,
    name: str | None = None,
    progress: ProgressCallback = discard_progress,
) -> TeamModel:
    """Return the model from `learn_from_recordings`, and write `output` and `report` if given.

    With `add_to`, the result is that team with the recorded play as its tactic `name`, by default
    the first recording's stem. It may be written over the file `add_to`.
    """
    inputs = read_options.list_input_paths(*paths, behaviors)
    validate_output_paths([output, report], inputs, ["team", "report"])
    settings = resolve_settings(read_options.config)
    team = None
    if add_to is not None and paths:
        from hmm_imitation.workflows.team_options import resolve_soccer_team
        from hmm_imitation.workflows.teamplay.coaching import add_play, validate_tactic_name

        team = resolve_soccer_team(add_to)
        name = paths[0].stem if name is None else name
        validate_tactic_name(team, name)
    elif name is not None:
        raise InputError(f"name: is {name!r}, but only a play added with --add-to has a name")
    model = learn_from_recordings(
        paths,
        read_options._replace(config=settings),
        behaviors=behaviors,
        method=method,
        states=states,
        discover=discover,
        seed=seed,
        progress=progress,
    )
    if team is not None and name is not None:
        with _add_path_to_errors(*paths):
            model = add_play(team, model, name)
    if output is not None:
        save_team(output, model, settings)
    if report is not None:
        from hmm_imitation.report.page import write_report

        write_report(report, f"Team model {output.name}" if output else "Team model", team=model)
    return model


def learn_from_recordings(
    paths: Sequence[Path],
    read_options: ReadOptions,
    *,
    behaviors: Path | None = None,
    method: str = "default",
    states: int | None = None,
    discover: int | None = None,
    seed: int = 0,
    progress: ProgressCallback = discard_progress,
) -> TeamModel:
    """Learn a team model from observations tables or from soccer recordings.

    Args:
        paths: Input files, all of one of the two kinds. Soccer recordings are read through joblib.
        read_options: Options for soccer recordings.
        behaviors: File with the soccer basic plays, or None for the default ones.
        method: `default` or `paper`.
        states: States per play, or None to select it. Soccer recordings accept it only with
            `discover`.
        discover: If given, the number of basic plays to discover.
        seed: Seed of the initialisation.
        progress: Progress callback.
    """
    if not paths:
        raise InputError("there is no recording to learn from; name at least one")
    validate_method(method)
    validate_range("states", states, 1, MAX_STATES)
    validate_range("discover", discover, 1, MAX_DISCOVERED_PLAYS)
    validate_range("seed", seed, 0)
    rng = np.random.default_rng(seed)
    tables = [path for path in paths if detect_format(path) == "observations"]
    if tables:
        from hmm_imitation.workflows.teamplay.observation_tables import learn_from_tables

        if len(tables) < len(paths):
            raise InputError(f"{tables[0]}: observations and soccer recordings need a model each")
        return learn_from_tables(
            tables, rng, method=method, states=states, discover=discover, progress=progress
        )

    import joblib

    from hmm_imitation.offline.team_matches import find_matches
    from hmm_imitation.offline.team_patterns import read_team_patterns, summarize_records
    from hmm_imitation.teamplay.match.learning.learner import learn_match_model
    from hmm_imitation.teamplay.soccer.learning import learn_from_attacks
    from hmm_imitation.workflows.teamplay.basic_plays import load_or_discover_plays

    if states is not None and discover is None:
        raise InputError("--states: soccer plays come from `train`; drop it, or add --discover K")
    # Worker processes cannot write to this process's progress display.
    worker_progress = progress if len(paths) == 1 else discard_progress
    worker_options = read_options._replace(on_note=discard_note)
    jobs = [joblib.delayed(_load_attacks)(path, worker_options, worker_progress) for path in paths]
    loaded: list[_LoadedRecording] = []
    for result in joblib.Parallel(1 if len(paths) == 1 else None, return_as="generator")(jobs):
        loaded.append(result)
        progress("Reading the recordings", len(loaded), len(paths))
    attacks = [attack for result in loaded for attack in result.attacks]
    with _add_path_to_errors(*paths, behaviors):
        plays = load_or_discover_plays(
            attacks, loaded[0].settings, behaviors, discover, states, rng, progress
        )
        model, notes = learn_from_attacks(
            attacks, plays, loaded[0].settings, rng=rng, method=method, progress=progress
        )
    for result in loaded:
        read_options.emit_notes(result.notes)
    settings = loaded[0].settings
    field_size = settings.field.length, settings.field.width
    if matches := find_matches([result.observation for result in loaded], field_size):
        progress(_MATCH_TASK, 0, 1)
        patterns = summarize_records([match.record for match in matches], settings.field)
        model = replace(model, match=learn_match_model(matches, settings, rng), patterns=patterns)
        progress(_MATCH_TASK, 1, 1)
        return model
    read_options.emit_notes(notes)
    if is_large_model(model):
        recordings = (worker_options.load_recording(path, progress) for path in paths)
        model = replace(model, patterns=read_team_patterns(recordings))
    return model


def _load_attacks(
    path: Path, read_options: ReadOptions, progress: ProgressCallback
) -> _LoadedRecording:
    from hmm_imitation.offline.team_matches import read_attacks_and_scenes

    recording = read_options.load_recording(path, progress)
    with _add_path_to_errors(path):
        attacks, observation = read_attacks_and_scenes(recording)
    return _LoadedRecording(attacks, observation, recording.base_settings, recording.notes)


@contextmanager
def _add_path_to_errors(*paths: Path | None) -> Iterator[None]:
    """Prefix an `InputError` with the first of `paths`, unless it already names one of them."""
    try:
        yield
    except InputError as error:
        if any(str(path) in str(error) for path in paths):
            raise
        raise InputError(f"{paths[0]}: {error}") from None

"""Options shared by the workflows, and their validation."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

if TYPE_CHECKING:
    from hmm_imitation.recordings.recording import Recording
    from hmm_imitation.settings import Settings
    from hmm_imitation.teamplay.model import TeamModel

type Config = Path | Settings | None
"""Path of the robot's YAML file, a `Settings` object, or None for the defaults."""


def discard_note(note: str) -> None:
    """Discard `note`; the default of `ReadOptions.on_note`."""


class ReadOptions(NamedTuple):
    """Options of every workflow that reads a recording.

    Attributes:
        config: Settings to read the recording with.
        camera: Camera file, required for frames.
        source: Namespace or topic of a bag, or team of a match log or tracks table.
        on_note: Called with each warning about assumptions and skipped data.
    """

    config: Config = None
    camera: Path | None = None
    source: str | None = None
    on_note: Callable[[str], object] = discard_note

    def load_recording(
        self, path: Path, progress: ProgressCallback = discard_progress
    ) -> Recording:
        """Open the recording at `path` with these options."""
        from hmm_imitation.offline.sources import open_recording

        settings = resolve_settings(self.config)
        return open_recording(path, settings, self.camera, self.source, progress)

    def list_input_paths(self, *other_inputs: object) -> list[Path]:
        """Return the files among these options and `other_inputs`; no output may replace them."""
        return select_paths(*other_inputs, self.camera, self.config)

    def emit_notes(self, notes: Iterable[str]) -> None:
        """Pass `notes` to `on_note`. A reader's notes are complete only after reading."""
        for note in notes:
            self.on_note(note)


def select_paths(*inputs: object) -> list[Path]:
    """Return the paths among `inputs`, which may also be None or objects already loaded."""
    return [item for item in inputs if isinstance(item, Path)]


def resolve_settings(config: Config) -> Settings:
    """Return the settings that `config` specifies."""
    # Imported lazily: building the schema takes as long as segmenting 20,000 rows.
    from hmm_imitation.settings import Settings
    from hmm_imitation.settings.loading import load_settings

    return config if isinstance(config, Settings) else load_settings(config)


def resolve_team(team: TeamModel | Path) -> TeamModel:
    """Return `team`, loading it if it is the path of a team model file."""
    from hmm_imitation.recordings.teams import load_team

    return load_team(team) if isinstance(team, Path) else team


def validate_range(
    name: str, value: float | None, minimum: float, maximum: float = math.inf
) -> None:
    """Raise `InputError` if the option `name` is given and outside [`minimum`, `maximum`]."""
    if value is not None and not minimum <= value <= maximum:
        allowed = f"{minimum} or more" if maximum == math.inf else f"{minimum} to {maximum}"
        raise InputError(f"{name}: is {value}; choose {allowed}")


def validate_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    """Raise `InputError` if the option `name` is given and not one of `choices`."""
    if value is not None and value not in choices:
        raise InputError(f"{name}: is {value!r}; choose {' or '.join(choices)}")


def validate_method(method: str | None) -> None:
    """Raise `InputError` if `method` is given and names no algorithm variant."""
    validate_choice("method", method, ("default", "paper"))


def validate_output_directory(path: Path) -> None:
    """Raise `InputError` if `path` exists and is not a directory."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; specify a directory for the results")

"""The team model file written by `teamplay learn`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import UpperModel
from hmm_imitation.recordings.archives import Archive, load_archive, save_archive
from hmm_imitation.recordings.output import validate_output_path
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.phases import Phases
from hmm_imitation.world.errors import InputError

if TYPE_CHECKING:
    from hmm_imitation.settings import Settings

ARCHIVE_KIND = "team"
_PLAYBOOK_FORMAT, _MATCH_FORMAT = 2, 3
"""File formats of soccer models. A model for tables is still written in format 1."""
_UPPER_MODEL_FIELDS = ("start", "exits", "entries")


def save_team(path: Path, model: TeamModel, settings: "Settings") -> None:
    """Write `model` and the `settings` that it was learned under to `path` atomically."""
    validate_output_path(path, kind="team")
    header: dict[str, Any] = {
        "roles": model.roles,
        "method": model.method,
        "step": model.step,
        "columns": model.columns,
        "symbols": model.symbols,
        "settings": settings.model_dump(mode="json"),
        "patterns": model.patterns and model.patterns.model_dump(mode="json"),
    }
    if model.playbook is not None:
        header |= {"format": _PLAYBOOK_FORMAT, "playbook": model.playbook.model_dump(mode="json")}
    if model.match is not None:
        header |= {"format": _MATCH_FORMAT, "match": model.match.model_dump(mode="json")}
    arrays = {
        "gates": model.gates,
        **{
            name: np.stack([getattr(upper, name) for upper in model.uppers])
            for name in _UPPER_MODEL_FIELDS
        },
        **model.basic_plays.to_arrays("plays."),
        **{f"phases.{name}": array for name, array in model.phases.to_arrays().items()},
    }
    save_archive(path, Archive(ARCHIVE_KIND, header, arrays))


def load_team(path: Path) -> TeamModel:
    """Read and validate a team model file."""
    _, header, arrays = load_archive(path, ARCHIVE_KIND)
    try:
        uppers = zip(*(arrays[name] for name in _UPPER_MODEL_FIELDS), strict=True)
        model = TeamModel(
            basic_plays=BasicPlays.from_arrays(arrays, "plays."),
            roles=tuple(map(str, header["roles"])),
            uppers=tuple(UpperModel(*upper) for upper in uppers),
            gates=arrays["gates"],
            phases=Phases.from_arrays(_select_by_prefix(arrays, "phases.")),
            method=header["method"],
            step=float(header["step"]),
            columns=tuple(map(str, header["columns"])),
            symbols=tuple(map(str, header["symbols"])),
        )
        if model.columns and not header.get("patterns"):
            return model
        return _add_soccer_sections(model, header, arrays)
    except (KeyError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: damaged team model: {problem}; learn it again") from None


def _add_soccer_sections(
    model: TeamModel, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> TeamModel:
    """Return `model` with the stored patterns, match model and playbook, or raise `ValueError`.

    The playbook of a format 1 file is migrated from its arrays.
    """
    # Imported lazily: the schemas are slow to build, and a model for tables needs none of them.
    from pydantic import ValidationError

    from hmm_imitation.teamplay.match.learning.model import MatchModel
    from hmm_imitation.teamplay.soccer.patterns import TeamPatterns
    from hmm_imitation.teamplay.soccer.playbook import Playbook

    try:
        if header.get("patterns") is not None:
            model = replace(model, patterns=TeamPatterns.model_validate(header["patterns"]))
        if "match" in header:
            model = replace(model, match=MatchModel.model_validate(header["match"]))
        if "playbook" in header:
            return replace(model, playbook=Playbook.model_validate(header["playbook"]))
        if soccer_arrays := _select_by_prefix(arrays, "extras."):
            from hmm_imitation.teamplay.soccer.migration import migrate_playbook

            field_size = tuple(header["settings"]["field"][side] for side in ("length", "width"))
            return replace(model, playbook=migrate_playbook(model, soccer_arrays, field_size))
    except ValidationError as error:
        if error.title == TeamPatterns.__name__:
            raise ValueError("its pass network is invalid") from None
        first = error.errors()[0]
        section = "match" if error.title == MatchModel.__name__ else "playbook"
        raise ValueError(f"{section}.{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return model


def _select_by_prefix(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, NDArray[Any]]:
    """Return the arrays whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

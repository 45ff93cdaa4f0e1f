"""The behaviours file written by `train`: behaviour modules and their basic plays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.recordings.archives import Archive, load_archive, save_archive
from hmm_imitation.settings.definitions import BehaviorDefinition
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import FAILURE, Drifts, TransitionCounts, Transitions
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.module import BehaviorModule, BehaviorModules, Solution
from hmm_imitation.values.option_table import OPTION_MODULES, OptionTable
from hmm_imitation.world.errors import InputError

ARCHIVE_KIND = "behaviors"
_PLAYS_PREFIX = "plays/"


class Skills(NamedTuple):
    """Contents of a behaviours file. `settings` is the JSON dump of the training settings."""

    modules: BehaviorModules
    basic_plays: BasicPlays
    settings: dict[str, Any]


def save_skills(path: Path, skills: Skills) -> None:
    """Write `skills` to `path` atomically."""
    definitions = {n: m.grid.definition.model_dump(mode="json") for n, m in skills.modules.items()}
    header = {"behaviors": definitions, "settings": skills.settings}
    save_archive(path, Archive(ARCHIVE_KIND, header, convert_to_arrays(skills)))


def convert_to_arrays(skills: Skills) -> dict[str, NDArray[Any]]:
    """Return everything that `skills` have learned, by its name in a behaviours file."""
    arrays = dict(skills.basic_plays.to_arrays(_PLAYS_PREFIX))
    for name, module in skills.modules.items():
        arrays[f"{name}.values"], arrays[f"{name}.policy"] = module.solution
        if module.options is not None:
            arrays[f"{name}.options"] = module.options.totals.copy()
        for source, counts in (("own", module.own), ("observed", module.observed)):
            arrays[f"{name}.{source}"] = np.column_stack(counts.to_transitions())
            arrays[f"{name}.{source}_drifts"] = np.column_stack(counts.to_drifts())
    return arrays


def load_skills(path: Path) -> Skills:
    """Read a behaviours file and validate every table against its behaviour's definition."""
    _, header, arrays = load_archive(path, ARCHIVE_KIND)
    try:
        modules = {
            name: _load_module(
                name, StateGrid(BehaviorDefinition.model_validate(definition)), arrays
            )
            for name, definition in header["behaviors"].items()
        }
        return Skills(
            modules, BasicPlays.from_arrays(arrays, _PLAYS_PREFIX), dict(header["settings"])
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: damaged ({problem.splitlines()[0]}); train it again") from None


def _load_module(name: str, grid: StateGrid, arrays: Mapping[str, NDArray[Any]]) -> BehaviorModule:
    values, policy = arrays[f"{name}.values"].astype(float), arrays[f"{name}.policy"]
    if values.shape != (grid.size,) or policy.shape != (grid.size,):
        raise ValueError(
            f"the tables of {name} do not fit the {grid.size} states of its definition"
        )
    actions = (Action.STAY, *grid.actions)
    if not np.all((values >= 0) & (values < 2) & np.isin(policy, actions)):
        raise ValueError(f"{name} has values outside [0, 2) or actions that its definition lacks")
    own, observed = (
        TransitionCounts(
            Transitions(*_load_count_columns(key, arrays, grid, (FAILURE, grid.size), 0.0)),
            Drifts(
                *_load_count_columns(f"{key}_drifts", arrays, grid, (0, len(grid.shape)), -np.inf)
            ),
        )
        for key in (f"{name}.own", f"{name}.observed")
    )
    kind = next((kind for kind, owner in OPTION_MODULES.items() if owner == name), None)
    totals = arrays.get(f"{name}.options")
    options = None if kind is None or totals is None else OptionTable(kind, totals)
    return BehaviorModule(grid, own, observed, Solution(values, policy.astype(np.int64)), options)


def _load_count_columns(
    key: str,
    arrays: Mapping[str, NDArray[Any]],
    grid: StateGrid,
    index_range: tuple[int, int],
    min_total: float,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Validate `arrays[key]` [N, 4] and return its columns: state, action, index and total.

    Indices must lie in the half-open `index_range`, and totals must be at least `min_total`.
    """
    table = arrays[key].astype(float)
    lower_bounds, upper_bounds = (
        (0, 0, index_range[0], min_total),
        (grid.size, np.inf, index_range[1], np.inf),
    )
    is_valid = np.isfinite(table) & (table >= lower_bounds) & (table < upper_bounds)
    if not (is_valid.all() and np.isin(table[:, 1], (Action.STAY, *grid.actions)).all()):
        raise ValueError(f"{key} has a state, action, index or total out of range")
    states, actions, indices = table[:, :3].astype(np.int64).T
    return states, actions, indices, table[:, 3]

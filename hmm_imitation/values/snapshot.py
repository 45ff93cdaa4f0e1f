"""Snapshots of the state values, passed from `behavior` to `recognition`."""

import numpy as np
from pydantic import ValidationError

from hmm_imitation.settings.definitions import BehaviorDefinition
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Values, ValueTable


def create_values_snapshot(modules: BehaviorModules, stamp: int = 0, version: int = 0) -> Values:
    """Create a snapshot of the values of all observable behaviours in `modules`.

    Behaviours that involve a station are omitted, because another agent's station is not
    observable.
    """
    tables = (
        ValueTable(name, module.grid.definition.model_dump_json(), module.solution.values)
        for name, module in modules.items()
        if "station" not in module.grid.required_entities
    )
    return Values(stamp, version, tuple(tables))


def parse_table_grid(table: ValueTable) -> StateGrid:
    """Return the state grid of `table`; raise `InputError` if its definition is invalid."""
    try:
        return StateGrid(BehaviorDefinition.model_validate_json(table.definition))
    except ValidationError as error:
        raise InputError(f"values of {table.behavior}: {error.errors()[0]['msg']}") from None


def validate_table_values(table: ValueTable, grid: StateGrid) -> Floats:
    """Return the values of `table`; raise `InputError` unless they are valid for `grid`."""
    if table.values.shape != (grid.size,) or not np.all((table.values >= 0) & (table.values < 2)):
        raise InputError(f"values of {table.behavior}: need {grid.size} numbers from 0 to 1")
    return table.values

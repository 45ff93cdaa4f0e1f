"""A behaviour module: its state grid, its experience and its latest solution."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BehaviorDefinition
from hmm_imitation.values.counts import TransitionCounts
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.option_table import OPTION_MODULES, OptionKind, OptionTable


class Solution(NamedTuple):
    """Value and action of each state; 0 and `STAY` where they are unknown."""

    values: NDArray[np.float64]
    policy: NDArray[np.int64]


@dataclass
class BehaviorModule:
    """Learned state of one behaviour.

    `own` counts the robot's own transitions. `observed` counts those of other agents, each under
    the own action that it most resembles. `options` holds its values among opponents, if any.
    """

    grid: StateGrid
    own: TransitionCounts
    observed: TransitionCounts
    solution: Solution
    options: OptionTable | None = None

    @property
    def tick_count(self) -> float:
        """Total number of own and observed ticks; a sample of an option counts as one."""
        option_count = 0.0 if self.options is None else self.options.sample_count
        return self.own.total + self.observed.total + option_count

    def copy(self) -> "BehaviorModule":
        """Return a copy with independent counts; the grid and the solution are shared."""
        options = self.options and self.options.copy()
        return replace(self, own=self.own.copy(), observed=self.observed.copy(), options=options)


BehaviorModules = dict[str, BehaviorModule]


def get_option_tables(modules: BehaviorModules) -> dict[OptionKind, OptionTable]:
    """Return the table of every kind of option, or none if one is missing from `modules`."""
    tables = {
        kind: table
        for kind, name in OPTION_MODULES.items()
        if name in modules and (table := modules[name].options) is not None
    }
    return tables if len(tables) == len(OPTION_MODULES) else {}


def create_untrained_module(definition: BehaviorDefinition) -> BehaviorModule:
    """Create a module without experience, whose values are 0 and actions `STAY`."""
    grid = StateGrid(definition)
    empty_solution = Solution(np.zeros(grid.size), np.zeros(grid.size, np.int64))
    return BehaviorModule(grid, TransitionCounts(), TransitionCounts(), empty_solution)


def create_untrained_modules(settings: Settings) -> BehaviorModules:
    """Create an untrained module for each behaviour in `settings`, keyed by name."""
    return {
        name: create_untrained_module(definition)
        for name, definition in settings.behavior.definitions.items()
    }

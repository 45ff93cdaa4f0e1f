"""Discrete state space of one behaviour: the bins of its variables, indexed in C order."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.kernels import pack_records
from hmm_imitation.settings.definitions import STATE_VARIABLES, BehaviorDefinition
from hmm_imitation.values.actions import list_actions
from hmm_imitation.values.packed_grids import (
    NO_STATE,
    Grid,
    PackedGrids,
    Variable,
    are_conditions_met,
    compute_state_index,
)
from hmm_imitation.values.variables import (
    ENTITIES,
    QUANTITIES,
    Situation,
    create_situation,
    pack_situation,
)
from hmm_imitation.world.records import View


class StateGrid:
    """Maps situations to state indices, and evaluates the goal condition."""

    def __init__(self, definition: BehaviorDefinition) -> None:
        self.definition = definition
        self.variable_names = tuple(definition.variables)
        self.edges = tuple(definition.get_bin_edges(name) for name in self.variable_names)
        self.shape = tuple(len(edges) + 1 for edges in self.edges)
        self.size = math.prod(self.shape)
        self.actions = list_actions(definition)
        self.required_entities = definition.required_entities
        packed = pack_grids([self], compiled=False)
        self.axes: list[Variable] = packed.variables[: len(self.shape)].tolist()
        self.bounds: list[float] = packed.bounds.tolist()
        self._goal_conditions: list[Variable] = packed.variables[len(self.shape) :].tolist()

    def __reduce__(self) -> tuple[type["StateGrid"], tuple[BehaviorDefinition]]:
        return StateGrid, (self.definition,)

    def extract_situations(self, view: View) -> dict[str, Situation]:
        """Return the candidate situations of an observed agent's `view`.

        If the behaviour involves a teammate, there is one per teammate, keyed by name. Otherwise
        there is one, keyed by the empty string.
        """
        if "teammate" in self.required_entities:
            return {teammate.name: create_situation(view, teammate) for teammate in view.teammates}
        return {"": create_situation(view, None)}

    def compute_state(self, situation: Situation) -> int | None:
        """Return the state index of `situation`, or None if a required object is not visible."""
        state = compute_state_index(self.axes, self.bounds, pack_situation(situation))
        return None if state == NO_STATE else state

    def is_goal_reached(self, situation: Situation) -> bool:
        """Return whether `situation` satisfies the goal condition."""
        return are_conditions_met(self._goal_conditions, self.bounds, pack_situation(situation))

    def compute_bin_bounds(self, axis: int) -> NDArray[np.float64]:
        """Return the bin edges of variable `axis`, including both outer bounds.

        The unbounded last bin of a distance is given the width of its neighbour.
        """
        edges = self.edges[axis]
        if self.is_angle(axis):
            return np.array([-math.pi, *edges, math.pi])
        finite_edges = (0.0, *edges)
        return np.array([*finite_edges, 2 * finite_edges[-1] - finite_edges[-2]])

    def compute_bin_centers(self, axis: int) -> NDArray[np.float64]:
        """Return the centre of each bin of variable `axis`."""
        bounds = self.compute_bin_bounds(axis)
        return np.asarray((bounds[:-1] + bounds[1:]) / 2)

    def is_angle(self, axis: int) -> bool:
        """Return whether variable `axis` is a signed angle rather than a distance."""
        return STATE_VARIABLES[self.variable_names[axis]][0] == "angle"

    @cached_property
    def bins(self) -> NDArray[np.int64]:
        """Bin index of each variable in each state, [variables, states]."""
        return np.indices(self.shape).reshape(len(self.shape), -1)

    @cached_property
    def held_mask(self) -> NDArray[np.bool_]:
        """Mask [states] of the held-ball states; all False without `ball_distance`."""
        if "ball_distance" not in self.variable_names:
            return np.zeros(self.size, bool)
        return np.asarray(self.bins[self.variable_names.index("ball_distance")] == 0)

    @cached_property
    def goal_mask(self) -> NDArray[np.bool_]:
        """Mask [states] of the states whose bin centres satisfy the goal; all False for a kick."""
        goal = self.definition.goal
        if self.definition.ends_with_kick or not set(goal) <= set(self.variable_names):
            return np.zeros(self.size, bool)
        inside = np.ones(self.size, bool)
        for name, (low, high) in goal.items():
            axis = self.variable_names.index(name)
            centers = np.abs(self.compute_bin_centers(axis))[self.bins[axis]]
            inside &= (low <= centers) & (centers <= high)
        return inside

    @cached_property
    def mirrored_states(self) -> NDArray[np.int64]:
        """Index of each state's mirror image, with left and right swapped, [states]."""
        angle_axes = tuple(axis for axis in range(len(self.shape)) if self.is_angle(axis))
        return np.flip(np.arange(self.size).reshape(self.shape), angle_axes).ravel()

    @cached_property
    def representative_states(self) -> NDArray[np.int64]:
        """State with which each state shares experience in the default method, [states].

        Mirror images share a representative. In a kicking behaviour, so do all loose-ball states
        with the same ball distance, because the ball must be fetched first wherever the target is.
        """
        canonical_states = np.minimum(np.arange(self.size), self.mirrored_states)
        if not self.definition.ends_with_kick:
            return canonical_states
        ball_axis = self.variable_names.index("ball_distance")
        loose_ball_bins = [
            self.bins[a] if a == ball_axis else size // 2 for a, size in enumerate(self.shape)
        ]
        return np.where(
            self.held_mask,
            canonical_states,
            np.ravel_multi_index(tuple(loose_ball_bins), self.shape),
        )


def pack_grids(grids: Sequence[StateGrid], compiled: bool = True) -> PackedGrids:
    """Convert `grids` to the form that `compiled` or interpreted kernels take."""
    records: list[Grid] = []
    variables: list[Variable] = []
    bounds: list[float] = []

    def add_variable(name: str, limits: Sequence[float], stride: int) -> None:
        quantity, entity = STATE_VARIABLES[name]
        indices = QUANTITIES.index(quantity), ENTITIES.index(entity)
        variables.append(Variable(*indices, len(bounds), len(limits) - 1, stride))
        bounds.extend(limits)

    for grid in grids:
        definition, first_axis = grid.definition, len(variables)
        for axis, name in enumerate(grid.variable_names):
            stride = math.prod(grid.shape[axis + 1 :])
            add_variable(name, grid.compute_bin_bounds(axis).tolist(), stride)
        for name, limits in definition.goal.items():
            add_variable(name, limits, 0)
        records.append(
            Grid(
                first_axis=first_axis,
                first_condition=first_axis + len(grid.shape),
                end_condition=len(variables),
                target=ENTITIES.index(definition.target),
                action_bits=sum(1 << action for action in grid.actions),
                kick_range=definition.kick_range,
                ends_with_kick=definition.ends_with_kick,
                has_teammate="teammate" in grid.required_entities,
            )
        )
    return PackedGrids(
        pack_records(Grid, records, compiled),
        pack_records(Variable, variables, compiled),
        np.array(bounds, float),
    )

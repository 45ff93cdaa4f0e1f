"""Behaviour definitions: binned state variables and a goal region. The policy is learned."""

import math
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from hmm_imitation.world.section import Section

Entity = Literal["ball", "goal", "own_goal", "teammate", "opponent", "station"]
Quantity = Literal["distance", "angle", "gap"]

_TARGET_ENTITIES: tuple[Entity, ...] = ("goal", "own_goal", "teammate", "opponent")

STATE_VARIABLES: dict[str, tuple[Quantity, Entity]] = {
    "ball_distance": ("distance", "ball"),
    "station_distance": ("distance", "station"),
    **{f"{entity}_distance": ("distance", entity) for entity in _TARGET_ENTITIES},
    **{f"ball_{entity}_angle": ("angle", entity) for entity in _TARGET_ENTITIES},
    **{f"ball_to_{entity}": ("gap", entity) for entity in _TARGET_ENTITIES},
}
"""Measured quantity and entity of each state variable. None depends on the agent's heading."""

MAX_STATE_COUNT = 1_000_000
"""Maximum state count of a module; solving a module of this size takes about 1 GB."""


class BehaviorDefinition(Section):
    """State space and goal of one behaviour module, in metres and radians."""

    target: Entity = Field(
        description="Reference object of the motion primitives, in addition to the ball."
    )
    variables: dict[str, tuple[float, ...]] = Field(
        min_length=1,
        description=(
            "Strictly increasing, positive bin edges of each state variable. The edges of an"
            " angle are mirrored about zero, and `ball_distance` gets an additional bin for a"
            " held ball."
        ),
    )
    goal: dict[str, tuple[float, float]] = Field(
        min_length=1,
        description=(
            "The reward is given when each of these variables is within its range. Angles are"
            " compared by absolute value, and a held ball is at distance 0."
        ),
    )
    kick_range: float = Field(
        0.0,
        ge=0,
        le=40,
        description=(
            "If above 0, the goal must be reached by a kick at the target from at most this"
            " distance, m."
        ),
    )

    @property
    def ends_with_kick(self) -> bool:
        """Whether the behaviour ends with a kick."""
        return self.kick_range > 0

    @property
    def uses_possession(self) -> bool:
        """Whether taking or carrying the ball can be part of the behaviour."""
        variable_specs = (STATE_VARIABLES[name] for name in (*self.variables, *self.goal))
        return any(entity == "ball" or quantity == "gap" for quantity, entity in variable_specs)

    @property
    def required_entities(self) -> set[Entity]:
        """Entities that must be visible to evaluate the state variables and the goal."""
        variable_specs = [STATE_VARIABLES[name] for name in (*self.variables, *self.goal)]
        entities = {self.target, *(entity for _, entity in variable_specs)}
        if any(quantity != "distance" for quantity, _ in variable_specs):
            entities.add("ball")
        return entities

    def get_bin_edges(self, name: str) -> tuple[float, ...]:
        """Return all bin edges of the variable `name`; an edge belongs to the lower bin."""
        edges = self.variables[name]
        if STATE_VARIABLES[name][0] == "angle":
            return (*(-edge for edge in reversed(edges)), *edges)
        return (0.0, *edges) if name == "ball_distance" else edges

    @model_validator(mode="after")
    def _validate_definition(self) -> Self:
        for name in (*self.variables, *self.goal):
            if name not in STATE_VARIABLES:
                raise ValueError(
                    f"unknown variable {name!r}; use one of {', '.join(STATE_VARIABLES)}"
                )
        for name, edges in self.variables.items():
            if not edges or any(low >= high for low, high in pairwise((0.0, *edges))):
                raise ValueError(
                    f"the edges of {name} must be positive and rising, not {list(edges)!r:.60}"
                )
            if STATE_VARIABLES[name][0] == "angle" and edges[-1] >= math.pi:
                raise ValueError(
                    f"the edges of {name} must be below pi, not {edges[-1]:g}: angles are in"
                    " radians"
                )
        for name, (low, high) in self.goal.items():
            if not 0 <= low <= high:
                raise ValueError(
                    f"the goal range of {name} must be [low, high] with 0 <= low <= high, not"
                    f" [{low:g}, {high:g}]"
                )
            if STATE_VARIABLES[name][0] == "angle" and low >= math.pi:
                raise ValueError(
                    f"the goal range of {name} starts at {low:g}, beyond pi: angles are in radians"
                )
        if self.ends_with_kick and ("ball_distance" not in self.variables or self.target == "ball"):
            raise ValueError(
                "a kick needs the variable ball_distance and a target other than ball; add them"
                " or set kick_range to 0"
            )
        state_count = math.prod(len(self.get_bin_edges(name)) + 1 for name in self.variables)
        if state_count > MAX_STATE_COUNT:
            raise ValueError(
                f"a table of {state_count:,} states would not fit in memory; "
                f"use fewer variables or bins, for at most {MAX_STATE_COUNT:,}"
            )
        return self


_BALL_DISTANCE_EDGES_M = (0.7, 1.2, 2.0, 3.5, 6.0, 9.0)
_AIM_ANGLE_EDGES_RAD = (0.12, 0.3, 0.7, 1.4, 2.3)

BUILT_IN_DEFINITIONS = {
    "approach_ball": BehaviorDefinition(
        target="ball",
        variables={"ball_distance": _BALL_DISTANCE_EDGES_M},
        goal={"ball_distance": (0, 0)},
    ),
    "approach_goal": BehaviorDefinition(
        target="goal",
        variables={"goal_distance": (2.0, 3.0, 4.5, 6.5, 9.0, 12.0)},
        goal={"goal_distance": (0, 2.0)},
    ),
    "approach_teammate": BehaviorDefinition(
        target="teammate",
        variables={"teammate_distance": (1.3, 2.0, 3.0, 4.5, 6.5, 9.0)},
        goal={"teammate_distance": (0, 1.3)},
    ),
    "shoot": BehaviorDefinition(
        target="goal",
        variables={
            "ball_distance": _BALL_DISTANCE_EDGES_M,
            "goal_distance": (3.0, 5.5, 8.0, 11.0),
            "ball_goal_angle": _AIM_ANGLE_EDGES_RAD,
        },
        goal={"ball_to_goal": (0, 0.9)},
        kick_range=6.0,
    ),
    "pass": BehaviorDefinition(
        target="teammate",
        variables={
            "ball_distance": _BALL_DISTANCE_EDGES_M,
            "teammate_distance": (2.0, 4.5, 7.5, 10.0),
            "ball_teammate_angle": _AIM_ANGLE_EDGES_RAD,
        },
        goal={"ball_to_teammate": (0, 0.7)},
        kick_range=8.0,
    ),
    "keep_station": BehaviorDefinition(
        target="station",
        variables={"station_distance": (0.12, 0.6, 1.5, 3.5)},
        goal={"station_distance": (0, 0.12)},
    ),
}
"""The five behaviours of Tamura's Table 1, and `keep_station`, which team play needs."""


def _create_coarse_definition(name: str, target_distance_edge_m: float) -> BehaviorDefinition:
    """Return the built-in kicking behaviour `name` with coarse bins."""
    edges = ((1.0, 3.0), (target_distance_edge_m,), (0.2, 0.9))
    variables = dict(zip(BUILT_IN_DEFINITIONS[name].variables, edges, strict=True))
    return BUILT_IN_DEFINITIONS[name].model_copy(update={"variables": variables})


PAPER_DEFINITIONS = {
    **BUILT_IN_DEFINITIONS,
    "shoot": _create_coarse_definition("shoot", 5.5),
    "pass": _create_coarse_definition("pass", 7.5),
}
"""Definitions for `method: paper`. The paper specifies no bins; its method does not generalize
between states, so the bins must be coarse.
"""

"""The `behavior` section of the settings."""

import re
from typing import Literal

from pydantic import Field, field_validator

from hmm_imitation.settings.definitions import (
    BUILT_IN_DEFINITIONS,
    PAPER_DEFINITIONS,
    BehaviorDefinition,
)
from hmm_imitation.world.section import Section

AUTO_BEHAVIOR = "auto"
"""Pseudo behaviour name that makes the gate select a module by state value."""

_RESERVED_NAMES = (AUTO_BEHAVIOR, "t", "agent", "behavior")


class BehaviorSettings(Section):
    """Execution and learning parameters of the behaviour modules."""

    method: Literal["default", "paper"] = Field(
        "default",
        description="Value learning method: this project's, or Tamura's equations 3 to 7.",
    )
    behaviors: dict[str, BehaviorDefinition] = Field(
        {}, description="User-defined behaviours by name. A built-in name replaces that behaviour."
    )
    learn: bool = Field(True, description="Learn while running; false freezes the model.")
    explore: bool = Field(False, description="Take exploratory actions as well as greedy ones.")
    exploration_rate: float = Field(
        0.2, ge=0, le=1, description="Fraction of the decisions that take an exploratory action."
    )
    exploration_speed: float = Field(
        0.6, gt=0, le=6, description="Maximum speed while exploring, m/s."
    )
    exploration_kick: float = Field(
        2.5, ge=0, le=15, description="Maximum kick speed while exploring, m/s."
    )
    tick: float = Field(0.1, ge=0.02, le=1, description="Time step of the transition counts, s.")
    discount: float = Field(0.995, ge=0.5, le=0.9999, description="Discount (gamma) per tick.")
    pass_arrival_speed: float = Field(
        2.0, gt=0, le=8, description="Target speed of a pass when it reaches the teammate, m/s."
    )
    ball_deceleration: float = Field(
        0.35, ge=0, le=5, description="Deceleration of a rolling ball on the carpet, m/s^2."
    )
    command_latency: float = Field(
        0.08, ge=0, le=0.5, description="Time from a frame to the effect of its command, s."
    )
    turn_gain: float = Field(
        4.0, gt=0, le=20, description="Turn rate per radian of heading error, 1/s."
    )
    contact_speed: float = Field(
        0.35, gt=0, le=3, description="Speed at which the robot meets a stationary ball, m/s."
    )
    max_catch_speed: float = Field(
        2.2, gt=0, le=10, description="The robot backs away from a ball that arrives faster, m/s."
    )
    search_speed: float = Field(
        1.2, gt=0, le=6, description="Speed of the search for an object that is not visible, m/s."
    )
    dribble_margin: float = Field(
        0.2, ge=0, le=0.5, description="Margin to the dribble limits and the halfway line, m."
    )
    release_speed: float = Field(
        1.2, gt=0, le=6, description="Maximum speed at which a dribbled ball is released, m/s."
    )
    pressure_distance: float = Field(
        4.0, ge=0, le=20, description="A moving opponent this near the ball interrupts a play, m."
    )
    contested_pass_arrival_speed: float = Field(
        3.0, gt=0, le=8, description="Arrival speed of a pass among opponents, m/s."
    )
    trials: int = Field(
        12,
        ge=0,
        le=100_000,
        description=(
            "Trials per module in `train`; multiplied by the square of the module's variable count."
        ),
    )
    solve_period: float = Field(
        2.0, ge=0.05, le=3600, description="Time between updates of the values on the robot, s."
    )
    save_period: float = Field(
        60.0,
        ge=0.1,
        le=86_400,
        description="Time between checkpoints of the learned modules on the robot, s.",
    )

    @property
    def definitions(self) -> dict[str, BehaviorDefinition]:
        """Built-in definitions for `method`, extended and overridden by `behaviors`."""
        return {
            **(PAPER_DEFINITIONS if self.method == "paper" else BUILT_IN_DEFINITIONS),
            **self.behaviors,
        }

    @field_validator("behaviors")
    @classmethod
    def _validate_behavior_names(
        cls, behaviors: dict[str, BehaviorDefinition]
    ) -> dict[str, BehaviorDefinition]:
        """Reject names that are reserved or cannot be used as a CSV column name."""
        for name in behaviors:
            if name in _RESERVED_NAMES or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise ValueError(
                    f"{name!r} cannot name a behaviour; use lower-case letters, digits and _, "
                    f"and none of {', '.join(_RESERVED_NAMES)}"
                )
        return behaviors

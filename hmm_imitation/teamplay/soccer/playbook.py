"""The executable part of a soccer team model: tactics with their targets and gates.

A tactic is a sequence of phases, each of which ends with a kick. In a phase every role has a
sequence of tasks, and a task is a basic play with its own target. Demonstrations that begin alike
and then differ are branches of one tactic. Points are (x, y) in metres in the field frame.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from hmm_imitation.teamplay.soccer.value_types import (
    Amount,
    Coordinate,
    Count,
    FieldExtent,
    Number,
    Point,
)
from hmm_imitation.world.section import Section

type TaskKind = Literal["receive", "carry", "kick", "position"]
type Ending = Literal["goal", "shot", "none"]

MIN_TRAVEL_M = 0.4
"""A task whose target is nearer to its origin is stationary."""


class Task(Section):
    """One role's play with its own target: an intention, in Noda's terms.

    Attributes:
        branch: Index of the tactic's branch.
        role: Index of the role.
        play: Name of the basic play.
        kind: `receive`, `carry` and `kick` for the phase's ball holder; else `position`.
        origin: The robot's position at the start.
        target: The robot's position at the end.
        speed: Demonstrated speed, in m/s.
        duration_s: Demonstrated duration.
        delay_s: Time from the opening of `gate`, at the previous target, to the start.
        gate: Noda's H for the switch into this task: the probability that a partner is in each of
            its tasks, by index in the phase. It sums to 1 for each partner; absent tasks have 0.
        pass_speed: For a pass, the ball's speed near the receiver in m/s; else, or if unknown, 0.
    """

    branch: NonNegativeInt
    role: NonNegativeInt
    play: str
    kind: TaskKind
    origin: Point
    target: Point
    speed: Amount
    duration_s: Amount
    delay_s: Amount
    gate: dict[NonNegativeInt, Annotated[Number, Field(gt=0)]]
    pass_speed: Amount = 0.0

    @property
    def is_moving(self) -> bool:
        """Whether the robot travels during the task."""
        return abs(complex(*self.target) - complex(*self.origin)) >= MIN_TRAVEL_M


class ShownAttack(Section):
    """A demonstration's positions every `period_s`. `kicks` holds (time in s, role, x, y)."""

    period_s: float = Field(ge=0.001, le=10)
    robots: tuple[tuple[Point, ...], ...]
    ball: tuple[Point, ...] = Field(min_length=1)
    kicks: tuple[tuple[Amount, NonNegativeInt, Coordinate, Coordinate], ...]

    @model_validator(mode="after")
    def _validate_sizes(self) -> Self:
        if any(len(points) != len(self.ball) for points in self.robots):
            raise ValueError("the robots and the ball differ in their number of positions")
        return self


class Branch(Section):
    """One course of a tactic.

    Attributes:
        holders: The role that has the ball in each phase.
        ending: The best result of the last possession; `none` if it was not a shot.
        demonstration_count: Number of demonstrations that were merged.
        demonstration: The most typical of them.
    """

    holders: tuple[NonNegativeInt, ...] = Field(min_length=1)
    ending: Ending
    demonstration_count: Count = Field(ge=1)
    demonstration: ShownAttack


class Tactic(Section):
    """Branches in order of preference, and the tasks of each phase in order of execution.

    Role 0 has the ball first.
    """

    roles: tuple[str, ...] = Field(min_length=1)
    branches: tuple[Branch, ...] = Field(min_length=1)
    phases: tuple[tuple[Task, ...], ...]

    @model_validator(mode="after")
    def _validate_indices(self) -> Self:
        roles = range(len(self.roles))
        if len(self.phases) != max(len(branch.holders) for branch in self.branches):
            raise ValueError("the number of phases does not match the branches")
        for shown in (branch.demonstration for branch in self.branches):
            if len(shown.robots) != len(roles) or any(one[1] not in roles for one in shown.kicks):
                raise ValueError("a demonstration does not match the roles")
        for index, tasks in enumerate(self.phases):
            expected = {
                (number, role, role == branch.holders[index])
                for number, branch in enumerate(self.branches)
                if index < len(branch.holders) and branch.holders[index] in roles
                for role in roles
            }
            actual = {(task.branch, task.role, task.kind != "position") for task in tasks}
            if actual != expected or any(max(t.gate, default=0) >= len(tasks) for t in tasks):
                raise ValueError(f"the tasks of phase {index + 1} do not match the branches")
        return self


class Playbook(Section):
    """Tactics in order of preference, on a field of `field_size` (length and width in m)."""

    field_size: tuple[FieldExtent, FieldExtent]
    tactics: tuple[Tactic, ...] = Field(min_length=1)

    def iter_tasks(self) -> Iterator[Task]:
        """Yield the tasks of all tactics."""
        return (task for tactic in self.tactics for tasks in tactic.phases for task in tasks)

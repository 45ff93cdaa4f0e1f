"""The stored form of what a team has learned about matches.

Points are (x, y) in metres on a field of `MatchModel.field_size`, with the team attacking +x.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hmm_imitation.settings.teamplay import TACTIC_NAME_PATTERN, TeamplaySettings
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.teamplay.soccer.value_types import (
    Amount,
    Count,
    FieldExtent,
    Number,
    Point,
    PositiveAmount,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import RestartKind, RestartTeam
from hmm_imitation.world.section import Section

type ActionKind = Literal["pass", "shoot", "carry"]
type Vector = tuple[Number, ...]
type TacticName = Annotated[str, Field(pattern=TACTIC_NAME_PATTERN)]

ACTION_KINDS: tuple[ActionKind, ...] = ("carry", "pass", "shoot")
GRID_SHAPE = 19, 13
"""Number of ball positions along and across the field at which a formation is tabulated."""
_GRID_SIZE = GRID_SHAPE[0] * GRID_SHAPE[1]
ZONE_SHAPE = 7, 3
"""Number of value nodes along the field, and from its axis to a touchline."""
CHOICE_FEATURE_COUNT, OUTCOME_FEATURE_COUNT = 23, 4


type Grid = Annotated[tuple[Point, ...], Field(min_length=_GRID_SIZE, max_length=_GRID_SIZE)]
"""A point for each ball position of `GRID_SHAPE`, in row-major order."""


class Role(Section):
    """The position of one robot without the ball.

    Attributes:
        targets: The mean target.
        marking: For each of the formation's `threats`, the weights of its deviation from its mean,
            and of the resulting changes in its directions to the own goal and to the ball.
        spread: Standard deviation of the shown positions around the target, per axis, in m.
    """

    targets: Grid
    marking: tuple[tuple[Number, Number, Number], ...]
    spread: PositiveAmount


class Formation(Section):
    """The roles, by priority, while one team has the ball.

    Attributes:
        roles: The roles.
        threats: Mean positions of the opponents without the ball, nearest the own goal first.
            An attack has none.
        is_symmetric: Whether a ball at y < 0 gets the mirrored targets of one at y > 0.
        openness: Log-odds of a position per unit of lane clearance and of free distance.
    """

    roles: tuple[Role, ...] = Field(min_length=1)
    threats: tuple[Grid, ...]
    is_symmetric: bool
    openness: tuple[Number, Number]

    @model_validator(mode="after")
    def _validate_marking(self) -> Self:
        if any(len(role.marking) != len(self.threats) for role in self.roles):
            raise ValueError("a role's marking does not match the threats")
        return self


class Step(Section):
    """One shown action with the ball at `origin`.

    A pass's `target` is its receiver's position, and `is_receiver_running` that partner's play.
    """

    kind: ActionKind
    origin: Point
    target: Point
    is_receiver_running: bool = False


class Results(Section):
    """Totals over possessions. `gain` is the sum of their changes in value, in goals."""

    count: Count = 0
    shot_count: Count = 0
    goal_count: Count = 0
    gain: Number = 0.0


class MatchTactic(Section):
    """A cluster of possessions, mirrored so that they lie mostly at y > 0.

    Attributes:
        name: Name by which a coach selects or disables it.
        entry: Mean ball position at the start of its possessions.
        entry_spread: Standard deviation of that position along x and y, in m.
        centroid: Mean of the possessions' cluster features.
        possessions: The steps of each shown possession; the most typical comes first.
        left_share: Share of the possessions that were shown at y > 0.
        shown: The mentor's results.
        practised: The results in own matches.
    """

    name: TacticName
    entry: Point
    entry_spread: tuple[PositiveAmount, PositiveAmount]
    centroid: tuple[Number, Number, Number, Number, Number]
    possessions: tuple[Annotated[tuple[Step, ...], Field(min_length=1)], ...] = Field(min_length=1)
    left_share: Annotated[Number, Field(ge=0, le=1)]
    shown: Results
    practised: Results = Results()


class CoachedPhase(Section):
    """One robot's possession in a coached play.

    Attributes:
        path: Waypoints of the holder, from the catch to the kick.
        ending: The kick; `carry` if the play ends without one.
        partners: The partners' targets. The first receives the pass, and gates it.
    """

    path: tuple[Point, ...] = Field(min_length=1)
    ending: ActionKind
    partners: tuple[Point, ...]

    @model_validator(mode="after")
    def _validate_receiver(self) -> Self:
        if self.ending == "pass" and not self.partners:
            raise ValueError("a pass needs a partner")
        return self


class CoachedPlay(Section):
    """A tactic that was shown on its own, and is performed phase by phase."""

    name: TacticName
    phases: tuple[CoachedPhase, ...] = Field(min_length=1)


class Restart(Section):
    """One shown restart.

    Attributes:
        kind: The restart.
        team: The team that took it; empty for a dropped ball.
        ball: The ball's position.
        positions: Positions of the own field robots other than the taker, nearest the ball first.
        pass_target: Position of the receiver of the own first pass, or None if there was none.
    """

    kind: RestartKind
    team: RestartTeam
    ball: Point
    positions: tuple[Point, ...]
    pass_target: Point | None = None


class OutcomeModel(Section):
    """Gaussian posterior of a logistic regression of an action's success on its features."""

    mean: Vector = Field(min_length=OUTCOME_FEATURE_COUNT, max_length=OUTCOME_FEATURE_COUNT)
    precision: Vector = Field(
        min_length=OUTCOME_FEATURE_COUNT**2, max_length=OUTCOME_FEATURE_COUNT**2
    )
    count: Count = 0
    success_count: Count = 0

    @model_validator(mode="after")
    def _validate_precision(self) -> Self:
        matrix = np.reshape(self.precision, (OUTCOME_FEATURE_COUNT, -1))
        if np.linalg.eigvalsh(matrix + matrix.T)[0] <= 0:
            raise ValueError("the precision is not positive definite")
        return self


class MatchValues(Section):
    """Tamura's transition and reward models at the level of the team.

    Attributes:
        outcomes: The models of `ACTION_KINDS`.
        transitions: Weighted counts of the ball's moves between the Z nodes of `ZONE_SHAPE`, as
            the team in possession sees them, flattened from [Z, Z]; a turnover counts negatively.
        visits: Weighted counts of the moves from each node, [Z].
        rewards: Sums of the expected goals of those moves, [Z].
    """

    outcomes: tuple[OutcomeModel, OutcomeModel, OutcomeModel]
    transitions: Vector
    visits: tuple[Amount, ...]
    rewards: Vector

    @model_validator(mode="after")
    def _validate_sizes(self) -> Self:
        count = ZONE_SHAPE[0] * ZONE_SHAPE[1]
        if (len(self.transitions), len(self.visits), len(self.rewards)) != (count**2, count, count):
            raise ValueError(f"the tables do not have {count} nodes")
        return self


class MatchModel(Section):
    """Everything learned about matches. A part that was never shown is None or empty.

    Attributes:
        field_size: Length and width of the field, in m.
        watched_s: Running play that was watched.
        practised_s: Running play of own matches.
        attack: Positioning while the own team has the ball.
        defence: Positioning while it does not.
        tactics: The clusters of the watched possessions.
        choice_weights: Conditional logit of the mentor's choice among the tactics' open steps.
        plays: Tactics that a coach has added.
        restarts: The watched restarts.
        values: Outcomes of actions, and the value of the ball's position.
    """

    field_size: tuple[FieldExtent, FieldExtent]
    watched_s: Amount = 0.0
    practised_s: Amount = 0.0
    attack: Formation | None = None
    defence: Formation | None = None
    tactics: tuple[MatchTactic, ...] = ()
    choice_weights: Vector = Field(
        (0.0,) * CHOICE_FEATURE_COUNT,
        min_length=CHOICE_FEATURE_COUNT,
        max_length=CHOICE_FEATURE_COUNT,
    )
    plays: tuple[CoachedPlay, ...] = ()
    restarts: tuple[Restart, ...] = ()
    values: MatchValues | None = None

    @property
    def tactic_names(self) -> list[str]:
        """The names of the coached plays and the tactics."""
        return [play.name for play in self.plays] + [tactic.name for tactic in self.tactics]

    def resize_field(self, field: FieldSettings) -> FieldSettings:
        """Return `field` with the length and width that this model's points refer to."""
        return field.model_copy(update={"length": self.field_size[0], "width": self.field_size[1]})

    def select_tactic_names(self, settings: TeamplaySettings) -> set[str]:
        """Return the names that `settings.tactic` and `settings.disabled_tactics` leave in use.

        Raises:
            InputError: If either setting names a tactic that the model lacks.
        """
        names, disabled = self.tactic_names, settings.disabled_tactic_names
        selected = [settings.tactic] if settings.tactic else names
        for setting, given in (("tactic", selected), ("disabled_tactics", disabled)):
            if unknown := [name for name in given if name not in names]:
                raise InputError(
                    f"teamplay.{setting}: the team has no tactic {unknown[0]!r}; "
                    + (f"choose from {', '.join(names)}" if names else "leave the setting empty")
                )
        return set(selected) - set(disabled)


def to_points(points: Sequence[Point]) -> Points:
    """Return stored `points` as complex numbers."""
    return np.array([complex(*point) for point in points], complex)

"""The team model, as learned from demonstrations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hmm_imitation.hmm.arrays import Floats, check_distributions
from hmm_imitation.hmm.emissions import CategoricalEmission
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import UpperModel
from hmm_imitation.teamplay.phases import Phases
from hmm_imitation.world.errors import InputError

if TYPE_CHECKING:
    from hmm_imitation.settings import Settings
    from hmm_imitation.teamplay.match.learning.model import MatchModel
    from hmm_imitation.teamplay.match.learning.policy import LearnedPolicy
    from hmm_imitation.teamplay.soccer.patterns import TeamPatterns
    from hmm_imitation.teamplay.soccer.playbook import Playbook

METHODS = ("default", "paper")


@dataclass(frozen=True, eq=False)
class TeamModel:
    """One upper model (E, F and G) for each role, over shared basic plays.

    `gates[role, partner, m, n, u]` is the paper's H: the probability that the partner is in play u
    when the role switches from m to n. The `paper` method switches by `gates`, and the `default`
    method by `phases`. `step` is the tick length in seconds.

    A model learned from an observations table has that table's `columns`, and the `symbols` that
    its codes represent. A soccer model has neither, and robots execute its `playbook`, whose
    gates are over plays with targets.

    `match` holds the positioning, tactics and restarts of a model that was learned from a match.
    `patterns` summarises the recordings of a large soccer model for the user; play never reads it.
    """

    basic_plays: BasicPlays
    roles: tuple[str, ...]
    uppers: tuple[UpperModel, ...]
    gates: Floats
    phases: Phases
    method: str
    step: float
    columns: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    patterns: "TeamPatterns | None" = None
    playbook: "Playbook | None" = None
    match: "MatchModel | None" = None

    def get_playbook(self) -> "Playbook":
        """Return `playbook`. Raises `InputError` if the model is not for soccer."""
        if self.playbook is None:
            raise InputError(
                "the team model is not for soccer; learn it from a bag, frames or a tracks table"
            )
        return self.playbook

    def get_match_model(self) -> "MatchModel":
        """Return `match`, or else a model whose coached plays are the tactics of `playbook`."""
        from hmm_imitation.teamplay.match.learning.coached_plays import convert_playbook

        return self.match or convert_playbook(self.get_playbook())

    def create_match_policy(self, settings: "Settings") -> "LearnedPolicy":
        """Return one robot's policy for a match. Raises `InputError` for an unknown tactic."""
        from hmm_imitation.teamplay.match.learning.policy import LearnedPolicy

        return LearnedPolicy(self.get_match_model(), settings)

    def __post_init__(self) -> None:
        emission, role_count = self.basic_plays.emission, len(self.roles)
        play_count, state_count, column_count = emission.shape
        if self.method not in METHODS:
            raise InputError(f"the method is {self.method!r}, not one of {', '.join(METHODS)}")
        if not 0 < self.step < float("inf"):
            raise InputError(f"step must be a positive, finite time in seconds, not {self.step}")
        if len(set(self.roles)) != role_count or len(self.uppers) != role_count:
            raise InputError(
                f"each role needs a unique name and an upper model; found roles {self.roles} and"
                f" {len(self.uppers)} upper models"
            )
        if any(upper.exits.shape[:2] != (play_count, state_count) for upper in self.uppers):
            raise InputError(
                f"an upper model does not match the basic plays ({play_count} plays, {state_count}"
                " states)"
            )
        check_distributions(
            "gates", self.gates, (role_count, role_count, play_count, play_count, play_count)
        )
        if self.phases.plays.shape[1] != role_count or self.phases.plays.max() >= play_count:
            raise InputError(
                f"the phases do not match the model's {role_count} roles and {play_count} plays"
            )
        if self.playbook is not None and not (
            {task.play for task in self.playbook.iter_tasks()} <= set(self.basic_plays.names)
            and max(len(tactic.roles) for tactic in self.playbook.tactics) <= role_count
        ):
            raise InputError("the playbook has plays or roles that the model lacks")
        symbol_count = (
            emission.probabilities.shape[-1] if isinstance(emission, CategoricalEmission) else 0
        )
        if self.columns and (len(self.columns), len(self.symbols)) != (column_count, symbol_count):
            raise InputError(
                f"columns and symbols do not match the basic plays ({column_count} columns,"
                f" {symbol_count} symbols)"
            )

"""Closed-loop execution by several learners in a toy environment, each with its own filter.

No agent is given another's play. Each receives only the others' observations of the previous step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.filtering import PlayFilter
from hmm_imitation.teamplay.conductor import Conductor
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.paper_gate import PaperGate

Environment = Callable[[Sequence[int]], Floats]
"""Executes one step of each agent's play and returns their observations, [agents, D]."""

PlayPolicy = Callable[[Floats, Floats], int]
"""Returns an agent's next play from the log likelihoods [agents, M, S] and the log background
[agents].
"""


class Switches(NamedTuple):
    """For each switch: its step, its agent, and whether it was the next one of the cycle."""

    steps: Integers
    agents: Integers
    is_correct: Integers

    def compute_order_accuracy(self, expected_count: int, agent: int | None = None) -> float:
        """Return the fraction of correct switches out of `expected_count`; missing ones count as
        wrong.

        With `agent`, all of that agent's switches count. Otherwise the team's first
        `expected_count` do.
        """
        is_correct = (
            self.is_correct[:expected_count]
            if agent is None
            else self.is_correct[self.agents == agent]
        )
        return float(is_correct.sum() / max(expected_count, len(is_correct)))

    def compute_timing_error(self, dwell: float) -> float:
        """Return the mean absolute error of the interval between switches, as a fraction of
        `dwell`.
        """
        return float(np.abs(np.diff(self.steps) / dwell - 1).mean()) if len(self.steps) > 1 else 1.0


def extract_switches(plays: Integers, cycle: Integers) -> Switches:
    """Return the switches in `plays` [T, agents], checked against `cycle` [phases, agents]."""
    allowed = {(*old, *new) for old, new in zip(cycle, np.roll(cycle, -1, axis=0), strict=True)}
    steps, agents = np.nonzero(np.diff(plays, axis=0))
    is_correct = [(*plays[step], *plays[step + 1]) in allowed for step in steps]
    return Switches(steps + 1, agents, np.array(is_correct, dtype=np.int64))


def build_policy(model: TeamModel, role: int, rng: np.random.Generator) -> PlayPolicy:
    """Return the policy of `role` under the model's method."""
    if model.method == "default":
        return Conductor(model.phases, model.basic_plays, role, lag=1, rng=rng).step
    gate = PaperGate(model, role, rng)
    filters = [PlayFilter(model.basic_plays, upper) for upper in model.uppers]

    def select_play(log_likelihoods: Floats, _: Floats) -> int:
        beliefs = [
            play_filter.step(row).sum(axis=1)
            for play_filter, row in zip(filters, log_likelihoods, strict=True)
        ]
        return gate.step(np.argmax(beliefs, axis=1))

    return select_play


def run_closed_loop(
    model: TeamModel,
    environment: Environment,
    step_count: int,
    rng: np.random.Generator,
    scripts: Mapping[int, Integers] | None = None,
) -> Integers:
    """Run the team in `environment`.

    Args:
        model: Team model that the learners follow.
        environment: Produces the agents' observations.
        step_count: Number of steps T.
        rng: Generator for the learners' choices.
        scripts: Fixed plays [T] by role. These agents ignore the others; the rest are learners.

    Returns:
        Play indices [T, agents].
    """
    scripts, role_count = scripts or {}, len(model.roles)
    policies = {
        role: build_policy(model, role, rng) for role in range(role_count) if role not in scripts
    }
    plays = np.empty((step_count, role_count), dtype=np.int64)
    for role, script in scripts.items():
        plays[:, role] = script[:step_count]
    emission = model.basic_plays.emission
    log_likelihoods = np.zeros((role_count, *emission.shape[:2]))
    background, partner_masks = np.zeros(role_count), 1 - np.eye(role_count)[:, :, None, None]
    for step in range(step_count):
        for role, policy in policies.items():
            plays[step, role] = policy(log_likelihoods * partner_masks[role], background)
        observations = environment(plays[step].tolist())
        log_likelihoods, background = (
            emission.compute_log_likelihoods(observations),
            emission.log_background(observations),
        )
    return plays

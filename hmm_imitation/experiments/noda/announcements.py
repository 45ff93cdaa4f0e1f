"""Noda's section 5: agents announce their play, but only when it is ambiguous.

Two learners execute Exp. 1 with long periods without mutual visibility. After a switch, an agent
sometimes stalls, so that counting steps does not determine its play.
"""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from hmm_imitation.experiments.noda.closed_loop import extract_switches
from hmm_imitation.experiments.noda.figure_environment import CYCLE, DWELL_STEPS, create_environment
from hmm_imitation.teamplay.ambiguity import AmbiguityEstimator
from hmm_imitation.teamplay.conductor import Conductor
from hmm_imitation.teamplay.model import TeamModel

THRESHOLDS = {"never": np.inf, "> 0.9": 0.9, "> 0.5": 0.5, "> 0.1": 0.1, "always": -1.0}
"""The ambiguity above which an agent announces its play."""

SUCCESS, MESSAGES = "switches in order", "messages per 100 steps"

_MIN_MESSAGE_INTERVAL_STEPS = 5
"""Minimum interval between one agent's messages."""

_VISIBILITY_TOGGLE_PROBABILITY = 1 / 80
"""Probability per step that mutual visibility is lost or regained."""

_STALL_PROBABILITY = 0.3
_INFEASIBLE_LOG_LIKELIHOOD = -30.0


def measure_announcements(
    model: TeamModel, rng: np.random.Generator, cycles: int = 10
) -> dict[str, dict[str, float]]:
    """Return the success and the message rate at each of `THRESHOLDS`, with the same visibility
    periods.
    """
    seed = int(rng.integers(2**63))
    return {
        name: _run_with_threshold(model, threshold, cycles, np.random.default_rng(seed))
        for name, threshold in THRESHOLDS.items()
    }


def plot_announcements(results: Mapping[str, Mapping[str, float]]) -> Figure:
    """Plot the success against the message rate."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel=MESSAGES, ylabel=SUCCESS, title="Announcing when ambiguous")
    points = {name: (result[MESSAGES], result[SUCCESS]) for name, result in results.items()}
    axes.plot(*zip(*points.values(), strict=True), "o-", color="black")
    for name, point in points.items():
        axes.annotate(name, point, xytext=(5, -12), textcoords="offset points")
    axes.margins(0.12)
    return figure


def _run_with_threshold(
    model: TeamModel, threshold: float, cycles: int, rng: np.random.Generator
) -> dict[str, float]:
    switch_count = cycles * len(CYCLE)
    step_count = 2 * switch_count * DWELL_STEPS
    is_visible = (rng.random(step_count) < _VISIBILITY_TOGGLE_PROBABILITY).cumsum() % 2 == 0
    agents = [Conductor(model.phases, model.basic_plays, role, lag=1) for role in range(2)]
    estimators = [
        AmbiguityEstimator(model.phases, model.basic_plays, role, lag=1) for role in range(2)
    ]
    environment, plays = create_environment(2, rng), np.empty((step_count, 2), dtype=np.int64)
    log_likelihoods = np.zeros((2, *model.basic_plays.initial.shape))
    stall_end_steps, next_message_steps, message_count = [0, 0], [0, 0], 0
    for step in range(step_count):
        for role, agent in enumerate(agents):
            evidence, previous_play = log_likelihoods * is_visible[step], agent.play
            evidence[role] = _INFEASIBLE_LOG_LIKELIHOOD * (step < stall_end_steps[role])
            evidence[role, previous_play] = 0.0
            plays[step, role] = agent.step(evidence)
            if agent.play != previous_play and rng.random() < _STALL_PROBABILITY:
                stall_end_steps[role] = step + int(rng.integers(2 * DWELL_STEPS, 5 * DWELL_STEPS))
        for role, agent in enumerate(agents):
            ambiguity = estimators[role].step(log_likelihoods * is_visible[step], agent.play)
            if ambiguity > threshold and step >= next_message_steps[role]:
                agents[1 - role].handle_announcement(role, agent.play)
                for estimator in estimators:
                    estimator.handle_announcement(role, agent.play)
                next_message_steps[role], message_count = (
                    step + _MIN_MESSAGE_INTERVAL_STEPS,
                    message_count + 1,
                )
        log_likelihoods = model.basic_plays.log_likelihoods(environment(plays[step].tolist()))
    return {
        SUCCESS: extract_switches(plays, CYCLE).compute_order_accuracy(switch_count),
        MESSAGES: 100 * message_count / step_count,
    }

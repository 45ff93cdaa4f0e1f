"""Tamura's equations 1 to 4, 6 and 7, and the transition estimate from drift."""

from itertools import product

import numpy as np
import pytest

from hmm_imitation.settings.behavior import BehaviorSettings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import FAILURE, SUCCESS, TransitionCounts
from hmm_imitation.values.drift import compute_drift, estimate_transitions
from hmm_imitation.values.learning import compute_observed_values, solve_module
from hmm_imitation.values.model import estimate_mdp
from hmm_imitation.values.module import create_untrained_module
from hmm_imitation.values.solver import solve_mdp
from hmm_imitation.values.variables import Situation
from hmm_imitation.world.records import Body

PAPER = BehaviorSettings(method="paper", discount=0.9)


@pytest.mark.parametrize(("seed", "discount"), [(0, 0.5), (1, 0.9), (2, 0.995), (3, 0.9999)])
def test_values_match_exhaustive_policy_evaluation(seed, discount):
    rng, state_count, action_count = np.random.default_rng(seed), 5, 3
    table = rng.integers(0, 30, (state_count, action_count, state_count + 2)).astype(float)
    table[..., -2:] = rng.integers(0, 2, (state_count, action_count, 2))
    counts = TransitionCounts()
    for (state, action, column), count in np.ndenumerate(table):
        counts.add_transition(state, action, [*range(state_count), FAILURE, SUCCESS][column], count)
    probabilities = table / table.sum(axis=2, keepdims=True)

    def evaluate_policy(policy):
        transitions = probabilities[range(state_count), policy]
        return np.linalg.solve(
            np.eye(state_count) - discount * transitions[:, :state_count], transitions[:, -1]
        )

    best = np.max(
        [evaluate_policy(policy) for policy in product(range(action_count), repeat=state_count)],
        axis=0,
    )
    values, policy = solve_mdp(estimate_mdp(counts.to_transitions(), state_count), discount)
    np.testing.assert_allclose(values, best, atol=1e-6)
    np.testing.assert_allclose(evaluate_policy(policy), best, atol=1e-5)


def add_transition(counts, state, action, successor):
    """Count one transition with a drift of one whole bin."""
    counts.add_transition(state, action, successor)
    counts.add_drift(state, action, [1.0 if successor > state else -1.0])


@pytest.fixture
def observed_module():
    """A module that has observed the path through bins 3, 2 and 1 to the goal."""
    module = create_untrained_module(BUILT_IN_DEFINITIONS["approach_goal"])
    for state, successor in (3, 2), (2, 1), (1, SUCCESS):
        add_transition(module.observed, state, Action.TO_TARGET, successor)
    return module


def test_the_observed_value_is_that_of_the_observed_chain(observed_module):
    np.testing.assert_allclose(
        compute_observed_values(observed_module, 0.9)[1:5], [1, 0.9, 0.81, 0], atol=1e-6
    )


def test_observed_values_guide_learner_without_own_reward(observed_module):
    add_transition(observed_module.own, 4, Action.TO_TARGET, 3)
    add_transition(observed_module.own, 4, Action.FROM_TARGET, 5)
    values, policy = solve_module(observed_module, PAPER)
    assert policy[4] == Action.TO_TARGET
    assert values[4] == pytest.approx(0.9 * 0.81, abs=1e-5)


def test_unreachable_observed_value_is_discarded(observed_module):
    for state, action in product((1, 2, 3), observed_module.grid.actions):
        add_transition(observed_module.own, state, action, state + 1)
    assert not solve_module(observed_module, PAPER).values.any()


def test_noise_at_bin_edge_is_not_progress():
    module = create_untrained_module(BUILT_IN_DEFINITIONS["approach_goal"])
    for state in (1, 2):
        module.own.add_transition(state, Action.TO_TARGET, state, 20)
        module.own.add_transition(state, Action.TO_TARGET, SUCCESS if state == 1 else 1)
        module.own.add_drift(state, Action.TO_TARGET, [-1.0])
    module.own.add_transition(2, Action.LEFT_OF_TARGET, 1)
    module.own.add_drift(2, Action.LEFT_OF_TARGET, [-0.01])
    crossings = estimate_mdp(module.own.to_transitions(), module.grid.size)
    assert solve_mdp(crossings, 0.995).policy[2] == Action.LEFT_OF_TARGET
    assert solve_module(module, BehaviorSettings()).policy[2] == Action.TO_TARGET
    assert estimate_transitions(module.own, module.grid).counts.min() >= 0


def test_ball_motion_is_excluded_from_drift():
    grid = create_untrained_module(BUILT_IN_DEFINITIONS["approach_ball"]).grid
    before, after = (
        Situation(False, Body("ball", x, 0.0, 2.0), None, None, None, None) for x in (3.0, 3.05)
    )
    assert compute_drift(grid, grid.compute_state(before), before, after, 0.1) == pytest.approx(
        [-0.1]
    )

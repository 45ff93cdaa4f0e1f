"""Values and policy of a module from its experience, by the paper's or the default method."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hmm_imitation.settings.behavior import BehaviorSettings
from hmm_imitation.values.actions import ACTION_COUNT, MIRRORED_ACTIONS, Action
from hmm_imitation.values.counts import FAILURE, SUCCESS, Transitions, concatenate_transitions
from hmm_imitation.values.drift import estimate_transitions
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.model import SparseMdp, estimate_mdp
from hmm_imitation.values.module import BehaviorModule, Solution
from hmm_imitation.values.preconditions import compute_action_mask
from hmm_imitation.values.solver import MdpSolution, solve_mdp

ATTEMPT_DURATION_S = 1.0
"""An action counts as attempted once when it leaves its state, or stays in it for this long."""

_MAX_OBSERVED_ATTEMPTS = 2.0
"""Cap on the weight of observed experience per state and action, in attempts. The weight also falls
with each own attempt.
"""
_FAILURE_PSEUDO_COUNT = 0.01
"""`FAILURE` count added to every tried action, so that one chance success does not set the policy.
"""
_PRIOR_STALL_S = 1.0
"""Time without progress added to every action when the policy is selected. Without it, the best of
several estimates from a few ticks each outranks an action that has often been seen to work."""
_OWN_VALUE_RATIO_THRESHOLD = 0.9
"""Observation changes a state's action only if own experience alone reaches less than this share
of the value that both reach together."""
_MIN_ATTEMPT_COUNT = 0.5
"""An action with fewer attempts in a state is replaced by that of the nearest state with more."""

_MIRRORED_ACTION_ARRAY = np.array(MIRRORED_ACTIONS)


def solve_module(module: BehaviorModule, settings: BehaviorSettings) -> Solution:
    """Compute the values and policy of `module` by `settings.method`, without modifying it."""
    solve_method = (
        _solve_by_paper_method if settings.method == "paper" else _solve_by_default_method
    )
    values, policy = solve_method(module, settings)
    if values.any():
        values[module.grid.goal_mask] = 1.0
    return Solution(values, np.maximum(policy, Action.STAY))


def compute_observed_values(module: BehaviorModule, discount: float) -> NDArray[np.float64]:
    """Return the state values [states] of the observed agents' policy (equation 6)."""
    observed = estimate_transitions(module.observed, module.grid)
    markov_chain = observed._replace(actions=np.zeros_like(observed.actions))
    return solve_mdp(estimate_mdp(markov_chain, module.grid.size), discount).values


def estimate_default_model(module: BehaviorModule, tick_s: float) -> SparseMdp:
    """Estimate the default method's model from own experience, supplemented by observed experience.

    Both are mapped to representative states. Observed transitions count under the own action that
    they resemble. `tick_s` is the time step of the counts.
    """
    return _estimate_with_prior(
        concatenate_transitions(*_compute_weighted_transitions(module, tick_s)), module.grid
    )


def count_shared_attempts(module: BehaviorModule, tick_s: float) -> NDArray[np.float64]:
    """Count own attempts, pooled over states that share a representative, [states, actions]."""
    grid = module.grid
    attempts = _count_attempts(
        _map_to_representatives(estimate_transitions(module.own, grid), grid), grid, tick_s
    )[grid.representative_states]
    symmetric = grid.mirrored_states[grid.representative_states] == grid.representative_states
    attempts[symmetric] = np.maximum(attempts, attempts[:, _MIRRORED_ACTION_ARRAY])[symmetric]
    return np.where(
        _compute_mirrored_mask(grid)[:, None], attempts[:, _MIRRORED_ACTION_ARRAY], attempts
    )


def compute_exploration_policy(
    module: BehaviorModule, attempts: NDArray[np.float64], tick_s: float
) -> NDArray[np.int64]:
    """Compute the policy that reaches a state with an untried action soonest.

    Args:
        module: Module whose default model is used for planning.
        attempts: Attempt counts [states, actions]; below 1 counts as untried.
        tick_s: Time step of the counts.

    Returns:
        Action per state, [states]; `STAY` where no such state is known to be reachable.
    """
    grid = module.grid
    model = estimate_default_model(module, tick_s)
    untried = (attempts[:, grid.actions] < 1).any(axis=1).astype(float)
    reward_free_model = model._replace(rewards=np.zeros_like(model.rewards))
    policy = solve_mdp(reward_free_model, 1 - tick_s / 5, untried, tolerance=1e-3).policy
    return np.maximum(_expand_policy(policy, grid), Action.STAY)


def count_own_attempts(module: BehaviorModule, tick_s: float) -> NDArray[np.float64]:
    """Count own attempts in each individual state, without pooling, [states, actions]."""
    return _count_attempts(estimate_transitions(module.own, module.grid), module.grid, tick_s)


def compute_value_floor(module: BehaviorModule, settings: BehaviorSettings) -> NDArray[np.float64]:
    """Return the observed values [states] that equation 7 uses as a lower bound.

    The bound is zero in states where the robot has tried every action. Otherwise a value that it
    cannot attain itself would attract it to that state indefinitely.
    """
    untried = (count_own_attempts(module, settings.tick)[:, module.grid.actions] < 1).any(axis=1)
    return np.asarray(compute_observed_values(module, settings.discount) * untried)


def _solve_by_paper_method(module: BehaviorModule, settings: BehaviorSettings) -> Solution:
    model = estimate_mdp(estimate_transitions(module.own, module.grid), module.grid.size)
    return Solution(*solve_mdp(model, settings.discount, compute_value_floor(module, settings)))


def _solve_by_default_method(module: BehaviorModule, settings: BehaviorSettings) -> Solution:
    grid, tick_s = module.grid, settings.tick
    own, observed = _compute_weighted_transitions(module, tick_s)
    combined = concatenate_transitions(own, observed)
    mask = compute_action_mask(grid, settings.explore)
    values = solve_mdp(_estimate_with_prior(combined, grid), settings.discount).values
    combined_values, policy = _solve_pessimistically(combined, grid, mask, settings)
    if observed.counts.size:
        own_values, own_policy = _solve_pessimistically(own, grid, mask, settings)
        sufficient = own_values >= _OWN_VALUE_RATIO_THRESHOLD * combined_values
        policy = np.where(sufficient, own_policy, policy)
    states = np.arange(grid.size)
    supported = (_count_attempts(combined, grid, tick_s)[states, policy] >= _MIN_ATTEMPT_COUNT) & (
        policy >= 0
    )
    supported, policy = supported[grid.representative_states], _expand_policy(policy, grid)
    borrowed = _fill_policy_from_neighbors(
        np.where(supported, policy, -1), grid, count_shared_attempts(module, tick_s)
    )
    # A borrowed kick can be out of range, so it never replaces an action that has a value here.
    usable = (borrowed >= 0) & mask[states, borrowed] & ((borrowed != Action.KICK) | (policy < 0))
    return Solution(values[grid.representative_states], np.where(usable, borrowed, policy))


def _compute_weighted_transitions(
    module: BehaviorModule, tick_s: float
) -> tuple[Transitions, Transitions]:
    """Return own and observed transitions of the representative states, the latter discounted."""
    grid = module.grid
    own, observed = (
        _map_to_representatives(estimate_transitions(module.own, grid), grid),
        estimate_transitions(module.observed, grid),
    )
    observed = _map_to_representatives(
        observed.select_entries(observed.actions != Action.STAY), grid
    )
    pairs = (observed.states, observed.actions)
    observed_weights = _MAX_OBSERVED_ATTEMPTS / np.maximum(
        _count_attempts(observed, grid, tick_s)[pairs], _MAX_OBSERVED_ATTEMPTS
    )
    observed = observed._replace(
        counts=observed.counts
        * observed_weights
        / (1 + _count_attempts(own, grid, tick_s)[pairs]) ** 2
    )
    return _relabel_catches(own, grid), _relabel_catches(observed, grid)


def _relabel_catches(transitions: Transitions, grid: StateGrid) -> Transitions:
    """Credit every catch to `TO_BALL`, the only action that runs the dribbler."""
    states, actions, successors, _ = transitions
    caught = (successors >= 0) & grid.held_mask[np.maximum(successors, 0)] & ~grid.held_mask[states]
    return transitions._replace(actions=np.where(caught, Action.TO_BALL, actions))


def _estimate_with_prior(
    transitions: Transitions, grid: StateGrid, prior_tick_count: float = 0.0
) -> SparseMdp:
    """Estimate an MDP with pseudo-counts added to each counted action.

    They are `_FAILURE_PSEUDO_COUNT` failures and `prior_tick_count` self-transitions.
    """
    states, actions = np.divmod(np.unique(transitions.state_action_keys), ACTION_COUNT)
    ones = np.ones(len(states))
    failures = Transitions(
        states, actions, np.full_like(states, FAILURE), _FAILURE_PSEUDO_COUNT * ones
    )
    stays = Transitions(states, actions, states, prior_tick_count * ones)
    return estimate_mdp(concatenate_transitions(transitions, failures, stays), grid.size)


def _solve_pessimistically(
    transitions: Transitions, grid: StateGrid, mask: NDArray[np.bool_], settings: BehaviorSettings
) -> MdpSolution:
    """Solve over the actions in `mask`, with each rate of progress shrunk towards zero."""
    allowed = transitions.select_entries(mask[transitions.states, transitions.actions])
    model = _estimate_with_prior(allowed, grid, _PRIOR_STALL_S / settings.tick)
    return solve_mdp(model, settings.discount)


def _compute_mirrored_mask(grid: StateGrid) -> NDArray[np.bool_]:
    """Return the mask of the asymmetric states whose representative is their mirror image."""
    return np.asarray(
        (grid.representative_states == grid.mirrored_states)
        & (grid.mirrored_states != np.arange(grid.size))
    )


def _map_to_representatives(transitions: Transitions, grid: StateGrid) -> Transitions:
    """Map `transitions` to representative states, mirroring the actions where necessary."""
    states, actions, successors, counts = transitions
    representatives = grid.representative_states[states]
    actions = np.where(
        _compute_mirrored_mask(grid)[states], _MIRRORED_ACTION_ARRAY[actions], actions
    )
    symmetric = grid.mirrored_states[representatives] == representatives
    actions = np.where(symmetric, np.minimum(actions, _MIRRORED_ACTION_ARRAY[actions]), actions)
    successor_states = np.maximum(successors, 0)
    mapped_successors = grid.representative_states[successor_states]
    if grid.definition.ends_with_kick:
        # Loose-ball representatives ignore the target's position, so losing the ball could raise
        # the value; count it as a failure.
        mapped_successors[grid.held_mask[states] & ~grid.held_mask[successor_states]] = FAILURE
    return Transitions(
        representatives,
        actions,
        np.where(successors > SUCCESS, mapped_successors, successors),
        counts,
    )


def _expand_policy(policy: NDArray[np.int64], grid: StateGrid) -> NDArray[np.int64]:
    """Expand a `policy` from representative states to all states, mirroring as needed."""
    policy = policy[grid.representative_states]
    return np.where(
        _compute_mirrored_mask(grid) & (policy >= 0), _MIRRORED_ACTION_ARRAY[policy], policy
    )


def _fill_policy_from_neighbors(
    policy: NDArray[np.int64], grid: StateGrid, attempts: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Give each state without an action that of the nearest state with the same ball possession.

    An action with 2 or more `attempts` in the state is not copied, since it has failed there.
    """
    # The best action depends more on angles than on distances, so angle bins count as farther
    # apart.
    spacing = [3.0 if grid.is_angle(axis) else 1.0 for axis in range(len(grid.shape))]
    result = policy.copy()
    for possession_mask in (grid.held_mask, ~grid.held_mask):
        known = possession_mask & (policy >= 0)
        unknown_states = np.flatnonzero(possession_mask & ~known)
        if known.any() and len(unknown_states):
            nearest = ndimage.distance_transform_edt(
                ~known.reshape(grid.shape), spacing, return_distances=False, return_indices=True
            )
            actions = policy.reshape(grid.shape)[tuple(nearest)].ravel()[unknown_states]
            result[unknown_states] = np.where(attempts[unknown_states, actions] < 2, actions, -1)
    return result


def _count_attempts(
    transitions: Transitions, grid: StateGrid, tick_s: float
) -> NDArray[np.float64]:
    """Convert `transitions` to attempt counts [states, actions]; see `ATTEMPT_DURATION_S`."""
    states, actions, successors, counts = transitions
    weights = np.where(successors == states, counts * tick_s / ATTEMPT_DURATION_S, counts)
    attempts = np.bincount(states * ACTION_COUNT + actions, weights, grid.size * ACTION_COUNT)
    return attempts.astype(float).reshape(grid.size, ACTION_COUNT)

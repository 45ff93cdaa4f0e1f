"""Cold-start speed of the MDP solver against quantecon and mdpsolver, on learned models.

The small model is that of the default `shoot` module. The large one has the same experience with
every bin divided into six. Converting a model to a library's input is not timed, and states without
actions are removed for the libraries. A method counts only if its error is within ten times the
tolerance.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.counts import Transitions, concatenate_transitions
from hmm_imitation.values.drift import estimate_transitions
from hmm_imitation.values.learning import estimate_default_model
from hmm_imitation.values.model import SparseMdp, estimate_mdp
from hmm_imitation.values.module import BehaviorModule
from hmm_imitation.values.solver import DEFAULT_TOLERANCE, solve_mdp
from hmm_imitation.world.arrays import Floats

NAMES = ("speed_solve_small", "speed_solve_large")

SUBDIVISION_COUNT = 6
TIME_BUDGET_S = 2.0
"""Each method is repeated for about this long, and its best time is reported."""

TimedSolve = Callable[[], tuple[float, Floats]]
"""Solves from a cold start; returns the seconds taken and the values of the states that have an
action.
"""


def build_refined_mdp(module: BehaviorModule) -> SparseMdp:
    """Build an MDP from own experience on subdivided bins, scaling the crossing counts."""
    grid, parts = module.grid, []
    states, actions, successors, counts = estimate_transitions(module.own, grid)
    shape = np.array(grid.shape)[:, None] * SUBDIVISION_COUNT
    steps = np.sign(grid.bins[:, np.maximum(successors, 0)] - grid.bins[:, states])
    counts = np.where(
        (successors >= 0) & (successors != states), counts * SUBDIVISION_COUNT, counts
    )
    for offset in product(range(SUBDIVISION_COUNT), repeat=len(grid.shape)):
        bins = grid.bins[:, states] * SUBDIVISION_COUNT + np.array(offset)[:, None]
        fine_states, fine_successors = (
            np.ravel_multi_index(tuple(bin_indices), shape.ravel(), "clip")
            for bin_indices in (bins, bins + steps)
        )
        parts.append(
            Transitions(
                fine_states, actions, np.where(successors < 0, successors, fine_successors), counts
            )
        )
    return estimate_mdp(concatenate_transitions(*parts), int(shape.prod()))


def _run_timed(
    call: Callable[[], object], extract_values: Callable[..., Floats]
) -> tuple[float, Floats]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, np.asarray(extract_values(result))


def iterate_reference_solvers(
    model: SparseMdp, discount: float
) -> Iterator[tuple[str, TimedSolve]]:
    """Yield each method of both libraries, on `model` extended by one absorbing terminal state."""
    active_states = np.flatnonzero(np.diff(model.first_row))
    shape = (len(model.actions), len(model.first_row) - 1)
    transitions = sparse.csr_matrix(
        (model.probabilities, model.successors, model.first_entry), shape
    )
    transitions = transitions[:, active_states]
    terminal_probabilities = np.maximum(1 - np.asarray(transitions.sum(axis=1)), 0.0)
    transitions = sparse.bmat(
        [[transitions, sparse.csr_matrix(terminal_probabilities)], [None, [[1.0]]]], "csr"
    )
    rewards = np.append(model.rewards, 0.0)
    states = np.append(np.searchsorted(active_states, model.row_states), len(active_states))
    mdp = DiscreteDP(rewards, transitions, discount, states, np.append(model.actions, 0))
    for method in ("vi", "pi", "mpi"):
        call = partial(mdp.solve, method, epsilon=2 * DEFAULT_TOLERANCE, max_iter=100_000)
        yield f"quantecon {method}", partial(_run_timed, call, lambda result: result.v[:-1])

    def group_by_state(rows: list[object]) -> list[list[object]]:
        return [
            rows[a:b] for a, b in pairwise(np.searchsorted(states, range(len(active_states) + 2)))
        ]

    row_lists = transitions.tolil()
    tables = {"rewards": rewards, "tranMatProbs": row_lists.data, "tranMatColumns": row_lists.rows}
    tables = {name: group_by_state(rows.tolist()) for name, rows in tables.items()}

    def run_mdpsolver(algorithm: str, update: str, parallel: bool) -> tuple[float, Floats]:
        solver = mdpsolver.model()
        solver.mdp(discount=discount, **tables)
        options = {"postProcessing": True, "makeFinalCheck": False, "parallel": parallel}
        call = partial(solver.solve, algorithm, DEFAULT_TOLERANCE, update, **options)
        return _run_timed(call, lambda _: solver.getValueVector()[:-1])

    # Only mdpsolver's standard update can run in parallel.
    updates = (("standard", False), ("standard", True), ("gs", False), ("sor", False))
    for algorithm, (update, parallel) in product(("vi", "pi", "mpi"), updates):
        name = f"mdpsolver {algorithm} {update}{' parallel' * parallel}"
        yield name, partial(run_mdpsolver, algorithm, update, parallel)


def measure_best_time(
    timed_solve: TimedSolve, optimal_values: Floats, needs_warm_up: bool
) -> float:
    """Return the best seconds, or infinity if wrong; `needs_warm_up` forces a second run."""
    times, start = [], time.perf_counter()
    while len(times) < 2 or time.perf_counter() - start < TIME_BUDGET_S:
        seconds, values = timed_solve()
        times.append(seconds)
        if seconds > TIME_BUDGET_S and len(times) > needs_warm_up:
            break
    return min(times) if np.abs(values - optimal_values).max() <= 10 * DEFAULT_TOLERANCE else np.inf


def measure_speedup(model: SparseMdp, discount: float) -> float:
    """Return the fastest reference method's time divided by this project's."""
    active_states = np.flatnonzero(np.diff(model.first_row))
    optimal_values = solve_mdp(model, discount, tolerance=1e-10).values[active_states]
    timed_solve = partial(
        _run_timed,
        partial(solve_mdp, model, discount),
        lambda solution: solution.values[active_states],
    )
    own_time = measure_best_time(timed_solve, optimal_values, needs_warm_up=True)
    times = {
        name: measure_best_time(reference_solve, optimal_values, "quantecon" in name)
        for name, reference_solve in iterate_reference_solvers(model, discount)
    }
    timing_summary = ", ".join(f"{name} {1e3 * seconds:.3g}" for name, seconds in times.items())
    print(
        f"  {len(active_states)} states with actions, ms: ours {1e3 * own_time:.3g},"
        f" {timing_summary}",
        flush=True,
    )
    return min(times.values()) / own_time


def measure() -> dict[str, float]:
    """Return the speedup on the small and on the large model."""
    settings = Settings()
    module, behavior = get_default_skills(settings).modules["shoot"], settings.behavior
    models = estimate_default_model(module, behavior.tick), build_refined_mdp(module)
    return {
        n: measure_speedup(model, behavior.discount) for n, model in zip(NAMES, models, strict=True)
    }

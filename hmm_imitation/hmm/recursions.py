"""Forward, backward and Viterbi kernels of the hierarchical HMM (Noda, section 3.4).

A step costs M S S operations within plays and 2 M M S between them; the flat transition matrix,
which would cost M M S S, is never built. States are indexed m * S + i. A switch from play m to n
is indexed m * M + n in `gates`, and n * M + m in `switch_flows`. `gates` [T, M * M] weights the
transition into each step, and has zero rows if there is no gate. docs/noda.md derives the
recursions.
"""

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats, Integers
from hmm_imitation.hmm.simd_products import (
    LANE_COUNT,
    OUTER_BATCH_SIZE,
    add_outer_products,
    max_products,
    sum_products,
)
from hmm_imitation.jit import compile_fastmath_kernel, compile_kernel

BELIEF_CUTOFF = 1e-150
"""Beliefs up to this are set to zero, which keeps beta finite and avoids slow subnormal numbers."""


@compile_fastmath_kernel
def run_forward(
    within: Floats,
    exits: Floats,
    entries: Floats,
    likelihoods: Floats,
    gates: Floats,
    prior: Floats,
    start_mask: Flags,
    max_product: bool,
    alphas: Floats,
    switch_flows: Floats,
    scales: Floats,
) -> None:
    """Run the scaled forward recursion, writing into the output arrays.

    Args:
        within: Packed `FactoredChain.within`.
        exits: Packed `FactoredChain.exits`.
        entries: Packed `FactoredChain.entries`, with its first two axes swapped.
        likelihoods: Emission likelihoods [T, M * S].
        gates: Gate weights [T, M * M], or zero rows.
        prior: Initial distribution [M * S].
        start_mask: Steps [T] at which a sequence starts from `prior`.
        max_product: Maximize instead of summing, for Viterbi decoding.
        alphas: Normalized beliefs [T + 1, M * S]; row 0 is the input, the rest is output.
        switch_flows: Output [T, M * M]; the gated flow from play m to n into each step.
        scales: Output [T]; the normalizer of each step.
    """
    play_count, size = len(within), likelihoods.shape[1]
    state_count = size // play_count
    alpha = alphas[0].copy()
    within_terms, entry_terms = np.zeros(size + LANE_COUNT), np.zeros(size + LANE_COUNT)
    outflow, inflow = (
        np.zeros(play_count * play_count + LANE_COUNT),
        np.zeros(play_count * play_count),
    )
    for t in range(len(likelihoods)):
        if start_mask[t]:
            for x in range(size):
                within_terms[x] = prior[x]
            for pair in range(play_count * play_count):
                outflow[pair] = 0.0
        elif max_product:
            max_products(alpha, within, within_terms, state_count)
            max_products(alpha, exits, outflow, play_count)
        else:
            sum_products(alpha, within, within_terms, state_count)
            sum_products(alpha, exits, outflow, play_count)
        if len(gates) and not start_mask[t]:
            for pair in range(play_count * play_count):
                outflow[pair] *= gates[t, pair]
            for x in range(size):
                within_terms[x] *= gates[t, x // state_count * (play_count + 1)]
        for m in range(play_count):
            for n in range(play_count):
                inflow[np.uintp(n * play_count + m)] = outflow[np.uintp(m * play_count + n)]
        if max_product:
            max_products(inflow, entries, entry_terms, state_count)
            for x in range(size):
                within_terms[x] = max(within_terms[x], entry_terms[x])
        else:
            sum_products(inflow, entries, entry_terms, state_count)
            for x in range(size):
                within_terms[x] += entry_terms[x]
        total = 0.0
        for x in range(size):
            alpha[x] = within_terms[x] * likelihoods[t, x]
            total += alpha[x]
        scales[t] = total
        inverse_scale = 1 / total
        for x in range(size):
            belief = alpha[x] * inverse_scale
            alpha[x] = alphas[t + 1, x] = belief if belief > BELIEF_CUTOFF else 0.0
        for pair in range(play_count * play_count):
            switch_flows[t, pair] = inflow[pair]


@compile_fastmath_kernel
def run_backward(
    within: Floats,
    exits: Floats,
    entries: Floats,
    likelihoods: Floats,
    gates: Floats,
    start_mask: Flags,
    alphas: Floats,
    switch_flows: Floats,
    scales: Floats,
    beta: Floats,
    within_sums: Floats,
    exit_sums: Floats,
    entry_sums: Floats,
) -> None:
    """Run the scaled backward recursion over one block, in place.

    Args:
        within: Packed transpose of the matrix passed to `run_forward`.
        exits: Packed transpose of the matrix passed to `run_forward`.
        entries: Packed transpose of the matrix passed to `run_forward`.
        likelihoods: Emission likelihoods [T, M * S]; overwritten with the state posterior.
        gates: Gate weights [T, M * M], or zero rows.
        start_mask: Steps [T] at which a sequence starts.
        alphas: Beliefs from `run_forward`, [T + 1, M * S].
        switch_flows: From `run_forward`, [T, M * M]; overwritten with the switch posterior.
        scales: Normalizers from `run_forward`, [T].
        beta: Backward message [M * S] at the last step; updated to the step before the block.
        within_sums: Accumulates the gradient of the log likelihood with respect to the `within` of
            `run_forward`. Multiplied by that matrix, it gives the expected counts. If it is
            empty, no sums are accumulated.
        exit_sums: Likewise for `exits`.
        entry_sums: Likewise for `entries`.
    """
    play_count, size = len(within), likelihoods.shape[1]
    state_count = size // play_count
    pair_count = play_count * play_count
    within_terms, exit_terms = np.zeros(size + LANE_COUNT), np.zeros(size + LANE_COUNT)
    inflow = np.zeros(pair_count + LANE_COUNT)
    # Buffer the factors of the outer products, and add them once per `OUTER_BATCH_SIZE` steps.
    alpha_batch = np.zeros((OUTER_BATCH_SIZE, size))
    flow_batch = np.zeros((OUTER_BATCH_SIZE, pair_count))
    outflow_batch = np.zeros((OUTER_BATCH_SIZE, pair_count + LANE_COUNT))
    future_batch = np.zeros((OUTER_BATCH_SIZE, size + LANE_COUNT))
    gated_future_batch = np.zeros_like(future_batch) if len(gates) else future_batch
    row = np.uintp(0)
    for reverse_index in range(len(likelihoods)):
        t = np.uintp(len(likelihoods) - 1 - reverse_index)
        t_next, inverse_scale = t + np.uintp(1), 1 / scales[t]
        for x in range(size):
            belief, likelihood, message = alphas[t_next, x], likelihoods[t, x], beta[x]
            masked_beta = message if belief > 0 else 0.0
            future_batch[row, x] = masked_beta * likelihood * inverse_scale
            likelihoods[t, x] = belief * masked_beta
        if start_mask[t]:
            for x in range(size):
                beta[x] = 1.0
        else:
            sum_products(future_batch[row], entries, inflow, play_count)
            if len(gates):
                for x in range(size):
                    gate = gates[t, x // state_count * (play_count + 1)]
                    gated_future_batch[row, x] = future_batch[row, x] * gate
            sum_products(gated_future_batch[row], within, within_terms, state_count)
            for m in range(play_count):
                for n in range(play_count):
                    pair_index = np.uintp(m * play_count + n)
                    outflow_batch[row, pair_index] = inflow[np.uintp(n * play_count + m)]
            if len(gates):
                for pair in range(pair_count):
                    outflow_batch[row, pair] *= gates[t, pair]
            sum_products(outflow_batch[row], exits, exit_terms, state_count)
            for x in range(size):
                alpha_batch[row, x] = alphas[t, x]
            for pair in range(pair_count):
                flow = flow_batch[row, pair] = switch_flows[t, pair]
                switch_flows[t, pair] = flow * inflow[pair]
            for x in range(size):
                beta[x] = within_terms[x] + exit_terms[x]
            row += np.uintp(1)
        if row == OUTER_BATCH_SIZE or t == 0:
            for unused_row in range(np.intp(row), OUTER_BATCH_SIZE):
                for x in range(size):
                    alpha_batch[unused_row, x] = 0.0
                for pair in range(pair_count):
                    flow_batch[unused_row, pair] = 0.0
            row = np.uintp(0)
            if len(within_sums):
                add_outer_products(flow_batch, entry_sums, future_batch, state_count)
                add_outer_products(alpha_batch, exit_sums, outflow_batch, play_count)
                add_outer_products(alpha_batch, within_sums, gated_future_batch, state_count)


@compile_kernel
def backtrack_path(
    within: Floats,
    exits: Floats,
    entries: Floats,
    gates: Floats,
    alphas: Floats,
    switch_flows: Floats,
    state: int,
    path: Integers,
) -> int:
    """Fill `path` [T] with the Viterbi path that ends in `state`; return the preceding state.

    The matrices are not packed. Recomputing the best predecessor of the one state on the path is
    cheaper than storing back pointers for all states.
    """
    play_count, state_count, _ = within.shape
    for t in range(len(path) - 1, -1, -1):
        path[t] = state
        n, j = divmod(state, state_count)
        best_weight, source_play = 0.0, n
        for m in range(play_count):
            if switch_flows[t, n * play_count + m] * entries[m, n, j] > best_weight:
                best_weight, source_play = switch_flows[t, n * play_count + m] * entries[m, n, j], m
        gate = gates[t, n * play_count + n] if len(gates) else 1.0
        for i in range(state_count):
            weight = alphas[t, n * state_count + i] * within[n, i, j] * gate
            if weight > best_weight:
                best_weight, source_play, state = weight, n, n * state_count + i
        if source_play != n:
            best_weight = 0.0
            for i in range(state_count):
                weight = alphas[t, source_play * state_count + i] * exits[source_play, i, n]
                if weight > best_weight:
                    best_weight, state = weight, source_play * state_count + i
    return state

"""Baseline for `teamplay learn` and `segment` on a table of integer symbols, using hmmlearn.

    hmmlearn_job.py learn EXAMPLES DEMONSTRATION MODEL
    hmmlearn_job.py segment TABLE MODEL OUTPUT

The baseline has a fixed state count and one initialization, and learns neither gates nor durations.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from scipy.linalg import block_diag

STATE_COUNT, SYMBOL_COUNT, ITERATION_COUNT = 20, 100, 30


def read_symbols(path: str) -> dict[str, np.ndarray]:
    """Return each agent's symbols [T, 1] from the CSV file `path`."""
    symbols = defaultdict(list)
    with Path(path).open(newline="") as file:
        for row in csv.DictReader(file):
            symbols[row["agent"]].append([int(row["symbol"])])
    return {agent: np.array(sequence) for agent, sequence in symbols.items()}


def create_hmm(state_count: int, **options) -> CategoricalHMM:
    """Create a categorical HMM that uses hmmlearn's faster `scaling` implementation."""
    return CategoricalHMM(
        state_count,
        n_features=SYMBOL_COUNT,
        n_iter=ITERATION_COUNT,
        implementation="scaling",
        **options,
    )


def create_flat_hmm(
    start: np.ndarray, transitions: np.ndarray, emissions: np.ndarray
) -> CategoricalHMM:
    """Create one HMM over the states of all plays, in which only the transitions are trained."""
    model = create_hmm(len(start), init_params="", params="t", transmat_prior=1.001)
    model.startprob_, model.transmat_, model.emissionprob_ = start, transitions, emissions
    return model


def learn_model(examples_path: str, demonstration_path: str, model_path: str) -> None:
    """Fit one HMM per play, then each agent's transitions; write them to `model_path`."""
    plays = [
        create_hmm(STATE_COUNT, random_state=0).fit(sequence)
        for sequence in read_symbols(examples_path).values()
    ]
    start = np.full(STATE_COUNT * len(plays), 1 / (STATE_COUNT * len(plays)))
    transitions = 0.98 * block_diag(*(play.transmat_ for play in plays)) + 0.02 * start
    emissions = 0.99 * np.vstack([play.emissionprob_ for play in plays]) + 0.01 / SYMBOL_COUNT
    learned = {
        a: create_flat_hmm(start, transitions, emissions).fit(x)
        for a, x in read_symbols(demonstration_path).items()
    }
    np.savez(
        model_path, start=start, outputs=emissions, **{a: x.transmat_ for a, x in learned.items()}
    )


def segment_table(table_path: str, model_path: str, output_path: str) -> None:
    """Write the most probable play of each agent at each step to `output_path`."""
    with np.load(model_path) as arrays, Path(output_path).open("w", newline="") as file:
        for agent, sequence in read_symbols(table_path).items():
            state_posterior = create_flat_hmm(
                arrays["start"], arrays[agent], arrays["outputs"]
            ).predict_proba(sequence)
            plays = state_posterior.reshape(len(sequence), -1, STATE_COUNT).sum(axis=2)
            rows = ((t, agent, row.argmax(), row.max()) for t, row in enumerate(plays))
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    {"learn": learn_model, "segment": segment_table}[sys.argv[1]](*sys.argv[2:])

"""Synthetic teams unlike the paper's, written as observations tables, and the scoring of their
imitation.

A domain is sampled at random: the observations of its plays, and the order and duration of its
phases. This module shares no code with the learner.
"""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

Actor = Callable[[int], list]
"""Executes one step of a play and returns the observed table cells."""

OBSERVATION_KINDS = ("curves", "grid", "words", "levels", "chains")

_CURVES = [
    (across, up, ahead, 0)
    for across, up, ahead in [
        *[(1, 1, 0.25), (1, -1, 0.25), (1, 2, 0.25), (2, 1, 0)],
        *[(1, 3, 0.25), (3, 1, 0.25), (1, 1, 0), (1, -1, 0)],
    ]
]
"""Lissajous figures: the frequencies of x and y per lap, and their phase offsets in turns."""


@dataclass
class Domain:
    """A random team. `observation_kind` is one of `OBSERVATION_KINDS`. With `together`, several
    agents may switch at one step.

    Phases last from `dwell[0]` to `dwell[1]` steps, varied by up to the fraction `jitter` at each
    occurrence. The fraction `missing` of the observations is empty.
    """

    seed: int
    observation_kind: str = "grid"
    plays: int = 4
    agents: int = 2
    phases: int = 8
    dwell: tuple[int, int] = (30, 30)
    together: bool = False
    jitter: float = 0.0
    missing: float = 0.0
    step: float = 0.1

    def __post_init__(self) -> None:
        rng = self.rng = np.random.default_rng(self.seed)
        self.cycle = self._draw_cycle()
        self.dwells = rng.integers(self.dwell[0], self.dwell[1] + 1, len(self.cycle))
        self.names = [f"play {play}" for play in range(self.plays)]
        self.roles = [f"agent {agent}" for agent in range(self.agents)]
        self.columns = {"curves": ["x", "y"], "levels": ["force", "heat", "sound"]}.get(
            self.observation_kind, ["symbol"]
        )
        self._lap_steps, self._grid_size = rng.uniform(12, 28), int(rng.integers(6, 10))
        self._curves = rng.permutation(_CURVES)
        self._words = [rng.permutation(9)[: rng.integers(4, 8)] for _ in range(self.plays)]
        corners = np.array(list(np.ndindex(2, 2, 2)))
        self._levels = 2.2 * rng.permutation(corners)
        self._transitions = rng.dirichlet(np.full(4, 0.3), (self.plays, 4)) * 0.9 + 0.025
        self._emissions = rng.dirichlet(np.full(16, 0.1), (self.plays, 4))

    def _draw_cycle(self) -> np.ndarray:
        """Sample a cycle of distinct play combinations, [phases, agents]."""
        for _ in range(10_000):
            cycle = [tuple(self.rng.integers(self.plays, size=self.agents))]
            for _ in range(20 * self.phases):
                switching_count = self.rng.integers(1, self.agents + 1) if self.together else 1
                change = self.rng.integers(1, self.plays, self.agents)
                change[self.rng.permutation(self.agents)[switching_count:]] = 0
                following = tuple((cycle[-1] + change) % self.plays)
                if len(cycle) == self.phases and following == cycle[0]:
                    return np.array(cycle)
                if len(cycle) < self.phases and following not in cycle:
                    cycle.append(following)
        raise ValueError(f"found no cycle of {self.phases} phases; ask for more plays or agents")

    def create_actor(self) -> Actor:
        """Return a new agent at a random position in its motion."""
        rng, position = self.rng, self.rng.uniform(0, 100)

        def sample_cells(play: int) -> list:
            nonlocal position
            if self.observation_kind == "levels":
                cells = list(rng.normal(self._levels[play]) * [1000, 0.01, 1] + [0, 300, 0])
            elif self.observation_kind == "chains":
                position = rng.choice(4, p=self._transitions[play, int(position) % 4])
                cells = [f"s{rng.choice(16, p=self._emissions[play, position])}"]
            elif self.observation_kind == "words":
                position, word = int(position) + (rng.random() < 0.85), self._words[play]
                cells = [
                    "abcdefghi"[
                        word[position % len(word)] if rng.random() > 0.05 else rng.integers(9)
                    ]
                ]
            else:
                position += rng.normal(1, 0.1)
                frequencies, phase_offsets = self._curves[play].reshape(2, 2)
                cells = list(
                    rng.normal(
                        np.sin(
                            2 * np.pi * (frequencies * position / self._lap_steps + phase_offsets)
                        ),
                        0.05,
                    )
                )
                if self.observation_kind == "grid":
                    column, row = ((np.array(cells) / 2.4 + 0.5) * self._grid_size).astype(int)
                    cells = [row * self._grid_size + column]
            return [cell if rng.random() >= self.missing else "" for cell in cells]

        return sample_cells

    def create_environment(self, symbols: Sequence[str]) -> Callable[[Sequence[int]], np.ndarray]:
        """Return an environment that executes one step of each agent's play and encodes the
        observations by `symbols`.
        """
        actors = [self.create_actor() for _ in self.roles]
        codes = {symbol: code for code, symbol in enumerate(symbols)}

        def encode_cell(cell: object) -> float:
            return codes.get(str(cell), np.nan) if codes or cell == "" else cell

        return lambda plays: np.array(
            [list(map(encode_cell, act(play))) for act, play in zip(actors, plays, strict=True)],
            float,
        )

    def build_script(self, phase_count: int, first: int = 0, pace: float = 1.0) -> np.ndarray:
        """Return the plays [T, agents] of `phase_count` phases from phase `first`, with dwell times
        multiplied by `pace`.
        """
        order = (first + np.arange(phase_count)) % len(self.cycle)
        lengths = (
            self.dwells[order] * pace * (1 + self.jitter * self.rng.uniform(-1, 1, phase_count))
        )
        return np.repeat(self.cycle[order], np.rint(lengths).astype(int), axis=0)

    def write_table(
        self, path: Path, scripts: Mapping[str, np.ndarray], labelled: bool = False
    ) -> Path:
        """Write a table in which each agent in `scripts` executes its plays [T], and
        return `path`.
        """
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["t", "agent", *self.columns, *["play"] * labelled])
            for agent, script in scripts.items():
                act = self.create_actor()
                for t, play in enumerate(script):
                    label = [self.names[play]] * labelled
                    writer.writerow([round(t * self.step, 6), agent, *act(play), *label])
        return path

    def write_team(self, path: Path, script: np.ndarray, labelled: bool = False) -> Path:
        """Write a table of the whole team executing `script` [T, agents]."""
        return self.write_table(path, dict(zip(self.roles, script.T, strict=True)), labelled)

    def write_examples(self, path: Path, steps: int = 300) -> Path:
        """Write a table with one labelled example of each play."""
        scripts = {f"coach {play}": np.full(steps, play) for play in range(self.plays)}
        return self.write_table(path, scripts, labelled=True)

    def get_play_index(self, name: str) -> int:
        """Return the index of the play `name`, or -1 for `unknown`."""
        return -1 if name == "unknown" else self.names.index(name)

    def read_plays(self, path: Path) -> np.ndarray:
        """Read the plays [T, agents] from a table written by `teamplay segment` or `teamplay
        generate`.
        """
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        return np.array(
            [[self.get_play_index(r["play"]) for r in rows if r["agent"] == a] for a in self.roles]
        ).T

    def score_plays(self, plays: np.ndarray, expected_count: int) -> tuple[float, float]:
        """Return the fraction of `expected_count` switches that lead to the cycle's next phase, and
        their timing error.

        A missing switch counts as wrong. The parts of a joint switch may be up to 4 steps apart.
        """
        phase_indices = {tuple(phase): index for index, phase in enumerate(self.cycle)}
        visits = list(_iter_visits(plays, 5 if self.together else 1))[: expected_count + 1]
        phases = [phase_indices.get(phase, -2) for phase, _ in visits]
        is_correct = [(a + 1) % len(self.cycle) == b for a, b in pairwise(phases)]
        lengths = np.diff([start for _, start in visits])
        errors = [
            abs(n / self.dwells[p] - 1) for p, n in zip(phases, lengths, strict=False) if p >= 0
        ]
        return sum(is_correct) / expected_count, float(np.mean(errors or [1.0]))


def _iter_visits(plays: np.ndarray, min_steps: int) -> Iterator[tuple[tuple[int, ...], int]]:
    starts = np.flatnonzero(np.r_[True, np.diff(plays, axis=0).any(axis=1)])
    for start, length in zip(starts, np.diff(starts, append=len(plays)), strict=True):
        if length >= min_steps:
            yield tuple(plays[start]), int(start)

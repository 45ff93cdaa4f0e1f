"""The environment of Noda's Exp. 1: agents trace figures on a plane, observed on a 7 x 7 grid."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers

FigureCurve = Callable[[Floats], tuple[Floats, Floats]]
"""Maps angles along one lap to x and y between -1 and 1."""

FIGURES: dict[str, FigureCurve] = {
    "A": lambda angle: (np.cos(angle), -np.sin(angle)),
    "B": lambda angle: (np.cos(angle), np.sin(angle)),
    "C": lambda angle: (np.cos(angle), np.sin(2 * angle) * 0.6),
    "D": lambda angle: (np.sin(2 * angle) * 0.6, np.cos(angle)),
}
"""Figure 4: a clockwise and an anticlockwise circle, and a horizontal and a vertical figure of
eight.
"""

PAIRS = "AA AB BB BD CD CA DA DC AC AD DD DB CB CC BC BA"
CYCLE = np.array([["ABCD".index(play) for play in pair] for pair in PAIRS.split()])
"""The plays of X and Y, [16, 2]. They switch in turn, Y first."""

GRID_SIZE = 7
LAP_STEPS = 20
DWELL_STEPS = 40
"""Steps between one agent's switch and the other's."""

POSITION_SIGMA = 0.04
"""Standard deviation of a position; a cell is 0.33 wide."""

_OUTLINE_POINT_COUNT = 1000


class FigureTracer:
    """An agent on the plane.

    It starts at a random point of its figure and moves at a noisy speed. It enters each new figure
    at the nearest point, so that no jump in position reveals a switch.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        figures: Mapping[str, FigureCurve] = FIGURES,
        lap_steps: float = LAP_STEPS,
    ) -> None:
        self._rng, self._points_per_step = rng, _OUTLINE_POINT_COUNT / lap_steps
        angles = np.linspace(0, 2 * np.pi, _OUTLINE_POINT_COUNT, endpoint=False)
        self._outlines = [np.column_stack(figure(angles)) for figure in figures.values()]
        self._play, self._point_index = -1, rng.uniform(0, _OUTLINE_POINT_COUNT)

    def step(self, play: int) -> Floats:
        """Execute one step of `play` and return the noisy position [2]."""
        if self._play not in (-1, play):
            position = self._outlines[self._play][int(self._point_index)]
            self._point_index = float(
                np.linalg.norm(self._outlines[play] - position, axis=1).argmin()
            )
        increment = self._rng.normal(1, 0.1) * self._points_per_step
        self._play, self._point_index = play, (self._point_index + increment) % _OUTLINE_POINT_COUNT
        return np.asarray(
            self._rng.normal(self._outlines[play][int(self._point_index)], POSITION_SIGMA)
        )


def generate_trace(
    path: Integers,
    rng: np.random.Generator,
    figures: Mapping[str, FigureCurve] = FIGURES,
    lap_steps: float = LAP_STEPS,
) -> Floats:
    """Return the positions [T, 2] of an agent that executes the plays `path` [T]."""
    tracer = FigureTracer(rng, figures, lap_steps)
    return np.array([tracer.step(play) for play in path.tolist()])


def to_grid_cells(positions: Floats) -> Floats:
    """Return the grid cell index [T, 1] of each of `positions` [T, 2]."""
    column, row = np.floor((positions / 2.3 + 0.5) * GRID_SIZE).clip(0, GRID_SIZE - 1).T
    return np.asarray(row * GRID_SIZE + column)[:, None]


def create_environment(
    agent_count: int, rng: np.random.Generator
) -> Callable[[Sequence[int]], Floats]:
    """Return an environment that executes one step of each agent's play and returns the cells
    [agents, 1].
    """
    tracers = [FigureTracer(rng) for _ in range(agent_count)]
    return lambda plays: to_grid_cells(np.array(list(map(FigureTracer.step, tracers, plays))))


def generate_examples(
    rng: np.random.Generator,
    figures: Mapping[str, FigureCurve] = FIGURES,
    lap_steps: float = LAP_STEPS,
    example_count: int = 20,
) -> dict[str, list[Floats]]:
    """Return `example_count` position sequences of four laps for each figure, with
    random starts.
    """
    return {
        name: [
            generate_trace(np.full(round(4 * lap_steps), play), rng, figures, lap_steps)
            for _ in range(example_count)
        ]
        for play, name in enumerate(figures)
    }


def build_script(
    cycle: Integers = CYCLE, dwell: int | Sequence[int] = DWELL_STEPS, cycles: int = 1
) -> Integers:
    """Return the mentors' plays [T, agents]: `cycles` whole cycles, followed by the first phase."""
    order = np.arange(cycles * len(cycle) + 1) % len(cycle)
    return np.repeat(cycle[order], np.broadcast_to(dwell, len(cycle))[order], axis=0)

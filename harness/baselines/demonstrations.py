"""The demonstrations of a random play as files, and its demonstrated start."""

import cmath
from pathlib import Path

from harness.baselines.dataset import PERIOD_S, Demonstration, read_demonstration
from harness.random_plays.generator import RandomPlay, write_play_table
from harness.random_plays.variations import sample_variation
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Pose


def write_demonstrations(
    play: RandomPlay, count: int, directory: Path
) -> dict[Path, Demonstration]:
    """Write `count` tracks tables of `play`, and return what the baselines read from each."""
    demonstrations = {}
    for index in range(count):
        variation, path = sample_variation(play, index), directory / f"{play.seed}_{index:02}.csv"
        write_play_table(variation, path, 1 / PERIOD_S)
        demonstrations[path] = read_demonstration(path, variation)
    return demonstrations


def build_shown_start(play: RandomPlay) -> Start:
    """Return the first instant of `play`, with every robot facing the ball."""
    ball = complex(play.trajectories.ball[0])
    robots = (
        Placement(name, Pose(position.real, position.imag, cmath.phase(ball - position)))
        for name, position in zip(play.names, play.trajectories.robots[:, 0].tolist(), strict=True)
    )
    return Start(tuple(robots), (ball.real, ball.imag))

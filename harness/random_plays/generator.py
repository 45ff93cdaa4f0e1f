"""Sampling a random play, and writing it as a tracks table."""

import csv
import math
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.random_plays.layout import (
    Layout,
    Outline,
    list_features,
    sample_layout,
    sample_outline,
)
from harness.random_plays.timing import SAMPLE_PERIOD_S, Trajectories, build_trajectories
from hmm_imitation.world.field import BALL_RADIUS_M, FieldSettings

ROLE_COUNTS = (2, 3, 4, 5)
SPEED_RANGE_M_S = (0.4, 4.0)

_MAX_ATTEMPTS = 20_000
_MIN_ROBOT_DISTANCE_M = 1.0
_MIN_BYSTANDER_DISTANCE_M = 0.9
"""Minimum distance between the ball and a robot that is not passing, holding or receiving it."""
_SAMPLE_RATE_RANGE_HZ = (8.0, 60.0)
_MAX_NOISE_M = 0.03
_NAME_SETS = (
    ("A", "B", "C", "D", "E"),
    ("r1", "r2", "r3", "r4", "r5"),
    ("7", "12", "3", "41", "9"),
    ("turtle_2", "turtle_3", "turtle_4", "turtle_5", "turtle_6"),
    ("north", "east", "south", "west", "centre"),
)
_TEAM_NAMES = ("", "us", "home", "cyan")


class ShownKick(NamedTuple):
    """The kick that ends a possession: the robot, the time in s and the ball's position in m."""

    robot: str
    time: float
    x: float
    y: float


class RandomPlay(NamedTuple):
    """A play that ends with a goal, and its ground truth.

    Attributes:
        seed: Seed of the play and of its table's format and noise.
        field: The field that it takes place on.
        names: Name of each role's robot.
        trajectories: True positions.
        kicks: The passes, then the shot.
        speed: Cruise speed of the robots, in m/s.
        features: Notable properties, such as `cross` or `long_dribble`.
        outline: The order at the ball and the kind of each possession.
        layout: Where the play happens.
    """

    seed: int
    field: FieldSettings
    names: tuple[str, ...]
    trajectories: Trajectories
    kicks: tuple[ShownKick, ...]
    speed: float
    features: tuple[str, ...]
    outline: Outline
    layout: Layout

    def format_summary(self) -> str:
        """Return the seed, the order at the ball, the speed and the features in one line."""
        order = " > ".join(kick.robot for kick in self.kicks)
        facts = f"{len(self.names)} roles", order, f"{self.speed:.1f} m/s", *self.features
        return f"play {self.seed}: {', '.join(facts)}"


def generate_play(
    seed: int, role_count: int | None = None, field: FieldSettings | None = None
) -> RandomPlay:
    """Sample a play in which no robot touches another, or a ball that is not meant for it.

    Args:
        seed: Seed of every random choice.
        role_count: Number of robots; by default, successive seeds cycle through `ROLE_COUNTS`.
        field: The field; by default, that of the default settings.
    """
    rng, field = np.random.default_rng([seed, 0]), field or FieldSettings()
    role_count = role_count or ROLE_COUNTS[seed % len(ROLE_COUNTS)]
    outline = sample_outline(role_count, rng)
    speed = math.exp(rng.uniform(*np.log(SPEED_RANGE_M_S)))
    name_set = _NAME_SETS[rng.integers(len(_NAME_SETS))]
    names = tuple(name_set[index] for index in rng.permutation(len(name_set))[:role_count])
    for _ in range(_MAX_ATTEMPTS):
        if (layout := sample_layout(outline, field, rng)) is None:
            continue
        if play := build_play(seed, field, names, outline, layout, speed, rng):
            return play
    raise ValueError(f"no play of {role_count} roles fits a {field.length} x {field.width} m field")


def build_play(
    seed: int,
    field: FieldSettings,
    names: tuple[str, ...],
    outline: Outline,
    layout: Layout,
    speed: float,
    rng: np.random.Generator,
) -> RandomPlay | None:
    """Sample the timing of a play with these fields. Return None if it has a collision."""
    trajectories = build_trajectories(outline, layout, speed, rng)
    if not _is_collision_free(trajectories, outline.holders, field):
        return None
    points = np.interp(trajectories.kick_times, trajectories.times, trajectories.ball)
    kicks = tuple(
        ShownKick(names[role], time, point.real, point.imag)
        for role, time, point in zip(
            outline.holders, trajectories.kick_times, points.tolist(), strict=True
        )
    )
    features = list_features(outline, layout)
    return RandomPlay(seed, field, names, trajectories, kicks, speed, features, outline, layout)


def write_play_table(play: RandomPlay, path: Path, max_rate_hz: float = math.inf) -> None:
    """Write a tracks table with a random sample rate, noise, team name and order of rows.

    Half of the tables have a `heading` column. Every robot faces the ball.
    """
    rng, truth = np.random.default_rng([play.seed, 1]), play.trajectories
    rate_hz = min(math.exp(rng.uniform(*np.log(_SAMPLE_RATE_RANGE_HZ))), max_rate_hz)
    noise_m, has_headings = rng.uniform(0, _MAX_NOISE_M), rng.random() < 0.5
    team = _TEAM_NAMES[rng.integers(len(_TEAM_NAMES))]
    times = np.arange(math.ceil(truth.times[-1] * rate_hz) + 1) / rate_hz
    ball = np.interp(times, truth.times, truth.ball)
    tracks = {"ball": ball}
    for role in rng.permutation(len(play.names)):
        tracks[play.names[role]] = np.interp(times, truth.times, truth.robots[role])

    columns = ["t", "object", "x", "y", *["heading"] * has_headings, *["team"] * bool(team)]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for name, side in (("goal", 1), ("own_goal", -1)):
            writer.writerow({"t": 0, "object": name, "x": side * play.field.length / 2, "y": 0})
        for index, time in enumerate(times):
            for name, track in tracks.items():
                x, y = rng.normal((track[index].real, track[index].imag), noise_m)
                row = {"t": f"{time:.4f}", "object": name, "x": f"{x:.3f}", "y": f"{y:.3f}"}
                if name != "ball":
                    heading = np.angle(ball[index] - track[index]) + rng.normal(0, noise_m)
                    row |= {"heading": f"{heading:.3f}", "team": team}
                writer.writerow(row)


def _is_collision_free(
    trajectories: Trajectories, holders: tuple[int, ...], field: FieldSettings
) -> bool:
    robots, ball = trajectories.robots, trajectories.ball
    if any(np.abs(a - b).min() < _MIN_ROBOT_DISTANCE_M for a, b in combinations(robots, 2)):
        return False
    is_involved = np.zeros(robots.shape, bool)
    kick_indices = [round(time / SAMPLE_PERIOD_S) for time in trajectories.kick_times]
    # A holder is involved from the previous kick until its own pass has been received.
    end_indices = [round(time / SAMPLE_PERIOD_S) for time in trajectories.catch_times[1:]]
    for role, start, end in zip(
        holders, [0, *kick_indices[:-1]], [*end_indices, len(ball)], strict=True
    ):
        is_involved[role, start:end] = True
    distances = np.abs(robots - ball)
    in_play = ball[: kick_indices[-1]]
    return bool(
        distances[~is_involved].min() >= _MIN_BYSTANDER_DISTANCE_M
        and distances.min() >= 3 * BALL_RADIUS_M
        and np.abs(in_play.real).max() < field.length / 2 - BALL_RADIUS_M
        and np.abs(in_play.imag).max() < field.width / 2 - BALL_RADIUS_M
    )

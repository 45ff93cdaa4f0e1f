"""Initial states of episodes, in the field frame, in which teammates attack +x."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import Pose

_MAX_SAMPLING_ATTEMPTS = 1000


class Placement(NamedTuple):
    """One robot's initial pose. `team` is `teammate`, `opponent` or `obstacle` (no marker).

    With `is_kinematic`, its base executes each command at once and exactly, as a replay needs.
    """

    name: str
    pose: Pose
    team: str = "teammate"
    is_kinematic: bool = False


class Start(NamedTuple):
    """Initial state of the robots and the ball. With a `holder`, the ball starts in that robot's
    dribbler.
    """

    robots: tuple[Placement, ...]
    ball: tuple[float, float] = (0.0, 0.0)
    ball_velocity: tuple[float, float] = (0.0, 0.0)
    holder: str = ""


def to_team_frame(pose: Pose, team: str) -> Pose:
    """Convert `pose` to the field frame of `team`, which is rotated by pi for opponents."""
    return (
        Pose(-pose.x, -pose.y, wrap_angle(pose.heading + math.pi)) if team == "opponent" else pose
    )


def sample_start(
    settings: Settings, names: Sequence[str], rng: np.random.Generator, own_half: bool = False
) -> Start:
    """Sample uniform poses for the teammates in `names` and a position for the ball.

    All are at least 0.5 m inside the lines and clear of each other. With `own_half`, x is at most
    0.
    """
    x, y = settings.field.length / 2 - 0.5, settings.field.width / 2 - 0.5
    min_distance = 2 * settings.robot.radius + 0.5
    positions: list[tuple[float, float]] = []
    for _ in range(_MAX_SAMPLING_ATTEMPTS):
        position = (rng.uniform(-x, 0.0 if own_half else x), rng.uniform(-y, y))
        if all(math.dist(position, other) >= min_distance for other in positions):
            positions.append(position)
        if len(positions) > len(names):
            robots = (
                Placement(name, Pose(*point, rng.uniform(-math.pi, math.pi)))
                for name, point in zip(names, positions[1:], strict=True)
            )
            return Start(tuple(robots), positions[0])
    raise InputError(f"field: has no room for {len(names)} robots; enlarge it or use fewer")


def sample_team_start(settings: Settings, seed: int, names: Sequence[str] = ("r1", "r2")) -> Start:
    """Return the evaluation start of `seed`: robots and ball anywhere in the own half."""
    return sample_start(settings, names, np.random.default_rng(seed), own_half=True)

"""The observations and actions that every baseline learns from."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import savgol_filter

from harness.random_plays.generator import RandomPlay
from harness.random_plays.timing import Positions
from hmm_imitation.world.arrays import Floats

PERIOD_S = 0.1
MOVE, POSSESS, SHOOT, PASS_TO_FIRST_ROLE = range(4)
"""Commands. `POSSESS` gets the ball and carries it; `PASS_TO_FIRST_ROLE + j` passes to role j."""

_SMOOTHING_SAMPLE_COUNT = 5
_EARLY_KICK_S = 0.3
"""A kick command may precede the catch by this time, so a first-time kick has enough samples."""
_POSITION_SCALE_M, _VELOCITY_SCALE_M_S = 3.0, 3.0


class Observation(NamedTuple):
    """The team in the field frame, as x + iy. Every field may have a leading sample axis.

    Attributes:
        ball: Position in m.
        ball_velocity: Velocity in m/s.
        robots: Positions in m, [role].
        holders: The roles that held the ball last and before that, or -1, [2].
    """

    ball: Positions
    ball_velocity: Positions
    robots: Positions
    holders: NDArray[np.int64]


class Demonstration(NamedTuple):
    """A tracks table sampled every `PERIOD_S`, with the generator's true roles and possessions."""

    observations: Observation
    play: RandomPlay


class Actions(NamedTuple):
    """Each role's command and station (x + iy in m), [sample, role]."""

    commands: NDArray[np.int64]
    stations: Positions


def read_demonstration(path: Path, play: RandomPlay) -> Demonstration:
    """Read, resample and smooth the table that `write_play_table` wrote for `play`."""
    samples = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            samples[row["object"]].append([float(row[column]) for column in "txy"])
    times = np.arange(0, play.trajectories.times[-1], PERIOD_S)

    def smooth_track(name: str, derivative: int = 0) -> Positions:
        sample_times, *coordinates = np.transpose(samples[name])
        resampled = [np.interp(times, sample_times, values) for values in coordinates]
        x, y = savgol_filter(resampled, _SMOOTHING_SAMPLE_COUNT, 2, derivative, PERIOD_S)
        return x + 1j * y

    holders = np.array([-1, -1, *play.outline.holders])
    catch_counts = np.searchsorted(play.trajectories.catch_times, times)
    observations = Observation(
        smooth_track("ball"),
        smooth_track("ball", 1),
        np.column_stack([smooth_track(name) for name in play.names]),
        np.column_stack([holders[catch_counts + 1], holders[catch_counts]]),
    )
    return Demonstration(observations, play)


def label_actions(demonstration: Demonstration, horizon_s: float, kick_window_s: float) -> Actions:
    """Return the actions that reproduce `demonstration`.

    Args:
        demonstration: The demonstration.
        horizon_s: A station is the robot's position this much later, or at its next catch or kick
            if that is sooner.
        kick_window_s: A kick is commanded from this long before it until the ball has arrived.
    """
    robots, play = demonstration.observations.robots, demonstration.play
    times, holders = np.arange(len(robots)) * PERIOD_S, play.outline.holders
    catch_times, kick_times = play.trajectories.catch_times, play.trajectories.kick_times
    commands = np.full(robots.shape, MOVE)
    station_times = np.repeat(times[:, None] + horizon_s, robots.shape[1], axis=1)
    for index, role in enumerate(holders):
        is_shot = index == len(holders) - 1
        start_s = kick_times[index - 1] if index else 0.0
        kick_start_s = max(kick_times[index] - kick_window_s, catch_times[index] - _EARLY_KICK_S)
        end_s = np.inf if is_shot else catch_times[index + 1]
        commands[(start_s <= times) & (times < kick_start_s), role] = POSSESS
        commands[(kick_start_s <= times) & (times < end_s), role] = (
            SHOOT if is_shot else PASS_TO_FIRST_ROLE + holders[index + 1]
        )
        for until_s, limit_s in ((start_s, catch_times[index]), (end_s, kick_times[index])):
            rows = times < until_s
            station_times[rows, role] = np.minimum(station_times[rows, role], limit_s)
    stations = [
        np.interp(role_times, times, track)
        for role_times, track in zip(station_times.T, robots.T, strict=True)
    ]
    return Actions(commands, np.column_stack(stations))


def compute_features(observation: Observation, holder_weight: float) -> Floats:
    """Return scaled features, [..., feature]. The robots' x and y come first, each by role."""
    ball, velocity, robots, holders = observation
    is_holder = holders[..., None] == np.arange(robots.shape[-1])
    return np.concatenate(
        [
            robots.real / _POSITION_SCALE_M,
            robots.imag / _POSITION_SCALE_M,
            np.stack([ball.real, ball.imag], -1) / _POSITION_SCALE_M,
            np.stack([velocity.real, velocity.imag], -1) / _VELOCITY_SCALE_M_S,
            np.exp(-np.abs(robots - ball[..., None])),
            holder_weight * is_holder.reshape(*ball.shape, -1),
        ],
        axis=-1,
    )

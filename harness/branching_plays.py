"""Random pairs of branches, in which a partner's run decides what the ball holder does.

Shares no code with the learner. The holder `A` dribbles to a spot and waits. Then one partner runs,
and `A` passes to it or shoots. Points are x + iy in metres.
"""

import cmath
import csv
import math
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.sim.scripted.track_follower import RecordedTrack
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Pose

HOLDER, SHOT = "A", "goal"
MAX_DECISION_DELAY_S = 4.0

_GOAL = 9.0 + 0j
_SAMPLE_PERIOD_S = 0.05
_HOLD_DISTANCE_M = 0.36
_DRIBBLE_SPEED_M_S, _PASS_SPEED_M_S, _SHOT_SPEED_M_S = 1.0, 3.0, 6.0
_TURN_S = 0.8
_POSITION_JITTER_M, _SAMPLE_NOISE_M = 0.25, 0.01

type Keyframes = list[tuple[float, complex]]


class Choice(NamedTuple):
    """`runner` runs to `target`, and the holder answers with a kick to `receiver`, or a `SHOT`."""

    runner: str
    target: complex
    receiver: str


class BranchPair(NamedTuple):
    """The ball's start, the holder's waiting spot, the partners' starts and speed, two choices."""

    ball: complex
    spot: complex
    partners: dict[str, complex]
    speed: float
    choices: tuple[Choice, Choice]


class BranchRun(NamedTuple):
    """One performance of a choice: keyframes by object, and the time at which the run starts."""

    keyframes: dict[str, Keyframes]
    decision_time: float


def generate_pair(seed: int) -> BranchPair:
    """Sample a pair of branches. Successive seeds cycle through four kinds.

    The kinds are: pass if B runs forward and shoot if it drops back; the reverse; pass to whichever
    of B and C runs; and pass to B or to the waiting C, according to where B runs.
    """
    rng = np.random.default_rng(seed)

    def sample_point(x: Sequence[float], y: Sequence[float]) -> complex:
        return complex(rng.uniform(*x), rng.uniform(*y))

    while True:
        side = rng.choice((-1, 1))
        spot = sample_point((2.5, 4.5), (-1.5, 1.5))
        ball = spot - cmath.rect(rng.uniform(1.2, 2.2), rng.uniform(-0.6, 0.6))
        b, c = (spot + sample_point((-1, 0.5), sorted((2.5 * s, 4 * s))) for s in (side, -side))
        ahead, behind, ahead_c = (
            start + cmath.rect(rng.uniform(2, 3.5), direction + rng.uniform(-0.5, 0.5))
            for start, direction in ((b, 0.0), (b, math.pi), (c, 0.0))
        )
        partners, choices = [
            ({"B": b}, [Choice("B", ahead, "B"), Choice("B", behind, SHOT)]),
            ({"B": b}, [Choice("B", ahead, SHOT), Choice("B", behind, "B")]),
            ({"B": b, "C": c}, [Choice("B", ahead, "B"), Choice("C", ahead_c, "C")]),
            ({"B": b, "C": c}, [Choice("B", ahead, "B"), Choice("B", behind, "C")]),
        ][seed % 4]
        points = [spot, b, c, ahead, behind, ahead_c]
        if all(0.5 < p.real < 7 and abs(p.imag) < 5 for p in points) and all(
            abs(p - q) > 1.8 for p, q in combinations(points, 2)
        ):
            first, second = (choices[index] for index in rng.permutation(2))
            return BranchPair(ball, spot, partners, rng.uniform(0.8, 2.0), (first, second))


def sample_run(pair: BranchPair, choice: Choice, rng: np.random.Generator) -> BranchRun:
    """Perform `choice` once, with every position moved and a random delay before the run."""

    def add_jitter(point: complex) -> complex:
        return point + complex(*rng.uniform(-_POSITION_JITTER_M, _POSITION_JITTER_M, 2))

    ball, spot, target = map(add_jitter, (pair.ball, pair.spot, choice.target))
    partners = {name: add_jitter(point) for name, point in pair.partners.items()}
    course = (spot - ball) / abs(spot - ball)
    contact = ball - _HOLD_DISTANCE_M * course
    catch_time = 1.2 / _DRIBBLE_SPEED_M_S
    arrival_time = catch_time + abs(spot - contact) / _DRIBBLE_SPEED_M_S
    decision_time = arrival_time + rng.uniform(0, MAX_DECISION_DELAY_S)
    stop_time = decision_time + abs(target - partners[choice.runner]) / pair.speed
    keyframes = {name: [(0.0, point)] for name, point in partners.items()}
    keyframes[choice.runner] += [(decision_time, partners[choice.runner]), (stop_time, target)]
    keyframes[HOLDER] = [(0.0, contact - 1.2 * course), (catch_time, contact), (arrival_time, spot)]
    ball_path = [(0.0, ball), (catch_time, ball), (arrival_time, spot + _HOLD_DISTANCE_M * course)]
    ball_path.append((stop_time, ball_path[-1][1]))
    kicker = spot
    if choice.receiver != SHOT:
        kicker = keyframes[choice.receiver][-1][1]
        _add_kick(ball_path, spot, kicker, -_HOLD_DISTANCE_M, _PASS_SPEED_M_S)
    _add_kick(ball_path, kicker, _GOAL, 0.4, _SHOT_SPEED_M_S)
    return BranchRun(keyframes | {"ball": ball_path}, decision_time)


def write_run_table(run: BranchRun, path: Path, rng: np.random.Generator) -> None:
    """Write `run` as a tracks table."""
    times = np.arange(0, run.keyframes["ball"][-1][0] + _SAMPLE_PERIOD_S, _SAMPLE_PERIOD_S)
    tracks = {
        name: _interpolate_path(keyframes, times) for name, keyframes in run.keyframes.items()
    }
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows([("t", "object", "x", "y"), (0, "goal", 9, 0), (0, "own_goal", -9, 0)])
        for index, time in enumerate(times):
            for name, track in tracks.items():
                x, y = rng.normal((track[index].real, track[index].imag), _SAMPLE_NOISE_M)
                writer.writerow((f"{time:.2f}", name, f"{x:.3f}", f"{y:.3f}"))


def build_replay(run: BranchRun) -> tuple[Start, dict[str, RecordedTrack]]:
    """Return the start of `run`, and the partners' tracks. They do not kick."""
    starts = {name: keyframes[0][1] for name, keyframes in run.keyframes.items()}
    ball = starts.pop("ball")
    robots = tuple(
        Placement(name, Pose(point.real, point.imag, cmath.phase(ball - point)))
        for name, point in starts.items()
    )
    times = np.arange(0, run.keyframes["ball"][-1][0], _SAMPLE_PERIOD_S)
    tracks = {
        name: RecordedTrack(times, _interpolate_path(run.keyframes[name], times), times * np.nan)
        for name in starts
        if name != HOLDER
    }
    return Start(robots, (ball.real, ball.imag)), tracks


def _add_kick(
    path: Keyframes, kicker: complex, target: complex, overshoot: float, speed: float
) -> None:
    """Turn the ball round `kicker` towards `target`, and send it `overshoot` metres beyond that."""
    time, position = path[-1]
    direction = (target - kicker) / abs(target - kicker)
    turn = cmath.phase(direction / (position - kicker))
    for fraction in np.linspace(0.1, 1, 10):
        offset = cmath.rect(_HOLD_DISTANCE_M, cmath.phase(position - kicker) + fraction * turn)
        path.append((time + fraction * _TURN_S, kicker + offset))
    end = target + overshoot * direction
    path.append((path[-1][0] + abs(end - path[-1][1]) / speed, end))


def _interpolate_path(keyframes: Keyframes, times: NDArray[np.float64]) -> NDArray[np.complex128]:
    key_times, points = zip(*keyframes, strict=True)
    return np.asarray(np.interp(times, key_times, points))

"""Turning the layout of a play into trajectories of the robots and the ball."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.random_plays.layout import Layout, Outline

SAMPLE_PERIOD_S = 0.01
HOLD_DISTANCE_M = 0.36
"""Distance from a robot's centre to the centre of the ball that it holds."""

_TURN_RATE_RAD_S = 2.2
_FIRST_TIME_CONTACT_S = 0.15
_BALL_DECELERATION_M_S2 = 0.35
_ARRIVAL_SPEED_RANGE_M_S = (1.3, 3.2)
_SHOT_ARRIVAL_SPEED_RANGE_M_S = (3.5, 7.0)
_NET_DEPTH_M = 0.3

type Positions = NDArray[np.complex128]


class Trajectories(NamedTuple):
    """Noise-free positions, sampled every `SAMPLE_PERIOD_S` from time 0.

    Attributes:
        robots: Centres, [role, sample].
        ball: Centres, [sample].
        catch_times: Start of each possession, in s.
        kick_times: End of each possession, in s.
    """

    robots: Positions
    ball: Positions
    catch_times: tuple[float, ...]
    kick_times: tuple[float, ...]

    @property
    def times(self) -> NDArray[np.float64]:
        """Time of each sample, in s."""
        return np.arange(len(self.ball), dtype=np.float64) * SAMPLE_PERIOD_S


class _Path:
    """A piecewise linear path that is extended in the order of time."""

    def __init__(self, position: complex) -> None:
        self.times, self.positions = [0.0], [position]

    def append_segment(
        self, start_time: float, offsets_s: NDArray[np.float64], positions: Positions
    ) -> float:
        """Append samples at `start_time + offsets_s`, and return the time of the last one."""
        self.times += (start_time + offsets_s).tolist()
        self.positions += positions.tolist()
        return self.times[-1]

    def sample_positions(self, times: NDArray[np.float64]) -> Positions:
        return np.asarray(np.interp(times, self.times, self.positions), np.complex128)


def build_trajectories(
    outline: Outline, layout: Layout, speed_m_s: float, rng: np.random.Generator
) -> Trajectories:
    """Schedule the runs, turns and kicks of a play whose robots cruise at `speed_m_s`."""
    robots = [_Path(start) for start in layout.starts]
    heading = cmath.phase(layout.catches[0] - layout.starts[0])
    ball = _Path(layout.catches[0] + cmath.rect(HOLD_DISTANCE_M, heading))
    first_run = _plan_run(layout.starts[0], layout.catches[0], speed_m_s)
    time = robots[0].append_segment(rng.uniform(0.2, 1.0), *first_run)
    catch_times, kick_times = [], []
    for index, role in enumerate(outline.holders):
        catch, kick = layout.catches[index], layout.kicks[index]
        is_shot = index == len(outline.holders) - 1
        catch_times.append(time)
        if kick != catch:
            dribble_heading = cmath.phase(kick - catch)
            time = ball.append_segment(time, *_plan_turn(catch, heading, dribble_heading))
            heading = dribble_heading
            offsets, centres = _plan_run(catch, kick, speed_m_s)
            ball.append_segment(time, offsets, centres + cmath.rect(HOLD_DISTANCE_M, heading))
            time = robots[role].append_segment(time, offsets, centres)

        target = layout.shot_target if is_shot else layout.catches[index + 1]
        kick_heading = cmath.phase(target - kick)
        offsets, positions = _plan_turn(kick, heading, kick_heading)
        if is_shot and outline.is_first_time:
            time = ball.append_segment(
                time, offsets / offsets[-1] * _FIRST_TIME_CONTACT_S, positions
            )
        else:
            time = ball.append_segment(time, offsets, positions) + rng.uniform(0.05, 0.6)

        overshoot = _NET_DEPTH_M / math.cos(kick_heading) if is_shot else -HOLD_DISTANCE_M
        speeds = _SHOT_ARRIVAL_SPEED_RANGE_M_S if is_shot else _ARRIVAL_SPEED_RANGE_M_S
        flight_end = target + cmath.rect(overshoot, kick_heading)
        flight = _plan_flight(ball.positions[-1], flight_end, rng.uniform(*speeds))
        if not is_shot:
            receiver = robots[outline.holders[index + 1]]
            run = _plan_run(receiver.positions[-1], target, speed_m_s)
            run_start = receiver.times[-1] + rng.uniform(0.2, 1.0)
            if outline.receiver_waits[index + 1]:
                time = max(time, receiver.append_segment(run_start, *run) + rng.uniform(0.5, 2.0))
            else:
                # The run is timed to end just before the ball arrives.
                lead_s = run[0][-1] + rng.uniform(0.05, 0.4) - flight[0][-1]
                time = max(time, run_start + lead_s)
                receiver.append_segment(time - lead_s, *run)
        kick_times.append(time)
        robots[role].append_segment(time, np.zeros(1), np.array([kick]))
        time, heading = ball.append_segment(time, *flight), kick_heading + math.pi

    for robot, end in zip(robots, layout.ends, strict=True):
        last_run = _plan_run(robot.positions[-1], end, speed_m_s)
        robot.append_segment(robot.times[-1] + rng.uniform(0.3, 1.5), *last_run)
    times = np.arange(math.ceil(time / SAMPLE_PERIOD_S) + 1, dtype=np.float64) * SAMPLE_PERIOD_S
    return Trajectories(
        np.array([robot.sample_positions(times) for robot in robots]),
        ball.sample_positions(times),
        tuple(catch_times),
        tuple(kick_times),
    )


def _build_offsets(duration_s: float) -> NDArray[np.float64]:
    duration_s = max(duration_s, SAMPLE_PERIOD_S)
    return np.linspace(0.0, duration_s, math.ceil(duration_s / SAMPLE_PERIOD_S) + 1)


def _plan_run(start: complex, end: complex, speed: float) -> tuple[NDArray[np.float64], Positions]:
    """A straight run with a trapezoidal speed profile."""
    distance, acceleration = abs(end - start), 2.0 + 1.5 * speed
    if distance == 0:
        return np.zeros(1), np.array([start])
    peak_speed = min(speed, math.sqrt(distance * acceleration))
    offsets = _build_offsets(distance / peak_speed + peak_speed / acceleration)
    midpoints = (offsets[1:] + offsets[:-1]) / 2
    speeds = np.minimum(peak_speed, acceleration * np.minimum(midpoints, offsets[-1] - midpoints))
    fractions = np.concatenate([[0.0], np.cumsum(speeds)]) / speeds.sum()
    return offsets, start + (end - start) * fractions


def _plan_turn(
    centre: complex, start_rad: float, end_rad: float
) -> tuple[NDArray[np.float64], Positions]:
    """The arc of a held ball while its holder turns on the spot."""
    angle = math.remainder(end_rad - start_rad, math.tau)
    offsets = _build_offsets(abs(angle) / _TURN_RATE_RAD_S)
    headings = start_rad + angle * offsets / offsets[-1]
    return offsets, centre + HOLD_DISTANCE_M * np.exp(1j * headings)


def _plan_flight(
    start: complex, end: complex, arrival_speed: float
) -> tuple[NDArray[np.float64], Positions]:
    """A ball that rolls under constant friction."""
    distance = abs(end - start)
    kick_speed = math.sqrt(arrival_speed**2 + 2 * _BALL_DECELERATION_M_S2 * distance)
    offsets = _build_offsets((kick_speed - arrival_speed) / _BALL_DECELERATION_M_S2)
    travelled = kick_speed * offsets - _BALL_DECELERATION_M_S2 * offsets**2 / 2
    return offsets, start + (end - start) * travelled / distance

"""A random play in the simulator, where an observer's camera sees it."""

from collections.abc import Iterator

import numpy as np

from harness.random_plays.generator import RandomPlay
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Pose

OBSERVER_NAME = "watcher"

_OBSERVER_CLEARANCE_M = 1.5
_OBSERVER_GRID_SPACING_M = 0.5
_OBSERVER_SAMPLE_STRIDE = 20
_FINAL_PAUSE_S = 0.3
"""The observer watches this long after the ball has come to rest in the net."""


def build_start(play: RandomPlay) -> Start:
    """Return the play's first instant, with every robot facing the ball."""
    ball = complex(play.trajectories.ball[0])
    robots = tuple(
        Placement(name, Pose(position.real, position.imag, float(np.angle(ball - position))))
        for name, position in zip(play.names, play.trajectories.robots[:, 0].tolist(), strict=True)
    )
    return Start(robots, (ball.real, ball.imag))


def select_observer_pose(play: RandomPlay) -> Pose:
    """Return the pose, clear of the robots and the ball, whose farthest robot is nearest."""
    field, truth = play.field, play.trajectories
    xs = np.arange(-field.length / 2, field.length / 2, _OBSERVER_GRID_SPACING_M)
    ys = np.arange(-field.width / 2, field.width / 2, _OBSERVER_GRID_SPACING_M)
    candidates = np.add.outer(xs[1:], 1j * ys[1:]).ravel()
    samples = np.vstack([truth.robots, truth.ball])[:, ::_OBSERVER_SAMPLE_STRIDE]
    distances = np.abs(candidates[:, None, None] - samples)
    is_clear = distances.min(axis=(1, 2)) >= _OBSERVER_CLEARANCE_M
    position = candidates[np.where(is_clear, distances[:, :-1].max(axis=(1, 2)), np.inf).argmin()]
    return Pose(float(position.real), float(position.imag), 0.0)


def replay_play(play: RandomPlay, settings: Settings) -> Iterator[Simulator]:
    """Yield one simulator at each frame of the play, with `OBSERVER_NAME` standing beside it.

    The play's robots and the ball are put at their true positions, so no physics alters them.
    """
    start, truth = build_start(play), play.trajectories
    observer = Placement(OBSERVER_NAME, select_observer_pose(play))
    simulator = Simulator(settings, start._replace(robots=(*start.robots, observer)), play.seed)
    times = np.arange(0, truth.times[-1] + _FINAL_PAUSE_S, simulator.period)
    tracks = np.array([np.interp(times, truth.times, x) for x in (truth.ball, *truth.robots)])
    velocities = np.gradient(tracks, simulator.period, axis=1)
    robots = [simulator.robots[name] for name in play.names]
    for positions, frame_velocities in zip(tracks.T.tolist(), velocities.T.tolist(), strict=True):
        ball = simulator.ball
        ball.x, ball.y = positions[0].real, positions[0].imag
        ball.vx, ball.vy = frame_velocities[0].real, frame_velocities[0].imag
        for robot, position, velocity in zip(
            robots, positions[1:], frame_velocities[1:], strict=True
        ):
            robot.x, robot.y = position.real, position.imag
            robot.vx, robot.vy = velocity.real, velocity.imag
            robot.heading = float(np.angle(positions[0] - position))
        yield simulator
        simulator.step({})

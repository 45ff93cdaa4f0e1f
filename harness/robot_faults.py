"""Adverse conditions for a learner: a robot that cannot move, and a clumsy demonstrator."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hmm_imitation.sim.scripted.demonstrator import DemonstrationStyle, Demonstrator
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.records import Motion, Velocity

_ATTEMPT_TIMEOUT_S, _BALL_FLIGHT_S = 25.0, 2.5
_SWERVE_PERIOD_S = 0.7
_MISKICK_PROBABILITY = 0.15
"""Probability, for each swerve, of a kick in whatever direction the robot faces."""


def step_off_ground(simulator: Simulator, name: str, motion: Motion) -> None:
    """Advance one step in which the odometry of robot `name` moves and its true pose does not."""
    robot = simulator.robots[name]
    pose, ball_position = robot.pose, (simulator.ball.x, simulator.ball.y)
    simulator.step({name: motion})
    robot.x, robot.y, robot.heading = pose
    if simulator.is_ball_held(name):
        simulator.ball.x, simulator.ball.y = ball_position


def step_blocked(simulator: Simulator, name: str, motion: Motion, can_turn: bool) -> None:
    """Advance one step in which robot `name` cannot translate, and turns only if `can_turn`."""
    velocity = Velocity(0.0, 0.0, motion.velocity.omega if can_turn else 0.0)
    simulator.step({name: motion._replace(velocity=velocity)})


def generate_clumsy_motions(
    simulator: Simulator, name: str, partner: str, behavior: str, rng: np.random.Generator
) -> Iterator[Motion]:
    """Yield without end the motions of robot `name` performing `behavior` badly.

    It is slow, takes wide curves, pauses, swerves and kicks at random. After each attempt the ball
    is put at a random position.
    """
    frame_rate = simulator.settings.sim.frame_rate
    while True:
        style = DemonstrationStyle(
            speed=rng.uniform(0.3, 1.2),
            course_offset=rng.uniform(-1.2, 1.2),
            pause=(rng.uniform(1.0, 6.0), rng.uniform(0.0, 2.5)),
            kick_range=rng.uniform(1.5, 10.0),
            turn_rate=rng.uniform(0.4, 2.2),
        )
        script = Demonstrator(simulator, name, partner, style).demonstrate_behavior(behavior)
        for index, motion in enumerate(islice(script, round(_ATTEMPT_TIMEOUT_S * frame_rate))):
            if index % round(_SWERVE_PERIOD_S * frame_rate) == 0:
                swerve = rng.normal(0.0, 0.4, 3)
                miskick = 3.0 * (rng.random() < _MISKICK_PROBABILITY)
            velocity = Velocity(*(swerve + motion.velocity).tolist())
            yield Motion(velocity, motion.dribbler, motion.kick or miskick)
        yield from [Motion()] * round(_BALL_FLIGHT_S * frame_rate)
        ball = simulator.ball
        ball.x, ball.y = sample_start(simulator.settings, (), rng).ball
        ball.vx, ball.vy, ball.holder, ball.in_play = 0.0, 0.0, None, True

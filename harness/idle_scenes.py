"""Scenes in which a robot executes no behaviour, and the false alarms of recognition in them."""

import cmath
import math
from pathlib import Path

import numpy as np

from harness import kinematic_demonstrators
from hmm_imitation.experiments.tamura.recognition_scoring import (
    record_recognition,
)
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.records import Motion, Pose, Velocity

IDLE_CASES = ("still", "ball_comes", "teammate_comes", "beside_ball", "leaves", "leaves_chased")
_IDLE_DURATION_S = 6.0


def sample_idle_scene(case: str, rng: np.random.Generator) -> tuple[complex, ...]:
    """Return the positions of robot, ball and teammate, then their velocities, for a robot with no
    behaviour.

    Ball and teammate are on the goal's side, so that the robot can move away from all three
    targets.
    """
    robot = complex(rng.uniform(-2, 3), rng.uniform(-2, 2))
    ball, teammate = (cmath.rect(rng.uniform(3, 6), side * rng.uniform(0.2, 1)) for side in (-1, 1))
    if case == "beside_ball":
        ball = cmath.rect(0.38, rng.uniform(-math.pi, math.pi))
    robot_velocity = cmath.rect(
        rng.uniform(0.3, 1) * case.startswith("leaves"), rng.uniform(2.9, 3.4)
    )
    ball_velocity = (
        -ball / abs(ball) * rng.uniform(1.5, 3) * (case in ("ball_comes", "leaves_chased"))
    )
    teammate_velocity = (
        -teammate
        / abs(teammate)
        * rng.uniform(0.4, 1)
        * (case in ("teammate_comes", "leaves_chased"))
    )
    return robot, robot + ball, robot + teammate, robot_velocity, ball_velocity, teammate_velocity


def detect_alarms_in_simulator(
    recognition: Recognition, case: str, rng: np.random.Generator
) -> list[bool]:
    """Return, for each view of the simulated observer, whether a behaviour is recognised for the
    idle robot.
    """
    robot, ball, teammate, robot_velocity, ball_velocity, teammate_velocity = sample_idle_scene(
        case, rng
    )
    robots = (
        Placement("idler", Pose(robot.real, robot.imag)),
        Placement("watcher", Pose(teammate.real, teammate.imag)),
    )
    start = Start(robots, (ball.real, ball.imag), (ball_velocity.real, ball_velocity.imag))
    simulator = Simulator(recognition.settings, start, int(rng.integers(2**31)))
    viewpoint, alarms = Viewpoint(recognition.settings), []
    recognition.reset()
    while simulator.time < _IDLE_DURATION_S:
        agents = recognition.step(viewpoint.step(simulator.sample_percepts("watcher"))).agents
        alarms.append(any(agent.behavior for agent in agents))
        idle_robot, observer = simulator.robots.values()
        if robot_velocity and min(simulator.ball.x, observer.x) < idle_robot.x:
            break  # Once overtaken, the robot no longer moves away from all targets.
        if math.dist(idle_robot.pose[:2], observer.pose[:2]) < 1.0:
            teammate_velocity = 0j
        velocities = {"idler": robot_velocity, "watcher": teammate_velocity}
        simulator.step({n: Motion(Velocity(v.real, v.imag)) for n, v in velocities.items()})
    return alarms


def detect_alarms_in_table(
    recognition: Recognition, case: str, rng: np.random.Generator, path: Path
) -> list[bool]:
    """Like `detect_alarms_in_simulator`, for a noisy tracks table in which ball and teammate stop
    at the robot.
    """
    robot, ball, teammate, robot_velocity, ball_velocity, teammate_velocity = sample_idle_scene(
        case, rng
    )
    idle_robot = kinematic_demonstrators.KinematicDemonstrator(robot, ball, teammate)
    for _ in range(round(_IDLE_DURATION_S / kinematic_demonstrators.STEP_S)):
        idle_robot.robot += robot_velocity * kinematic_demonstrators.STEP_S
        ball_velocity *= (
            abs(idle_robot.ball - idle_robot.robot) > 0.4
            and idle_robot.ball.real > idle_robot.robot.real + 0.2
        )
        teammate_velocity *= (
            abs(idle_robot.teammate - idle_robot.robot) > 0.8
            and idle_robot.teammate.real > idle_robot.robot.real + 0.2
        )
        idle_robot.wait_for(kinematic_demonstrators.STEP_S, ball_velocity, teammate_velocity)
    sampling = kinematic_demonstrators.sample_table_sampling(rng)._replace(
        noise=rng.uniform(0.01, 0.05)
    )
    return list(
        map(
            bool,
            record_recognition(
                recognition,
                kinematic_demonstrators.build_demonstration(path, "", idle_robot, sampling, rng),
            ).recognized,
        )
    )

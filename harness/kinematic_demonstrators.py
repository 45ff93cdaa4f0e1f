"""Kinematic demonstrators that are independent of the simulator, written as tracks tables.

They have no inertia, other sizes and speeds, and four ball-handling techniques. Each table has its
own rate, noise, dropped rows and world frame, on the full 22 x 14 m field.
"""

import cmath
import csv
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.offline.sources import open_recording
from hmm_imitation.settings import Settings
from hmm_imitation.training.demonstrations import Demonstration

STEP_S = 1 / 60
GOAL = 11 + 0j
AGENT = "stranger"
TECHNIQUES = ("turn", "snap", "line_up", "circle")


class TableSampling(NamedTuple):
    """How a table is sampled: rate in Hz, noise in metres, fraction of instants dropped, and its
    frame's rotation and shift.
    """

    rate: int = 30
    noise: float = 0.0
    dropped: float = 0.0
    rotation: float = 0.0
    shift: complex = 0j


def sample_table_sampling(rng: np.random.Generator) -> TableSampling:
    """Sample a rate of 10, 30 or 60 Hz, up to 5 cm of noise, and an arbitrary frame."""
    rate, noise = int(rng.choice([10, 30, 60])), float(rng.choice([0.0, 0.01, 0.03, 0.05]))
    shift = complex(*rng.uniform(-15, 15, 2))
    return TableSampling(rate, noise, rng.choice([0.0, 0.1]), rng.uniform(0, math.tau), shift)


class KinematicDemonstrator:
    """Positions of a robot, a ball and a teammate as complex numbers. `rows` holds all three at
    each step.
    """

    def __init__(
        self, robot: complex, ball: complex, teammate: complex, speed: float = 1.0
    ) -> None:
        self.robot, self.ball, self.teammate, self.speed = robot, ball, teammate, speed
        self.hold_distance, self.course_offset, self.turn_rate, self.run_up = 0.36, 0.0, 1.5, 0.8
        self.pause = range(0)
        self.rows: list[tuple[complex, complex, complex]] = []
        self.contact_step = self.kick_step = math.inf
        self.target_separation_rad = 0.0

    def wait_for(
        self, seconds: float, ball_velocity: complex = 0j, teammate_velocity: complex = 0j
    ) -> None:
        """Keep the robot stationary for `seconds`, while the ball and the teammate move at the
        given velocities.
        """
        for _ in range(round(seconds / STEP_S)):
            self.ball, self.teammate = (
                self.ball + ball_velocity * STEP_S,
                self.teammate + teammate_velocity * STEP_S,
            )
            self._record_row()

    def move_to(
        self, position: complex, stop_distance: float, carrying: bool = False, curve: bool = True
    ) -> None:
        """Drive on a curve to within `stop_distance` of `position`, with the ball ahead if
        `carrying`.
        """
        initial_distance = abs(position - self.robot)
        while (remaining := abs(position - self.robot)) > stop_distance + 1e-6:
            course = cmath.rect(
                1,
                cmath.phase(position - self.robot)
                + curve * self.course_offset * remaining / initial_distance,
            )
            self.robot += course * min(self.speed * STEP_S, remaining - stop_distance + 1e-3)
            if carrying:
                self.ball = self.robot + self.hold_distance * course
            self._record_with_pause()

    def fetch_ball(self, curve: bool = True) -> None:
        """Drive up to the ball."""
        self.move_to(self.ball, self.hold_distance, curve=curve)
        self.contact_step = min(self.contact_step, len(self.rows))

    def align_with_target(self, target: complex, about_ball: bool) -> None:
        """Turn with the ball, or orbit it if `about_ball`, until it lies towards `target`."""
        while (
            abs(angle_error := cmath.phase((target - self.ball) / (self.ball - self.robot))) > 0.02
        ):
            turn = math.copysign(min(abs(angle_error) / 2, self.turn_rate * STEP_S), angle_error)
            ball_offset = (self.ball - self.robot) * cmath.rect(1, turn)
            if about_ball:
                self.robot = self.ball - ball_offset
            else:
                self.ball = self.robot + ball_offset
            self._record_with_pause()

    def fetch_and_kick(
        self, target: complex, technique: str, kick_range: float, kick_speed: float
    ) -> None:
        """Fetch the ball, carry it to within `kick_range` of `target` and kick it there."""
        if technique == "line_up":
            self.move_to(self.ball - cmath.rect(self.run_up, cmath.phase(target - self.ball)), 0.02)
        self.fetch_ball(curve=technique != "line_up")
        if technique == "snap":
            kick_range = min(kick_range, abs(target - self.robot) - 1.0)
        else:
            self.align_with_target(target, about_ball=technique != "turn")
        self.move_to(target, kick_range, carrying=True, curve=False)
        self.kick_step = len(self.rows)
        self.target_separation_rad = abs(
            cmath.phase((GOAL - self.robot) / (self.teammate - self.robot))
        )
        while abs(target - self.ball) > (0.4 if target == self.teammate else 0.1):
            self.ball += cmath.rect(kick_speed * STEP_S, cmath.phase(target - self.ball))
            self._record_row()

    def _record_with_pause(self) -> None:
        self._record_row()
        while len(self.rows) in self.pause:
            self._record_row()

    def _record_row(self) -> None:
        self.rows.append((self.robot, self.ball, self.teammate))


def sample_demonstrator(rng: np.random.Generator) -> KinematicDemonstrator:
    """Sample a demonstrator with a random style, and positions at least 2.5 m from each other and
    the goal.
    """
    while True:
        positions = rng.uniform(-10.5, 10.5, 3) + 1j * rng.uniform(-6.5, 6.5, 3)
        all_positions = np.append(positions, GOAL)
        if np.sort(np.abs(all_positions[:, None] - all_positions), axis=1)[:, 1].min() >= 2.5:
            break
    demonstrator = KinematicDemonstrator(
        *positions.tolist(), speed=math.exp(rng.uniform(math.log(0.35), math.log(3)))
    )
    demonstrator.hold_distance, demonstrator.course_offset = (
        rng.uniform(0.28, 0.45),
        rng.uniform(-0.8, 0.8),
    )
    demonstrator.turn_rate, demonstrator.run_up = rng.uniform(0.8, 3.0), rng.uniform(0.5, 1.3)
    if rng.random() < 0.4:
        pause_start = int(rng.integers(60, 300))
        demonstrator.pause = range(pause_start, pause_start + int(rng.integers(20, 90)))
    return demonstrator


def run_behavior(
    demonstrator: KinematicDemonstrator, name: str, rng: np.random.Generator, technique: str = ""
) -> None:
    """Append the behaviour `name` to the demonstrator's rows."""
    technique = technique or str(rng.choice(TECHNIQUES))
    if name == "approach_ball":
        demonstrator.fetch_ball()
    elif name == "approach_goal":
        demonstrator.move_to(GOAL, rng.uniform(0.5, 1.5))
    elif name == "approach_teammate":
        demonstrator.move_to(demonstrator.teammate, rng.uniform(0.7, 1.2))
    elif name == "shoot":
        demonstrator.fetch_and_kick(
            GOAL + 1j * rng.uniform(-0.6, 0.6), technique, *rng.uniform(3, 8, 2)
        )
    else:
        demonstrator.fetch_and_kick(
            demonstrator.teammate, technique, rng.uniform(3, 10), rng.uniform(2, 5)
        )


def write_tracks(
    path: Path,
    demonstrator: KinematicDemonstrator,
    sampling: TableSampling,
    rng: np.random.Generator,
) -> None:
    """Write the demonstrator's rows to `path` as a tracks table."""

    def format_position(position: complex, noise: float) -> tuple[str, str]:
        position = (position + complex(*rng.normal(0, noise, 2))) * cmath.rect(1, sampling.rotation)
        return f"{(position + sampling.shift).real:.4f}", f"{(position + sampling.shift).imag:.4f}"

    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([("t", "object", "x", "y"), (0, "goal", *format_position(GOAL, 0.0))])
        for step in range(0, len(demonstrator.rows), 60 // sampling.rate):
            if rng.random() >= sampling.dropped:
                for name, position in zip(
                    (AGENT, "ball", "mate"), demonstrator.rows[step], strict=True
                ):
                    writer.writerow(
                        (f"{step * STEP_S:.4f}", name, *format_position(position, sampling.noise))
                    )


def build_demonstration(
    path: Path,
    name: str,
    demonstrator: KinematicDemonstrator,
    sampling: TableSampling,
    rng: np.random.Generator,
) -> Demonstration:
    """Append up to 2 s at rest, write the table to `path`, and read it back as `recognize` does."""
    event_steps = [demonstrator.contact_step, demonstrator.kick_step, len(demonstrator.rows)]
    demonstrator.wait_for(rng.choice([0.0, 0.5, 2.0]))
    write_tracks(path, demonstrator, sampling, rng)
    views = list(open_recording(path, Settings()).iter_views())
    steps = [frame_views.stamp / 1e9 / STEP_S + 0.5 for frame_views in views]
    contact, kick, end = np.searchsorted(steps, event_steps).tolist()
    return Demonstration(name, AGENT, views, contact, kick, end, demonstrator.target_separation_rad)


def sample_table_demonstration(path: Path, name: str, rng: np.random.Generator) -> Demonstration:
    """Return a random demonstration of the behaviour `name`, passed through the table at `path`."""
    demonstrator = sample_demonstrator(rng)
    run_behavior(demonstrator, name, rng)
    return build_demonstration(path, name, demonstrator, sample_table_sampling(rng), rng)

"""A Gazebo episode with the interface of the built-in simulator.

Gazebo integrates the bodies, resolves contacts and renders the frames. Motor limits and delay,
odometry and the dribbler model are inherited from `Simulator`, and act on the ball only through
impulses.
"""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from hmm_imitation.nodes.gazebo.description import (
    BALL_INERTIA_KG_M2,
    BALL_MASS_KG,
    PHYSICS_STEPS_PER_FRAME,
    get_parking_position,
    load_gazebo_camera,
)
from hmm_imitation.nodes.gazebo.process import ZERO_VECTOR, GazeboProcess, Twists
from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import DRIBBLER_REACH_M
from hmm_imitation.sim.base import RobotBase
from hmm_imitation.sim.rendering.renderer import add_sensor_noise
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Start
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Frame, Pose

_LEVELING_GAIN_PER_S = 5.0
"""Proportional gain that levels a base after a contact has lifted or tilted it."""
_BLOCKED_SPEED_ERROR_M_S = 0.05
"""A larger difference between commanded and measured velocity indicates a collision."""
_BALL_LOSS_DISTANCE_M = 0.15
_CONTACT_TOLERANCE_M = 0.005
_CATCH_SAMPLE_COUNT = 8
_SETTLING_FRAME_COUNT = 3


class GazeboSimulator(Simulator):
    """Simulator whose physics and rendering run in Gazebo.

    `models` maps robot names to Gazebo models; `unused_models` are parked off the field. If `stamp`
    is None, the episode uses Gazebo's clock.
    """

    def __init__(
        self,
        process: GazeboProcess,
        models: Mapping[str, str],
        unused_models: Sequence[str],
        settings: Settings,
        start: Start,
        seed: int,
        stamp: int | None,
    ) -> None:
        sim = settings.sim.model_copy(update={"frame_rate": settings.sim.gazebo_frame_rate})
        settings = settings.model_copy(update={"sim": sim})
        super().__init__(settings, start, seed, stamp or 0, load_gazebo_camera())
        self._process, self._models = process, models
        self._attitude_errors = dict.fromkeys(models, (0.0, 0.0, 0.0))
        self._is_ball_repositioned = False
        self._reset_models(unused_models)
        if stamp is None:
            self.stamp = self._first_stamp = process.stamp

    def render_frame(self, name: str) -> Frame:
        """Return the camera frame of robot `name`.

        A camera renders, and costs time, only from its first use until the set of robots changes.
        """
        model, camera = self._models[name], self.camera
        self._process.enable_camera(model, self._step_stationary)
        pixels = np.frombuffer(self._process.get_image(model), np.uint8)
        image = cv2.cvtColor(pixels.reshape(camera.height, camera.width, 3), cv2.COLOR_RGB2BGR)
        noise_key = (self.seed, self.get_track_id(name), self.stamp)
        add_sensor_noise(np.asarray(image, np.uint8), self.settings.sim.sensor_noise, noise_key)
        return Frame(self.stamp, np.asarray(image, np.uint8))

    def set_ball_position(self, x: float, y: float) -> None:
        """Put the ball at rest at (`x`, `y`); the next step's impulse cancels its momentum."""
        super().set_ball_position(x, y)
        self._process.set_ball_position(x, y)
        self._is_ball_repositioned = True

    def remove_robot(self, name: str) -> None:
        """Take the robot `name` off the field, to its model's parking position."""
        super().remove_robot(name)
        position = get_parking_position(list(self._models).index(name))
        self._process.set_pose(self._models[name], *position)

    def return_robot(self, name: str, pose: Pose) -> None:
        """Put the removed robot `name` back, at rest at `pose` in the field frame."""
        super().return_robot(name, pose)
        self._attitude_errors[name] = (0.0, 0.0, 0.0)
        self._process.set_pose(self._models[name], pose.x, pose.y, pose.heading)

    def _reset_models(self, unused_models: Sequence[str]) -> None:
        """Bring all models to rest at separate parking positions, then move the robots to the
        start.
        """
        process = self._process
        all_models = (*self._models.values(), *unused_models)
        for index, model in enumerate(all_models):
            process.set_pose(model, *get_parking_position(index))
        for _ in range(_SETTLING_FRAME_COUNT):
            self._step_stationary(all_models)
        for name, robot in self.robots.items():
            process.set_pose(self._models[name], robot.x, robot.y, robot.heading)
        self._step_stationary(reset_orientation=True)

    def _step_stationary(self, models: Sequence[str] = (), reset_orientation: bool = False) -> None:
        """Step Gazebo with zero velocities, without advancing the episode's time."""
        self._process.set_ball_position(self.ball.x, self.ball.y, reset_orientation)
        zero_twists = dict.fromkeys(models or self._models.values(), ZERO_VECTOR)
        self._process.step(zero_twists, self._compute_ball_wrench(0.0, 0.0, settle=True))

    def _step_physics(self) -> None:
        ball, robots = self.ball, self.robots.values()
        twists = self._compute_twists()
        if ball.holder is not None and self._ball_handler.try_release(ball.holder, self.time):
            self._record_event("lose", ball.touched_by)
        elif ball.holder is None:
            self._try_catch()
        settle = ball.holder is not None or self._is_ball_repositioned
        wrench = self._compute_ball_wrench(*self._compute_target_ball_velocity(), settle)
        self._process.step(twists, wrench)
        poses, self._is_ball_repositioned = self._process.poses, False
        for robot in robots:
            self._update_robot_state(robot, poses[self._models[robot.name]][-1])
        ball.x, ball.y = poses["ball"][-1][:2]
        ball.vx, ball.vy = self._measure_ball_twist()[:2].tolist()
        if ball.holder is not None:
            hold_position = ball.holder.pose.to_parent(self.settings.robot.hold_distance, 0.0)
            if math.dist(hold_position, (ball.x, ball.y)) > _BALL_LOSS_DISTANCE_M:
                ball.holder = None
                self._record_event("lose", ball.touched_by)
        else:
            for robot in robots:
                if (
                    self._compute_clearance(robot, ball.x, ball.y)
                    < BALL_RADIUS_M + DRIBBLER_REACH_M
                ):
                    ball.touched_by = robot.name
        contact_distance = self.settings.robot.radius + _CONTACT_TOLERANCE_M
        self._record_collisions(
            {
                (a, b)
                for a, b in self._robot_pairs
                if self._compute_clearance(a, b.x, b.y) < contact_distance
            }
        )
        self._check_ball_out()

    def _compute_clearance(self, robot: RobotBase, x: float, y: float) -> float:
        return math.hypot(robot.x - x, robot.y - y) - self.settings.robot.radius

    def _compute_twists(self) -> Twists:
        twists = dict.fromkeys(self._models.values(), ZERO_VECTOR)
        for name, robot in self.robots.items():
            # The twist rotates with the base, so express it at the heading in the middle of the
            # frame.
            vx, vy = rotate_vector(
                robot.vx, robot.vy, -robot.heading - robot.omega * self.period / 2
            )
            vz, roll_rate, pitch_rate = (
                -_LEVELING_GAIN_PER_S * error for error in self._attitude_errors[name]
            )
            twists[self._models[name]] = (vx, vy, vz, roll_rate, pitch_rate, robot.omega)
        return twists

    def _try_catch(self) -> None:
        """Catch a ball that will reach a dribbler during this frame, before Gazebo
        bounces it off.
        """
        ball = self.ball
        x, y = ball.x, ball.y
        for robot in self.robots.values():
            for time_offset in np.linspace(0, self.period, _CATCH_SAMPLE_COUNT).tolist():
                ball.x, ball.y = (
                    x + (ball.vx - robot.vx) * time_offset,
                    y + (ball.vy - robot.vy) * time_offset,
                )
                if ball.holder is None and self._ball_handler.try_catch(robot, self.time):
                    self._record_event("catch", robot.name)
        ball.x, ball.y = x, y

    def _compute_target_ball_velocity(self) -> tuple[float, float]:
        """Return the ball velocity (m/s) that results from dribbler, kicker and rolling
        friction.
        """
        ball, holder, period = self.ball, self.ball.holder, self.period
        if holder is None:
            return self._compute_rolling_velocity()
        dx, dy = rotate_vector(
            self.settings.robot.hold_distance + _CONTACT_TOLERANCE_M,
            0.0,
            holder.heading + holder.omega * period,
        )
        return (
            holder.vx + (holder.x + dx - ball.x) / period,
            holder.vy + (holder.y + dy - ball.y) / period,
        )

    def _compute_ball_wrench(self, vx: float, vy: float, settle: bool) -> list[float]:
        """Return the force and torque that give the ball velocity `(vx, vy)` in one physics step.

        With `settle`, the ball then rolls without slipping. Otherwise its slip and vertical
        velocity are preserved.
        """
        twist = self._measure_ball_twist()
        twist_change = _compute_rolling_twist(vx, vy)
        twist_change -= twist if settle else _compute_rolling_twist(*twist[:2])
        inertia = np.repeat([BALL_MASS_KG, BALL_INERTIA_KG_M2], 3)
        return [
            float(component)
            for component in inertia * twist_change * PHYSICS_STEPS_PER_FRAME / self.period
        ]

    def _measure_ball_twist(self) -> NDArray[np.float64]:
        """Return the ball's linear and angular velocity in the last physics step, shape (6,)."""
        before, after = np.array(self._process.poses["ball"])
        rotation = Rotation.from_quat(after[3:]) * Rotation.from_quat(before[3:]).inv()
        displacement = np.concatenate([after[:3] - before[:3], rotation.as_rotvec()])
        return np.asarray(displacement * PHYSICS_STEPS_PER_FRAME / self.period)

    def _update_robot_state(self, robot: RobotBase, pose: tuple[float, ...]) -> None:
        x, y, z = pose[:3]
        vx, vy = (x - robot.x) / self.period, (y - robot.y) / self.period
        if math.hypot(vx - robot.vx, vy - robot.vy) > _BLOCKED_SPEED_ERROR_M_S:
            robot.vx, robot.vy = vx, vy
        roll, pitch, robot.heading = Rotation.from_quat(pose[3:]).as_euler("xyz").tolist()
        robot.x, robot.y, self._attitude_errors[robot.name] = x, y, (z, roll, pitch)


def _compute_rolling_twist(vx: float, vy: float) -> NDArray[np.float64]:
    """Return the linear and angular velocity, shape (6,), of a ball that rolls without slipping."""
    return np.array([vx, vy, 0.0, -vy / BALL_RADIUS_M, vx / BALL_RADIUS_M, 0.0])

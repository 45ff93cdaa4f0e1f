"""The built-in simulator: seeded, deterministic, and stepped one frame at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from random import Random
from typing import TYPE_CHECKING

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import Ball, BallHandler, Event, EventKind, update_ball_in_play
from hmm_imitation.sim.base import RobotBase, create_base
from hmm_imitation.sim.contacts import (
    resolve_boundary_collisions,
    resolve_rebound,
    resolve_robot_collision,
)
from hmm_imitation.sim.people import PERSON_RADIUS_M, Person, PersonContact
from hmm_imitation.sim.sensing import TrueObject, sample_tracks
from hmm_imitation.sim.starts import Start, to_team_frame
from hmm_imitation.world.camera import Camera, create_simulated_camera
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import limit_length
from hmm_imitation.world.records import (
    Body,
    Frame,
    Motion,
    ObjectKind,
    Odometry,
    Percepts,
    Player,
    Pose,
    Scene,
    Status,
    create_tuple,
)
from hmm_imitation.world.stamps import to_stamp

if TYPE_CHECKING:
    from hmm_imitation.sim.rendering.renderer import Renderer

_MAX_BALL_SUBSTEP_M = 0.04
"""Maximum distance that the ball moves between two collision tests."""


class Simulator:
    """Robots, people and a ball. What is sensed or rendered never changes the physics."""

    def __init__(
        self,
        settings: Settings,
        start: Start,
        seed: int = 0,
        stamp: int = 0,
        camera: Camera | None = None,
        people: Sequence[Person] = (),
    ) -> None:
        self.people = tuple(people)
        self.person_contacts: list[PersonContact] = []
        self._touched_people: set[tuple[int, str]] = set()
        self._camera = camera
        self.settings, self.start, self.seed = settings, start, int(seed)
        self.period = 1 / settings.sim.frame_rate
        self.stamp = self._first_stamp = stamp
        self.step_count = 0
        self.events: list[Event] = []
        physics_random, self._sensor_random = Random(2 * self.seed), Random(2 * self.seed + 1)
        self.robots = {
            robot.name: create_base(settings, robot, physics_random) for robot in start.robots
        }
        self._all_robots = dict(self.robots)
        self._track_ids = {name: index for index, name in enumerate(self.robots, 3)}
        self.ball = Ball(start.ball, start.ball_velocity)
        self._ball_handler = BallHandler(settings, self.ball, physics_random)
        self._robot_pairs = list(combinations(self.robots.values(), 2))
        self._contacts: set[tuple[RobotBase, RobotBase]] = set()
        if start.holder:
            holder = self.robots[start.holder]
            for _ in range(math.ceil(settings.sim.delay / self.period) + 2):
                holder.set_command(Motion(dribbler=True))
            self._ball_handler.move_ball_to_dribbler(holder)

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self.step_count * self.period

    @cached_property
    def camera(self) -> Camera:
        """The camera model of every robot: the constructor's `camera`, or else the built-in one."""
        sim = self.settings.sim
        return self._camera or create_simulated_camera(sim.image_width, sim.image_height)

    @cached_property
    def _renderer(self) -> "Renderer":
        # Imported lazily, so that trials without images do not load numba and OpenCV.
        from hmm_imitation.sim.rendering.renderer import Renderer

        return Renderer(self.settings, self.camera, self.seed)

    def step(self, motions: Mapping[str, Motion]) -> None:
        """Advance one frame period. A robot missing from `motions` receives no command in this
        step.
        """
        self.step_count += 1
        self.stamp = self._first_stamp + to_stamp(self.time)
        robots = self.robots.values()
        previous_poses = [(robot.x, robot.y, robot.heading) for robot in robots]
        for robot in robots:
            robot.set_command(motions.get(robot.name))
            robot.update_velocity()
        self._step_physics()
        for robot, pose in zip(robots, previous_poses, strict=True):
            robot.update_odometry(pose)
            if robot.kick_speed > 0 and self._ball_handler.try_kick(robot, self.time):
                self._record_event("kick", robot.name)
            if (holder := self.ball.holder) and self._ball_handler.try_tackle(robot, self.time):
                self._record_event("lose", holder.name)
                self._record_event("catch", robot.name)

    def set_ball_position(self, x: float, y: float) -> None:
        """Put the ball at rest at (`x`, `y`) in the field frame, held and touched by no robot."""
        ball = self.ball
        ball.x, ball.y, ball.vx, ball.vy = x, y, 0.0, 0.0
        ball.holder, ball.touched_by, ball.in_play = None, "", True

    def remove_robot(self, name: str) -> None:
        """Take the robot `name` off the field. It releases the ball, and keeps its track id."""
        robot = self.robots.pop(name)
        self._robot_pairs = list(combinations(self.robots.values(), 2))
        if self.ball.holder is robot:
            self.ball.holder = None
            self._record_event("lose", name)

    def return_robot(self, name: str, pose: Pose) -> None:
        """Put the removed robot `name` back, at rest at `pose` in the field frame."""
        robot = self._all_robots[name]
        robot.x, robot.y, robot.heading = pose
        robot.vx = robot.vy = robot.omega = 0.0
        for _ in range(math.ceil(self.settings.sim.delay / self.period) + 2):
            robot.set_command(Motion())
        self.robots = {
            key: one for key, one in self._all_robots.items() if key == name or key in self.robots
        }
        self._robot_pairs = list(combinations(self.robots.values(), 2))

    def has_event(self, kind: EventKind, robot: str | None = None) -> bool:
        """Return whether an event of `kind` has occurred, optionally restricted to `robot`."""
        return any(e.kind == kind and robot in (None, e.robot) for e in self.events)

    def render_frame(self, name: str) -> Frame:
        """Render the camera frame of the robot `name`."""
        people = [person for person in self.people if person.is_visible(self.time)]
        return self._renderer.render_frame(self.get_scene(), name, people, self.time)

    def get_odometry(self, name: str) -> Odometry:
        """Return the robot's wheel odometry, which starts at zero and drifts."""
        return Odometry(self.stamp, *self.robots[name].odometry)

    def is_ball_held(self, name: str) -> bool:
        """Return the reading of the robot's ball sensor."""
        return self.ball.holder is self.robots[name]

    def get_pose(self, name: str) -> Pose:
        """Return the robot's true pose in its own team's field frame, as `initialpose`
        expects it.
        """
        return to_team_frame(self.robots[name].pose, self.robots[name].team)

    def get_scene(self) -> Scene:
        """Return the ground truth in the field frame."""
        ball, goal_x = self.ball, self.settings.field.length / 2
        players = []
        for r in self.robots.values():
            body = create_tuple(Body, (r.name, r.x, r.y, r.vx, r.vy, 0.0, 0.0))
            players.append(create_tuple(Player, (body, r.team, r.heading, ball.holder is r)))
        ball_body = Body("ball", ball.x, ball.y, ball.vx, ball.vy)
        goals = Body("goal", goal_x, 0.0), Body("own_goal", -goal_x, 0.0)
        return Scene(self.stamp, tuple(players), ball_body, *goals)

    def sample_percepts(self, name: str) -> Percepts:
        """Sample the robot's noisy percepts without rendering. Track ids are those of
        `get_track_id`.
        """
        observer, ball, sim = self.robots[name], self.ball, self.settings.sim
        goal_x = self.settings.field.length / (-2 if observer.team == "opponent" else 2)
        objects: list[TrueObject] = [
            (1, "goal", goal_x, 0.0, 0.0, 0.0),
            (2, "own_goal", -goal_x, 0.0, 0.0, 0.0),
            (0, "ball", ball.x, ball.y, ball.vx, ball.vy),
        ]
        for other in self.robots.values():
            if other is not observer:
                kind: ObjectKind = "teammate" if other.team == observer.team else "opponent"
                kind = "obstacle" if other.team == "obstacle" else kind
                track_id = self._track_ids[other.name]
                objects.append((track_id, kind, other.x, other.y, other.vx, other.vy))
        for track_id, person in enumerate(self.people, 3 + len(self._track_ids)):
            if person.is_visible(self.time):
                objects.append((track_id, "obstacle", *person.get_body(self.time)[1:5]))
        tracks = sample_tracks(observer, objects, sim.sensor_noise, self._sensor_random, sim.sight)
        status = Status(self.get_odometry(name), self.get_pose(name), ball.holder is observer)
        return Percepts(self.stamp, tracks, status)

    def get_track_id(self, name: str) -> int:
        """Return the track id of the robot `name` in other robots' sampled percepts."""
        return self._track_ids[name]

    def _step_physics(self) -> None:
        """Move robots and ball through one period."""
        radius, field = self.settings.robot.radius, self.settings.field
        for robot in self.robots.values():
            robot.update_pose()
            resolve_boundary_collisions(robot, radius, field, 0.0)
        diameter = 2 * radius
        self._record_collisions(
            {
                (first, second)
                for first, second in self._robot_pairs
                if -diameter < first.x - second.x < diameter
                and resolve_robot_collision(first, second, diameter)
            }
        )
        if self.ball.holder is None:
            self._move_free_ball()
        else:
            self._move_held_ball(self.ball.holder)
        if self.people:
            self._collide_with_people()
        self._check_ball_out()

    def _collide_with_people(self) -> None:
        """Push robots and the ball out of each person, and record the contacts that begin."""
        radius, touched = self.settings.robot.radius, set()
        movers: list[tuple[str, RobotBase | Ball, float, float]] = [
            (name, robot, radius, 0.0) for name, robot in self.robots.items()
        ]
        movers.append(("ball", self.ball, BALL_RADIUS_M, self.settings.sim.bounce))
        for index, person in enumerate(self.people):
            body = person.get_body(self.time)
            for name, mover, mover_radius, bounce in movers:
                dx, dy = body.x - mover.x, body.y - mover.y
                speed = (mover.vx * dx + mover.vy * dy) / max(math.hypot(dx, dy), 1e-9)
                contact_distance = PERSON_RADIUS_M + mover_radius
                if resolve_rebound(
                    mover, body.x, body.y, body.vx, body.vy, contact_distance, bounce
                ):
                    touched.add((index, name))
                    if (index, name) not in self._touched_people:
                        self.person_contacts.append(PersonContact(self.stamp, index, name, speed))
        self._touched_people = touched

    def _move_held_ball(self, holder: RobotBase) -> None:
        ball, robot = self.ball, self.settings.robot
        self._ball_handler.move_ball_to_dribbler(holder)
        for other in self.robots.values():
            # A held ball is a rigid obstacle for the other robots.
            if other is not holder:
                resolve_rebound(other, ball.x, ball.y, ball.vx, ball.vy, robot.hold_distance, 0.0)
        if self._ball_handler.try_release(holder, self.time):
            self._record_event("lose", holder.name)

    def _move_free_ball(self) -> None:
        ball, sim = self.ball, self.settings.sim
        contact_distance, speed = self.settings.robot.hold_distance, math.hypot(ball.vx, ball.vy)
        ball.vx, ball.vy = self._compute_rolling_velocity()
        contact_range = contact_distance + 0.1 + speed * self.period
        nearby_robots = [
            r
            for r in self.robots.values()
            if math.hypot(r.x - ball.x, r.y - ball.y) < contact_range
        ]
        substep_count = 1 + int(speed * self.period / _MAX_BALL_SUBSTEP_M)
        for _ in range(substep_count):
            ball.x += ball.vx * self.period / substep_count
            ball.y += ball.vy * self.period / substep_count
            for robot in nearby_robots:
                if self._ball_handler.try_catch(robot, self.time):
                    self._record_event("catch", robot.name)
                    return
                if resolve_rebound(
                    ball, robot.x, robot.y, robot.vx, robot.vy, contact_distance, sim.bounce
                ):
                    ball.touched_by = robot.name
            resolve_boundary_collisions(ball, BALL_RADIUS_M, self.settings.field, sim.bounce)

    def _compute_rolling_velocity(self) -> tuple[float, float]:
        """Return the ball's velocity after one period of rolling friction."""
        vx, vy = self.ball.vx, self.ball.vy
        speed_loss = self.settings.sim.rolling_friction * self.period
        return limit_length(vx, vy, max(0.0, math.hypot(vx, vy) - speed_loss))

    def _check_ball_out(self) -> None:
        if event_kind := update_ball_in_play(self.ball, self.settings.field):
            self._record_event(event_kind, self.ball.touched_by)

    def _record_collisions(self, contacts: set[tuple[RobotBase, RobotBase]]) -> None:
        if contacts:
            for pair in self._robot_pairs:
                if pair in contacts and pair not in self._contacts:
                    self._record_event("collision", pair[0].name)
                    self._record_event("collision", pair[1].name)
        self._contacts = contacts

    def _record_event(self, kind: EventKind, robot: str) -> None:
        self.events.append(Event(self.stamp, kind, robot))


SimulatorFactory = Callable[[Settings, Start, int], Simulator]
"""Creates a simulator from settings, a start and a seed: `Simulator` itself, or Gazebo."""

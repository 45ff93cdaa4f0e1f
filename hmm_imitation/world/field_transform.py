"""Transformation of observer-relative views into the field frame, with or without localization."""

import math

from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Player, Pose, Scene, Views
from hmm_imitation.world.stamps import to_seconds
from hmm_imitation.world.view_table import BALL_SLOT, TEAMS, ViewTable, Y, get_teams, get_view_table

_ORIGIN = Pose()
_GOAL_FILTER_TIME_CONSTANT_S = 5.0
"""Time constant of the exponential average of goal detections in the odometry frame."""


class FieldTransformer:
    """Converts chronologically ordered views into scenes in the field frame.

    The observer's localized pose is used where available. Otherwise the pose is estimated from the
    goals, and propagated by odometry while no goal is visible.
    """

    def __init__(self, field: FieldSettings) -> None:
        self._half_length_m = field.length / 2
        self._reference_pose: Pose | None = None
        self._goal_estimates: dict[int, tuple[float, float, float]] = {}
        self._previous_stamp = 0

    def build_scene(self, views: Views) -> Scene:
        """Return `views` as a field-frame scene; goals and teams are from the observer's side."""
        table = get_view_table(views)
        ball, goal, own_goal = _extract_ball_and_goals(views)
        if views.own is None:
            origin = self._locate_fixed_frame(goal, own_goal)
        else:
            origin = self._estimate_observer_pose(views, goal, own_goal)
        players = _build_players(origin, table)
        teams = get_teams(views)
        players += [
            Player(transform_to_parent(origin, body), "obstacle")
            for body in views.obstacles
            if body.name not in teams
        ]
        ball, goal, own_goal = (
            body and transform_to_parent(origin, body) for body in (ball, goal, own_goal)
        )
        return Scene(views.stamp, tuple(players), ball, goal, own_goal)

    def _estimate_observer_pose(
        self, views: Views, goal: Body | None, own_goal: Body | None
    ) -> Pose:
        """Return the observer's pose in the field frame, and update the goal estimates."""
        status, elapsed_s = views.status, to_seconds(views.stamp - self._previous_stamp)
        self._previous_stamp = views.stamp
        odometry = status.odometry.pose if status.odometry else Pose()
        if status.pose is not None:
            self._goal_estimates.clear()
            self._reference_pose = status.pose.apply_displacement(
                odometry.compute_displacement_to(Pose())
            )
            return status.pose
        decay = (
            math.exp(-elapsed_s / _GOAL_FILTER_TIME_CONSTANT_S)
            if status.odometry and elapsed_s >= 0
            else 0.0
        )
        for side, body in ((1, goal), (-1, own_goal)):
            x, y, weight = self._goal_estimates.get(side, (0.0, 0.0, 0.0))
            weight *= decay
            if body is not None:
                detection_weight = 1 / (body.sigma**2 + 0.01)
                detected_x, detected_y = odometry.to_parent(body.x, body.y)
                weight += detection_weight
                x, y = (
                    x + (detected_x - x) * detection_weight / weight,
                    y + (detected_y - y) * detection_weight / weight,
                )
            self._goal_estimates[side] = (x, y, weight)
        if goals := {
            side: estimate for side, estimate in self._goal_estimates.items() if estimate[2] > 1e-9
        }:
            self._reference_pose = self._align_to_goals(goals, odometry.x, odometry.y)
        return (self._reference_pose or Pose()).apply_displacement(odometry)

    def _locate_fixed_frame(self, goal: Body | None, own_goal: Body | None) -> Pose:
        """Return the pose of a table's frame in the field frame, which puts `goal` at +x."""
        if goal is None:
            return self._reference_pose or Pose()
        goals = {1: (goal.x, goal.y, 1.0)}
        if own_goal is not None:
            goals[-1] = (own_goal.x, own_goal.y, 1.0)
        self._reference_pose = self._align_to_goals(goals, 0.0, 0.0)
        return self._reference_pose

    def _align_to_goals(
        self, goals: dict[int, tuple[float, float, float]], x: float, y: float
    ) -> Pose:
        """Return the field pose of the frame in which `goals` are expressed.

        Args:
            goals: (x, y, weight) by side: 1 is the attacked goal and -1 the own goal.
            x: Observer's x in that frame. With a single goal and no earlier estimate, the observer
                is assumed to be on the field's long axis.
            y: Observer's y in that frame.
        """
        if len(goals) == 2:
            rotation = -math.atan2(goals[1][1] - goals[-1][1], goals[1][0] - goals[-1][0])
        elif self._reference_pose is not None:
            rotation = self._reference_pose.heading
        else:
            ((side, (goal_x, goal_y, _)),) = goals.items()
            rotation = -math.atan2(side * (goal_y - y), side * (goal_x - x))
        shift_x = shift_y = total_weight = 0.0
        for side, (goal_x, goal_y, weight) in goals.items():
            rotated_x, rotated_y = rotate_vector(goal_x, goal_y, rotation)
            shift_x += weight * (side * self._half_length_m - rotated_x)
            shift_y -= weight * rotated_y
            total_weight += weight
        return Pose(shift_x / total_weight, shift_y / total_weight, rotation)


def _extract_ball_and_goals(views: Views) -> tuple[Body | None, Body | None, Body | None]:
    """Return ball, goal and own goal in the observer's frame. All views contain the same ones."""
    view = views.own or (views.others[0] if views.others else None)
    if view is None:
        return None, None, None
    if view.pose == _ORIGIN and view.team != "opponent":
        return view.ball, view.goal, view.own_goal
    ball, goal, own_goal = (
        body and transform_to_parent(view.pose, body)
        for body in (view.ball, view.goal, view.own_goal)
    )
    return (ball, own_goal, goal) if view.team == "opponent" else (ball, goal, own_goal)


def _build_players(origin: Pose, table: ViewTable) -> list[Player]:
    """Return the agents of `table` in the parent frame of `origin`, the observer's pose."""
    origin_x, origin_y, origin_heading = origin
    origin_cos, origin_sin = math.cos(origin_heading), math.sin(origin_heading)
    rows = zip(
        table.names, table.agents.tolist(), table.bodies[:, BALL_SLOT, Y].tolist(), strict=False
    )
    # `tuple.__new__` takes half the time of a named tuple's constructor.
    create, players = tuple.__new__, list[Player]()
    for name, (x, y, vx, vy, heading, is_opponent, holds_ball, _, _, _), ball_y in rows:
        heading += origin_heading
        cos, sin = math.cos(heading), math.sin(heading)
        x, y = (
            origin_x + origin_cos * x - origin_sin * y,
            origin_y + origin_sin * x + origin_cos * y,
        )
        body = create(Body, (name, x, y, cos * vx - sin * vy, sin * vx + cos * vy, 0.0, 0.0))
        # A view whose x axis points exactly at the ball encodes an unknown heading.
        has_heading = abs(ball_y) > 1e-7 or len(players) < table.first_other_row
        heading = wrap_angle(heading) if has_heading else None
        players.append(create(Player, (body, TEAMS[is_opponent > 0], heading, holds_ball > 0)))
    return players


def transform_to_parent(pose: Pose, body: Body) -> Body:
    """Transform the position and velocity of `body` from the frame at `pose` to its parent."""
    name, x, y, vx, vy, sigma, age = body
    cos, sin = math.cos(pose.heading), math.sin(pose.heading)
    x, y = pose.x + (cos * x - sin * y), pose.y + (sin * x + cos * y)
    return Body(name, x, y, cos * vx - sin * vy, sin * vx + cos * vy, sigma, age)

"""RViz markers for the stages' outputs. Coordinates are in the robot frame by default."""

import math
import time
from collections.abc import Callable, Iterator
from colorsys import hsv_to_rgb
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.settings import Settings
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.records import Intentions, Motion, Play, Pose, Views

_MIN_PUBLISH_PERIOD_S = 0.1
_LIFETIME = Duration(nanosec=300_000_000)
_ROBOT_HEIGHT_M = 0.8


class MarkerPublisher:
    """Publishes a node's markers at up to 10 Hz, and only while the topic has a subscriber."""

    def __init__(self, node: BaseNode[Any]) -> None:
        self._node = node
        self._publisher = node.create_topic_publisher(topics.MARKERS, depth=1)
        self._last_publish_time = -math.inf

    def publish_markers(self, draw: Callable[..., Iterator[Marker]], *arguments: object) -> None:
        """Publish the markers from `draw(settings, *arguments)`."""
        now, settings = time.monotonic(), self._node.settings
        if (
            now - self._last_publish_time < _MIN_PUBLISH_PERIOD_S
            or not self._publisher.get_subscription_count()
        ):
            return
        self._last_publish_time = now
        markers = list(draw(settings, *arguments))
        for index, marker in enumerate(markers):
            marker.header.frame_id = marker.header.frame_id or settings.ros.base_frame
            marker.ns, marker.id, marker.lifetime = self._node.NAME, index, _LIFETIME
        self._publisher.publish(MarkerArray(markers=markers))


def draw_views(settings: Settings, views: Views) -> Iterator[Marker]:
    """Yield markers for the robots, ball, goals and field lines."""
    robot, field = settings.robot, settings.field
    body_size = (2 * robot.radius, 2 * robot.radius, _ROBOT_HEIGHT_M)
    yield _create_solid(Marker.CYLINDER, 0.0, 0.0, body_size, robot.team_color)
    colors = {"teammate": robot.team_color, "opponent": robot.opponent_color}
    teams = {view.agent: view.team for view in views.others}
    for obstacle in views.obstacles:
        color = colors.get(teams.get(obstacle.name, ""), "white")
        yield _create_solid(Marker.CYLINDER, obstacle.x, obstacle.y, body_size, color)
    if own := views.own:
        if ball := own.ball:
            yield _create_solid(
                Marker.SPHERE, ball.x, ball.y, (2 * BALL_RADIUS_M,) * 3, field.ball_color
            )
            yield _create_arrow(ball.x, ball.y, ball.vx, ball.vy, field.ball_color)
        for goal, name in ((own.goal, "goal"), (own.own_goal, "own goal")):
            if goal:
                yield _create_text(goal.x, goal.y, 0.3, name)
    yield _create_field_lines(settings, views.status.pose)


def _create_field_lines(settings: Settings, pose: Pose | None) -> Marker:
    """Without a `pose` the lines are in the field frame, as a guide for RViz's pose tool."""
    field = settings.field
    endpoints = field.compute_line_segments().reshape(-1, 2).tolist()
    for step in range(48):
        angle = math.tau * ((step + 1) // 2) / 24
        endpoints.append([field.circle_centerline_radius * f(angle) for f in (math.cos, math.sin)])
    marker = Marker(
        type=Marker.LINE_LIST,
        points=[_create_point(*(pose or Pose()).to_local(x, y)) for x, y in endpoints],
        scale=Vector3(x=float(field.line_width)),
        color=_create_color("white"),
    )
    marker.header.frame_id = "" if pose else settings.ros.field_frame
    return marker


def draw_intentions(settings: Settings, intentions: Intentions) -> Iterator[Marker]:
    """Yield a label with the recognized behavior and its reliability above each observed robot."""
    poses = {view.agent: view.pose for view in intentions.views.others}
    for agent, behavior, reliabilities in intentions.agents:
        if behavior and agent in poses:
            reliability = reliabilities[intentions.behaviors.index(behavior)]
            yield _create_text(poses[agent].x, poses[agent].y, 1.1, f"{behavior} {reliability:.2f}")


def draw_play(settings: Settings, play: Play) -> Iterator[Marker]:
    """Yield markers for this robot's play and station, and for each partner's estimated play."""
    if play.play:
        yield _create_text(0.0, 0.0, 1.5, f"{play.role}: {play.play}")
    if play.station:
        yield _create_solid(
            Marker.CYLINDER, play.station.x, play.station.y, (0.4, 0.4, 0.02), "green"
        )
    poses = {view.agent: view.pose for view in play.views.others}
    for agent, role, name, probability in play.partners:
        if agent in poses:
            yield _create_text(
                poses[agent].x, poses[agent].y, 1.5, f"{role}: {name} {probability:.2f}"
            )


def draw_motion(settings: Settings, motion: Motion, stop_reason: str | None) -> Iterator[Marker]:
    """Yield the velocity as an arrow (displacement in 1 s), or `stop_reason` as a label."""
    if stop_reason:
        yield _create_text(0.0, 0.0, 1.1, str(stop_reason))
    else:
        yield _create_arrow(0.0, 0.0, motion.velocity.vx, motion.velocity.vy, "green")


def _create_point(x: float, y: float, z: float = 0.0) -> Point:
    return Point(x=float(x), y=float(y), z=float(z))


def _create_color(name: str) -> ColorRGBA:
    red, green, blue = (
        hsv_to_rgb(NOMINAL_HUES_DEG[name] / 360, 1.0, 1.0)
        if name in NOMINAL_HUES_DEG
        else (1.0, 1.0, 1.0)
    )
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def _create_solid(shape: int, x: float, y: float, size: tuple[float, ...], color: str) -> Marker:
    scale = Vector3(x=float(size[0]), y=float(size[1]), z=float(size[2]))
    marker = Marker(type=shape, scale=scale, color=_create_color(color))
    marker.pose.position = _create_point(x, y, size[2] / 2)
    return marker


def _create_arrow(x: float, y: float, vx: float, vy: float, color: str) -> Marker:
    endpoints = [_create_point(x, y, 0.05), _create_point(x + vx, y + vy, 0.05)]
    scale = Vector3(x=0.05, y=0.12, z=0.0)
    return Marker(type=Marker.ARROW, points=endpoints, scale=scale, color=_create_color(color))


def _create_text(x: float, y: float, height: float, text: str) -> Marker:
    marker = Marker(
        type=Marker.TEXT_VIEW_FACING, text=text, scale=Vector3(z=0.3), color=_create_color("white")
    )
    marker.pose.position = _create_point(x, y, height)
    return marker

"""Collects what the robots report, in the field frame, in which the team attacks +x."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Body, Pose, Telemetry

_TELEMETRY_TIMEOUT_S = 1.0
_DIAGNOSTICS_TIMEOUT_S = 3.0
_MERGE_DISTANCE_M = 0.7
"""Observations of an obstacle that are nearer to each other than this are of the same one."""


class RobotReport(NamedTuple):
    """One robot's state.

    Attributes:
        name: Its namespace.
        telemetry: None if there is none within `_TELEMETRY_TIMEOUT_S`. Its bodies are in the field
            frame, and are omitted if the pose is unknown.
        age_s: Time since `telemetry` was received.
        stop_reason: Why the robot stands; empty while it drives.
        warnings: `node: message` for each of its nodes that reports a problem.
    """

    name: str
    telemetry: Telemetry | None
    age_s: float
    stop_reason: str
    warnings: tuple[str, ...] = ()

    @property
    def pose(self) -> Pose | None:
        """The robot's current pose, or None if it is unknown."""
        return self.telemetry.status.pose if self.telemetry else None


class TeamMonitor:
    """The latest messages of each robot. Every `now` is in seconds on a monotonic clock."""

    def __init__(self, robot_names: Sequence[str]) -> None:
        self._telemetry: dict[str, tuple[float, Telemetry]] = {}
        self._problems: dict[str, dict[str, tuple[float, str]]] = {name: {} for name in robot_names}

    def handle_telemetry(self, robot_name: str, telemetry: Telemetry, now: float) -> None:
        """Store a robot's `telemetry`."""
        self._telemetry[robot_name] = now, _transform_to_field(telemetry)

    def handle_diagnostic(self, node_path: str, problem: str, now: float) -> None:
        """Store the status of a node such as `/r1/drive`; `problem` is empty if it has none."""
        robot_name, _, node_name = node_path.strip("/").rpartition("/")
        if robot_name in self._problems:
            self._problems[robot_name][node_name] = now, problem

    def list_reports(self, now: float) -> list[RobotReport]:
        """Return one report per robot, including those that are silent."""
        return [self._build_report(name, now) for name in self._problems]

    def _build_report(self, name: str, now: float) -> RobotReport:
        problems = {
            node_name: problem
            for node_name, (received_at, problem) in sorted(self._problems[name].items())
            if now - received_at <= _DIAGNOSTICS_TIMEOUT_S
        }
        received_at, telemetry = self._telemetry.get(name, (-math.inf, None))
        if telemetry and now - received_at <= _TELEMETRY_TIMEOUT_S:
            reason = telemetry.stopped or ("" if telemetry.module else "its play is to stand")
        elif problems:
            telemetry = None
            reason = problems.get("drive", "").removeprefix("stopped: ") or "no telemetry"
        else:
            telemetry, reason = None, "no message from this robot"
        # The reason is more recent than the stop that `drive` reports once a second.
        warnings = tuple(
            f"{node_name}: {problem}"
            for node_name, problem in problems.items()
            if problem and problem != reason and not problem.startswith("stopped: ")
        )
        return RobotReport(name, telemetry, now - received_at, reason, warnings)


def list_balls(reports: Iterable[RobotReport]) -> list[Body]:
    """Return each robot's estimate of the ball, the most certain first."""
    balls = [report.telemetry.ball for report in reports if report.telemetry]
    return sorted(filter(None, balls), key=lambda ball: ball.sigma)


def merge_obstacles(reports: Sequence[RobotReport]) -> list[Body]:
    """Return the most certain observation of each obstacle that is not a reporting robot."""
    occupied = [report.pose[:2] for report in reports if report.pose]
    observed = [body for one in reports if one.telemetry for body in one.telemetry.obstacles]
    obstacles = []
    for body in sorted(observed, key=lambda body: body.sigma):
        if all(math.dist((body.x, body.y), point) > _MERGE_DISTANCE_M for point in occupied):
            occupied.append((body.x, body.y))
            obstacles.append(body)
    return obstacles


def _transform_to_field(telemetry: Telemetry) -> Telemetry:
    if (pose := telemetry.status.pose) is None:
        return telemetry._replace(ball=None, station=None, obstacles=())

    def transform_body(body: Body) -> Body:
        x, y = pose.to_parent(body.x, body.y)
        vx, vy = rotate_vector(body.vx, body.vy, pose.heading)
        return body._replace(x=x, y=y, vx=vx, vy=vy)

    return telemetry._replace(
        ball=telemetry.ball and transform_body(telemetry.ball),
        station=telemetry.station and transform_body(telemetry.station),
        obstacles=tuple(map(transform_body, telemetry.obstacles)),
    )

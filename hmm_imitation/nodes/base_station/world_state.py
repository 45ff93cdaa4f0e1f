"""Builds the world state that the league logs.

In the league's frame +y points at the opponents' goal. Heading 0 faces that goal in both frames.
"""

import math
from collections.abc import Sequence

from hmm_imitation.nodes.base_station.team_monitor import RobotReport, list_balls, merge_obstacles
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Body, GameState, Telemetry

_UNKNOWN_BATTERY_LEVEL = -1
"""The stack does not read the battery, and the league's schema allows no null here."""
_CONFIDENCE_TIME_CONSTANT_S = 1.0


def build_world_state(
    team_name: str, game_state: GameState, reports: Sequence[RobotReport], robot_radius: float
) -> dict[str, object]:
    """Return the JSON content for the robots that have telemetry.

    Args:
        team_name: The team's name.
        game_state: Gives the team's `intention`.
        reports: One per robot.
        robot_radius: Radius of every obstacle, m.
    """
    ages_s = [report.age_s for report in reports if report.telemetry]
    return {
        "type": "worldstate",
        "teamName": team_name,
        "intention": f"{game_state.phase} {game_state.restart}".strip(),
        "ageMs": round(1000 * max(ages_s, default=0.0)),
        "robots": [_describe_robot(report.telemetry) for report in reports if report.telemetry],
        "balls": [_describe_body(ball, has_height=True) for ball in list_balls(reports)],
        "obstacles": [
            _describe_body(body, has_height=False) | {"radius": robot_radius}
            for body in merge_obstacles(reports)
        ],
    }


def _describe_robot(telemetry: Telemetry) -> dict[str, object]:
    pose, odometry, station = telemetry.status.pose, telemetry.status.odometry, telemetry.station
    unknown = velocity = list[float | None]([None] * 3)
    if pose and odometry:
        vx, vy, omega = odometry.velocity
        velocity = [*_to_league_frame(*rotate_vector(vx, vy, pose.heading)), round(omega, 3)]
    return {
        "id": telemetry.number,
        "pose": [*_to_league_frame(pose.x, pose.y), round(pose.heading, 3)] if pose else unknown,
        "targetPose": [*_to_league_frame(station.x, station.y), None] if station else unknown,
        "velocity": velocity,
        "intention": "stopped" if telemetry.stopped else telemetry.play,
        "batteryLevel": _UNKNOWN_BATTERY_LEVEL,
        "ballEngaged": int(telemetry.status.ball_held),
    }


def _describe_body(body: Body, has_height: bool) -> dict[str, object]:
    height = [None] * has_height
    return {
        "position": [*_to_league_frame(body.x, body.y), *height],
        "velocity": [*_to_league_frame(body.vx, body.vy), *height],
        "confidence": round(math.exp(-max(body.age, 0.0) / _CONFIDENCE_TIME_CONSTANT_S), 2),
    }


def _to_league_frame(x: float, y: float) -> tuple[float, float]:
    return round(-y, 3), round(x, 3)

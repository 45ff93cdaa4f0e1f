"""The last step of every decision: a maneuver is kept out of the zones and led round obstacles."""

import math

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import normalize_vector
from hmm_imitation.teamplay.match.maneuver import TRAVEL_MODULE, Maneuver
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.path_planner import plan_waypoint
from hmm_imitation.teamplay.match.state import MatchState
from hmm_imitation.teamplay.match.zones import Zones
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.world.records import SELF_NAME

_REACTION_TIME_S = 0.2
_PATH_MARGIN_M, _CARRY_MARGIN_M = 0.15, 0.6
_MAX_PREDICTION_S, _PLANNING_RADIUS_M = 0.5, 5.0
_EXIT_OFFSETS_M = (0j, 1.5j, -1.5j, 3j, -3j)
_EXIT_PROBE_M, _EXIT_OBSTRUCTION_WEIGHT = 0.8, 5.0
_DUEL_CLEARANCE_M = 1.4
"""Robots other than the ball robot keep this distance from the ball."""
_BALL_GAP_M, _MIN_PATH_LENGTH_M = 0.2, 0.4


def _predict_stop_position(seen: Observation, settings: Settings) -> complex:
    _, position, velocity = seen.robot
    braking_time_s = abs(velocity) / settings.robot.max_acceleration
    return position + velocity * (_REACTION_TIME_S + braking_time_s / 2)


def route_maneuver(
    maneuver: Maneuver, state: MatchState, seen: Observation, zones: Zones, settings: Settings
) -> Maneuver:
    """Return `maneuver` with a station that is legal and can be approached in a straight line."""
    position, station = seen.robot.position, maneuver.station
    stop = _predict_stop_position(seen, settings)
    if maneuver.module != TRAVEL_MODULE or station is None:
        if maneuver.play == "save" or (zones.is_allowed(position) and zones.is_allowed(stop)):
            return maneuver
        # The module goes on with its kick or catch while the robot drives to the station.
        goal = position if state.holder == SELF_NAME or maneuver.aim is None else maneuver.aim
        station = zones.find_allowed_point(goal)
    if not zones.is_allowed(stop) and (zones.is_allowed(position) or not state.restart):
        station = _find_exit(state, position, zones)
        return maneuver._replace(station=station, station_velocity=0j, speed=math.inf)
    if maneuver.play == "support" and not zones.ball_radius:
        zones = Zones(*zones[:4], _DUEL_CLEARANCE_M, zones.max_x)
    target = zones.find_allowed_point(station)
    waypoint = target
    # A shielding holder drives at its opponent, and `drive` keeps the clearance.
    if abs(target - position) > _MIN_PATH_LENGTH_M and maneuver.play != "shield":
        circles = _list_obstacles(maneuver, state, position, settings)
        waypoint = plan_waypoint(position, seen.robot.velocity, target, circles, zones)
    if waypoint == station:
        return maneuver
    if waypoint == target:
        return maneuver._replace(station=target, station_velocity=0j)
    # The station lies beyond the waypoint, so that the robot brakes only for the end of the path.
    course = normalize_vector(waypoint - position)
    turn_cosine = (normalize_vector(target - waypoint) / course).real
    extension = abs(target - waypoint) * max(turn_cosine, 0.0)
    if not zones.is_allowed(waypoint + course * min(extension, 1.0)):
        extension = 0.0
    return maneuver._replace(station=waypoint + extension * course, station_velocity=0j)


def _find_exit(state: MatchState, position: complex, zones: Zones) -> complex:
    """Return an allowed point near `position`, the way to which no opponent bars."""
    if zones.is_allowed(position):
        return zones.find_allowed_point(position)

    def compute_cost(point: complex) -> float:
        probe = position + _EXIT_PROBE_M * normalize_vector(point - position)
        gap = min((abs(robot.position - probe) for robot in state.opponents), default=math.inf)
        return abs(point - position) + _EXIT_OBSTRUCTION_WEIGHT * max(_EXIT_PROBE_M - gap, 0.0)

    points = (zones.find_allowed_point(position + offset) for offset in _EXIT_OFFSETS_M)
    return min(points, key=compute_cost)


def _list_obstacles(
    maneuver: Maneuver, state: MatchState, position: complex, settings: Settings
) -> Points:
    """Return the centre and the radius of each circle to avoid, [obstacles, 2]."""
    radius = 2 * settings.robot.radius + settings.drive.robot_clearance
    rival = state.holder if state.ball_robot == SELF_NAME else ""
    numbers: list[complex] = []
    if maneuver.play in ("line_up", "park"):
        numbers += (state.ball.position, settings.robot.hold_distance + _BALL_GAP_M)
    for robots, margin in (
        (filter(None, (*state.teammates, state.goalkeeper)), _PATH_MARGIN_M),
        (state.opponents, _CARRY_MARGIN_M if rival == SELF_NAME else _PATH_MARGIN_M),
    ):
        for name, center, velocity in robots:
            distance = abs(center - position)
            if name == SELF_NAME or distance > _PLANNING_RADIUS_M:
                continue
            if name == rival:
                numbers += (center, radius)
            else:
                lead_s = _MAX_PREDICTION_S * min(distance / 2, 1.0)
                numbers += (center + lead_s * velocity, radius + margin)
    return np.array(numbers, complex).reshape(-1, 2)

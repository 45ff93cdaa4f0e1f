"""How a robot without the ball adapts its assigned position to be ready for a pass."""

from collections.abc import Iterable

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import Kinematics, normalize_vector, pack_bodies
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.zones import Zones

_MIN_SPACING_M = 0.9
_SPACING_OFFSETS = (0j, 1j, -1j, 1 + 0j, -1 + 0j, 2j, -2j, 2 + 0j, -2 + 0j)
"""Shifts, in units of `_MIN_SPACING_M`, that are tried for a target that is too near another."""
_FREE_OFFSETS = (1j, -1j, 0.5j, -0.5j, -0.7 + 0.7j, -0.7 - 0.7j)
"""In units of `teamplay.position_tolerance`; x points away from the ball."""
_OPEN_MARGIN_S = 0.3
_OFFSET_COST_S_M, _TRAVEL_COST_S_M = 0.05, 0.08
_MAX_PASSER_SPEED_M_S, _MIN_PASSER_COSINE, _MAX_PASS_DISTANCE_M = 0.8, 0.85, 6.0


def separate_targets(targets: Iterable[complex], zones: Zones) -> list[complex]:
    """Return `targets`, each moved out of the zones and away from the earlier ones."""
    points: list[complex] = []
    for target in targets:
        for offset in _SPACING_OFFSETS:
            point = zones.find_allowed_point(target + _MIN_SPACING_M * offset)
            if not points or min([abs(point - other) for other in points]) >= _MIN_SPACING_M:
                break
        points.append(point)
    return points


def is_pass_imminent(state: MatchState, robot: MatchBody) -> bool:
    """Return whether a teammate with the ball has slowed down and faces `robot`."""
    if not state.holder or state.holder != state.ball_robot:
        return False
    for holder in state.teammates:
        if holder.name == state.holder and abs(holder.velocity) < _MAX_PASSER_SPEED_M_S:
            lane = robot.position - holder.position
            facing = normalize_vector(state.ball.position - holder.position)
            is_facing = (lane / facing).real > _MIN_PASSER_COSINE * abs(lane)
            return is_facing and abs(lane) < _MAX_PASS_DISTANCE_M
    return False


def find_open_position(
    state: MatchState, robot: MatchBody, target: complex, kinematics: Kinematics, settings: Settings
) -> complex:
    """Return the point within `teamplay.position_tolerance` of `target` with the safest lane."""
    origin, opponents = state.ball.position, pack_bodies(state.opponents)
    speed = settings.behavior.contested_pass_arrival_speed
    margin_s = kinematics.compute_lane_margin(origin, target, speed, 0.0, opponents)
    if margin_s >= _OPEN_MARGIN_S:
        return target
    axis = settings.teamplay.position_tolerance * normalize_vector(target - origin)
    best_point, best_score = target, margin_s - _TRAVEL_COST_S_M * abs(target - robot.position)
    for offset in _FREE_OFFSETS:
        point = target + offset * axis
        margin_s = kinematics.compute_lane_margin(origin, point, speed, 0.0, opponents)
        score = (
            min(margin_s, _OPEN_MARGIN_S)
            - _OFFSET_COST_S_M * abs(point - target)
            - _TRAVEL_COST_S_M * abs(point - robot.position)
        )
        if score > best_score:
            best_point, best_score = point, score
    return best_point

"""Where each restart is taken, and where the robots may stand until the ball is in play."""

import math
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.areas import is_in_area
from hmm_imitation.sim.match.contact import compute_distance
from hmm_imitation.sim.match.teams import ATTACK_SIGN, AWAY, HOME, OTHER_TEAM, find_goalkeepers
from hmm_imitation.world.geometry import clamp_magnitude
from hmm_imitation.world.records import Body, Player, RestartKind, Scene

_CORNER_INSET_M = 0.3
_KICKER_CLEARANCE_M = 0.15
"""Least space between the barrier and a kicker behind the ball."""
_OVERLAP_TOLERANCE_M, _SPOT_STEP_M = 0.05, 0.2
_LINE_MARGIN_M = 1.0
"""A free kick or a dropped ball is at least this far inside the lines."""
_PENALTY_AREA_MARGIN_M = 0.5
"""A free kick or a dropped ball nearer to a penalty area moves to a restart point."""


class Restart(NamedTuple):
    """A restart by `team`, which is empty for a dropped ball, with the ball at `spot`."""

    kind: RestartKind
    team: str
    spot: Body


def create_restart(settings: Settings, kind: RestartKind, team: str, ball: Body) -> Restart:
    """Return the restart of `kind` by `team`, after play has stopped with the ball at `ball`."""
    field, robot = settings.field, settings.robot
    half_length, half_width = field.length / 2, field.width / 2
    end, wing = math.copysign(1.0, ball.x), math.copysign(1.0, ball.y)
    mark_x = max(half_length - settings.rules.penalty_mark_distance, half_length / 4)
    inset = robot.hold_distance + robot.radius + _KICKER_CLEARANCE_M - field.border
    corner_inset = max(inset, _CORNER_INSET_M)
    match kind:
        case "kickoff":
            x, y = 0.0, 0.0
        case "penalty":
            x, y = ATTACK_SIGN[team] * mark_x, 0.0
        case "goal_kick":
            x, y = end * mark_x, wing * half_width / 2
        case "corner":
            x, y = end * (half_length - corner_inset), wing * (half_width - corner_inset)
        case "throw_in":
            x = clamp_magnitude(ball.x, half_length - corner_inset)
            y = wing * (half_width - max(inset, field.line_width / 2))
        case _:
            x = clamp_magnitude(ball.x, half_length - _LINE_MARGIN_M)
            y = clamp_magnitude(ball.y, half_width - _LINE_MARGIN_M)
            depth, width = field.penalty_area
            margin = _PENALTY_AREA_MARGIN_M
            if is_in_area(field, (depth + margin, width + 2 * margin), end, ball):
                x, y = end * mark_x, wing * half_width / 2
    return Restart(kind, team, Body("ball", x, y))


def create_out_restart(settings: Settings, ball: Body, last_team: str) -> Restart:
    """Return the restart after `last_team`, or no team if it is empty, has put `ball` out."""
    if not last_team:
        return create_restart(settings, "dropped_ball", "", ball)
    field = settings.field
    kind: RestartKind = "throw_in"
    if abs(ball.x) - field.length / 2 > abs(ball.y) - field.width / 2:
        kind = "corner" if last_team == (AWAY if ball.x > 0 else HOME) else "goal_kick"
    return create_restart(settings, kind, OTHER_TEAM[last_team], ball)


def move_spot_clear(settings: Settings, restart: Restart, scene: Scene) -> Restart:
    """Return `restart` with its spot moved inwards until no robot stands on the ball."""
    spot, min_distance = restart.spot, settings.robot.hold_distance - _OVERLAP_TOLERANCE_M
    step = -math.copysign(_SPOT_STEP_M, spot.y)
    while any(compute_distance(one.body, spot) < min_distance for one in scene.players):
        spot = spot._replace(y=spot.y + step)
    return restart._replace(spot=spot)


def find_kicker(restart: Restart, scene: Scene) -> Player | None:
    """Return the robot of the restart's team that is nearest to the spot."""
    return min(
        (player for player in scene.players if player.team == restart.team),
        key=lambda player: compute_distance(player.body, restart.spot),
        default=None,
    )


def find_misplaced_robots(settings: Settings, restart: Restart, scene: Scene) -> list[Player]:
    """Return the robots in `scene` whose positions `restart` forbids."""
    field, kicker, goalkeepers = (
        settings.field,
        find_kicker(restart, scene),
        find_goalkeepers(scene),
    )
    may_defender_be_near = restart.kind in ("free_kick", "throw_in", "corner", "goal_kick")
    ball, misplaced = scene.ball or restart.spot, []
    for player in scene.players:
        body, own_end = player.body, -ATTACK_SIGN[player.team]
        # The kicker may turn with the ball, so the distance to either position suffices.
        distance = max(compute_distance(body, restart.spot), compute_distance(body, ball))
        is_near = distance < _get_min_distance(settings, restart, player.team)
        is_defender = player.team != restart.team
        if player is kicker and is_near:
            is_legal = True
        elif restart.kind == "kickoff":
            is_legal = not is_near and own_end * body.x >= 0
        elif restart.kind == "penalty" and is_defender and body.name in goalkeepers:
            is_legal = is_in_area(field, field.goal_area, own_end, body)
        elif restart.kind == "penalty":
            end = ATTACK_SIGN[restart.team]
            is_legal = not is_near and not is_in_area(field, field.penalty_area, end, body)
        elif not is_near or not is_in_area(field, field.penalty_area, own_end, body):
            is_legal = not is_near
        elif body.name in goalkeepers:
            is_legal = True
        else:
            is_legal = is_defender and may_defender_be_near
            may_defender_be_near &= not is_defender
        if not is_legal:
            misplaced.append(player)
    return misplaced


def _get_min_distance(settings: Settings, restart: Restart, team: str) -> float:
    rules = settings.rules
    if restart.kind == "dropped_ball":
        return rules.dropped_ball_distance
    if restart.kind == "penalty":
        return rules.penalty_distance
    if team == restart.team:
        return rules.restart_teammate_distance
    return rules.restart_opponent_distance

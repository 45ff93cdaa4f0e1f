"""Names, ends and coordinate frames of the two teams of a match."""

import math

from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import Body, Player, Scene, create_tuple

HOME, AWAY = "teammate", "opponent"
SIDE_NAMES = {HOME: "home", AWAY: "away"}
OTHER_TEAM = {HOME: AWAY, AWAY: HOME}
ATTACK_SIGN = {HOME: 1.0, AWAY: -1.0}
"""Sign of x at the goal that each team attacks."""
MAX_ROBOT_COUNT = 5


def get_robot_name(team: str, number: int) -> str:
    """Return the name of a team's robot, such as `home1` for the goalkeeper of `HOME`."""
    return f"{SIDE_NAMES[team]}{number}"


def get_robot_team(name: str) -> str:
    """Return the team of the robot `name`."""
    return HOME if name.startswith(SIDE_NAMES[HOME]) else AWAY


def find_goalkeepers(scene: Scene) -> set[str]:
    """Return the name of each team's first robot, which is number 1 unless that was taken out."""
    return set({player.team: player.body.name for player in reversed(scene.players)}.values())


def to_away_scene(scene: Scene) -> Scene:
    """Return `scene` rotated by pi and with the teams exchanged, so that `AWAY` attacks +x."""
    players = []
    for body, team, heading, holds_ball in scene.players:
        heading = wrap_angle((heading or 0.0) + math.pi)
        fields = _rotate_body(body), OTHER_TEAM.get(team, team), heading, holds_ball
        players.append(create_tuple(Player, fields))
    ball = scene.ball and _rotate_body(scene.ball)
    return Scene(scene.stamp, tuple(players), ball, scene.goal, scene.own_goal)


def _rotate_body(body: Body) -> Body:
    name, x, y, vx, vy, _, _ = body
    return create_tuple(Body, (name, -x, -y, -vx, -vy, 0.0, 0.0))

"""The viewpoint transformation: expresses one scene in the frame of each of its agents."""

import math

import numpy as np

from hmm_imitation.kernels import get_kernel
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.holder import find_holder
from hmm_imitation.world.geometry import (
    compute_dot_product,
    get_bearing,
    get_rotation,
    is_missing,
    wrap_angle,
)
from hmm_imitation.world.records import (
    SELF_NAME,
    Body,
    Player,
    Pose,
    Scene,
    Status,
    Views,
    create_tuple,
)
from hmm_imitation.world.view_table import (
    AGENT_COLUMN_COUNT,
    BALL_SIGMA,
    BALL_SLOT,
    BODY_COLUMN_COUNT,
    BODY_INDEX,
    FIRST_TEAMMATE_SLOT,
    GOAL_SLOT,
    HEADING,
    HOLDS_BALL,
    IS_OPPONENT,
    OPPONENT_SLOT,
    OWN_GOAL_SLOT,
    SIGMA,
    TEAMMATE_COUNT,
    TEAMS,
    VX,
    VY,
    ViewSequence,
    ViewTable,
    X,
    Y,
    get_position,
    get_velocity,
)

_DEFAULT_STATUS, _ORIGIN = Status(), Pose()
SCENE_SIGMA, SCENE_COLUMN_COUNT = IS_OPPONENT + 1, IS_OPPONENT + 2
"""A scene array has a row per agent, then the ball, the goal and the own goal. Its columns are
those of `ViewTable.agents` up to `IS_OPPONENT`, and the sigma. An unknown heading, and the row of a
missing ball or goal, are NaN."""
_MISSING_ROW = (math.nan,) * SCENE_COLUMN_COUNT


def compute_views(
    scene: Scene, settings: Settings, observer: str | None = None, status: Status = _DEFAULT_STATUS
) -> Views:
    """Compute the view of every robot with a team marker.

    Args:
        scene: All objects in a common frame.
        settings: Provides the robot's size for inferring possession.
        observer: Name of the player that becomes `SELF_NAME`. Poses and obstacles are then in its
            frame, and `team` is relative to its team. If None, they stay in the scene's frame.
        status: The observer's status, copied to the result.
    """
    holder = find_holder(scene, settings.robot.hold_distance)
    observer_player = next((p for p in scene.players if p.body.name == observer), None)
    return transform_scene(scene, holder, observer_player, status)


def transform_scene(
    scene: Scene,
    holder: Player | None,
    observer: Player | None = None,
    status: Status = _DEFAULT_STATUS,
    compiled: bool = True,
) -> Views:
    """Like `compute_views`, with `holder` and `observer` given as items of `scene.players`.

    `compiled` is passed to `get_kernel`.
    """
    is_observer_opponent = observer is not None and observer.team == "opponent"
    other_players = [player for player in scene.players if player is not observer]
    names: list[str] = []
    teams: dict[str, str] = {}
    sources: list[Body | None] = []
    numbers: list[float] = []
    holder_row = -1
    for player in other_players if observer is None else (observer, *other_players):
        body, team, heading, _ = player
        name, x, y, vx, vy, sigma, _ = body
        is_opponent = team == "opponent"
        if player is not observer:
            if team == "obstacle":
                continue
            teams[name] = TEAMS[is_opponent != is_observer_opponent]
        if player is holder:
            holder_row = len(names)
        numbers += (x, y, vx, vy, math.nan if heading is None else heading, is_opponent, sigma)
        names.append(name)
        sources.append(body)
    for landmark in (scene.ball, scene.goal, scene.own_goal):
        numbers += (*landmark[1:5], 0.0, 0.0, landmark.sigma) if landmark else _MISSING_ROW
        sources.append(landmark)
    if observer is not None and observer.body.name != SELF_NAME:
        names[0], sources[0] = SELF_NAME, observer.body._replace(name=SELF_NAME)
    scene_array = np.fromiter(numbers, float, len(numbers)).reshape(-1, SCENE_COLUMN_COUNT)
    table, origin = build_view_table(
        tuple(names), scene_array, holder_row, int(observer is not None), compiled
    )
    obstacles = [player.body for player in other_players]
    if origin != _ORIGIN:
        pose = Pose(*origin)
        obstacles = [transform_to_local(pose, body) for body in obstacles]
    others = ViewSequence(table, sources, teams, None)
    return Views(scene.stamp, others.own, others, tuple(obstacles), status)


def build_view_table(
    names: tuple[str, ...], scene: Floats, holder_row: int, first_other_row: int, compiled: bool
) -> tuple[ViewTable, tuple[float, float, float]]:
    """Compute the views of the agents `names` from a scene array.

    Args:
        names: The agent of each row of `scene`, but for the last three.
        scene: Scene array [agents + 3, `SCENE_COLUMN_COUNT`].
        holder_row: Row of the agent that holds the ball, or -1.
        first_other_row: 1 if row 0 is the observer, else 0.
        compiled: Passed to `get_kernel`.

    Returns:
        The table, and the observer's x, y and heading in the scene's frame; zeros without one.
    """
    count = len(names)
    agents = np.empty((count, AGENT_COLUMN_COUNT))
    bodies = np.empty((count, FIRST_TEAMMATE_SLOT + count, BODY_COLUMN_COUNT))
    origin = get_kernel(_fill_table, compiled)(scene, holder_row, first_other_row, agents, bodies)
    return create_tuple(ViewTable, (names, first_other_row, agents, bodies)), origin


def transform_to_local(pose: Pose, body: Body) -> Body:
    """Transform `body` into the frame of `pose`; its velocity stays ground-relative."""
    cos, sin = math.cos(pose.heading), math.sin(pose.heading)
    name, x, y, vx, vy, sigma, age = body
    x, y = x - pose.x, y - pose.y
    x, y = cos * x + sin * y, cos * y - sin * x
    return Body(name, x, y, cos * vx + sin * vy, cos * vy - sin * vx, sigma, age)


def _fill_table(
    scene: Floats, holder_row: int, first_other_row: int, agents: Floats, bodies: Floats
) -> tuple[float, float, float]:
    """Fill the arrays of a `ViewTable` from a `scene` array, and return the observer's pose."""
    ball = scene[len(agents) + BALL_SLOT]
    origin, origin_heading, observer_team = 0j, 0.0, 0.0
    for row in range(len(agents)):
        player, agent = scene[row], agents[row]
        position, heading = get_position(player), float(player[HEADING])
        if math.isnan(heading):
            offset = get_position(ball) - position
            heading = 0.0 if is_missing(offset) else get_bearing(offset)
        if row < first_other_row:
            origin, origin_heading, observer_team = position, heading, player[IS_OPPONENT]
        rotation = get_rotation(-heading)
        _set_vectors(
            agent,
            (position - origin) * get_rotation(-origin_heading),
            get_velocity(player) * rotation,
        )
        agent[HEADING] = wrap_angle(heading - origin_heading)
        agent[IS_OPPONENT] = player[IS_OPPONENT] != observer_team
        agent[HOLDS_BALL] = row == holder_row
        agent[SIGMA], agent[BALL_SIGMA] = player[SCENE_SIGMA], ball[SCENE_SIGMA]
        teammate_count = _select_bodies(scene, row, len(agents), bodies[row])
        agent[TEAMMATE_COUNT] = teammate_count
        for slot in range(FIRST_TEAMMATE_SLOT + teammate_count):
            body = bodies[row, slot]
            index = int(body[BODY_INDEX])
            if index < 0 or math.isnan(scene[index, X]):
                body[X] = body[Y] = body[VX] = body[VY] = body[BODY_INDEX] = math.nan
            else:
                offset = get_position(scene[index]) - position
                _set_vectors(body, offset * rotation, get_velocity(scene[index]) * rotation)
    return origin.real, origin.imag, origin_heading


def _select_bodies(scene: Floats, row: int, agent_count: int, bodies: Floats) -> int:
    """Set `BODY_INDEX` in each slot of the agent in `row`, and return its number of teammates."""
    position, team = get_position(scene[row]), scene[row, IS_OPPONENT]
    bodies[BALL_SLOT, BODY_INDEX] = agent_count + BALL_SLOT
    bodies[GOAL_SLOT, BODY_INDEX] = agent_count + (OWN_GOAL_SLOT if team else GOAL_SLOT)
    bodies[OWN_GOAL_SLOT, BODY_INDEX] = agent_count + (GOAL_SLOT if team else OWN_GOAL_SLOT)
    bodies[OPPONENT_SLOT, BODY_INDEX] = -1
    teammate_count, opponent_distance = 0, math.inf
    for other in range(agent_count):
        offset = get_position(scene[other]) - position
        distance = compute_dot_product(offset, offset)
        if scene[other, IS_OPPONENT] != team:
            if distance < opponent_distance:
                bodies[OPPONENT_SLOT, BODY_INDEX], opponent_distance = other, distance
        elif other != row:
            # Insertion sort by the squared distance, which is kept in the column `X` meanwhile.
            slot = FIRST_TEAMMATE_SLOT + teammate_count
            while slot > FIRST_TEAMMATE_SLOT and bodies[slot - 1, X] > distance:
                bodies[slot, X] = bodies[slot - 1, X]
                bodies[slot, BODY_INDEX] = bodies[slot - 1, BODY_INDEX]
                slot -= 1
            bodies[slot, X], bodies[slot, BODY_INDEX] = distance, other
            teammate_count += 1
    return teammate_count


def _set_vectors(row: Floats, position: complex, velocity: complex) -> None:
    row[X], row[Y], row[VX], row[VY] = position.real, position.imag, velocity.real, velocity.imag

"""The views of one frame as arrays, which kernels read and from which `View`s are built on demand.

Ten robots' views consist of a hundred records, of which a frame's stages read only a few.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.records import Body, Pose, View, Views, create_tuple

X, Y, VX, VY = range(4)
"""The first columns of both arrays: position in m and velocity in m/s."""
HEADING, IS_OPPONENT, HOLDS_BALL, TEAMMATE_COUNT, SIGMA, BALL_SIGMA = range(4, 10)
"""The other columns of `ViewTable.agents`. The sigmas are those of the positions, in m."""
BODY_INDEX = 4
"""The last column of `ViewTable.bodies`; for a teammate, the index in `ViewTable.names`."""
AGENT_COLUMN_COUNT, BODY_COLUMN_COUNT = BALL_SIGMA + 1, BODY_INDEX + 1
BALL_SLOT, GOAL_SLOT, OWN_GOAL_SLOT, OPPONENT_SLOT, FIRST_TEAMMATE_SLOT = range(5)
TEAMS = ("teammate", "opponent")
"""The team for each value of `IS_OPPONENT`."""


class ViewTable(NamedTuple):
    """One row for each view: the observer's, if there is one, and then the others.

    Attributes:
        names: The agent of each row, followed by any teammates that have no view.
        first_other_row: 1 with an observer, else 0.
        agents: [row, column]. Position and heading are `View.pose`; the velocity is the `View`'s.
        bodies: [row, slot, column], in the agent's frame; NaN for a missing body.
    """

    names: tuple[str, ...]
    first_other_row: int
    agents: Floats
    bodies: Floats


class ViewSequence(Sequence[View]):
    """The `others` of `Views`, backed by a table. It equals the tuple of its views.

    Args:
        table: The views.
        sources: The body that each `BODY_INDEX` refers to, for its name, sigma and age.
        teams: The team of each observed agent, by name.
        control_radius: `ControlRadius.value` and `reach` at this frame, if they are known.
    """

    __slots__ = ("_sources", "_views", "control_radius", "own", "table", "teams")

    def __init__(
        self,
        table: ViewTable,
        sources: Sequence[Any],
        teams: Mapping[str, str],
        control_radius: tuple[float, float] | None,
    ) -> None:
        self.control_radius = control_radius
        self.table, self._sources, self.teams = table, sources, teams
        self._views: tuple[View, ...] | None = None
        self.own = self._build_view(0) if table.first_other_row else None

    def __len__(self) -> int:
        return len(self.table.agents) - self.table.first_other_row

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[View, ...]: ...
    def __getitem__(self, index: int | slice) -> View | tuple[View, ...]:
        if self._views is not None or isinstance(index, slice):
            return self._get_views()[index]
        return self._build_view(self._get_rows()[index])

    def __iter__(self) -> Iterator[View]:
        return iter(self._get_views())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | ViewSequence) and self._get_views() == tuple(other)

    def __hash__(self) -> int:
        return hash(self._get_views())

    def __repr__(self) -> str:
        return repr(self._get_views())

    def _get_rows(self) -> range:
        return range(self.table.first_other_row, len(self.table.agents))

    def _get_views(self) -> tuple[View, ...]:
        if self._views is None:
            self._views = tuple(map(self._build_view, self._get_rows()))
        return self._views

    def _build_view(self, row: int) -> View:
        names, _, agents, bodies = self.table
        x, y, vx, vy, heading, is_opponent, holds_ball, count, _, _ = agents[row].tolist()
        sources, items = self._sources, list[Any]()
        for bx, by, bvx, bvy, index in bodies[row, : FIRST_TEAMMATE_SLOT + int(count)].tolist():
            if index >= 0:
                body = sources[int(index)]
                items.append(create_tuple(Body, (body[0], bx, by, bvx, bvy, body[5], body[6])))
            else:
                items.append(None)
        ball, goal, own_goal, opponent, *teammates = items
        agent = names[row], TEAMS[is_opponent > 0], create_tuple(Pose, (x, y, heading)), vx, vy
        return View(*agent, holds_ball > 0, ball, goal, own_goal, tuple(teammates), opponent)


def get_position(row: Floats) -> complex:
    """Return x + iy of one agent or body of a table."""
    return complex(row[X], row[Y])


def get_velocity(row: Floats) -> complex:
    """Return vx + i vy of one agent or body of a table."""
    return complex(row[VX], row[VY])


def get_teams(views: Views) -> Mapping[str, str]:
    """Return the team of each agent in `views.others` by name, without building its view."""
    if type(views.others) is ViewSequence:
        return views.others.teams
    return {view.agent: view.team for view in views.others}


def get_holder(views: Views) -> str:
    """Return the name of the agent that holds the ball, or '', without building any view."""
    if type(views.others) is not ViewSequence:
        holders = (view.agent for view in (views.own, *views.others) if view and view.holds_ball)
        return next(holders, "")
    table = get_view_table(views)
    flags = table.agents[:, HOLDS_BALL].tolist()
    return table.names[flags.index(1.0)] if 1.0 in flags else ""


def get_view_table(views: Views) -> ViewTable:
    """Return the table behind `views`, or build one, as for views from a message."""
    if type(views.others) is ViewSequence and views.others.own is views.own:
        return views.others.table
    rows = [*views.others] if views.own is None else [views.own, *views.others]
    names = [view.agent for view in rows]
    names += sorted({body.name for view in rows for body in view.teammates}.difference(names))
    indices = {name: index for index, name in enumerate(names)}
    sigmas = {body.name: body.sigma for body in views.obstacles}
    slot_count = FIRST_TEAMMATE_SLOT + max((len(view.teammates) for view in rows), default=0)
    agents: list[float] = []
    bodies: list[float] = []
    for view in rows:
        agents += (view.pose.x, view.pose.y, view.vx, view.vy, view.pose.heading)
        agents += (view.team == "opponent", view.holds_ball, len(view.teammates))
        agents += (sigmas.get(view.agent, 0.0), view.ball.sigma if view.ball else 0.0)
        slots = [view.ball, view.goal, view.own_goal, view.opponent, *view.teammates]
        for body in slots + [None] * (slot_count - len(slots)):
            bodies += (*body[1:5], indices.get(body.name, -1)) if body else _MISSING_BODY
    return ViewTable(
        tuple(names),
        int(views.own is not None),
        np.array(agents, float).reshape(-1, AGENT_COLUMN_COUNT),
        np.array(bodies, float).reshape(-1, slot_count, BODY_COLUMN_COUNT),
    )


_MISSING_BODY = (math.nan,) * BODY_COLUMN_COUNT

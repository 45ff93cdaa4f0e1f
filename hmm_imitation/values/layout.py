"""One agent's view of the robots and the ball, in a field frame in which it attacks +x.

Points and velocities are complex numbers, x + iy.
"""

import cmath
from typing import NamedTuple

from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import Body, View, Views
from hmm_imitation.world.view_table import HOLDS_BALL, get_view_table


class Robot(NamedTuple):
    """A robot in a layout. An observed robot is taken to face the ball."""

    name: str
    position: complex
    velocity: complex
    heading: float
    holds_ball: bool


class Layout(NamedTuple):
    """The agent, its teammates, all its opponents and the ball."""

    agent: Robot
    teammates: tuple[Robot, ...]
    opponents: tuple[Robot, ...]
    ball: complex
    ball_velocity: complex

    def to_body(self, name: str, point: complex) -> Body:
        """Return the stationary `point` in the agent's frame."""
        local = (point - self.agent.position) * cmath.rect(1.0, -self.agent.heading)
        return Body(name, local.real, local.imag)

    def to_point(self, x: float, y: float) -> complex:
        """Return the point (`x`, `y`) of the agent's frame in the layout's frame."""
        return self.agent.position + complex(x, y) * cmath.rect(1.0, self.agent.heading)

    def switch_agent(self, teammate: Robot) -> "Layout":
        """Return the same layout with `teammate` as its agent."""
        others = (robot for robot in self.teammates if robot is not teammate)
        return self._replace(agent=teammate, teammates=(self.agent, *others))


def create_layout(
    view: View, views: Views, field: FieldSettings, holders_only: bool = False
) -> Layout | None:
    """Return the layout of the agent of `view`, or None if the ball or a goal is not known.

    The frame is anchored at the attacked goal, so it needs no localization. With `holders_only`,
    other robots are omitted unless they hold the ball.
    """
    ball, goal, own_goal = view.ball, view.goal, view.own_goal
    if ball is None or goal is None or own_goal is None:
        return None
    heading = -cmath.phase(complex(goal.x - own_goal.x, goal.y - own_goal.y))
    rotation = cmath.rect(1.0, heading)
    origin = field.length / 2 - complex(goal.x, goal.y) * rotation

    # The rotation and the offset from the observer's frame to the layout's.
    turn = cmath.rect(1.0, heading - view.pose.heading)
    offset = origin - complex(view.pose.x, view.pose.y) * turn
    table, is_opponent = get_view_table(views), view.team == "opponent"
    teammates: list[Robot] = []
    opponents: list[Robot] = []
    for name, row in zip(table.names, table.agents.tolist(), strict=False):
        if name != view.agent and (row[HOLDS_BALL] or not holders_only):
            x, y, vx, vy, other_heading, team, holds_ball, _, _, _ = row
            other_heading = heading + wrap_angle(other_heading - view.pose.heading)
            velocity = complex(vx, vy) * cmath.rect(1.0, other_heading)
            robot = Robot(
                name, offset + complex(x, y) * turn, velocity, other_heading, holds_ball > 0
            )
            (teammates if team == is_opponent else opponents).append(robot)
    return Layout(
        Robot(view.agent, origin, complex(view.vx, view.vy) * rotation, heading, view.holds_ball),
        tuple(teammates),
        tuple(opponents),
        origin + complex(ball.x, ball.y) * rotation,
        complex(ball.vx, ball.vy) * rotation,
    )

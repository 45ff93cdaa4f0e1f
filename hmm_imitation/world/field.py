"""Field dimensions, colours and lines. The origin is the field centre; the own team attacks +x."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hmm_imitation.world.colors import ColorName
from hmm_imitation.world.section import Section

BALL_RADIUS_M = 0.11
"""Radius of a size 5 ball."""
POST_RADIUS_M = 0.0625
"""Half the thickness of the goal posts and the crossbar."""


class FieldSettings(Section):
    """The defaults are the league's smaller field, with the coloured goals of the papers.

    As in the league's rules, every measure runs to the outer edge of its line.
    """

    length: float = Field(18.0, ge=4, le=120, description="Including both goal lines, m.")
    width: float = Field(12.0, ge=3, le=90, description="Including both touch lines, m.")
    border: float = Field(1.0, ge=0, le=5, description="Width of the carpet outside the lines, m.")
    line_width: float = Field(0.125, gt=0, le=0.3, description="Width of the lines, m.")
    circle_radius: float = Field(
        2.0, gt=0, le=10, description="Outer radius of the centre circle, m."
    )
    goal_width: float = Field(2.4, gt=0.5, le=15, description="Distance between the goal posts, m.")
    goal_height: float = Field(1.0, gt=0.3, le=3, description="Height of the crossbar, m.")
    goal_depth: float = Field(
        0.5, gt=0, le=3, description="Distance from the goal line to the back of the goal, m."
    )
    goal_area: tuple[float, float] = Field((0.75, 3.9), description="Outer depth and width, m.")
    penalty_area: tuple[float, float] = Field((2.25, 6.9), description="Outer depth and width, m.")
    ball_color: ColorName = Field("orange", description="Colour of the ball.")
    goal_color: ColorName | Literal["white"] = Field(
        "blue", description="Colour of the opponents' goal."
    )
    own_goal_color: ColorName | Literal["white"] = Field(
        "yellow", description="Colour of the own goal."
    )

    @property
    def circle_centerline_radius(self) -> float:
        """Radius of the middle of the centre circle's line, in metres."""
        return self.circle_radius - self.line_width / 2

    @property
    def is_symmetric(self) -> bool:
        """Whether both goals have the same colour, so that localization needs an initial pose."""
        return self.goal_color == self.own_goal_color

    def contains_point(self, x: float, y: float, margin: float = 0.0) -> bool:
        """Whether a point is on or within the lines, or at most `margin` outside them."""
        return abs(x) <= self.length / 2 + margin and abs(y) <= self.width / 2 + margin

    def compute_line_segments(self) -> NDArray[np.float64]:
        """Return the centre lines of the straight markings as rows of (x0, y0, x1, y1)."""
        inset = self.line_width / 2
        x, y = self.length / 2 - inset, self.width / 2 - inset
        lines = [(-x, -y, x, -y), (-x, y, x, y), (0.0, -y, 0.0, y)]
        for side in (-1, 1):
            goal_line_x = side * x
            lines.append((goal_line_x, -y, goal_line_x, y))
            for depth, width in (self.goal_area, self.penalty_area):
                front_x, half_width = (
                    goal_line_x - side * (depth - self.line_width),
                    width / 2 - inset,
                )
                lines += [(front_x, -half_width, front_x, half_width)]
                lines += [
                    (goal_line_x, -half_width, front_x, -half_width),
                    (goal_line_x, half_width, front_x, half_width),
                ]
        return np.array(lines)

    def compute_line_distances(
        self, x: NDArray[np.float64], y: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return the distance from each point (`x`, `y`) to the nearest marking's centre line.

        The centre circle is included. The result has the shape of `x`, in metres.
        """
        min_distances = np.abs(np.hypot(x, y) - self.circle_centerline_radius)
        for x0, y0, x1, y1 in self.compute_line_segments():
            dx = x - np.clip(x, min(x0, x1), max(x0, x1))
            dy = y - np.clip(y, min(y0, y1), max(y0, y1))
            min_distances = np.minimum(min_distances, np.hypot(dx, dy))
        return np.asarray(min_distances)

"""Simulated people. They follow a fixed path and do not react to robots or the ball."""

import math
from typing import NamedTuple

from hmm_imitation.world.records import Body

Rgb = tuple[float, float, float]
"""Red, green and blue, 0 to 255."""

PERSON_RADIUS_M = 0.22
"""Radius of the torso, and of the disc within which a robot or the ball makes contact."""


class Person(NamedTuple):
    """A person in the field frame.

    Attributes:
        x: Position at time 0, m.
        y: Position at time 0, m.
        trousers: Colour of the legs.
        shirt: Colour of the torso.
        shoes: Colour of the feet.
        skin: Colour of the head.
        heading: Direction of walking, and of the line that separates the legs, rad.
        speed: Walking speed, m/s.
        walk_duration: Time after which the person stands, s.
        is_crouching: Whether the shirt begins at the height of a robot's marker.
        hidden_interval: Start and end of the time in which no sensor shows the person, s.
    """

    x: float
    y: float
    trousers: Rgb = (55, 85, 140)
    shirt: Rgb = (128, 128, 128)
    shoes: Rgb = (25, 25, 25)
    skin: Rgb = (215, 160, 125)
    heading: float = 0.0
    speed: float = 0.0
    walk_duration: float = math.inf
    is_crouching: bool = False
    hidden_interval: tuple[float, float] = (0.0, 0.0)

    def get_body(self, time: float) -> Body:
        """Return the position (m) and velocity (m/s) at `time` (s)."""
        vx, vy = self.speed * math.cos(self.heading), self.speed * math.sin(self.heading)
        duration, is_walking = min(time, self.walk_duration), time < self.walk_duration
        x, y = self.x + vx * duration, self.y + vy * duration
        return Body("person", x, y, vx * is_walking, vy * is_walking)

    def is_visible(self, time: float) -> bool:
        """Return whether `time` (s) is outside `hidden_interval`."""
        return not self.hidden_interval[0] <= time < self.hidden_interval[1]


class PersonContact(NamedTuple):
    """The start of a contact between a person and a robot, by name, or `ball`.

    `closing_speed` is the speed of that robot or ball towards the person, in m/s.
    """

    stamp: int
    person_index: int
    body_name: str
    closing_speed: float

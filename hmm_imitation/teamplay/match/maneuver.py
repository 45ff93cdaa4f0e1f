"""What one robot does until the next tick, in the field frame."""

import math
from typing import NamedTuple

TRAVEL_MODULE, FETCH_MODULE = "keep_station", "approach_ball"


class Maneuver(NamedTuple):
    """The fields of a `Play`, before they are transformed to the robot frame.

    Attributes:
        station: Point to drive to; None leaves the course to the module.
        aim: Point to face or to kick at; None faces the ball.
        station_velocity: Velocity of `station`, m/s.
    """

    play: str
    module: str
    station: complex | None = None
    aim: complex | None = None
    station_velocity: complex = 0j
    kick: bool = False
    speed: float = math.inf
    partner: str = ""
    tactic: str = ""
    pass_speed: float = 0.0

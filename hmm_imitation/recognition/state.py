"""The records in which the default recognition rule keeps its state."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hmm_imitation.world.ball.contact import NO_STAMP


@dataclass(slots=True)
class AgentState:
    """One observed agent. Vectors and directions are in the fixed frame.

    Attributes:
        stamp: Stamp of the last update.
        is_off_ball: Whether the agent was among opponents and not next on the ball then.
        activity: How surely the agent is driving, from 0 to 1.
        aim_direction: Smoothed direction from agent to ball, in rad; NaN without a ball.
        turn: Change of `aim_direction` in this frame that the agent caused, in rad.
        turn_rate: Smoothed rate of `turn`, in rad/s.
        is_approaching: Whether the agent is approaching a stationary ball.
        is_in_flight: Whether the agent's kick, detected at `kick_stamp`, is being followed.
    """

    stamp: int = NO_STAMP
    update_count: int = 0
    is_off_ball: bool = False
    velocity: complex = 0j
    displacement: complex = 0j
    idle_time_s: float = math.inf
    speed: float = 0.0
    activity: float = 0.0
    aim_direction: float = math.nan
    previous_raw_direction: float = 0.0
    older_raw_direction: float = 0.0
    jitter: float = 0.0
    turn: float = 0.0
    turn_rate: float = 0.0
    is_approaching: bool = False
    is_in_flight: bool = False
    kick_stamp: int = NO_STAMP
    flight_time_s: float = 0.0


@dataclass(slots=True)
class Hypothesis:
    """The hypothesis that an agent executes one behaviour, directed at one teammate.

    `update_count` is the agent's at its last use; it starts anew after an update without it.
    """

    update_count: int = -1
    course: complex = 0j
    aim_progress: float = 0.0
    target_direction: float = 0.0
    cost: float = 0.0
    support: float = 0.0
    reliability: float = 0.0
    biased_cost: float = 0.0
    approach_support: float = 0.0
    aim_support: float = 0.0
    kick_error: float = 0.0
    aim_error: float = 0.0
    kick_weight: float = 0.0


class Observation(NamedTuple):
    """One agent's view at the robots' scale. Vectors are in its frame, and NaN if missing.

    Attributes:
        heading: Heading of that frame in the fixed frame, in rad.
        interval_s: Time since the agent's last update.
    """

    velocity: complex
    ball: complex
    ball_velocity: complex
    holds_ball: bool
    has_opponent: bool
    heading: float
    interval_s: float


def start_hypothesis(hypothesis: Hypothesis) -> None:
    """Set `hypothesis` to its state without evidence."""
    hypothesis.course, hypothesis.cost = 0j, math.inf
    hypothesis.aim_progress = hypothesis.target_direction = hypothesis.reliability = 0.0
    hypothesis.support = hypothesis.approach_support = hypothesis.aim_support = 0.0
    hypothesis.kick_error = hypothesis.aim_error = math.pi

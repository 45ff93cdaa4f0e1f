"""Which robot had the ball and in which order, from the simulator's true events."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from hmm_imitation.sim.ball_handling import Event

BallOrder = tuple[int, ...]
"""Successive ball holders, numbered by first possession: a give-and-go is (0, 1, 0)."""


class BallPossession(NamedTuple):
    """Consecutive ball contacts of one robot. `ends_with_kick` is false if it lost the ball."""

    robot: str
    ends_with_kick: bool


def extract_possessions(events: Iterable[Event]) -> tuple[BallPossession, ...]:
    """The possessions until the ball first leaves the field."""
    in_play = takewhile(lambda event: event.kind not in ("goal", "own_goal", "out"), events)
    contacts = (event for event in in_play if event.kind in ("catch", "kick"))
    return tuple(
        BallPossession(robot, list(robot_contacts)[-1].kind == "kick")
        for robot, robot_contacts in groupby(contacts, key=lambda event: event.robot)
    )


def compute_ball_order(possessions: Sequence[BallPossession]) -> BallOrder:
    """The order of the holders, independent of the robots' names."""
    robots = list(dict.fromkeys(possession.robot for possession in possessions))
    return tuple(robots.index(possession.robot) for possession in possessions)


def is_as_shown(
    scored: bool, possessions: Sequence[BallPossession], shown_orders: Collection[BallOrder]
) -> bool:
    """Whether an attack repeated a demonstration.

    Args:
        scored: Whether the attack ended with a goal.
        possessions: The attack's possessions.
        shown_orders: The ball order of each demonstration.

    Returns:
        True for a goal after one of `shown_orders`, with every possession ended by a kick.
    """
    all_kicked = all(possession.ends_with_kick for possession in possessions)
    return scored and all_kicked and compute_ball_order(possessions) in shown_orders


def format_possessions(possessions: Sequence[BallPossession]) -> str:
    """The holders in order, such as `r1 > r2 (no kick)`."""
    holders = (robot if kicked else f"{robot} (no kick)" for robot, kicked in possessions)
    return " > ".join(holders) or "nobody"

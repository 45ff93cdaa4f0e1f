"""The referee's commands, and a call as a recording holds it."""

from typing import NamedTuple

from hmm_imitation.world.records import RestartKind

RESTART_KINDS_BY_COMMAND: dict[str, RestartKind] = {
    "KICKOFF": "kickoff",
    "FREEKICK": "free_kick",
    "GOALKICK": "goal_kick",
    "THROWIN": "throw_in",
    "CORNER": "corner",
    "PENALTY": "penalty",
    "DROP_BALL": "dropped_ball",
}
"""The RefBox commands that announce a restart."""


class RefereeCall(NamedTuple):
    """One call of the referee.

    Attributes:
        stamp: Time of the call, in ns.
        text: The call as the log words it, with its team.
        period: Period of the match, such as `1st Half`.
        command: Name of the call in the RefBox protocol, such as `GOAL`; empty if it is unknown.
        team: `teammate` or `opponent`; empty if the call concerns both teams.
    """

    stamp: int
    text: str
    period: str
    command: str = ""
    team: str = ""

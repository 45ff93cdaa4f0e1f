"""The state of a match as one robot estimates it.

Points and vectors are complex numbers x + iy in the field frame; the own team attacks +x.
"""

from typing import NamedTuple

from hmm_imitation.world.records import RestartKind, RestartTeam


class MatchBody(NamedTuple):
    """A robot or the ball, with its position in m and its velocity in m/s."""

    name: str
    position: complex
    velocity: complex = 0j


class MatchState(NamedTuple):
    """One tick's estimate.

    Attributes:
        time_s: Capture time of the frame.
        ball: The ball; extrapolated while it is not visible.
        teammates: The own field robots, including this one (`SELF_NAME`) unless it keeps goal.
        goalkeeper: The own goalkeeper, or None if there is none.
        opponents: The visible opponents, including their goalkeeper.
        possession: The team that holds the ball or touched it last; at a restart, `restart_team`.
        holder: Name of the robot of either team that holds the ball; empty for a free ball.
        ball_robot: Name of the own robot that holds, receives, chases or restarts the ball; it
            takes no position. Empty at the opponents' restarts.
        restart: The pending restart, from its command until the ball is in play; otherwise empty.
        restart_team: The team that takes `restart`; empty for a dropped ball.
        may_score: Whether enough own robots have touched the ball since the last restart.
        pass_count: Passes completed in the own team's current possession.
        hold_duration_s: Time since `holder` caught the ball.
        catch_position: Position of the ball when `holder` caught it.
    """

    time_s: float
    ball: MatchBody
    teammates: tuple[MatchBody, ...]
    goalkeeper: MatchBody | None
    opponents: tuple[MatchBody, ...]
    possession: RestartTeam = ""
    holder: str = ""
    ball_robot: str = ""
    restart: RestartKind = ""
    restart_team: RestartTeam = ""
    may_score: bool = True
    pass_count: int = 0
    hold_duration_s: float = 0.0
    catch_position: complex = 0j

"""The interface between the match executor and a team's positioning and tactics."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from hmm_imitation.teamplay.match.state import MatchState


class BallAction(NamedTuple):
    """What the ball holder or the taker of a restart does next.

    Attributes:
        kind: The action.
        target: Point to pass or carry to, in the field frame. It is ignored for a shot.
        receiver: Name of the teammate to pass to; empty selects the one nearest to `target`.
        tactic: Name of the tactic that the action belongs to.
        arrival_speed: If positive, the policy has weighed the risk of this pass, and it is played
            exactly at `target`, where the ball is to have this speed in m/s.
        is_shielded: Whether a carry goes on against an opponent, with the ball turned away from it.
    """

    kind: Literal["pass", "shoot", "carry"]
    target: complex = 0j
    receiver: str = ""
    tactic: str = ""
    arrival_speed: float = 0.0
    is_shielded: bool = False


class MatchPolicy(Protocol):
    """Decides where the robots go and what is done with the ball. One instance serves one robot.

    An answer of None selects the plain policy's answer. The executor makes every answer legal.
    """

    def update_state(self, state: MatchState) -> None:
        """Process one tick. It is called before the other methods, also for the goalkeeper."""

    def select_positions(self, state: MatchState) -> Sequence[complex] | None:
        """Return targets for the field robots other than `state.ball_robot`, by priority.

        With n such robots, the first n targets are assigned optimally. The answer should not
        depend on which robot asks. Missing targets are taken from the plain policy.
        """

    def select_action(self, state: MatchState) -> Sequence[BallAction] | None:
        """Return the actions for this robot, which holds or restarts the ball, by preference.

        The executor takes the first that is legal and whose lane is open. It keeps an action
        that it has begun for a while, as long as it remains feasible, and only then asks again.
        During a pass with an `arrival_speed` it asks at every tick.
        """

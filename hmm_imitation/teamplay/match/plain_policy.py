"""The policy for everything that a team has not been shown."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import normalize_vector
from hmm_imitation.teamplay.match.policy import BallAction
from hmm_imitation.teamplay.match.state import MatchState
from hmm_imitation.world.records import SELF_NAME

PLAIN_TACTIC = "unwatched"

_FORMATION = (-0.5 + 0j, -0.05 + 0.4j, -0.05 - 0.4j, -0.3 + 0j)
"""Positions for a ball on the centre mark, as fractions of half the field's length and width."""
_BALL_ATTRACTION = 0.4
"""The formation shifts by this fraction of the ball's position."""
_ATTACK_SHIFT = 0.25
"""In possession, it moves up by this fraction of half the field's length."""
_RECEIVER_DISTANCE_M = 2.5
_SHOT_RANGE_M = 6.0


class PlainPolicy:
    """A formation that shifts with the ball. The holder passes if it must, and shoots if it can."""

    def __init__(self, settings: Settings) -> None:
        self._half_length, self._half_width = settings.field.length / 2, settings.field.width / 2

    def list_positions(self, state: MatchState) -> list[complex]:
        """Return a target for each field robot, by priority."""
        shift = _BALL_ATTRACTION * state.ball.position
        if state.possession == "teammate":
            shift += _ATTACK_SHIFT * self._half_length
        targets = [
            shift + complex(point.real * self._half_length, point.imag * self._half_width)
            for point in _FORMATION
        ]
        if state.restart_team == "teammate":
            ball = state.ball.position
            targets.insert(0, ball + _RECEIVER_DISTANCE_M * normalize_vector(-ball - 1 + 0.5j))
        extra_count = len(state.teammates) - len(targets)
        return targets + [complex(-1.0, index) for index in range(extra_count)]

    def list_actions(self, state: MatchState) -> list[BallAction]:
        """Return the holder's actions by preference. Passes go to the most advanced robot first."""
        goal, ball = complex(self._half_length), state.ball.position
        receivers = sorted(state.teammates, key=lambda robot: abs(goal - robot.position))
        if state.goalkeeper and len(receivers) == 1:
            receivers.append(state.goalkeeper)
        passes = [
            BallAction("pass", robot.position, robot.name, PLAIN_TACTIC)
            for robot in receivers
            if robot.name != SELF_NAME
        ]
        shot = BallAction("shoot", goal, "", PLAIN_TACTIC)
        carry = BallAction("carry", goal - 3 * normalize_vector(goal - ball), "", PLAIN_TACTIC)
        if not state.may_score:
            return [*passes, carry]
        return [shot, carry, *passes] if abs(goal - ball) < _SHOT_RANGE_M else [carry, *passes]

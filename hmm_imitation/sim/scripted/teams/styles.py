"""The formations and preferences of the teams `direct`, `possession` and `wings`.

Distances are in metres on the default field, and scale with the field's size.
"""

import cmath
import math

from hmm_imitation.sim.scripted.teams.options import Preferences
from hmm_imitation.sim.scripted.teams.state import MatchState, normalize_vector
from hmm_imitation.sim.scripted.teams.team import ScriptedTeam
from hmm_imitation.world.geometry import clamp_magnitude

_REFERENCE_LENGTH_M, _REFERENCE_WIDTH_M = 18.0, 12.0
_MARKING_LEAD_S = 0.4


def _get_reference_ball(state: MatchState) -> tuple[float, float, float]:
    """Return the ball's x and y on the default field, and the sign of y."""
    field, ball = state.settings.field, state.focus
    x, y = ball.real / field.length, ball.imag / field.width
    return x * _REFERENCE_LENGTH_M, y * _REFERENCE_WIDTH_M, math.copysign(1.0, y + 0.01)


def _scale_positions(state: MatchState, *points: tuple[float, float]) -> list[complex]:
    field = state.settings.field
    x_scale, y_scale = field.length / _REFERENCE_LENGTH_M, field.width / _REFERENCE_WIDTH_M
    return [complex(x * x_scale, y * y_scale) for x, y in points]


def compute_cover_position(state: MatchState, fraction: float) -> complex:
    """Return the point at `fraction` of the line from the own goal to the ball."""
    return -state.goal + fraction * (state.focus + state.goal)


def _list_marking_positions(state: MatchState, distance: float, max_turn: float) -> list[complex]:
    """Return a position beside each receiver, nearest to the own goal first.

    Args:
        state: The state of the match.
        distance: Distance from the receiver, m.
        max_turn: Largest angle from the passing lane towards the own goal, rad.

    Returns:
        Three or more positions; cover positions stand in for missing receivers.
    """
    opponents = sorted(state.others[1:], key=lambda robot: abs(robot.position - state.focus))
    receivers = [robot.position + _MARKING_LEAD_S * robot.velocity for robot in opponents[1:]]
    marks = []
    for receiver in sorted(receivers, key=lambda position: abs(position + state.goal)):
        lane = normalize_vector(state.focus - receiver)
        turn = clamp_magnitude(cmath.phase((-state.goal - receiver) / lane), max_turn)
        marks.append(receiver + lane * cmath.rect(distance, turn))
    return marks + [compute_cover_position(state, 0.6) + offset for offset in (0, 2j, -2j)]


class DirectTeam(ScriptedTeam):
    """Long forward passes through the middle. Marks from the goal's side."""

    preferences = Preferences(
        pass_length=0.33,
        length_weight=1.0,
        progress_weight=1.5,
        width_weight=-0.1,
        pass_bonus=1.5,
        shot_range=7.5,
    )

    def compute_attack_positions(self) -> list[complex]:
        """Return two central strikers far ahead of the ball, and a deep defender."""
        x, y, side = _get_reference_ball(self.state)
        if self.state.restart == "kickoff":
            return _scale_positions(self.state, (-5.3, 0.8), (-0.5, -2.4), (-0.5, 2.4))
        return _scale_positions(
            self.state,
            (min(x + 6.5, 5.5), -1.3 * side),
            (min(x - 2.0, max(x - 6.0, -4.0)), 0.2 * y),
            (min(x + 4.5, 4.5), 1.5 * side),
        )

    def compute_defense_positions(self) -> list[complex]:
        """Return a position between each receiver and the own goal."""
        return _list_marking_positions(self.state, distance=1.1, max_turn=1.0)


class PossessionTeam(ScriptedTeam):
    """Short passes, also backwards, in a compact diamond. Marks tightly."""

    preferences = Preferences(
        pass_length=0.17,
        length_weight=0.5,
        progress_weight=0.8,
        width_weight=0.0,
        pass_bonus=1.5,
        shot_range=7.5,
    )

    def compute_attack_positions(self) -> list[complex]:
        """Return a position diagonally ahead on each side of the ball, and one behind it."""
        x, y, side = _get_reference_ball(self.state)
        if self.state.restart == "kickoff":
            return _scale_positions(self.state, (-0.8, 2.6), (-2.8, 0.0), (-0.8, -2.6))
        front_x, center_y = min(x + 2.3, 6.0), max(-2.2, min(0.7 * y, 2.2))
        return _scale_positions(
            self.state,
            (front_x, center_y - 2.2 * side),
            (min(x - 2.6, 3.0), 0.6 * y),
            (front_x, center_y + 2.2 * side),
        )

    def compute_defense_positions(self) -> list[complex]:
        """Return a position close to each receiver, beside its passing lane."""
        return _list_marking_positions(self.state, distance=0.9, max_turn=0.6)


class WingsTeam(ScriptedTeam):
    """Attacks along the touch lines and crosses. Defends in the passing lanes."""

    preferences = Preferences(
        pass_length=0.3,
        length_weight=0.2,
        progress_weight=0.9,
        width_weight=1.4,
        pass_bonus=1.0,
        shot_range=7.5,
    )

    def compute_attack_positions(self) -> list[complex]:
        """Return both wings and a central defender, or the targets of a cross from a wing."""
        x, y, side = _get_reference_ball(self.state)
        wing_x, defender = min(x + 4.5, 5.5), (min(x - 3.0, 0.0), 0.3 * y)
        if abs(y) < 3.0:
            return _scale_positions(
                self.state, (wing_x, 4.9 * side), defender, (wing_x, -4.9 * side)
            )
        if x < 1.0:
            return _scale_positions(
                self.state, (wing_x + 1.0, 5.0 * side), defender, (wing_x, -4.0 * side)
            )
        return _scale_positions(self.state, (4.6, 1.0 * side), defender, (5.6, -2.5 * side))

    def compute_defense_positions(self) -> list[complex]:
        """Return a position in the passing lane of each receiver."""
        return _list_marking_positions(self.state, distance=1.4, max_turn=0.3)

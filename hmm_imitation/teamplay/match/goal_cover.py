"""Which teammate keeps goal, and where a field robot covers the goal if none does.

The rules admit only number 1 to the goal area, and a field robot to the penalty area only briefly.
So no robot replaces a missing goalkeeper: one defends from the edge of the penalty area.
"""

import math
from collections.abc import Sequence

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import normalize_vector
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.world.field import FieldSettings

_HYSTERESIS_M = 1.0
_ABSENCE_DEBOUNCE_S = 2.0
_MIN_MARKER_RANGE_M = 5.0
"""A teammate is recognised within this distance, and within that of any other that is in sight."""
_COVER_MARGIN_M = 0.3
_MIN_ATTACKER_COUNT = 2
"""In possession, this many robots besides the ball robot keep their positions."""


class GoalkeeperTracker:
    """Identifies the goalkeeper among the teammates, whose numbers a camera cannot read.

    Attributes:
        is_missing: Whether this robot has had the goal in range and has seen no goalkeeper since.
    """

    def __init__(self, settings: Settings) -> None:
        self._goal, self._area = complex(-settings.field.length / 2), settings.field.penalty_area
        self._max_stay_s = settings.rules.penalty_area_timeout
        self._name, self._absent_since_s, self.is_missing = "", math.inf, False
        self._outside_times_s: dict[str, float] = {}

    def find_goalkeeper(
        self, position: complex, teammates: Sequence[MatchBody], time_s: float
    ) -> MatchBody | None:
        """Return the teammate nearest to the goal within the penalty area, as seen from `position`.

        While the goalkeeper is missing, a robot that enters the area counts as a field robot for as
        long as one may stay there.
        """
        goalkeeper, min_distance, (depth, width) = None, math.inf, self._area
        outside_times_s, self._outside_times_s = self._outside_times_s, {}
        for body in teammates:
            margin, offset = _HYSTERESIS_M * (body.name == self._name), body.position - self._goal
            is_inside = offset.real < depth + margin and abs(offset.imag) < width / 2 + margin
            outside_s = outside_times_s.get(body.name, -math.inf) if is_inside else time_s
            self._outside_times_s[body.name] = outside_s
            is_field_robot = self.is_missing and time_s - outside_s <= self._max_stay_s
            if is_inside and not is_field_robot and abs(offset) - margin < min_distance:
                goalkeeper, min_distance = body, abs(offset) - margin
        self._name = goalkeeper.name if goalkeeper else ""
        if goalkeeper:
            self._absent_since_s, self.is_missing = math.inf, False
        elif not self.is_missing:
            self._update_absence(position, teammates, time_s)
        return goalkeeper

    def _update_absence(
        self, position: complex, teammates: Sequence[MatchBody], time_s: float
    ) -> None:
        range_m = max([_MIN_MARKER_RANGE_M, *(abs(body.position - position) for body in teammates)])
        is_in_range = abs(self._goal + self._area[0] / 2 - position) <= range_m
        self._absent_since_s = min(self._absent_since_s, time_s) if is_in_range else math.inf
        self.is_missing = time_s - self._absent_since_s >= _ABSENCE_DEBOUNCE_S


def find_cover_position(
    state: MatchState, robot_count: int, field: FieldSettings
) -> complex | None:
    """Return the point between the ball and the open goal, or None if no robot can be spared.

    `robot_count` is the number of field robots besides the ball robot.
    """
    if state.possession == "teammate" and robot_count <= _MIN_ATTACKER_COUNT:
        return None
    goal, (depth, width) = complex(-field.length / 2), field.penalty_area
    direction = normalize_vector(state.ball.position - goal)
    return goal + direction / max(
        abs(direction.real) / (depth + _COVER_MARGIN_M),
        abs(direction.imag) / (width / 2 + _COVER_MARGIN_M),
    )

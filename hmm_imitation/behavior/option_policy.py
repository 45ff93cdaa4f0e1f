"""Control among opponents: the holder takes the best option, and receivers move to be free."""

import cmath
import math
from typing import NamedTuple

from hmm_imitation.behavior.dribble_rule import DribbleRule
from hmm_imitation.behavior.kick_outcome import judge_kick
from hmm_imitation.behavior.option_primitives import (
    compute_carry_motion,
    compute_pass_motion,
    compute_shot_motion,
)
from hmm_imitation.behavior.option_selection import (
    Option,
    OptionTables,
    list_carries,
    list_passes,
    list_shots,
    select_free_position,
)
from hmm_imitation.behavior.reception import RECEIVER_LEAD_S
from hmm_imitation.settings import Settings
from hmm_imitation.settings.behavior import AUTO_BEHAVIOR
from hmm_imitation.values.layout import Layout, create_layout
from hmm_imitation.values.option_table import OptionKind
from hmm_imitation.values.option_variables import compute_pass_speed, is_goalkeeper
from hmm_imitation.world.records import Body, Motion, Play, Velocity, View
from hmm_imitation.world.stamps import to_seconds

DISCOUNT_PER_S = 0.9
"""Discount of an option's value per second."""

_CARRY_BIAS_FACTOR = 0.82
"""Offsets the overestimation of carries, whose values are bootstrapped from maxima of noisy
estimates. A kick's success is counted from its outcomes."""
_UNDISCOUNTED_CARRY_S = 2.0
_DECISION_PERIOD_S = 0.24
_MAX_DECISIONS = 100
_AIM_TIMEOUT_S = 1.6
"""A kick that has not been made by then is given up, and counts as a failure."""
_SHOT_RUN_S = 0.6
_KICK_WINDOW_S = 0.3
"""A ball that leaves the dribbler this soon after a kick command has been kicked."""
_FREE_POSITION_PERIOD_S, _FREE_POSITION_TIMEOUT_S = 0.4, 1.5
_MIN_OPPONENT_SPEED_M_S = 0.3
_PRESSURE_TIMEOUT_S = 0.5
"""After this long without pressure, the play's own dribble resumes."""
_CLOSE_PRESSURE_M = 1.2
_LOOKAHEAD_TIMES_S = (0.0, 1.0, 2.0)
"""A standing opponent presses if the holder is within `_CLOSE_PRESSURE_M` after one of these."""
_LANE_HALF_WIDTH_M = 1.0
_MAX_SHOT_DISTANCE_M = 8.0
"""Farther from the goal, `shoot` carries the ball on without regard to the goalkeeper."""


class Decision(NamedTuple):
    """A selected option, and the highest value among those that were available."""

    stamp: int
    option: Option
    best_value: float


class OptionPolicy:
    """Takes over from the behaviour modules while opponents contest the ball.

    Attributes:
        decisions: The decisions of the current possession, until its outcome is known.
        outcome: In the frame in which the last decision ends: whether its kick succeeded. Losing
            the ball is False. None in all other frames.
        has_kicked: Whether the last decision has led to a kick.
        layout: The robot's layout in the current frame; None without opponents.
    """

    revisable_kinds: tuple[OptionKind, ...] = ("carry", "shot")
    """Options that are decided anew in each period. The others run until they end."""

    def __init__(self, settings: Settings, tables: OptionTables) -> None:
        self.settings, self.tables, self.stamp = settings, tables, 0
        self.reset()

    def reset(self) -> None:
        """Clear the current possession."""
        self.decisions: list[Decision] = []
        self.outcome: bool | None = None
        self.has_kicked = False
        self.layout: Layout | None = None
        self._kick_stamp: int | None = None
        self._shot_velocity = self._best_aim = 0j
        self._option_stamp = self._pressure_stamp = 0
        self._free_position: tuple[int, complex] | None = None

    def update(self, play: Play, view: View, is_releasing: bool) -> None:
        """Measure the layout and follow the last decision. Call this first in each frame."""
        self.stamp = play.stamp
        if self.outcome is not None:
            self.reset()
        is_needed = view.opponent is not None or bool(self.decisions)
        self.layout = create_layout(view, play.views, self.settings.field) if is_needed else None
        if not self.decisions:
            return
        if self.layout is None or (view.holds_ball and self.has_kicked):
            self.reset()
        elif view.holds_ball:
            last = self.decisions[-1]
            if last.option.kind != "carry" and to_seconds(play.stamp - last.stamp) > _AIM_TIMEOUT_S:
                self.outcome = False
        else:
            age_s = None if self._kick_stamp is None else to_seconds(play.stamp - self._kick_stamp)
            if age_s is not None and (self.has_kicked or age_s < _KICK_WINDOW_S):
                self.has_kicked, kind = True, self.decisions[-1].option.kind
                self.outcome = judge_kick(kind, self.layout, age_s, self.settings.field)
            elif not is_releasing or any(robot.holds_ball for robot in self.layout.opponents):
                self.outcome = False

    def compute_motion(
        self, play: Play, velocity: Velocity, dribble_rule: DribbleRule
    ) -> Motion | None:
        """Return the holder's motion, or None if the play's module is to run as usual."""
        layout, settings = self.layout, self.settings
        is_free_to_choose = bool(play.role) or play.module == AUTO_BEHAVIOR
        if layout is None or not layout.agent.holds_ball or not self.is_trained():
            return None
        station = None if play.kick else play.station
        is_pressed = _is_under_pressure(layout, settings, station.distance if station else math.inf)
        if is_pressed:
            self._pressure_stamp = play.stamp
        elif station and self._is_pressure_over():
            self.reset()
            return None
        if not (
            (is_free_to_choose and (is_pressed or self.decisions))
            or (play.module == "shoot" and play.kick and (is_pressed or self.decisions))
            or self._is_kick_obstructed(play, layout, is_free_to_choose)
        ):
            return None
        if self._is_decision_due(play.stamp):
            may_pass = is_free_to_choose and (is_pressed or play.module != "shoot")
            self._make_decision(layout, may_pass, dribble_rule)
        if not self.decisions:
            return None
        motion = self._execute_option(self.decisions[-1].option, layout, velocity)
        if to_seconds(play.stamp - self._option_stamp) < settings.behavior.command_latency:
            # The previous option's commands still change the velocity, which deflects a kick.
            return motion._replace(kick=0.0)
        if motion.kick:
            self._kick_stamp = play.stamp
        return motion

    def is_trained(self) -> bool:
        """Return whether there are values for carrying, which only own trials provide."""
        return "carry" in self.tables and bool(self.tables["carry"].values.any())

    def select_aim(self, shots: list[Option]) -> Option:
        """Return the shot that a carrying robot keeps its heading ready for."""
        return max(shots, key=lambda shot: shot.value)

    def select_option(self, options: list[Option]) -> Option:
        """Return the option of the highest value. Training overrides this in order to explore."""
        return max(
            options, key=lambda o: o.value * (_CARRY_BIAS_FACTOR if o.kind == "carry" else 1.0)
        )

    def find_free_station(self, play: Play) -> Body | None:
        """Return where to receive a pressed teammate's pass; None keeps the play's station."""
        layout = self.layout
        if layout is None or not play.role or not self.is_trained():
            return None
        stamp, position = self._free_position or (None, layout.agent.position)
        age_s = _FREE_POSITION_TIMEOUT_S if stamp is None else to_seconds(play.stamp - stamp)
        holder = next((robot for robot in layout.teammates if robot.holds_ball), None)
        passer = layout.switch_agent(holder) if holder else None
        if (
            age_s >= _FREE_POSITION_PERIOD_S
            and passer
            and _is_under_pressure(passer, self.settings, max_travel=0.0)
        ):
            receiver = layout.agent.position
            position = select_free_position(passer, receiver, position, self.tables, self.settings)
            self._free_position = (play.stamp, position)
        elif age_s >= _FREE_POSITION_TIMEOUT_S:
            self._free_position = None
            return None
        return layout.to_body("station", position)

    def _make_decision(self, layout: Layout, may_pass: bool, dribble_rule: DribbleRule) -> None:
        settings, tables, agent = self.settings, self.tables, layout.agent
        origin = layout.to_point(*(dribble_rule.origin or (0.0, 0.0)))
        shots = list_shots(layout, tables, settings)
        carries = list_carries(layout, origin, dribble_rule.radius, tables, settings)
        # An overestimated carry would otherwise postpone the kick indefinitely.
        age_s = to_seconds(self.stamp - self.decisions[0].stamp) if self.decisions else 0.0
        factor = DISCOUNT_PER_S ** max(age_s - _UNDISCOUNTED_CARRY_S, 0.0)
        options = shots + [carry._replace(value=factor * carry.value) for carry in carries]
        options += list_passes(layout, tables, settings) if may_pass else []
        if not options:
            return
        self._best_aim = (
            self.select_aim(shots).target if shots else complex(settings.field.length / 2)
        )
        option = self.select_option(options)
        if not self.decisions or self.decisions[-1].option.kind != option.kind:
            self._shot_velocity, self._option_stamp = agent.velocity, self.stamp
        # A shot on the move must not need a release while it is aimed.
        if abs(agent.position + self._shot_velocity * _SHOT_RUN_S - origin) > dribble_rule.radius:
            self._shot_velocity = 0j
        decision = Decision(self.stamp, option, max(option.value for option in options))
        self.decisions, self._kick_stamp = [*self.decisions[-_MAX_DECISIONS:], decision], None

    def _is_pressure_over(self) -> bool:
        """Return whether a carry has gone on without pressure for `_PRESSURE_TIMEOUT_S`."""
        is_carrying = bool(self.decisions) and self.decisions[-1].option.kind == "carry"
        return is_carrying and to_seconds(self.stamp - self._pressure_stamp) > _PRESSURE_TIMEOUT_S

    def _is_decision_due(self, stamp: int) -> bool:
        if not self.decisions:
            return True
        decision = self.decisions[-1]
        age_s = to_seconds(stamp - decision.stamp)
        is_kicking = (
            self._kick_stamp is not None and to_seconds(stamp - self._kick_stamp) < _KICK_WINDOW_S
        )
        is_revisable = decision.option.kind in self.revisable_kinds and not is_kicking
        return is_revisable and age_s >= _DECISION_PERIOD_S

    def _is_kick_obstructed(self, play: Play, layout: Layout, is_free_to_choose: bool) -> bool:
        """Return whether an opponent is near the lane of the kick that `play` calls for."""
        field, position = self.settings.field, layout.agent.position
        half_width = _LANE_HALF_WIDTH_M
        if not play.kick:
            return False
        if play.module in ("shoot", AUTO_BEHAVIOR):
            target, half_width = complex(field.length / 2), half_width + field.goal_width / 4
            if play.station is None and abs(target - position) > _MAX_SHOT_DISTANCE_M:
                return False
        elif play.module == "pass" and is_free_to_choose and layout.teammates:
            target = min(
                layout.teammates, key=lambda r: (r.name != play.partner, abs(r.position - position))
            ).position
        else:
            return False
        length = max(abs(target - position), 1e-6)
        offsets = (
            (robot.position - position) * (target - position).conjugate() / length
            for robot in layout.opponents
        )
        return any(0 < z.real < length + half_width and abs(z.imag) < half_width for z in offsets)

    def _execute_option(self, option: Option, layout: Layout, velocity: Velocity) -> Motion:
        settings, target = self.settings, layout.to_body("target", option.target)
        to_local = cmath.rect(1.0, -layout.agent.heading)
        if option.kind == "shot":
            return compute_shot_motion(target, velocity, self._shot_velocity * to_local, settings)
        if option.kind == "carry":
            aim = layout.to_body("aim", self._best_aim)
            return compute_carry_motion(target, aim, velocity, settings)
        for robot in layout.teammates:
            if robot.name == option.receiver:
                target = layout.to_body("target", robot.position + RECEIVER_LEAD_S * robot.velocity)
        arrival_speed = settings.behavior.contested_pass_arrival_speed
        ball_speed = compute_pass_speed(target.distance, arrival_speed, settings)
        return compute_pass_motion(target, velocity, ball_speed, settings)


def _is_under_pressure(layout: Layout, settings: Settings, max_travel: float) -> bool:
    """Return whether a defender near the ball moves, or stands in the way of the agent.

    The agent stops after `max_travel` metres.
    """
    agent = layout.agent
    max_time_s = max_travel / max(abs(agent.velocity), 1e-6)
    way = [agent.position + min(t, max_time_s) * agent.velocity for t in _LOOKAHEAD_TIMES_S]
    return any(
        abs(robot.position - layout.ball) < settings.behavior.pressure_distance
        and not is_goalkeeper(robot, settings.field)
        and (
            abs(robot.velocity) > _MIN_OPPONENT_SPEED_M_S
            or any(abs(robot.position - point) < _CLOSE_PRESSURE_M for point in way)
        )
        for robot in layout.opponents
    )

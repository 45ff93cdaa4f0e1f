"""Execution of plays that have an aim, with which the match executor commands the robot."""

import cmath
import math

import numpy as np

from hmm_imitation.behavior.dribble_rule import DribbleRule
from hmm_imitation.behavior.kick_control import KickController
from hmm_imitation.behavior.match_primitives import MatchPrimitives
from hmm_imitation.behavior.option_primitives import compute_carry_motion
from hmm_imitation.behavior.option_selection import Option, OptionTables, list_carries, list_shots
from hmm_imitation.settings import Settings
from hmm_imitation.values.layout import Layout, create_layout
from hmm_imitation.values.option_table import OPTION_VARIABLES
from hmm_imitation.values.option_variables import compute_pass_speed, measure_passes
from hmm_imitation.world.geometry import limit_length
from hmm_imitation.world.records import Body, Motion, Play, Velocity, View
from hmm_imitation.world.stamps import to_seconds

_DECISION_PERIOD_S = 0.19
_MIN_OPPORTUNITY_VALUE = 0.5
"""A robot that is told to carry the ball shoots if a shot has this value."""
_MIN_LANE_VALUE = 0.4
"""A pass is withheld while its learned probability of arriving is lower."""
_TACKLE_SPEED_INDEX = list(OPTION_VARIABLES["pass"]).index("tackle_speed")
_CARRY_DISCOUNT_PER_S = 0.3
"""Discount of carrying on, per second in which a shot has been requested."""
_SHOT_RUN_S = 0.6


class MatchControl:
    """Runs the primitive of a play's module. The learned values decide on and aim each shot."""

    def __init__(self, settings: Settings, tables: OptionTables) -> None:
        self._settings, self._tables = settings, tables
        self._primitives = MatchPrimitives(settings)
        self._kick_controller = KickController(settings)
        self._option: Option | None = None
        self._decision_stamp: int | None = None
        self._best_aim = self._shot_course = 0j
        self._shot_request_stamp = 0

    def compute_motion(
        self, play: Play, aim: Body, view: View, velocity: Velocity, dribble_rule: DribbleRule
    ) -> Motion:
        """Return the motion of one frame, within `play.speed` and the dribble rule."""
        if view.holds_ball and not dribble_rule.is_releasing:
            motion = self._compute_holder_motion(play, aim, view, velocity, dribble_rule)
        else:
            self._option = self._decision_stamp = None
            self._shot_request_stamp = play.stamp
            if dribble_rule.is_releasing and play.role in ("ball", "goalkeeper") and view.ball:
                return dribble_rule.compute_release_motion(view, velocity)
            motion = self._compute_off_ball_motion(play, aim, view.ball, velocity)
        vx, vy, omega = motion.velocity
        vx, vy = limit_length(vx, vy, min(play.speed, self._settings.robot.max_speed))
        motion = Motion(Velocity(vx, vy, omega), motion.dribbler, motion.kick)
        self._kick_controller.record_command(play.stamp, omega)
        distance = math.inf if play.station is None else play.station.distance
        return dribble_rule.limit_motion(motion, play.views, distance)

    def _compute_off_ball_motion(
        self, play: Play, aim: Body, ball: Body | None, velocity: Velocity
    ) -> Motion:
        primitives, station = self._primitives, play.station
        if play.module == "approach_ball" and ball is not None:
            if station is None:
                return primitives.compute_catching_motion(ball, velocity)
            return primitives.compute_blocking_motion(station, ball, velocity)
        if station is None:
            return Motion()
        return primitives.compute_travel_motion(station, aim, velocity, False)

    def _compute_holder_motion(
        self, play: Play, aim: Body, view: View, velocity: Velocity, dribble_rule: DribbleRule
    ) -> Motion:
        settings, station = self._settings, play.station
        if play.module != "shoot":
            self._shot_request_stamp = play.stamp
        compute_kick_motion = self._kick_controller.compute_kick_motion
        if play.module == "pass":
            arrival_speed = play.pass_speed or settings.behavior.contested_pass_arrival_speed
            ball_speed = compute_pass_speed(aim.distance, arrival_speed, settings)
            motion = compute_kick_motion(complex(aim.x, aim.y), velocity, 0j, ball_speed)
            if motion.kick and not self._is_lane_open(play, aim, view):
                motion = Motion(motion.velocity, dribbler=True)
        elif play.kick and (
            shot := self._compute_option_motion(play, view, velocity, dribble_rule)
        ):
            motion = shot
        elif play.module == "shoot":
            motion = compute_kick_motion(complex(aim.x, aim.y), velocity, 0j, None)
        else:
            target = station or Body("station", 0.0, 0.0)
            return self._primitives.compute_travel_motion(target, aim, velocity, True)
        if station is None or play.module == "keep_station":
            return motion
        course = self._primitives.compute_course(station, velocity)
        return motion._replace(velocity=Velocity(course.real, course.imag, motion.velocity.omega))

    def _is_lane_open(self, play: Play, aim: Body, view: View) -> bool:
        """Return whether the learned values expect a pass to the partner to arrive."""
        table, settings = self._tables.get("pass"), self._settings
        layout = create_layout(view, play.views, settings.field)
        if table is None or layout is None or not (play.partner and table.sample_count):
            return True
        target = np.array([layout.to_point(aim.x, aim.y)])
        speed = settings.behavior.contested_pass_arrival_speed
        variables = measure_passes(layout, target, speed, settings)
        # The robot is aligned, so no tackle can precede the kick.
        variables[_TACKLE_SPEED_INDEX] = math.inf
        value = float(table.get_values(variables)[0])
        return value >= _MIN_LANE_VALUE

    def _compute_option_motion(
        self, play: Play, view: View, velocity: Velocity, dribble_rule: DribbleRule
    ) -> Motion | None:
        """Return the motion of the shot or carry that the values select, if they select one."""
        settings, stamp = self._settings, self._decision_stamp
        is_due = stamp is None or not 0 <= to_seconds(play.stamp - stamp) < _DECISION_PERIOD_S
        if not (is_due or self._option) or "carry" not in self._tables:
            return None
        layout = create_layout(view, play.views, settings.field)
        if layout is None:
            return None
        if is_due:
            self._decision_stamp = play.stamp
            self._select_option(play, layout, dribble_rule)
        if self._option is None:
            return None
        target = layout.to_body("target", self._option.target)
        if self._option.kind == "carry":
            aim = layout.to_body("aim", self._best_aim)
            return compute_carry_motion(target, aim, velocity, settings)
        course = self._shot_course * cmath.rect(1.0, -layout.agent.heading)
        return self._kick_controller.compute_kick_motion(
            complex(target.x, target.y), velocity, course, None
        )

    def _select_option(self, play: Play, layout: Layout, dribble_rule: DribbleRule) -> None:
        settings, agent, previous = self._settings, layout.agent, self._option
        shots = list_shots(layout, self._tables, settings)
        self._option = shot = max(shots, key=lambda option: option.value, default=None)
        is_opportunity = shot is not None and shot.value >= _MIN_OPPORTUNITY_VALUE
        if shot is None or not shot.value or not (is_opportunity or play.module == "shoot"):
            self._option = None
            return
        self._best_aim = shot.target
        origin = layout.to_point(*(dribble_rule.origin or (0.0, 0.0)))
        if play.speed > 0 and not is_opportunity:
            carries = list_carries(layout, origin, dribble_rule.radius, self._tables, settings)
            carry = max(carries, key=lambda option: option.value, default=shot)
            factor = _CARRY_DISCOUNT_PER_S ** abs(to_seconds(play.stamp - self._shot_request_stamp))
            self._option = carry if factor * carry.value > shot.value else shot
        if previous is None or previous.kind != "shot":
            self._shot_course = agent.velocity
        # A shot on the move must not need a release while it is aimed.
        end = agent.position + _SHOT_RUN_S * self._shot_course
        if abs(end - origin) > dribble_rule.radius or not play.speed:
            self._shot_course = 0j

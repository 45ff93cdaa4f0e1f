"""The outcome of a shot or a pass, judged from the kicker's layout."""

from hmm_imitation.values.layout import Layout
from hmm_imitation.values.option_table import OptionKind
from hmm_imitation.world.field import FieldSettings

_FLIGHT_TIMEOUT_S = 4.0
_MIN_FLIGHT_S = 0.4
"""Until then the tracked velocity of a kicked ball is unreliable."""
_MIN_SHOT_SPEED_M_S = 0.5


def judge_kick(kind: OptionKind, layout: Layout, age_s: float, field: FieldSettings) -> bool | None:
    """Return whether a kick `age_s` seconds ago has scored or reached a teammate; None if open."""
    ball = layout.ball
    if not field.contains_point(ball.real, ball.imag):
        return kind == "shot" and ball.real > 0 and abs(ball.imag) < field.goal_width / 2
    if age_s > _FLIGHT_TIMEOUT_S or any(robot.holds_ball for robot in layout.opponents):
        return False
    if kind == "pass":
        return any(robot.holds_ball for robot in layout.teammates) or None
    is_stopped = age_s > _MIN_FLIGHT_S and layout.ball_velocity.real < _MIN_SHOT_SPEED_M_S
    return False if is_stopped else None

"""The `robot` section of the settings."""

from pydantic import Field

from hmm_imitation.world.colors import ColorName
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.section import Section


class RobotSettings(Section):
    """The robot's size, motion limits and team colours."""

    number: int = Field(
        2, ge=1, le=99, description="The robot's number; in a match, number 1 is the goalkeeper."
    )
    radius: float = Field(0.25, ge=0.1, le=0.5, description="Radius of a robot's body, m.")
    max_speed: float = Field(2.0, gt=0, le=6, description="Maximum speed, m/s.")
    max_acceleration: float = Field(2.5, gt=0, le=10, description="Maximum acceleration, m/s^2.")
    max_turn_rate: float = Field(3.5, gt=0, le=15, description="Maximum turn rate, rad/s.")
    max_turn_acceleration: float = Field(
        10.0, gt=0, le=50, description="Maximum angular acceleration, rad/s^2."
    )
    max_reverse_with_ball: float = Field(
        1.0,
        ge=0,
        le=6,
        description="Maximum reverse speed at which the dribbler holds the ball, m/s.",
    )
    max_turn_rate_with_ball: float = Field(
        2.5,
        gt=0,
        le=15,
        description="Maximum turn rate at which the dribbler holds the ball, rad/s.",
    )
    max_kick: float = Field(7.0, ge=0, le=15, description="Maximum ball speed of a kick, m/s.")
    team_color: ColorName = Field("cyan", description="Colour of the own team's markers.")
    opponent_color: ColorName = Field("magenta", description="Colour of the opponents' markers.")
    start_pose: tuple[float, float, float] | None = Field(
        None, description="x, y (m) and heading (rad) at start, in the field frame."
    )

    @property
    def hold_distance(self) -> float:
        """Distance in metres from the robot's centre to the centre of a ball in its dribbler."""
        return self.radius + BALL_RADIUS_M

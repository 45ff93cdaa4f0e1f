"""The `recognition` section of the settings."""

from typing import Literal

from pydantic import Field

from hmm_imitation.world.ball.contact import ContactSettings


class RecognitionSettings(ContactSettings):
    """Parameters for recognizing other agents' behaviours from the observer's state values."""

    method: Literal["default", "paper"] = Field(
        "default", description="Reliability update rule: this project's, or Tamura's equation 5."
    )
    threshold: float = Field(
        0.7, gt=0, le=1, description="Minimum reliability at which a behaviour is recognised."
    )
    step: float = Field(0.1, gt=0, le=1, description="Step size (beta) of Tamura's equation 5.")
    idle_speed: float = Field(
        0.15, ge=0.02, le=2, description="An agent that is slower than this counts as idle, m/s."
    )
    off_ball_period: float = Field(
        0.2,
        ge=0,
        le=0.5,
        description="Among opponents, a player off the ball is updated this often, s.",
    )

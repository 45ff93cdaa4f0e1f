"""The `teamplay` section of the settings."""

from typing import Literal

from pydantic import Field, field_validator

from hmm_imitation.world.section import Section

TACTIC_NAME_PATTERN = r"^[\w-]{1,64}$"


class PlayDefinition(Section):
    """A play: the behaviour module that executes it, and how `train` simulates it.

    It has no start or end conditions. Those are learned from a demonstration, which also overrides
    `speed` and `station`.
    """

    module: str = Field(description="The behaviour module that performs the play.")
    kick: bool = Field(True, description="Whether the module may kick.")
    ball: Literal["own", "partner", "loose"] = Field(
        "own", description="Who has the ball at the start of a training rollout."
    )
    speed: float = Field(1.0, gt=0, le=6, description="Typical speed in a training rollout, m/s.")
    station: tuple[float, float] | None = Field(
        None, description="For `keep_station`: longitudinal and lateral offset from the ball, m."
    )


SOCCER_PLAYS = {
    "dribble": PlayDefinition(module="approach_goal", kick=False),
    "look_up": PlayDefinition(module="pass", kick=False, speed=0.4),
    "pass": PlayDefinition(module="pass", speed=0.6),
    "free_run": PlayDefinition(module="keep_station", ball="partner", speed=1.8, station=(4, 3)),
    "chase": PlayDefinition(module="approach_ball", ball="loose", speed=1.4),
    "support": PlayDefinition(module="keep_station", ball="partner", speed=1.2, station=(0, 3)),
    "shoot": PlayDefinition(module="shoot"),
}


class TeamplaySettings(Section):
    """User-defined plays, and the resolution of ties and ambiguity between partners."""

    plays: dict[str, PlayDefinition] = Field(
        {}, description="User-defined plays by name; one with a built-in name replaces that play."
    )
    tie_break: Literal["left", "right"] = Field(
        "left",
        description=(
            "Which of two robots about equally near the ball takes it, as seen facing the"
            " opponents' goal. The whole team needs the same value."
        ),
    )
    tie_margin: float = Field(
        0.5, ge=0, le=3, description="Differences in ball distance that `tie_break` decides, m."
    )
    gate_threshold: float = Field(
        0.4, gt=0, lt=1, description="Value of the gate over the partners' plays that opens it."
    )
    arrival_tolerance: float = Field(
        0.35, ge=0.15, le=2, description="Distance within which a kick position is reached, m."
    )
    position_tolerance: float = Field(
        1.0,
        ge=0,
        le=2,
        description="How far a robot may leave its target to be free for a pass, m.",
    )
    partner_timeout: float = Field(
        6.0, ge=1, le=60, description="How long a robot waits at a closed gate in one phase, s."
    )
    kick_timeout: float = Field(
        6.0, ge=1, le=60, description="A passer that cannot kick for this long plays on alone, s."
    )
    stationary_ball_timeout: float = Field(
        1.2,
        ge=0.2,
        le=30,
        description="A new attack begins once a lost ball has lain this long, s.",
    )
    loose_ball_timeout: float = Field(
        3.5, ge=0.2, le=30, description="A new attack begins once the ball is lost this long, s."
    )
    max_tactic_count: int = Field(
        16, ge=1, le=256, description="Most tactics that `teamplay learn` keeps."
    )
    max_branch_count: int = Field(
        6, ge=1, le=32, description="Most branches of one tactic that `teamplay learn` keeps."
    )
    tactic: str = Field(
        "", description="In a match, use only the tactic of this name; empty uses all."
    )
    disabled_tactics: str = Field(
        "", description="Names of tactics that are not used in a match, separated by commas."
    )
    value_weight: float = Field(
        80.0,
        ge=0,
        le=1000,
        description="Weight of the values against the mentor's choice, log-odds per goal.",
    )
    idle_timeout: float = Field(
        2.0,
        ge=1,
        le=12,
        description="A teammate that should move and does not loses its role after this long, s.",
    )
    announce: bool = Field(
        False,
        description=(
            "Announce the own play to the partners when the ambiguity exceeds"
            " `ambiguity_threshold`."
        ),
    )
    ambiguity_threshold: float = Field(
        0.5, gt=0, le=1, description="Ambiguity above which the robot announces its play."
    )
    announcement_interval: float = Field(
        0.5, ge=0.05, le=60, description="Shortest time between two announcements, s."
    )

    @field_validator("disabled_tactics", mode="before")
    @classmethod
    def _join_names(cls, names: object) -> object:
        """Accept a YAML list too. The setting is a string because ROS has no empty typed list."""
        return ",".join(map(str, names)) if isinstance(names, list | tuple) else names

    @property
    def disabled_tactic_names(self) -> list[str]:
        """The names in `disabled_tactics`."""
        return self.disabled_tactics.replace(",", " ").split()

    @property
    def all_plays(self) -> dict[str, PlayDefinition]:
        """The built-in plays, extended and overridden by `plays`."""
        return SOCCER_PLAYS | self.plays

"""The `drive` section of the settings."""

from pydantic import Field

from hmm_imitation.world.section import Section


class DriveSettings(Section):
    """Stop conditions, obstacle clearances and kick interlocks of the `drive` stage."""

    command_timeout: float = Field(
        0.2,
        ge=0.02,
        le=5,
        description="Stop when no command from a new frame has arrived for this long, s.",
    )
    oldest_frame: float = Field(
        0.25, ge=0.02, le=5, description="Stop when a command's frame is older than this, s."
    )
    heartbeat_timeout: float = Field(
        1.0,
        ge=0.1,
        le=10,
        description="On hardware, stop when no `game_state` message has arrived for this long, s.",
    )
    zeros_for: float = Field(
        0.5,
        ge=0.1,
        le=60,
        description=(
            "How long zero velocity is published on `cmd_vel` after a stop; publishing then"
            " pauses, s."
        ),
    )
    reaction_time: float = Field(
        0.15,
        ge=0,
        le=1,
        description="Latency from the capture of a frame until the base brakes, s.",
    )
    robot_clearance: float = Field(
        0.15, ge=0, le=2, description="Minimum clearance from robots of either team, m."
    )
    person_clearance: float = Field(
        0.5,
        ge=0,
        le=3,
        description="Minimum clearance from people, and any other obstacle that is no robot, m.",
    )
    person_memory: float = Field(
        12.0,
        ge=0,
        le=120,
        description="How long `person_clearance` applies to an undetected person, s.",
    )
    creep_duration: float = Field(
        18.0,
        ge=0,
        le=600,
        description="How long `creep_speed` applies after `person_memory` has expired, s.",
    )
    creep_speed: float = Field(
        0.25, gt=0, le=6, description="Speed limit near an undetected person's last position, m/s."
    )
    ball_line_margin: float = Field(
        0.05,
        ge=0,
        le=2,
        description="Minimum distance of a held ball's centre inside the lines, m.",
    )
    keep_on_field: bool = Field(
        True, description="Keep the robot on the field; it stops while its pose is unknown."
    )
    field_margin: float = Field(
        0.5, ge=0, le=5, description="How far the robot's centre may go beyond the lines, m."
    )
    blind_distance: float = Field(
        0.0,
        ge=0,
        le=20,
        description="Maximum distance driven by dead reckoning after localization is lost, m.",
    )
    oldest_ball: float = Field(
        0.15, ge=0, le=1, description="Maximum age of the last ball detection for a kick, s."
    )
    kick_interval: float = Field(0.5, ge=0, le=10, description="Minimum time between two kicks, s.")
    kick_clearance: float = Field(
        1.0,
        ge=0,
        le=20,
        description="Distance ahead of the ball that must be free of robots for a kick, m.",
    )
    kick_person_clearance: float = Field(
        5.0,
        ge=0,
        le=40,
        description="Minimum distance ahead of the ball that must be free of people for a kick, m.",
    )
    hardest_pass: float = Field(
        5.0,
        ge=0,
        le=15,
        description=(
            "Maximum kick speed at which a teammate ahead counts as the receiver, not as an"
            " obstacle, m/s."
        ),
    )
    kick_lane_widening: float = Field(
        0.1,
        ge=0,
        le=1,
        description="Growth of the half width of the person-free kick lane, m per m of distance.",
    )
    kick_ball_bearing: float = Field(
        0.55, gt=0, le=1.5, description="Maximum absolute bearing of the ball for a kick, rad."
    )
    kick_ball_gap: float = Field(
        0.05,
        ge=0,
        le=0.5,
        description="Maximum ball distance beyond `robot.hold_distance` for a kick, m.",
    )
    kick_held_ball_gap: float = Field(
        0.2,
        ge=0,
        le=0.5,
        description="Replaces `kick_ball_gap` while the ball is reported as held, m.",
    )
    braking_fraction: float = Field(
        0.8,
        ge=0.1,
        le=1,
        description="Fraction of the acceleration limits that is assumed for braking.",
    )
    post_clearance: float = Field(
        0.05, ge=0, le=1, description="Minimum clearance from the goal posts, m."
    )
    watchdog_period: float = Field(
        0.03,
        ge=0.005,
        le=0.1,
        description="Period at which the node checks its stop conditions, s.",
    )

"""The `perception` section of the settings."""

from pydantic import Field

from hmm_imitation.world.section import Section


class PerceptionSettings(Section):
    """Settings of the `perception` stage. The calibration of a mirror is in its camera file."""

    ball_confidence: float = Field(
        0.3, gt=0, lt=1, description="Minimum confidence at which a blob is accepted as the ball."
    )
    verify: bool = Field(
        True, description="Verify balls, robots and people with the learned classifier."
    )
    verifier_weights: str = Field(
        "", description="Path of the classifier's weights file; empty selects the shipped one."
    )
    min_ball_probability: float = Field(
        0.25,
        ge=0,
        le=1,
        description="A blob that the classifier gives a lower probability is not the ball.",
    )
    min_robot_probability: float = Field(
        0.7,
        ge=0.5,
        le=1,
        description="An obstacle counts as a robot, and not as a person, from this probability.",
    )
    min_object_probability: float = Field(
        0.95,
        ge=0,
        le=1,
        description="A candidate at the carpet's edge counts as an object from this probability.",
    )
    min_phantom_probability: float = Field(
        0.97,
        ge=0.5,
        le=1,
        description="An obstacle on the carpet is discarded from this probability of background.",
    )
    ball_memory: float = Field(
        1.0,
        gt=0,
        le=10,
        description="The ball track expires after this long without a detection, s.",
    )
    hidden_ball_memory: float = Field(
        4.0,
        gt=0,
        le=30,
        description="Replaces `ball_memory` while the robot that has the ball occludes it, s.",
    )
    robot_memory: float = Field(
        1.5,
        gt=0,
        le=10,
        description=(
            "The track of a robot or person expires after this long without a detection, s."
        ),
    )
    odometry_timeout: float = Field(
        0.25,
        gt=0,
        le=2,
        description=(
            "Odometry whose stamp differs from the frame's by more than this counts as missing, s."
        ),
    )
    frozen_after: float = Field(
        0.25,
        gt=0,
        le=10,
        description="A camera that repeats one image for this long counts as frozen, s.",
    )
    lost_after: float = Field(
        1.5,
        gt=0,
        le=30,
        description="The pose is discarded after this long without a match to the field lines, s.",
    )
    front_position: tuple[float, float, float] = Field(
        (0.2, 0.0, 0.6), description="The front camera's x, y and height on the robot, m."
    )
    front_pitch: float = Field(
        0.3, ge=-0.5, le=1.5, description="Pitch of the front camera, positive downwards, rad."
    )
    front_yaw: float = Field(
        0.0,
        ge=-3.1416,
        le=3.1416,
        description="Yaw of the front camera, positive to the left, rad.",
    )
    tracking_inlier_fraction: float = Field(
        0.55,
        gt=0,
        le=1,
        description="Minimum fraction of line points that must fit to keep the pose.",
    )
    search_inlier_fraction: float = Field(
        0.75,
        gt=0,
        le=1,
        description="Minimum fraction of line points that must fit to accept a new pose.",
    )
    pose_restore_distance: float = Field(
        10.0,
        gt=0,
        le=200,
        description="The last pose is not restored after a longer odometry displacement, m.",
    )
    ball_out_margin: float = Field(
        0.15,
        ge=0,
        le=5,
        description="Ball candidates farther outside the lines and goals are rejected, m.",
    )
    min_obstacle_width: float = Field(
        0.07, ge=0, le=0.5, description="Narrower obstacles are rejected as cables or noise, m."
    )
    held_ball_margin: float = Field(
        0.04,
        ge=0,
        le=0.3,
        description="Position tolerance for a ball to count as held; doubled while it is held, m.",
    )
    held_ball_speed: float = Field(
        1.0,
        gt=0,
        le=5,
        description="A ball that leaves the dribbler faster than this is not held, m/s.",
    )

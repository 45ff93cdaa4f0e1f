"""The `sim` section of the settings."""

from typing import Literal

from pydantic import Field

from hmm_imitation.world.section import Section


class SimSettings(Section):
    """Parameters of the simulated robots, ball and sensors."""

    frame_rate: float = Field(
        30.0, ge=10, le=240, description="Rate of the frames and simulation steps, Hz."
    )
    delay: float = Field(
        0.05, ge=0, le=1, description="Latency from a frame until its command takes effect, s."
    )
    base_timeout: float = Field(
        0.25, gt=0, le=5, description="The base stops after this long without a command, s."
    )
    motor_noise: float = Field(
        0.03, ge=0, le=0.5, description="Relative error of wheel speeds and kick speeds."
    )
    odometry_drift: float = Field(
        0.02, ge=0, le=0.5, description="Odometry error as a fraction of the distance driven."
    )
    sensor_noise: float = Field(
        1.0, ge=0, le=10, description="Scale factor of the noise in images and sensed tracks."
    )
    sight: float = Field(
        14.0, gt=0, le=60, description="Sensing range when no images are rendered, m."
    )
    rolling_friction: float = Field(
        0.35, ge=0, le=5, description="Deceleration of a rolling ball, m/s^2."
    )
    bounce: float = Field(0.4, ge=0, le=1, description="Coefficient of restitution of the ball.")
    catch_speed: float = Field(
        3.5,
        gt=0,
        le=15,
        description="Maximum speed of an arriving ball that a dribbler catches, m/s.",
    )
    catch_angle: float = Field(
        0.55, gt=0, le=1.5, description="Half the opening angle of the dribbler, rad."
    )
    tackle_duration: float = Field(
        0.2, ge=0, le=60, description="An opponent's dribbler takes a held ball after this time, s."
    )
    goalkeeper_speed: float = Field(
        1.0, ge=0, le=6, description="Top speed of the scripted goalkeeper, m/s."
    )
    defender_speed: float = Field(
        1.5, ge=0, le=6, description="Top speed of the scripted defender, m/s."
    )
    image_width: int = Field(640, ge=64, le=4096, description="Width of a frame, pixels.")
    image_height: int = Field(480, ge=64, le=4096, description="Height of a frame, pixels.")
    clutter: int = Field(
        9, ge=0, le=100, description="Number of spare balls and other objects beyond the carpet."
    )
    brightness: float = Field(1.0, ge=0.1, le=2, description="Illumination factor; 1 is nominal.")
    gazebo_frame_rate: Literal[10, 20, 25, 50] = Field(
        10, description="Frame rate in Gazebo, whose camera periods are whole milliseconds, Hz."
    )

"""The `ros` section of the settings."""

from typing import Literal

from pydantic import Field

from hmm_imitation.world.section import Section


class RosSettings(Section):
    """Interface between the ROS nodes and one robot's hardware."""

    camera: str = Field(
        "",
        description=(
            "Camera file written by `calibrate`, relative to the robot's YAML file. Required"
            " on hardware."
        ),
    )
    cmd_vel_type: Literal["Twist", "TwistStamped"] = Field(
        "Twist", description="Message type of `cmd_vel`. `TwistStamped` carries the capture stamp."
    )
    base_frame: str = Field(
        "base_link", min_length=1, description="The `frame_id` of the robot frame."
    )
    field_frame: str = Field(
        "map",
        min_length=1,
        description="The `frame_id` of the field. `initialpose` in another frame is refused.",
    )
    odom_frame: str = Field("odom", min_length=1, description="The `frame_id` of the odometry.")
    publish_tf: bool = Field(
        True, description="Publish the transform from `field_frame` to `odom_frame` on `/tf`."
    )
    discovery_timeout: float = Field(
        3.2,
        ge=0,
        le=60,
        description="Time after the start of `drive` in which it discovers stop buttons and"
        " allows no motion, s. The announcement period of Fast DDS is 3 s.",
    )
    saved_pose_max_age: float = Field(
        60.0,
        ge=0,
        le=3600,
        description="A restarted `perception` ignores a saved pose that is older, s.",
    )

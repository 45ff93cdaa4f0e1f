"""Encoding of records as `GameState` and standard messages.

`MessageEncoder` receives the message classes, which may come from `rclpy` or `rosbags`. Every
number is converted to a built-in type, because a NumPy scalar in a field aborts an `rclpy` process.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from hmm_imitation.world.records import (
    GameState,
    Odometry,
    Pose,
    Velocity,
)
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND


class MessageEncoder:
    """Converts records to messages.

    Args:
        get_class: Returns the message class for a type name such as `std_msgs/msg/Header`.
    """

    def __init__(self, get_class: Callable[[str], Any]) -> None:
        self._get_class = cache(get_class)
        self._encoders: dict[type, Callable[[Any, str], Any]] = {
            GameState: self._encode_game_state,
            Odometry: self._encode_odometry,
            Velocity: lambda velocity, _: self._encode_twist(velocity),
            Pose: lambda pose, _: self._encode_pose(pose),
        }

    def encode_record(self, record: object, frame_id: str = "") -> Any:
        """Return `record` as a message of type `MESSAGE_TYPES[type(record)]`."""
        return self._encoders[type(record)](record, frame_id)

    def encode_header(self, stamp: int, frame_id: str = "") -> Any:
        """Return a `std_msgs/Header` for `stamp` in nanoseconds."""
        sec, nanosec = divmod(int(stamp), NANOSECONDS_PER_SECOND)
        time = self._get_class("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self._get_class("std_msgs/msg/Header")(stamp=time, frame_id=frame_id)

    def _encode_game_state(self, game: GameState, frame_id: str) -> Any:
        return self._get_class("hmm_imitation/msg/GameState")(
            header=self.encode_header(game.stamp, frame_id),
            playing=bool(game.playing),
            goal_attacked=str(game.goal_attacked),
            team_color=str(game.team_color),
            phase=str(game.phase),
            restart=str(game.restart),
            restart_team=str(game.restart_team),
        )

    def _encode_twist(self, velocity: Velocity) -> Any:
        vector_class = self._get_class("geometry_msgs/msg/Vector3")
        return self._get_class("geometry_msgs/msg/Twist")(
            linear=vector_class(x=float(velocity.vx), y=float(velocity.vy), z=0.0),
            angular=vector_class(x=0.0, y=0.0, z=float(velocity.omega)),
        )

    def _encode_pose(self, pose: Pose) -> Any:
        half_angle = pose.heading / 2
        return self._get_class("geometry_msgs/msg/Pose")(
            position=self._get_class("geometry_msgs/msg/Point")(
                x=float(pose.x), y=float(pose.y), z=0.0
            ),
            orientation=self._get_class("geometry_msgs/msg/Quaternion")(
                x=0.0, y=0.0, z=math.sin(half_angle), w=math.cos(half_angle)
            ),
        )

    def _encode_odometry(self, odometry: Odometry, frame_id: str) -> Any:
        """Encode with the child frame `frame_id`, and the parent `odom` in its namespace."""
        prefix, slash, _ = frame_id.rpartition("/")
        return self._get_class("nav_msgs/msg/Odometry")(
            header=self.encode_header(odometry.stamp, f"{prefix}{slash}odom"),
            child_frame_id=frame_id or "base_link",
            pose=self._get_class("geometry_msgs/msg/PoseWithCovariance")(
                pose=self._encode_pose(odometry.pose), covariance=np.zeros(36)
            ),
            twist=self._get_class("geometry_msgs/msg/TwistWithCovariance")(
                twist=self._encode_twist(odometry.velocity), covariance=np.zeros(36)
            ),
        )

"""The hardware side of a robot's topics, for the simulator nodes."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import Bool

from hmm_imitation.messages import decode_message, deserialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.nodes.runtime.conversion import (
    ENCODER,
    create_image_message,
    create_jpeg_message,
)
from hmm_imitation.world.records import DriveState, Frame, Motion, Odometry, Pose, Velocity


class HardwareInterface:
    """Publishes one robot's camera, odometry and ball sensor, and receives its motion commands."""

    def __init__(self, node: BaseNode[Any], namespace: str, compressed: bool = False) -> None:
        self.name, self._node = namespace, node
        self._encode_frame = create_jpeg_message if compressed else create_image_message
        (
            self._frame_publisher,
            self._odometry_publisher,
            self._ball_held_publisher,
            self._pose_publisher,
        ) = (
            node.create_topic_publisher(
                topics.resolve_topic(namespace, topic), latch_in_lockstep=True, depth=depth
            )
            for topic, depth in (
                (topics.COMPRESSED_IMAGE if compressed else topics.IMAGE, 2),
                (topics.ODOM, 10),
                (topics.BALL_HELD, 10),
                (topics.INITIALPOSE, 1),
            )
        )
        self._stamp: int | None = None
        self._velocities: list[Velocity] = []
        self._dribbler_history: list[bool] = []
        self._dribbler, self._kick = False, 0.0
        self._drive_state: DriveState | None = None

    def connect_topics(self, on_message: Callable[[], None] = lambda: None) -> None:
        """Subscribe to the motion topics. `on_message` is called after each message."""

        def subscribe_topic(
            topic: topics.Topic, handler: Callable[[Any], None], raw: bool = False
        ) -> None:
            def handle_message(message: Any) -> None:
                handler(message)
                on_message()

            self._node.subscribe_topic(
                topics.resolve_topic(self.name, topic),
                handle_message,
                latch_in_lockstep=True,
                depth=50,
                raw=raw,
            )

        subscribe_topic(topics.get_cmd_vel_topic(self._node.settings), self._on_velocity)
        subscribe_topic(topics.DRIBBLER, self._on_dribbler)
        subscribe_topic(topics.KICK, self._on_kick)
        if self._node.lockstep:
            subscribe_topic(topics.DRIVE_STATE, self._on_drive_state, raw=True)

    def publish_sensors(
        self, frame: Frame, odometry: Odometry, ball_held: bool | None = None
    ) -> None:
        """Publish the sensors of one time step. The frame is last, because it triggers the
        pipeline.
        """
        self.publish_state(odometry, ball_held)
        self._frame_publisher.publish(self._encode_frame(frame, "camera"))

    def publish_state(self, odometry: Odometry, ball_held: bool | None = None) -> None:
        """Publish the odometry, and `ball_held` unless it is None."""
        self._stamp = odometry.stamp
        if ball_held is not None:
            self._ball_held_publisher.publish(Bool(data=bool(ball_held)))
        self._odometry_publisher.publish(
            ENCODER.encode_record(odometry, self._node.settings.ros.base_frame)
        )

    def publish_initial_pose(self, stamp: int, pose: Pose) -> None:
        """Publish `pose` on `initialpose`, as an operator would."""
        header = ENCODER.encode_header(stamp, self._node.settings.ros.field_frame)
        message = PoseWithCovarianceStamped(header=header)
        message.pose.pose = ENCODER.encode_record(pose)
        self._pose_publisher.publish(message)

    @property
    def has_responded(self) -> bool:
        """In lockstep, whether every output listed in the last frame's `drive_state`
        has arrived.
        """
        if self._drive_state is None or self._drive_state.stamp != self._stamp:
            return False
        velocity, dribbler, kick = self._drive_state.motion
        arrived = velocity in self._velocities and dribbler in self._dribbler_history
        return bool(self._drive_state.stopped) or (arrived and kick <= self._kick)

    def pop_motion(self) -> Motion | None:
        """Return and clear the motion received since the last call.

        Returns:
            The motion, or None if nothing arrived, in which case the base's command timeout
            applies.
        """
        motion = None
        if self._drive_state is not None and not self._drive_state.stopped:
            # Ignore zero velocities that the watchdog published because of CPU load.
            motion = self._drive_state.motion
        elif self._velocities or self._kick:
            velocity = self._velocities[-1] if self._velocities else Velocity()
            motion = Motion(velocity, self._dribbler, self._kick)
        elif self._drive_state is not None:
            motion = self._drive_state.motion
        self._velocities, self._dribbler_history, self._kick, self._drive_state = [], [], 0.0, None
        return motion

    def _on_velocity(self, message: Any) -> None:
        self._velocities.append(decode_message(Velocity, getattr(message, "twist", message)))

    def _on_dribbler(self, message: Any) -> None:
        self._dribbler = message.data
        self._dribbler_history.append(message.data)

    def _on_kick(self, message: Any) -> None:
        self._kick = max(0.0, message.data)

    def _on_drive_state(self, data: bytes) -> None:
        self._drive_state = deserialize_record(DriveState, data)

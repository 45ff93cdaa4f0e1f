"""Publishes the robot's localization on TF, as REP 105 specifies."""

from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import Transform, TransformStamped, Vector3

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.nodes.runtime.conversion import ENCODER
from hmm_imitation.settings.ros import RosSettings
from hmm_imitation.world.records import Pose, Status


def build_transforms(settings: RosSettings, status: Status, has_base: bool) -> list[Any]:
    """Return the `TransformStamped` messages for one frame, stamped like its odometry.

    Args:
        settings: Names the frames.
        status: Without odometry there is no transform, and without a pose none from the field.
        has_base: Whether a real base publishes the transform from the odometry to the robot.
    """
    if (odometry := status.odometry) is None:
        return []
    edges = [] if has_base else [(settings.odom_frame, settings.base_frame, odometry.pose)]
    if status.pose is not None:
        origin = status.pose.apply_displacement(odometry.pose.compute_displacement_to(Pose()))
        edges.append((settings.field_frame, settings.odom_frame, origin))
    return [
        TransformStamped(
            header=ENCODER.encode_header(odometry.stamp, parent),
            child_frame_id=child,
            transform=Transform(
                translation=Vector3(x=float(pose.x), y=float(pose.y)),
                rotation=ENCODER.encode_record(pose).orientation,
            ),
        )
        for parent, child, pose in edges
    ]


class TransformPublisher:
    """Publishes while the topic has a subscriber. It does nothing if `tf2_msgs` is missing."""

    def __init__(self, node: BaseNode[Any]) -> None:
        self._settings, self._has_base = node.settings.ros, node.options.source == "hardware"
        # Simulated robots have the same frame names, so each has its own topic.
        topic = topics.TF if self._has_base else topics.TF._replace(name="tf")
        is_enabled = self._settings.publish_tf and find_spec("tf2_msgs")
        self._publisher = node.create_topic_publisher(topic) if is_enabled else None

    def publish_status(self, status: Status) -> None:
        """Publish the transforms of one frame."""
        if not (self._publisher and self._publisher.get_subscription_count()):
            return
        if transforms := build_transforms(self._settings, status, self._has_base):
            self._publisher.publish(self._publisher.msg_type(transforms=transforms))

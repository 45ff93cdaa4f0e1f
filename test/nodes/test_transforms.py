"""The transforms of REP 105."""

import math

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from hmm_imitation.messages import serialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.transforms import build_transforms
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import Odometry, Percepts, Pose, Status, Velocity

STATUS = Status(Odometry(5, Pose(1, -2, 0.5), Velocity()), Pose(-3, 4, 2))


def to_pose(message):
    translation, rotation = message.transform.translation, message.transform.rotation
    return Pose(translation.x, translation.y, 2 * math.atan2(rotation.z, rotation.w))


def list_frames(transforms):
    return [(message.header.frame_id, message.child_frame_id) for message in transforms]


def test_transforms_compose_to_the_field_pose():
    base, odom = transforms = build_transforms(Settings().ros, STATUS, has_base=False)
    assert list_frames(transforms) == [("odom", "base_link"), ("map", "odom")]
    assert to_pose(odom).apply_displacement(to_pose(base)) == pytest.approx(STATUS.pose)
    assert not build_transforms(Settings().ros, STATUS._replace(pose=None), has_base=True)
    assert not build_transforms(Settings().ros, STATUS._replace(odometry=None), has_base=False)


def test_viewpoint_publishes_map_to_odom(rig):
    pytest.importorskip("tf2_msgs", reason="needs tf2_msgs, which the ROS wheels lack")
    publisher = rig.create_publisher(topics.PERCEPTS)
    rig.run_periodically(10, lambda: publisher.publish(serialize_record(Percepts(5, (), STATUS))))
    rig.start_node("viewpoint")
    assert list_frames(rig.wait_for_message(topics.TF).transforms) == [("map", "odom")]

"""Recording of a camera that has two image topics, and of latched messages."""

import cv2
import numpy as np
import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from std_msgs.msg import Bool

from harness.ros_rig import open_rig
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import ENCODER, get_interface_class
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.world.records import GameState


def test_raw_bayer_frames_and_earlier_latched_messages_are_recorded_once(tmp_path):
    mosaic = np.tile(np.uint8([[230, 120], [120, 30]]), (16, 16))
    raw = get_interface_class(topics.IMAGE.type)(
        encoding="bayer_rggb8", width=32, height=32, step=32, data=mosaic.tobytes()
    )
    grey = get_interface_class(topics.COMPRESSED_IMAGE.type)(
        format="bayer_rggb8; jpeg compressed mono8",
        data=cv2.imencode(".jpg", np.full((32, 32), 139, np.uint8))[1].tobytes(),
    )
    with open_rig() as rig:
        latched = {
            topics.GAME_STATE: ENCODER.encode_record(GameState(1, True)),
            topics.EMERGENCY_STOP: Bool(data=True),
            topics.FRONT_INFO: get_interface_class(topics.FRONT_INFO.type)(width=640),
        }
        publishers = {topic: rig.create_publisher(topic, latched=True) for topic in latched}
        for topic, message in latched.items():
            publishers[topic].publish(message)
        volatile = rig.create_publisher(topics.GAME_STATE)
        raw_publisher, grey_publisher = map(
            rig.create_publisher, (topics.IMAGE, topics.COMPRESSED_IMAGE)
        )
        recorder = rig.start_node("recorder", record=tmp_path / "bag")
        rig.wait_until(
            lambda: all(
                publisher.get_subscription_count() == 2 for publisher in publishers.values()
            )
        )
        rig.wait_until(raw_publisher.get_subscription_count)
        rig.spin_for(2.0)
        volatile.publish(ENCODER.encode_record(GameState(2, False)))
        for index, is_pressed in enumerate((False, False, True), 1):
            publishers[topics.EMERGENCY_STOP].publish(Bool(data=is_pressed))
            raw.header = grey.header = ENCODER.encode_header(index * 10**8)
            raw_publisher.publish(raw)
            grey_publisher.publish(grey)
        rig.spin_for(1.0)
        processes.stop_processes(recorder)
    bag = BagReader(tmp_path / "bag")

    def read_messages(topic):
        return [bag.decode_message(entry) for entry in bag.read([f"/r1/{topic.name}"])]

    assert [message.playing for message in read_messages(topics.GAME_STATE)] == [True, False]
    assert [message.data for message in read_messages(topics.EMERGENCY_STOP)] == [
        True,
        False,
        False,
        True,
    ]
    assert [message.width for message in read_messages(topics.FRONT_INFO)] == [640]
    frame_reader = FrameReader(tmp_path / "bag")
    colors = np.array([sensor_frame.frame.image[16, 16] for sensor_frame in frame_reader], int)
    assert colors == pytest.approx(np.array([[30, 120, 230]] * 3), abs=4)
    assert not frame_reader.notes

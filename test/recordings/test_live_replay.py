"""Offline recognition on a recorded bag reproduces what the nodes published live."""

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from rclpy.serialization import serialize_message

from harness.ros_rig import open_rig
from hmm_imitation.messages import deserialize_record, serialize_record
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.workflows.recognize import recognize_recording
from hmm_imitation.world.records import Intentions


def recognize_offline(bag):
    recording = open_recording(bag, Settings(), source_name="/r1/percepts")
    return [intentions for intentions, _ in recognize_recording(recording)]


def test_offline_recognition_reproduces_live_intentions(simulated_demonstration, tmp_path):
    initial_values = create_values_snapshot(get_default_skills(Settings()).modules)
    frames = simulated_demonstration.percepts[:150]
    # The second snapshot, published halfway, zeroes the values of `shoot`.
    tables = [t._replace(values=t.values * (t.behavior != "shoot")) for t in initial_values.tables]
    updated_values = initial_values._replace(
        stamp=frames[74].stamp, version=1, tables=tuple(tables)
    )
    with open_rig() as rig:
        recorder = rig.start_node("recorder", record=tmp_path / "bag")
        rig.start_node("viewpoint")
        rig.start_node("recognition")
        received = rig.collect_messages(topics.INTENTIONS)
        percepts, values = (
            rig.create_publisher(topics.PERCEPTS),
            rig.create_publisher(topics.VALUES, latched=True),
        )
        expected_subscribers = {"percepts": 2, "views": 2, "intentions": 2, "values": 2}
        rig.wait_until(
            lambda: all(
                rig.node.count_subscribers(f"/r1/{t}") >= n for t, n in expected_subscribers.items()
            )
        )
        rig.spin_for(2.0)
        for frame_index, frame in enumerate(frames):
            if new_snapshot := {0: initial_values, 75: updated_values}.get(frame_index):
                values.publish(serialize_record(new_snapshot))
                rig.wait_for_message(
                    topics.DIAGNOSTICS, lambda m, v=new_snapshot.version: has_values_version(m, v)
                )
            percepts.publish(serialize_record(frame))
            rig.wait_until(lambda frame_index=frame_index: len(received) > frame_index)
        processes.stop_processes(recorder)
    live = [deserialize_record(Intentions, serialize_message(item.message)) for item in received]
    assert [item.values_version for item in live] == [0] * 75 + [1] * 75
    assert any(agent.behavior for item in live for agent in item.agents)
    assert recognize_offline(tmp_path / "bag") == live

    full_bag = BagReader(tmp_path / "bag")
    with BagWriter(tmp_path / "bare") as minimal_bag:
        for topic, stamp, data in full_bag.read(["/r1/percepts", "/r1/values"]):
            minimal_bag.write_serialized(topic, full_bag.topics[topic].type, data, stamp)
    assert recognize_offline(tmp_path / "bare") == live


def has_values_version(diagnostics, version):
    pairs = [(pair.key, pair.value) for status in diagnostics.status for pair in status.values]
    return ("values version", str(version)) in pairs

"""`teamplay` over real topics, with views made here."""

from itertools import count

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from rclpy.parameter import Parameter

from hmm_imitation.messages import serialize_record
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import ENCODER
from hmm_imitation.world.records import (
    SELF_NAME,
    Body,
    DriveState,
    GameState,
    Motion,
    Pose,
    View,
    Views,
)
from hmm_imitation.world.stamps import to_stamp

HOLDING_VIEW = View(SELF_NAME, "teammate", Pose(), holds_ball=True, ball=Body("ball", 0.36, 0.0))


def test_the_play_is_paused_by_game_state_and_by_drive(rig, models):
    plays = rig.collect_messages(topics.PLAY)
    records = {
        topics.VIEWS: Views(0, HOLDING_VIEW),
        topics.GAME_STATE: GameState(0, True),
        topics.DRIVE_STATE: DriveState(0, Motion()),
    }
    publishers = {topic: rig.create_publisher(topic) for topic in records}
    stamps = count(to_stamp(1.0), to_stamp(0.1))

    def publish_records():
        stamp = next(stamps)
        for topic, publisher in publishers.items():
            encode = ENCODER.encode_record if topic == topics.GAME_STATE else serialize_record
            publisher.publish(encode(records[topic]._replace(stamp=stamp)))

    rig.run_periodically(30, publish_records)
    rig.start_node("teamplay", team=models.team)
    for topic, stop in (
        (topics.GAME_STATE, GameState(0, False)),
        (topics.DRIVE_STATE, DriveState(0, Motion(), "emergency stop")),
    ):
        rig.wait_until(lambda: plays and plays[-1].message.module)
        running, records[topic] = records[topic], stop
        rig.wait_until(lambda: not plays[-1].message.module)
        plays.clear()
        rig.wait_until(lambda: len(plays) > 40)
        assert len({(play.message.play, play.message.module) for play in plays}) == 1
        records[topic] = running
    rig.wait_until(lambda: plays[-1].message.module)


def test_tactics_are_selected_live_and_discarded_with_a_team_that_lacks_them(rig, models):
    service = topics.Service("teamplay/set_parameters", "rcl_interfaces/srv/SetParameters", "", "")

    def set_parameter(name, value):
        parameter = Parameter(f"teamplay.{name}", value=value).to_parameter_msg()
        return rig.call_service(service, parameters=[parameter]).results[0]

    plays, publisher = rig.collect_messages(topics.PLAY), rig.create_publisher(topics.VIEWS)
    process = rig.start_node("teamplay", team=models.team)
    rig.run_periodically(10, lambda: publisher.publish(serialize_record(Views(1, None))))
    rig.wait_until(lambda: plays)
    for name in ("tactic", "disabled_tactics"):
        assert "no tactic 'lob'; choose from tactic_1" in set_parameter(name, "lob").reason
        assert set_parameter(name, "").successful
        assert set_parameter(name, "tactic_1").successful
    assert set_parameter("ambiguity_threshold", 0.123).successful

    processes.stop_processes(process)
    rig.start_node("teamplay")
    getter = topics.Service("teamplay/get_parameters", "rcl_interfaces/srv/GetParameters", "", "")
    names = ["teamplay.tactic", "teamplay.disabled_tactics", "teamplay.ambiguity_threshold"]
    tactic, disabled, threshold = rig.call_service(getter, names=names).values
    assert (tactic.string_value, disabled.string_value, threshold.double_value) == ("", "", 0.123)
    assert "change of teamplay.tactic is discarded" in rig.process_group.read_log("r1/teamplay")

"""The `base_station` node between a RefBox server on loopback and a robot's real nodes."""

import signal

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from harness.refbox_server import OPPONENT_ID, TEAM_ID, RefBoxServer
from hmm_imitation.messages import decode_message, serialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.world.records import GameState, Pose, Status, View, Views

ENABLE_TEAM = topics.ENABLE_TEAM._replace(name="/enable_team")
SWAP_ENDS = topics.SWAP_ENDS._replace(name="/swap_ends")


def disable_team(rig):
    """Return the first response for which r1 has met the `response_timeout`."""
    responses = []

    def has_robot_answered():
        responses.append(rig.call_service(ENABLE_TEAM, data=False))
        return "r1: did not answer" not in responses[-1].message

    rig.wait_until(has_robot_answered)
    return responses[-1]


def test_base_station_relays_a_match_and_stops_the_team(rig):
    received = [rig.collect_messages(topics.resolve_topic(n, topics.GAME_STATE)) for n in "ab"]

    def wait_for_state(**expected):
        for messages in received:
            messages.clear()
        rig.wait_until(
            lambda: all(
                messages
                and expected.items()
                <= decode_message(GameState, messages[-1].message)._asdict().items()
                for messages in received
            )
        )

    def start_base_station():
        parameters = {
            **{"robots": "r1,a,b", "refbox_port": refbox.address[1], "page_port": 0},
            **{"reconnect_delay": 0.1, "link_timeout": 60.0, "response_timeout": 2.0},
        }
        process = rig.process_group.start_node("base_station", "", parameters)
        refbox.accept_client()
        refbox.send_command("WELCOME", TEAM_ID)
        return process

    with RefBoxServer() as refbox:
        rig.start_node(
            "stack",
            "--without",
            "perception",
            "viewpoint",
            "recognition",
            "behavior",
            **{"robot.number": 4},
        )
        base_station = start_base_station()
        wait_for_state(playing=False, phase="stopped", goal_attacked="+x")
        refbox.send_command("KICKOFF", OPPONENT_ID)
        wait_for_state(playing=True, phase="setup", restart="kickoff", restart_team="opponent")
        refbox.connection.sendall(b"not JSON\0")
        refbox.send_command("START")
        wait_for_state(playing=True, phase="restart")

        publisher = rig.create_publisher(topics.VIEWS)
        views = Views(0, View("self", "teammate", Pose()), status=Status(pose=Pose(1, 2, 0.5)))
        clock = rig.node.get_clock()
        rig.run_periodically(
            10,
            lambda: publisher.publish(
                serialize_record(views._replace(stamp=clock.now().nanoseconds))
            ),
        )
        robots = []
        rig.wait_until(lambda: robots.extend(refbox.receive_world_state()["robots"]) or robots)
        assert (robots[0]["id"], robots[0]["pose"]) == (4, [-2, 1, 0.5])

        rig.wait_until(
            lambda: "r1: motion is en" in rig.call_service(ENABLE_TEAM, data=True).message
        )
        assert not rig.call_service(SWAP_ENDS).success
        response = disable_team(rig)
        assert not response.success
        assert response.message == "r1: motion is disabled; a: did not answer; b: did not answer"
        wait_for_state(playing=False)
        refbox.send_command("HALF_TIME")
        wait_for_state(goal_attacked="-x")

        base_station.kill()
        base_station.wait()
        rig.spin_for(0.2)
        base_station = start_base_station()
        refbox.send_command("START")
        assert refbox.receive_world_state()
        wait_for_state(playing=False, goal_attacked="-x")
        rig.call_service(ENABLE_TEAM, data=True)
        wait_for_state(playing=True, phase="play")

        refbox.accept_client()
        refbox.send_command("WELCOME", TEAM_ID)
        # The client's thread can reconnect before the node has handled the disconnection.
        rig.wait_until(lambda: refbox.receive_world_state()["intention"] == "stopped")
        wait_for_state(playing=False, goal_attacked="-x")
        assert rig.call_service(SWAP_ENDS).message == "the team attacks +x"
        refbox.send_command("START")
        wait_for_state(playing=True, goal_attacked="+x")
        base_station.send_signal(signal.SIGINT)
        rig.wait_until(lambda: not received[0][-1].message.playing)
        assert base_station.wait(60) == 0
    assert "Traceback" not in rig.process_group.read_log("/base_station")

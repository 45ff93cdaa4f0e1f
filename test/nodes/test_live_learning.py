"""Learning in the nodes, on a simulated base that follows `cmd_vel` in real time."""

import time
from pathlib import Path

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from hmm_imitation.messages import decode_message, serialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.recordings.skills import load_skills
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Motion, Pose, Velocity

START = Start((Placement("r1", Pose(-4.0, 0.5, 0.2)),), ball=(4.0, 0.8))
PARAMETERS = {"drive.command_timeout": 1.5, "drive.oldest_frame": 2.0, "ros.discovery_timeout": 0.0}


def start_base(rig):
    settings = Settings()
    world, twists = Simulator(settings, START), rig.collect_messages(topics.CMD_VEL)
    publisher = rig.create_publisher(topics.PERCEPTS)

    def publish_percepts():
        nonlocal world
        if world.get_pose("r1").x > 3.0:
            world = Simulator(settings, START)
        world.step({"r1": Motion(decode_message(Velocity, twists[-1].message))} if twists else {})
        percepts, stamp = world.sample_percepts("r1"), time.time_ns()
        status = percepts.status._replace(odometry=percepts.status.odometry._replace(stamp=stamp))
        publisher.publish(serialize_record(percepts._replace(stamp=stamp, status=status)))

    rig.run_periodically(settings.sim.frame_rate, publish_percepts)


def get_experience(rig):
    response = rig.call_service(topics.SAVE)
    assert response.success, response.message
    return sum(one.tick_count for one in load_skills(Path(response.message)).modules.values())


def test_learning_runs_while_driving_and_pauses_on_heartbeat_timeout(rig, models):
    start_base(rig)
    operator = rig.start_heartbeat()
    rig.start_node("stack", "--without", "perception", **models._asdict(), **PARAMETERS)
    assert rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="approach_ball").success
    version = rig.wait_for_message(topics.INTENTIONS).values_version
    before = get_experience(rig)
    assert rig.call_service(topics.ENABLE, data=True).success
    assert rig.wait_for_message(
        topics.INTENTIONS, lambda one: one.values_version > version
    ).behaviors
    assert get_experience(rig) > before

    operator.clear()
    rig.wait_for_message(topics.DRIVE_STATE, lambda state: state.stopped == "game_state is silent")
    rig.spin_for(1.0)
    before = get_experience(rig)
    rig.spin_for(1.5)
    assert get_experience(rig) == before

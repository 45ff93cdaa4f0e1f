"""Tests of `gazebo_driver` over ROS topics, and of gazebo.launch.py under `ros2 launch`."""

import shutil
from importlib.util import find_spec

import pytest

from hmm_imitation.nodes.launch.process_group import require_ros
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Velocity


@pytest.fixture
def rig(gazebo_installation):
    try:
        require_ros()
    except InputError as error:
        pytest.skip(str(error))
    from harness.ros_rig import open_rig

    with open_rig() as rig:
        yield rig


def test_cmd_vel_moves_robot_with_simulation_time_stamps(rig):
    from hmm_imitation.nodes.runtime.conversion import ENCODER

    driver = rig.process_group.start_node("gazebo_driver", "", {"source": "simulator", "robots": 1})
    cmd_vel_publisher = rig.create_publisher(topics.CMD_VEL)
    rig.run_periodically(
        30, lambda: cmd_vel_publisher.publish(ENCODER.encode_record(Velocity(0.5)))
    )
    frames, clock_messages = rig.collect_messages(topics.IMAGE), rig.collect_messages(topics.CLOCK)
    odometry = rig.wait_for_message(
        topics.ODOM, lambda odometry: odometry.pose.pose.position.x > 0.8
    )
    assert odometry.twist.twist.linear.x == pytest.approx(0.5, abs=0.1)
    stamp = odometry.header.stamp
    rig.wait_until(lambda: any(frame.header.stamp == stamp for _, frame in frames))
    rig.wait_until(lambda: stamp in [clock_message.clock for _, clock_message in clock_messages])
    driver.terminate()
    assert driver.wait(60) == 0


@pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs `ros2 launch`"
)
def test_launch_file_records_mentor_demonstration(rig, tmp_path):
    behaviors, bag = tmp_path / "behaviors.npz", tmp_path / "bag"
    save_skills(behaviors, get_default_skills(Settings()))
    arguments = {"mentors": "pass_and_shoot", "duration": 1.5, "behaviors": behaviors}
    arguments |= {"record": bag, "domain": rig.process_group.environment["ROS_DOMAIN_ID"]}
    command = ["ros2", "launch", "hmm_imitation", "gazebo.launch.py"]
    launch = rig.process_group.start_command(
        "launch", command + [f"{k}:={v}" for k, v in arguments.items()]
    )
    assert launch.wait(500) == 0, rig.process_group.read_log("launch")
    *_, last_views = open_recording(bag, Settings()).iter_views()
    assert [view.team for view in last_views.others] == ["teammate", "teammate"]
    assert any(view.vx or view.vy for view in last_views.others)

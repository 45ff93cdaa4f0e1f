"""Runs two robots and an operator as three network hosts, each robot linked to the simulator.

`two_hosts.py BEHAVIORS TEAM` must run in new network and mount namespaces. It creates the hosts
inside them, so no traffic reaches a real network. A failure raises `AssertionError`.
"""

import json
import math
import socket
import subprocess
import sys
import time

import rclpy

from harness.ros_rig import open_rig
from harness.soak_match import SoakMatch
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import ENCODER, get_interface_class
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import GameState

ROBOTS = ["r1", "r2"]
LINKS = [("r1", "r2"), ("operator", "r1"), ("operator", "r2"), ("world", "r1"), ("world", "r2")]


def run_ip_command(host, command):
    namespace_arguments = [] if host == "world" else ["-n", host]
    return subprocess.check_output(["ip", "-j", "-s", *namespace_arguments, *command.split()])


def build_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a namespace of its own"
    subprocess.run(["mount", "-t", "tmpfs", "run", "/run"], check=True)
    run_ip_command("world", "link set lo up")
    for host in ("operator", *ROBOTS):
        run_ip_command("world", f"netns add {host}")
        run_ip_command(host, "link set lo up")
    for link_index, (first_host, second_host) in enumerate(LINKS):
        run_ip_command(
            first_host,
            f"link add to-{second_host} type veth peer name to-{first_host} netns {second_host}",
        )
        for host_number, (host, peer) in enumerate(
            [(first_host, second_host), (second_host, first_host)], 1
        ):
            run_ip_command(host, f"address add 10.0.{link_index}.{host_number}/24 dev to-{peer}")
            run_ip_command(host, f"link set to-{peer} up")


def build_host_command(host, command):
    """Wrap `command` to run on `host` with a private /dev/shm, so that DDS can use only the
    network. It also gets its own machine id, by which Fast DDS 3 recognises local peers.
    """
    script = (
        f"mount -t tmpfs shm /dev/shm && echo {host.encode().hex():0>32} > /dev/shm/id"
        ' && { [ ! -e /etc/machine-id ] || mount --bind /dev/shm/id /etc/machine-id; } && exec "$@"'
    )
    return ["ip", "netns", "exec", host, "sh", "-c", script, "sh", *command]


def run_operator():
    rclpy.init(args=[])
    node, message_class = rclpy.create_node("operator"), get_interface_class(topics.GAME_STATE.type)
    publishers = [node.create_publisher(message_class, f"/{name}/game_state", 1) for name in ROBOTS]
    while rclpy.ok():
        for publisher in publishers:
            publisher.publish(ENCODER.encode_record(GameState(0, True)))
        time.sleep(0.1)


def run_scenario(rig, behaviors, team):
    match = SoakMatch(rig, Settings(), ROBOTS, "goalkeeper", 0, remote=True)
    robots, camera = match.robots.values(), rig.process_group.directory / "camera.yaml"
    save_camera(camera, match.world.camera)
    parameters = {
        **{"behaviors": behaviors, "team": team, "ros.camera": camera, "use_sim_time": True},
        **{"drive.command_timeout": 5.0, "drive.heartbeat_timeout": 5.0, "drive.oldest_frame": 1.0},
    }
    rig.process_group.start_command(
        "operator", build_host_command("operator", [sys.executable, __file__])
    )
    for name in ROBOTS:
        rig.process_group.start_command(
            name, build_host_command(name, processes.build_node_command("stack", name, parameters))
        )
    assert match.wait_for_robots(180), rig.process_group.read_log("r1")
    for name in ROBOTS:
        assert rig.call_service(topics.ENABLE._replace(name=f"/{name}/enable"), data=True).success
    assert match.run_until(lambda: all(robot.is_driving for robot in robots))
    for _ in range(10):
        match.step()

    assert json.loads(run_ip_command("r1", "link show to-r2"))[0]["stats64"]["rx"]["packets"] > 20
    run_ip_command("r2", "link set to-r1 down")
    match.counts.clear()
    disconnect_time = time.monotonic()
    poses = {robot.body_name: match.world.get_pose(robot.body_name) for robot in robots}
    unmoved = set(poses)

    def has_played_on():
        # The number of steps depends on the load, and a robot may wait or return meanwhile.
        unmoved.difference_update(
            name
            for name, pose in poses.items()
            if math.dist(pose[:2], match.world.get_pose(name)[:2]) > 0.5
        )
        is_long_enough = match.counts["frames"] > 200 and time.monotonic() > disconnect_time + 7
        return is_long_enough and not unmoved

    assert match.run_until(has_played_on), unmoved
    assert match.counts["frames_driven"] > 0.9 * match.counts["frames"], match.counts

    for name in ROBOTS:
        run_ip_command("operator", f"link set to-{name} down")
    assert match.run_until(
        lambda: all(robot.stop_reason == "game_state is silent" for robot in robots)
    )
    rig.spin_for(0.5)
    with match.require_stationary(*ROBOTS):
        for _ in range(20):
            match.step()
    assert not any(robot.violation_count for robot in robots)
    assert all(abs(match.world.robots[name].vx) < 0.01 for name in poses)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        run_operator()
    else:
        build_network()
        with open_rig(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET") as own_rig:
            run_scenario(own_rig, *sys.argv[1:])

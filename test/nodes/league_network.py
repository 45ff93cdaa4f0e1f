"""Runs a base station and two robots with the league's DDS profiles, and captures their packets.

It must run in new network and mount namespaces, so no traffic reaches a real network. `r1` runs
`drive`, and `r2` a plain ROS process, as a team's driver is. Each has a second interface.
"""

import select
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from two_hosts import build_host_command, run_ip_command

from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.launch.process_group import ProcessGroup
from hmm_imitation.nodes.runtime.dds_profile import PROFILE_VARIABLES

CONFIG_DIRECTORY = Path(__file__).parents[2] / "config"
BASE_ADDRESS = "172.16.63.100"
ROBOT_ADDRESSES = {"r1": "172.16.63.1", "r2": "172.16.63.2"}
ETHERTYPE_ALL, ETHERTYPE_IPV4 = 3, 0x0800
PLAIN_SUBSCRIBER = """
import rclpy
from hmm_imitation.msg import GameState
rclpy.init()
node = rclpy.create_node("driver")
node.create_subscription(GameState, "/r2/game_state", lambda m: print("received", flush=True), 1)
rclpy.spin(node)
"""


def build_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a namespace of its own"
    subprocess.run(["mount", "-t", "tmpfs", "run", "/run"], check=True)
    for command in (
        *("link set lo up", "link add air type bridge mcast_snooping 0", "link set air up"),
        *(f"address add {BASE_ADDRESS}/16 dev air", "route add default dev air"),
    ):
        run_ip_command("world", command)
    for index, (name, address) in enumerate(ROBOT_ADDRESSES.items()):
        run_ip_command("world", f"netns add {name}")
        for interface, subnet in (("wlan", f"{address}/16"), ("wired", f"10.0.{index}.1/24")):
            port = f"{name}-{interface}"
            run_ip_command("world", f"link add {port} type veth peer name {interface} netns {name}")
            run_ip_command("world", f"link set {port} up")
            run_ip_command(name, f"address add {subnet} dev {interface}")
            run_ip_command(name, f"link set {interface} up")
        run_ip_command("world", f"link set {name}-wlan master air")
        run_ip_command(name, "link set lo up")
        run_ip_command(name, "route add default dev wlan")


def capture_packets(capture, is_done):
    """Return the bytes sent between each pair of IPv4 addresses, by interface."""
    byte_counts, deadline = Counter(), time.monotonic() + 120
    while not is_done() and time.monotonic() < deadline:
        while select.select([capture], [], [], 0.05)[0]:
            packet, (interface, ethertype, *_) = capture.recvfrom(65536)
            if ethertype == ETHERTYPE_IPV4 and interface.startswith("r"):
                addresses = map(socket.inet_ntoa, (packet[12:16], packet[16:20]))
                byte_counts[interface, frozenset(addresses)] += len(packet)
    return byte_counts


def build_profile_variables(file_name):
    """Return the variables of Jazzy and Kilted, both of which the manual sets."""
    return dict.fromkeys(PROFILE_VARIABLES.values(), str(CONFIG_DIRECTORY / file_name))


def run_scenario(exit_stack):
    capture = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETHERTYPE_ALL))
    group = ProcessGroup(exit_stack)
    group.environment |= {
        "ROS_HOME": str(group.directory),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        **build_profile_variables("league_base_station.xml"),
    }
    group.start_node("base_station", "", {"robots": "r1,r2", "refbox": False})
    group.environment |= build_profile_variables("league_robot.xml")
    group.start_command(
        "r1", build_host_command("r1", processes.build_node_command("drive", "r1", {}))
    )
    group.start_command("r2", build_host_command("r2", [sys.executable, "-c", PLAIN_SUBSCRIBER]))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_connected():
        if group.read_log("r2").count("received") < 40:
            return False
        with opener.open("http://127.0.0.1:8097/state.json") as response:
            return b"motion is disabled" in response.read()

    byte_counts = capture_packets(capture, is_connected)
    assert is_connected(), [group.read_log(label) for label in group.processes_by_label]
    assert byte_counts.keys() == {
        (f"{name}-wlan", frozenset((BASE_ADDRESS, address)))
        for name, address in ROBOT_ADDRESSES.items()
    }, byte_counts


if __name__ == "__main__":
    build_network()
    with ExitStack() as stack:
        run_scenario(stack)

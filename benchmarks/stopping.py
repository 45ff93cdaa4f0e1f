"""From a fault to a zero `cmd_vel` at a base in its own process, with the default DDS profile.

The robot has the default settings and a 30 Hz camera, and is moving at each fault. The zero that
counts is the one after the last motion. The upstream nodes are killed in turn, at random phases of
the frame period. One kill in four is timed: the node is sampled with SIGSTOP until it owns the
mutex of a Fast DDS shared-memory port. A node that maps no port cannot own one, and is killed at
the first sample; `stop_delay_locked_port_kills` counts the kills that did find a locked port.
"""

import math
import os
import random
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from std_msgs.msg import Bool

from harness.ros_rig import Rig, StationaryRobot, open_rig, save_models
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.transport import create_qos_profile
from hmm_imitation.settings import Settings

NAMES = ("stop_delay",)
UPSTREAM_NODES = ("perception", "viewpoint", "teamplay", "behavior")
_MIN_OBSERVATION_S = 0.5
_ZERO_TIMEOUT_S = 3.0
_LOCK_SEARCH_TIMEOUT_S = 20.0
_MOVING_MESSAGE_COUNT = 5


def measure(kill_count: int = 200, repeat_count: int = 3) -> dict[str, float]:
    """The worst delay of each fault, and the worst of all. Other faults occur `repeats` times."""
    delays: dict[str, float] = {}
    generator, locked_count = random.Random(0), 0
    with TemporaryDirectory() as directory, open_rig() as rig:
        robot, processes_by_label = (
            StationaryRobot(rig, Settings()),
            rig.process_group.processes_by_label,
        )
        # A deeper history would replay an old press to each restarted `drive`.
        profile = create_qos_profile(1, latched=True)
        button = rig.node.create_publisher(Bool, topics.EMERGENCY_STOP.name, profile)
        button.publish(Bool(data=False))
        rig.start_heartbeat()
        base = _Base(rig)
        robot.start_nodes(save_models(Path(directory)))
        rig.call_service(topics.CHOOSE_BEHAVIOR, behavior="approach_ball")
        robot.enable_motion()

        def record_delay(name: str, inject_fault: Callable[[], object]) -> None:
            delays[name] = max(delays.get(name, 0.0), base.measure_delay(inject_fault))

        def interrupt_nodes() -> None:
            for process in nodes.values():
                process.send_signal(signal.SIGINT)

        for index in range(kill_count):
            round_index, node_index = divmod(index, len(UPSTREAM_NODES))
            name = UPSTREAM_NODES[node_index]
            base.wait_until_moving()
            time.sleep(generator.uniform(0, 1 / 30))
            process = processes_by_label[f"r1/{name}"]
            if node_index == round_index % len(UPSTREAM_NODES):
                locked_count += _stop_on_locked_port(process)
            record_delay(f"{name}_killed", process.kill)
            process.wait()
            robot.start_node(name)
        for repeat_index in range(repeat_count):
            base.wait_until_moving()
            record_delay("camera", robot.camera.clear)
            robot.camera.set()
            base.wait_until_moving()
            record_delay("emergency_stop", lambda: button.publish(Bool(data=True)))
            button.publish(Bool(data=False))
            rig.wait_until(lambda: rig.call_service(topics.CLEAR_EMERGENCY_STOP).success)
            robot.enable_motion()
            base.wait_until_moving()
            nodes = {
                label: entry
                for label, entry in processes_by_label.items()
                if label.startswith("r1/")
            }
            record_delay("ctrl_c", interrupt_nodes)
            if repeat_index + 1 < repeat_count:
                for label, process in nodes.items():
                    process.wait()
                    robot.start_node(label.removeprefix("r1/"))
                robot.enable_motion()
    return {
        "stop_delay": max(delays.values()),
        **{f"stop_delay_{name}": delay for name, delay in delays.items()},
        "stop_delay_locked_port_kills": locked_count,
    }


class _Base:
    """Starts `base_logger`, and reads its output."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        rig.process_group.start_command("base", [sys.executable, "-m", "benchmarks.base_logger"])

    def wait_until_moving(self) -> None:
        start = time.monotonic()

        def is_moving() -> bool:
            latest = self._read_arrivals(start)[-_MOVING_MESSAGE_COUNT:]
            return sum(moving for _, moving in latest) == _MOVING_MESSAGE_COUNT

        self._rig.wait_until(is_moving)

    def measure_delay(self, inject_fault: Callable[[], object]) -> float:
        start = time.monotonic()
        inject_fault()
        self._rig.spin_for(_MIN_OBSERVATION_S)
        while time.monotonic() < start + _ZERO_TIMEOUT_S:
            arrivals = self._read_arrivals(start)
            if arrivals and not arrivals[-1][1]:
                last_moving_index = max(
                    (index for index, row in enumerate(arrivals) if row[1]), default=-1
                )
                return arrivals[last_moving_index + 1][0] - start
            self._rig.spin_for(0.1)
        return math.inf

    def _read_arrivals(self, start: float) -> list[tuple[float, int]]:
        """Arrival time and motion flag of the last few seconds' messages after `start`."""
        lines = self._rig.process_group.read_log("base").rsplit("\n", 300)[1:-1]
        rows = [line.split() for line in lines if line[:1].isdigit()]
        return [(float(index), int(moving)) for index, moving in rows if float(index) > start]


def _stop_on_locked_port(process: subprocess.Popen[bytes]) -> bool:
    """Leave `process` stopped, owning a port's mutex if possible. Returns whether it owns one."""
    directory = Path(f"/proc/{process.pid}")
    mappings = (directory / "maps").read_text().splitlines()
    ports = {Path(line.split()[5]) for line in mappings if "/dev/shm/fastrtps_port" in line}
    # A locked pthread mutex holds its owner's thread id, followed by a user count.
    patterns = [
        struct.pack("<ii", int(task.name), user_count)
        for task in (directory / "task").iterdir()
        for user_count in (1, 2)
    ]
    deadline = time.monotonic() + _LOCK_SEARCH_TIMEOUT_S
    while True:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        for port in ports:
            with suppress(FileNotFoundError):
                memory = port.read_bytes()
                if any(pattern in memory for pattern in patterns):
                    return True
        if not ports or time.monotonic() > deadline:
            return False
        process.send_signal(signal.SIGCONT)
        time.sleep(0.001)

"""Process entry point: constructs the nodes, spins them and shuts them down."""

import argparse
import gc
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.utilities import remove_ros_args

from hmm_imitation.nodes.names import STAGES, STARTUP_ERROR_EXIT_CODE
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.nodes.runtime.middleware import initialize_ros
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.termination import exit_on_termination

_SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NODE_MODULES = {
    "simulator": "simulation.simulator",
    "gazebo_driver": "simulation.gazebo_driver",
    "base_station": "base_station.node",
    "player": "bag.player",
    "recorder": "bag.recorder",
}
"""Modules in `nodes`, by executable, of the nodes that are not stages."""


def main(name: str) -> None:
    """Run the executable `name`: either `stack`, or the `NODE` class of the module of that name."""
    parser = argparse.ArgumentParser(prog=name, description="ROS parameters follow --ros-args.")
    if name == "stack":
        parser.add_argument("--without", nargs="*", default=[], choices=STAGES)
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    names = (
        [stage for stage in STAGES if stage not in arguments.without] if name == "stack" else [name]
    )
    modules = [_NODE_MODULES.get(node_name, node_name) for node_name in names]
    run_nodes([import_module(f"hmm_imitation.nodes.{module}").NODE for module in modules])


def run_nodes(node_classes: Sequence[type[BaseNode[Any]]]) -> None:
    """Run `node_classes` in this thread until a shutdown signal arrives or a node sets
    `finished`.
    """
    # Nodes are single-threaded. OpenCV's pool would busy-wait between frames and starve other
    # nodes.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    started = False
    try:
        with exit_on_termination(), ExitStack() as exit_stack:
            bus, nodes = IntraProcessBus(), []
            with initialize_ros():
                exit_stack.callback(rclpy.shutdown)
                for node_class in node_classes:
                    nodes.append(node_class(bus))
                    exit_stack.callback(nodes[-1].destroy_node)
                    exit_stack.callback(nodes[-1].close)
            for node in nodes:
                node.connect_topics()
            started = True
            _spin_nodes(nodes)
    except KeyboardInterrupt:
        pass
    except (InputError, OSError) as error:
        print(f"error: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(1 if started else STARTUP_ERROR_EXIT_CODE)


def _spin_nodes(nodes: Sequence[BaseNode[Any]]) -> None:
    executor = EventsExecutor()

    def request_shutdown(signal_number: int, _: object) -> None:
        for node in nodes:
            node.interrupted |= signal_number == signal.SIGINT
        nodes[0].finished = True

    for signal_number in _SHUTDOWN_SIGNALS:
        signal.signal(signal_number, request_shutdown)
    for node in nodes:
        executor.add_node(node)
    # Freeze numba's objects: a full garbage collection over them would block control for 0.1 s.
    gc.collect()
    gc.freeze()
    # The learning thread would otherwise hold the GIL for the default interval of 5 ms.
    sys.setswitchinterval(0.0005)
    try:
        while not any(node.finished for node in nodes):
            try:
                # Signals are handled when the next timer fires; every node has timers.
                executor.spin_once(1.0)
            except (UnicodeDecodeError, RuntimeError) as error:
                # rclpy raises these for a message that it cannot deserialize, before any callback
                # runs.
                nodes[0].health.record_drop("a topic", repr(error))
        deadline = time.monotonic() + max(node.SHUTDOWN_GRACE_S for node in nodes)
        while time.monotonic() < deadline:
            executor.spin_once(0.05)
    finally:
        executor.shutdown()

"""Runs several nodes as processes in an isolated ROS domain. Imports no ROS."""

import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hmm_imitation.nodes.launch import processes
from hmm_imitation.world.errors import InputError


class ProcessGroup:
    """Processes in an isolated ROS domain, stopped in reverse start order when
    `exit_stack` closes.
    """

    def __init__(self, exit_stack: ExitStack) -> None:
        self._exit_stack = exit_stack
        temporary_directory = tempfile.TemporaryDirectory(prefix="hmm-imitation-")
        self.directory = Path(exit_stack.enter_context(temporary_directory))
        self.environment = exit_stack.enter_context(processes.acquire_private_domain())
        self.environment["ROS_LOG_DIR"] = str(self.directory / "ros")
        self.processes_by_label: dict[str, subprocess.Popen[bytes]] = {}

    def start_node(
        self, name: str, namespace: str, parameters: Mapping[str, Any], *arguments: str
    ) -> subprocess.Popen[bytes]:
        """Start executable `name` with ROS `parameters`, under the label `namespace/name`."""
        return self.start_command(
            f"{namespace}/{name}",
            processes.build_node_command(name, namespace, parameters, arguments),
        )

    def start_command(self, label: str, command: Sequence[str]) -> subprocess.Popen[bytes]:
        """Start an arbitrary `command` in the domain, under `label`."""
        with self._get_log_path(label).open("wb") as log_file:
            process = self.processes_by_label[label] = processes.start_process(
                command, self.environment, log_file
            )
        self._exit_stack.callback(processes.stop_processes, process)
        return process

    def read_log(self, label: str) -> str:
        """Return the combined stdout and stderr of process `label`."""
        return self._get_log_path(label).read_text(errors="replace")

    def check_exit_codes(self, required_labels: Collection[str] = ()) -> None:
        """Raise `InputError` with the last log line of a process that has failed.

        Args:
            required_labels: Processes that must still run, so that exit code 0 is a failure too.
        """
        for label, process in self.processes_by_label.items():
            exit_code = process.poll()
            if exit_code or (exit_code == 0 and label in required_labels):
                last_line = processes.read_last_log_line(self._get_log_path(label))
                raise InputError(
                    f"{label.lstrip('/')} ended with {exit_code}:"
                    f" {last_line.removeprefix('error: ') or 'it logged nothing'}"
                )

    def _get_log_path(self, label: str) -> Path:
        return self.directory / f"{label.replace('/', '_')}.log"


def require_ros() -> None:
    """Raise `InputError` if rclpy or the generated message package cannot be imported."""
    if not (find_spec("rclpy") and find_spec("hmm_imitation.msg")):
        raise InputError(
            "this needs ROS 2 and the built package: source install/setup.bash after"
            " `colcon build`, or use `make demo`, which sets both up"
        )

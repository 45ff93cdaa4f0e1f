"""Starts and stops localhost-only node processes that exit with their parent. Imports no ROS."""

import ctypes
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_PR_SET_PDEATHSIG = 1
_SHUTDOWN_TIMEOUT_S = 20.0
"""Time between SIGTERM and SIGKILL."""
_DOMAIN_IDS = range(30, 101)
"""Above 101, DDS ports overlap Linux's ephemeral range. Low IDs are left for teams' robots."""

LOOPBACK_ONLY_VARIABLE = "HMM_IMITATION_LOOPBACK_ONLY"
"""When 1, the nodes' sockets are bound to 127.0.0.1, so that no other host can connect."""
LOCALHOST_ENVIRONMENT = {
    # Other middleware may ignore the discovery range.
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    LOOPBACK_ONLY_VARIABLE: "1",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}


@contextmanager
def acquire_private_domain() -> Iterator[dict[str, str]]:
    """Reserve a ROS domain that is unused on this machine, and yield its environment variables."""
    first_index = secrets.randbelow(len(_DOMAIN_IDS))
    for domain in (*_DOMAIN_IDS[first_index:], *_DOMAIN_IDS[:first_index]):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as lock_socket:
            # A domain's first participant binds port offset 10. DDS never binds offset 5, so it is
            # the lock.
            base_port = 7400 + 250 * domain
            try:
                lock_socket.bind(("127.0.0.1", base_port + 5))
                with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe_socket:
                    probe_socket.bind(("127.0.0.1", base_port + 10))
            except OSError:
                continue
            yield {**LOCALHOST_ENVIRONMENT, "ROS_DOMAIN_ID": str(domain)}
            return
    raise OSError("no ROS domain is free on this machine")


def build_node_command(
    name: str, namespace: str, parameters: Mapping[str, Any], arguments: Sequence[str] = ()
) -> list[str]:
    """Build the command line that runs executable `name` in `namespace` with ROS `parameters`."""
    command = [sys.executable, "-m", "hmm_imitation.nodes", name, *arguments, "--ros-args"]
    command += ["-r", f"__ns:=/{namespace}", "-r", "announcements:=/announcements"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    return command


def start_process(
    command: Sequence[str], environment: Mapping[str, str], log_file: IO[bytes]
) -> subprocess.Popen[bytes]:
    """Start a process that receives SIGTERM when the calling thread exits for any reason.

    It has its own process group, so Ctrl-C reaches only the parent, which controls the stop order.
    """
    prctl, parent_pid = ctypes.CDLL(None).prctl, os.getpid()

    def set_parent_death_signal() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != parent_pid:
            os._exit(1)

    return subprocess.Popen(
        command,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=log_file,
        stderr=subprocess.STDOUT,
        process_group=0,
        preexec_fn=set_parent_death_signal,
    )


def stop_processes(*processes: subprocess.Popen[bytes]) -> None:
    """Send SIGTERM and wait; kill any process that exceeds `_SHUTDOWN_TIMEOUT_S`."""
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(_SHUTDOWN_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def read_last_log_line(log_path: Path) -> str:
    """Return the last non-empty line of a process's log, which usually states why it failed."""
    return log_path.read_text(errors="replace").strip().rpartition("\n")[2]

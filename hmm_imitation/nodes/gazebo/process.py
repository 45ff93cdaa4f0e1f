"""Manages one localhost-only Gazebo: the server, two relay processes and an optional GUI."""

import math
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hmm_imitation.nodes.gazebo.description import (
    PHYSICS_STEPS_PER_FRAME,
    write_world,
)
from hmm_imitation.nodes.gazebo.installation import Installation, get_partition_environment
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.names import get_robot_name
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

Twists = Mapping[str, Sequence[float]]
"""Linear and then angular velocity in the model frame, by model name."""
Poses = dict[str, list[tuple[float, ...]]]
"""Poses `(x, y, z, qx, qy, qz, qw)` of the last two physics steps, by model name."""

_OPERATION_TIMEOUT_S = 180.0
"""Timeout of any single operation. The first frame includes shader compilation."""
_FIRST_IMAGE_TIMEOUT_S, _RENDERER_SETTLE_TIME_S, _POLL_INTERVAL_S = 5.0, 2.0, 0.05
ZERO_VECTOR = (0.0,) * 6
"""Zero twist or wrench."""


class GazeboProcess:
    """A paused world with one robot per entry of `teams`, stopped when `exit_stack` closes.

    `stamp` is the simulation time in nanoseconds, and `poses` are those of the last frame. An empty
    `partition` selects a random one.
    """

    def __init__(
        self,
        exit_stack: ExitStack,
        installation: Installation,
        settings: Settings,
        teams: Sequence[str],
        window: bool,
        partition: str,
    ) -> None:
        self._exit_stack = exit_stack
        directory = Path(
            exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="hmm-gazebo-"))
        )
        self._log_path = directory / "log"
        self._environment = {
            **installation.environment,
            **get_partition_environment(partition or secrets.token_hex(6)),
            "GZ_HOMEDIR": str(directory),
            # Gazebo's bindings allocate message bytes without the GIL, which is safe only with
            # malloc.
            "PYTHONMALLOC": "malloc",
        }
        world_path = write_world(directory, settings, teams, window)
        self._processes_by_role: dict[str, subprocess.Popen[bytes]] = {}
        self._start_process(
            "server", installation.gz, "sim", "-s", "--headless-rendering", str(world_path)
        )
        self._relays: dict[str, Connection] = {}
        script, address = str(Path(__file__).with_name("relay.py")), str(directory / "relay")
        robots = [get_robot_name(index) for index in range(len(teams))]
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            listener.settimeout(_POLL_INTERVAL_S)
            for role in ("sensors", "controls"):
                self._start_process(role, installation.python, "-P", script, address, role, *robots)
                self._relays[role] = exit_stack.enter_context(self._wait_for_connection(listener))
        if window:
            self._start_process("window", installation.gz, "sim", "-g")
        deadline = time.monotonic() + _OPERATION_TIMEOUT_S
        while not self._call_relay("controls", "is_ready"):
            self._check_progress(deadline, "startup timed out")
            time.sleep(_POLL_INTERVAL_S)
        self._frame_period_ns = NANOSECONDS_PER_SECOND // settings.sim.gazebo_frame_rate
        self.stamp = 0
        self._enabled_cameras: set[str] = set()
        # Messages published before discovery completes are lost, so repeat until they arrive.
        while not self._call_relay("sensors", "pop_acknowledgement", _POLL_INTERVAL_S):
            self._check_progress(deadline, "timed out waiting for the first acknowledgement")
            self._call_relay("controls", "send_commands", {}, ZERO_VECTOR)
        self._request_step()
        while not self._call_relay("sensors", "get_poses", 0, 1.0):
            self._check_progress(deadline, "timed out waiting for the first poses")
            self._request_step()
        # Discard the acknowledgements of repeated commands.
        self._call_relay("sensors", "pop_acknowledgement", _POLL_INTERVAL_S)
        self.step({})

    def set_pose(self, model: str, x: float, y: float, heading: float = 0.0) -> None:
        """Set the pose of the robot `model`, effective at the next step."""
        orientation = (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
        self._call_relay("controls", "set_pose", model, (x, y, 0.0), orientation)

    def set_ball_position(self, x: float, y: float, reset_orientation: bool = False) -> None:
        """Put the ball on the ground at (`x`, `y`), effective at the next step.

        A new orientation rotates the velocity too, so `reset_orientation` needs a ball at rest.
        """
        orientation = (0.0, 0.0, 0.0, 1.0) if reset_orientation else self.poses["ball"][-1][3:]
        self._call_relay("controls", "set_pose", "ball", (x, y, BALL_RADIUS_M), orientation)

    def step(self, twists: Twists, wrench: Sequence[float] = ZERO_VECTOR) -> None:
        """Simulate one frame, and update `poses`.

        Args:
            twists: Velocities held throughout the frame.
            wrench: Force and torque on the ball during the first physics step.
        """
        self._call_relay("controls", "send_commands", twists, wrench)
        self._wait_for_sensor("timed out waiting for an acknowledgement", "pop_acknowledgement")
        self._request_step()
        self.poses: Poses = self._wait_for_sensor(
            "timed out waiting for a step", "get_poses", self.stamp
        )

    def enable_camera(self, model: str, step: Callable[[], None]) -> None:
        """Start rendering the camera of `model`, and wait for its first image.

        `step` is called whenever no image arrives within `_FIRST_IMAGE_TIMEOUT_S`.
        """
        if model in self._enabled_cameras:
            return
        self._enabled_cameras.add(model)
        self._call_relay("sensors", "set_enabled_cameras", list(self._enabled_cameras))
        start_stamp, deadline = self.stamp, time.monotonic() + _OPERATION_TIMEOUT_S
        while not self._call_relay(
            "sensors", "get_image", model, start_stamp, _FIRST_IMAGE_TIMEOUT_S
        ):
            self._check_progress(
                deadline,
                "timed out waiting for the first image; headless rendering needs Mesa's EGL",
            )
            step()
        # A camera enabled late is rescheduled for the same instant. If the world steps before the
        # renderer has processed that, Gazebo's Sensors system deadlocks.
        time.sleep(_RENDERER_SETTLE_TIME_S)

    def disable_cameras(self) -> None:
        """Stop rendering all cameras."""
        self._enabled_cameras.clear()
        self._call_relay("sensors", "set_enabled_cameras", [])

    def get_image(self, model: str) -> bytes:
        """Return the RGB bytes of an enabled camera's image after the last step."""
        pixels: bytes = self._wait_for_sensor(
            "timed out waiting for an image", "get_image", model, self.stamp
        )
        return pixels

    def _request_step(self) -> None:
        self._call_relay("controls", "step", PHYSICS_STEPS_PER_FRAME)
        self.stamp += self._frame_period_ns

    def _wait_for_sensor(self, timeout_message: str, method: str, *arguments: Any) -> Any:
        deadline = time.monotonic() + _OPERATION_TIMEOUT_S
        while (result := self._call_relay("sensors", method, *arguments, 1.0)) is None:
            self._check_progress(deadline, timeout_message)
        return result

    def _call_relay(self, role: str, method: str, *arguments: Any) -> Any:
        relay, deadline = self._relays[role], time.monotonic() + _OPERATION_TIMEOUT_S
        try:
            relay.send((method, arguments))
            while not relay.poll(1.0):
                self._check_progress(deadline, f"the {role} relay timed out on {method}")
            result, error = relay.recv()
        except (EOFError, ConnectionError):
            result, error = None, f"the {role} relay exited"
        if error:
            raise self._create_error(error)
        return result

    def _start_process(self, role: str, *command: str) -> None:
        with self._log_path.open("ab") as log_file:
            self._processes_by_role[role] = processes.start_process(
                command, self._environment, log_file
            )
        self._exit_stack.callback(processes.stop_processes, self._processes_by_role[role])

    def _wait_for_connection(self, listener: socket.socket) -> Connection:
        deadline = time.monotonic() + _OPERATION_TIMEOUT_S
        while True:
            try:
                return Connection(listener.accept()[0].detach())
            except TimeoutError:
                self._check_progress(deadline, "timed out loading its Python bindings")

    def _check_progress(self, deadline: float, timeout_message: str) -> None:
        for role, process in self._processes_by_role.items():
            if role != "window" and process.poll() is not None:
                raise self._create_error(f"its {role} process ended with {process.returncode}")
        if time.monotonic() > deadline:
            raise self._create_error(timeout_message)

    def _create_error(self, reason: str) -> InputError:
        last_line = processes.read_last_log_line(self._log_path)
        return InputError(
            f"Gazebo failed: {reason}; see docs/gazebo.md. Last log line: {last_line or '-'}"
        )

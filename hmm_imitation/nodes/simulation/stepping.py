"""Base class of the nodes that step a simulator behind the robots' hardware topics."""

import time
from collections.abc import Sequence
from typing import Any

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import create_clock_message
from hmm_imitation.nodes.runtime.health import OK, WARN
from hmm_imitation.nodes.runtime.options import SteppingOptions, parse_optional_path
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.nodes.simulation.hardware import HardwareInterface
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion
from hmm_imitation.world.stamps import to_stamp

_OVERRUN_PAUSE_NS = to_stamp(0.005)


class SteppingNode[OwnOptions: SteppingOptions](BaseNode[OwnOptions]):
    """Steps on a timer. In lockstep, each step also waits for every robot's response to its frame.

    A subclass sets `world` in its constructor.
    """

    SECTIONS = ("field", "robot", "sim", "ros")
    world: Simulator

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self.interfaces = [
            HardwareInterface(self, name, self.options.compressed)
            for name in self.list_robot_names()
        ]
        self._clock_publisher = self.create_topic_publisher(topics.CLOCK, depth=1)
        path = parse_optional_path(self.settings.ros.camera)
        self._camera = load_camera(path) if path else None
        self._timer: Any = None
        self._step_due, self._paused_until_ns = False, 0
        self._awaits_recorder = self.lockstep and self.options.recorded
        self._has_started = False
        self._reported_step_count = 0
        self._step_error: InputError | None = None

    def list_robot_names(self) -> Sequence[str]:
        """Return the namespaces, and names in `world`, of the robots that run as nodes."""
        raise NotImplementedError

    def advance_step(self, motions: dict[str, Motion]) -> None:
        """Step `world` with the commanded `motions`, by robot name, and set `finished` if due."""
        raise NotImplementedError

    def can_start(self) -> bool:
        """Return whether the first frame may be published."""
        return True

    def publish_inputs(self, hardware: HardwareInterface) -> None:
        """Publish one robot's inputs for the current step."""
        raise NotImplementedError

    def create_simulator(
        self, settings: Settings, start: Start, seed: int, stamp: int = 0
    ) -> Simulator:
        """Create a built-in simulator with the robots' camera."""
        # Render once now, so that JIT compilation does not delay the first frame.
        Simulator(settings, start, camera=self._camera).render_frame(self.interfaces[0].name)
        return Simulator(settings, start, seed, stamp, self._camera)

    def connect_topics(self) -> None:
        if not (self.lockstep or self.options.rate):
            raise InputError("rate: 0 needs lockstep; without it, set a positive rate such as 1.0")
        for hardware in self.interfaces:
            hardware.connect_topics(self._step_if_ready)
        self.subscribe_topic(topics.RECORDING, self._on_recorder_ready)
        self._start_if_ready()
        self.apply_parameters()

    def apply_parameters(self) -> None:
        if self._timer:
            self.destroy_timer(self._timer)
        # At rate 0 the robots' responses trigger the steps; the timer only triggers the first.
        self._timer = self.create_steady_timer(
            self.world.period / (self.options.rate or 1.0), self._on_timer
        )

    def get_diagnostic_status(self) -> NodeStatus:
        details: dict[str, object] = {"seed": self.world.seed, "seconds": round(self.world.time, 1)}
        stalled = self.world.step_count == self._reported_step_count
        self._reported_step_count = self.world.step_count
        pending_robots = [one.name for one in self.interfaces if not one.has_responded]
        if not self._has_started:
            return WARN, "waiting for the robots' nodes", details
        if self.lockstep and stalled and pending_robots:
            return WARN, f"waiting for {', '.join(pending_robots)} to answer a frame", details
        if self._awaits_recorder:
            return WARN, "waiting for the recorder", details
        return OK, "running", details

    def _on_recorder_ready(self, _: Any) -> None:
        self._awaits_recorder = False

    def _start_if_ready(self) -> None:
        if self.can_start():
            self._has_started = True
            self._publish_step()

    def _on_timer(self) -> None:
        if self._step_error:
            raise self._step_error
        if not self._has_started:
            self._start_if_ready()
            return
        start_ns = time.monotonic_ns()
        if start_ns < self._paused_until_ns:
            return
        self._step_due = True
        self._step_if_ready()
        # Pause after an overrun; otherwise queued timer events would run before the robots'
        # commands.
        if not self.lockstep and time.monotonic_ns() - start_ns > self._timer.timer_period_ns:
            self._paused_until_ns = time.monotonic_ns() + _OVERRUN_PAUSE_NS

    def _step_if_ready(self) -> None:
        due = self._step_due or (self.lockstep and not self.options.rate)
        if not due or self.finished or self._awaits_recorder or self._step_error:
            return
        if self.lockstep and not all(hardware.has_responded for hardware in self.interfaces):
            return
        self._step_due = False
        motions = {hardware.name: hardware.pop_motion() for hardware in self.interfaces}
        try:
            self.advance_step({name: motion for name, motion in motions.items() if motion})
            if not self.finished:
                self._publish_step()
        except (InputError, OSError) as error:
            # A subscription's callback would drop the error, and lockstep would wait forever.
            self._step_error = InputError(str(error))

    def _publish_step(self) -> None:
        self._clock_publisher.publish(create_clock_message(self.world.stamp))
        for hardware in self.interfaces:
            self.publish_inputs(hardware)

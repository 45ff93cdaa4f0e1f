"""The `emergency_stop` topic, and the file that keeps its latch across restarts."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter

from hmm_imitation.drive.stage import Drive
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.arbitration import TopicArbiter
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.nodes.runtime.state_file import StateFile
from hmm_imitation.nodes.runtime.transport import select_latched_qos, select_reliable_qos
from hmm_imitation.world.stamps import to_stamp

_SILENCE_DEBOUNCE_NS = to_stamp(0.5)
"""Until its rate is known, a repeating button's lost message looks like a second button's."""


def _open_latch_file(node: BaseNode[Any]) -> StateFile[bool | None]:
    """Return the file that exists while the stop is latched; it stores the button state."""
    return StateFile(node.get_state_path("emergency_stop.json"), TypeAdapter(bool))


def record_presses(node: BaseNode[Any]) -> None:
    """Make a node other than `drive` latch the stop, for a press while `drive` is down."""
    latch_file = _open_latch_file(node)

    def handle_message(message: Any) -> None:
        if message.data and latch_file.read(if_missing=None, if_corrupt=True) is None:
            latch_file.write(True)

    node.subscribe_topic(topics.EMERGENCY_STOP, handle_message, depth=10)


class EmergencyStopMonitor:
    """Applies the buttons' state to `stage`. `on_change` sends the zeros that are then due.

    A volatile publisher does not repeat a press from before the subscription. So on hardware the
    robot is stopped until `ros.discovery_timeout` has passed and every publisher has published.
    """

    def __init__(self, node: BaseNode[Any], stage: Drive, on_change: Callable[[], None]) -> None:
        self._node, self._stage, self._on_change = node, stage, on_change
        self._arbiter: TopicArbiter[bool] = TopicArbiter(node, topics.EMERGENCY_STOP, bool)
        self._latch_file = _open_latch_file(node)
        self._saved_pressed: bool | None = None
        self._discovery_deadline = self._silence_deadline = 0
        self.load_latch()

    def subscribe_topic(self) -> None:
        """Start receiving. The discovery timeout counts from here."""
        # The last policy matches any new button at once, while the others are still adapting.
        for policy in (select_reliable_qos, select_latched_qos, lambda _: (False, False)):
            self._node.subscribe_with_info(topics.EMERGENCY_STOP, self._handle_message, policy)
        timeout = to_stamp(self._node.settings.ros.discovery_timeout)
        self._discovery_deadline = time.monotonic_ns() + timeout
        self.update_publishers()

    def load_latch(self) -> None:
        """Load a latch that an earlier process or `record_presses` has written."""
        if not self._stage.switches.latched:
            self._saved_pressed = self._latch_file.read(if_missing=None, if_corrupt=True)
            if self._saved_pressed is not None:
                self._stage.set_emergency_stop(True)
                self._stage.set_emergency_stop(self._saved_pressed)

    def update_publishers(self) -> None:
        """Update the set of publishers from the ROS graph. Call periodically."""
        had_silent_publisher = self._arbiter.tracker.has_silent_publisher
        self._arbiter.update_publishers()
        if had_silent_publisher and not self._arbiter.tracker.has_silent_publisher:
            # It left without a received message, and its last message may have been a press.
            self._stage.switches.enabled &= self._node.options.simulated
        self._update_switches()

    def clear_latch(self) -> None:
        """Clear the stop, or raise `InputError` with the reason."""
        self.load_latch()
        self._apply_values()
        self._stage.switches.clear_emergency_stop()
        self._saved_pressed = None
        self._latch_file.remove_file()

    def _handle_message(self, message: Any, info: Mapping[str, Any]) -> None:
        self._arbiter.add_message(message.data, info)
        self._update_switches()
        self._apply_values()

    def _apply_values(self) -> None:
        if values := self._arbiter.tracker.values:
            pressed = any(values)
            self._stage.set_emergency_stop(pressed)
            self._on_change()
            if self._stage.switches.latched and pressed != self._saved_pressed:
                self._saved_pressed = pressed
                self._latch_file.write(pressed)

    def _update_switches(self) -> None:
        if not self._node.options.simulated:
            now, switches = time.monotonic_ns(), self._stage.switches
            switches.discovering = now < self._discovery_deadline
            if self._arbiter.tracker.has_silent_publisher:
                self._silence_deadline = now + _SILENCE_DEBOUNCE_NS
            switches.set_button_silent(now < self._silence_deadline, now)

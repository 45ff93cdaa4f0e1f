"""The `behavior` node."""

import time
from typing import Any

from pydantic import TypeAdapter
from std_msgs.msg import Empty, String

from hmm_imitation.behavior.learning_gate import LearningGate
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.emergency_stop import record_presses
from hmm_imitation.nodes.runtime.health import ERROR
from hmm_imitation.nodes.runtime.options import BehaviorOptions, parse_optional_path
from hmm_imitation.nodes.runtime.services import ThreadedService, register_service
from hmm_imitation.nodes.runtime.state_file import StateFile
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.training.online_learning import OnlineLearner
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import DriveState, Intentions, Play


class BehaviorNode(BaseNode[BehaviorOptions]):
    """Converts `play` to `command`, and publishes the learned `values`.

    The robot's own actions are used for learning only while `drive_state` confirms their execution.
    """

    NAME = "behavior"
    SECTIONS = ("field", "robot", "behavior")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        options = self.options
        self._observe_only = options.mode == "watch"
        self._learning = OnlineLearner(
            self.settings,
            parse_optional_path(options.behaviors),
            self.state_directory if options.remember and options.source != "replay" else None,
            options.seed,
            lockstep=self.lockstep,
            learning_gate=LearningGate(
                needs_drive_state=True,
                needs_heartbeat=options.source == "hardware" and not self._observe_only,
            ),
        )
        self._stage = self._learning.stage
        self._command_publisher = self.create_record_publisher(topics.COMMAND)
        self._values_publisher = self.create_record_publisher(topics.VALUES)
        self._reset_publisher = self.create_topic_publisher(topics.RESETS)
        self._selection_publisher = self.create_topic_publisher(topics.CHOSEN_BEHAVIOR)
        self._save_service = ThreadedService(
            self, topics.SAVE, lambda _: str(self._learning.save_checkpoint())
        )
        self._values_version: int | None = None
        self._active_behavior, self._selected_behavior = "", ""
        self._selection_file: StateFile[str] = StateFile(
            self.get_state_path("chosen_behavior.json"), TypeAdapter(str)
        )

    def connect_topics(self) -> None:
        if not self._observe_only:
            self.subscribe_records(topics.PLAY, Play, self._on_play)
            self.subscribe_records(topics.DRIVE_STATE, DriveState, self._stage.handle_drive_state)
        self.subscribe_records(topics.INTENTIONS, Intentions, self._on_intentions)
        self.subscribe_game_state(
            lambda game_state: self._stage.handle_game_state(game_state, time.monotonic_ns())
        )
        record_presses(self)
        register_service(self, topics.RESET, self._handle_reset)
        register_service(self, topics.CHOOSE_BEHAVIOR, self._handle_choose_behavior)
        self._restore_selection()
        self._selection_publisher.publish(String(data=self._selected_behavior))
        self._publish_values(0)

    def apply_parameters(self) -> None:
        self._stage.settings = self.settings

    def reset(self) -> None:
        self._stage.reset()

    def close(self) -> None:
        self._save_service.close()
        self._learning.close()

    def get_diagnostic_status(self) -> NodeStatus:
        disabled_reason = "" if self.settings.behavior.learn else "behavior.learn is false"
        pause_reason = self._stage.get_pause_reason(time.monotonic_ns())
        details: dict[str, object] = {
            "behavior": self._active_behavior,
            "chosen": self._selected_behavior,
            "values version": self._values_version,
            "not learning because": disabled_reason or pause_reason or "",
        }
        if problem := self._learning.last_error:
            return ERROR, problem, details
        return self.get_input_status(
            topics.INTENTIONS if self._observe_only else topics.PLAY, details
        )

    def _restore_selection(self) -> None:
        """Restore the selected behaviour, since `drive` may still be enabled after a restart."""
        if self._observe_only or not (
            selected_behavior := self._selection_file.read_or_raise(if_missing="")
        ):
            return
        try:
            self._stage.select_module(selected_behavior)
        except InputError as error:
            # The behaviours' file was replaced, which requires a new launch and so a new `enable`.
            self.get_logger().warning(f"the saved behaviour selection is discarded: {error}")
            self._selection_file.remove_file()
        else:
            self._selected_behavior = selected_behavior
            self.get_logger().warning(f"{selected_behavior} stays chosen from before the restart")

    def _on_play(self, play: Play) -> None:
        command = self._stage.step(play)
        self._active_behavior = command.behavior
        self._command_publisher.publish_record(command)
        self._advance_learning(play.stamp)

    def _on_intentions(self, intentions: Intentions) -> None:
        self._stage.observe_intentions(intentions, time.monotonic_ns())
        if self._observe_only:
            self._advance_learning(intentions.stamp)

    def _advance_learning(self, stamp: int) -> None:
        self._learning.solve_if_due(stamp)
        self._publish_values(stamp)

    def _publish_values(self, stamp: int) -> None:
        values = self._stage.get_values()
        if values.version != self._values_version:
            self._values_version = values.version
            self._values_publisher.publish_record(values._replace(stamp=stamp))

    def _handle_reset(self, _: Any) -> str:
        self.reset()
        self._reset_publisher.publish(Empty())
        return "tracks, beliefs and the current play are reset"

    def _handle_choose_behavior(self, request: Any) -> str:
        if self._observe_only:
            raise InputError("this robot runs with mode:=watch; start it with mode:=play")
        self._stage.select_module(request.behavior)
        self._selected_behavior = request.behavior
        self._selection_file.write(self._selected_behavior)
        self._selection_publisher.publish(String(data=self._selected_behavior))
        return f"running {request.behavior}" if request.behavior else "following the team model"


NODE = BehaviorNode

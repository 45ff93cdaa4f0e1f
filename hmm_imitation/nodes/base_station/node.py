"""The `base_station` node."""

import time
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from hmm_imitation.messages import deserialize_record
from hmm_imitation.nodes.base_station.refbox_client import LinkChange, RefBoxClient
from hmm_imitation.nodes.base_station.refbox_protocol import (
    MalformedFrame,
    RefBoxCommand,
    encode_frame,
)
from hmm_imitation.nodes.base_station.referee_state import Ends, RefereeStateMachine
from hmm_imitation.nodes.base_station.status_page import StatusPageServer, build_page_state
from hmm_imitation.nodes.base_station.team_monitor import TeamMonitor
from hmm_imitation.nodes.base_station.team_switch import TeamSwitch
from hmm_imitation.nodes.base_station.world_state import build_world_state
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import ENCODER
from hmm_imitation.nodes.runtime.health import OK, WARN
from hmm_imitation.nodes.runtime.options import BaseStationOptions
from hmm_imitation.nodes.runtime.services import ThreadedService, register_service
from hmm_imitation.nodes.runtime.state_file import StateFile
from hmm_imitation.nodes.runtime.transport import IntraProcessBus, select_best_effort_qos
from hmm_imitation.perception.team_sides import apply_game_state
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Telemetry

_HEARTBEAT_PERIOD_S = 0.1
_LINK_POLL_PERIOD_S = 0.02
_SAVED_STATE_MAX_AGE_S = 60.0
_SAVED_STATE: TypeAdapter[tuple[str, Ends, bool]] = TypeAdapter(tuple[str, Ends, bool])
"""The option `goal_attacked`, the ends, and whether the operator has stopped the team."""


class BaseStationNode(BaseNode[BaseStationOptions]):
    """Relays the RefBox to every robot's `game_state`, and the robots' `telemetry` back to it."""

    NAME = "base_station"
    SECTIONS = ("field", "rules")
    SHUTDOWN_GRACE_S = 0.2

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        options = self.options
        apply_game_state(self.settings, GameState(0, False, team_color=options.team_color))
        self._referee = RefereeStateMachine(
            self.settings.rules.restart_timeout, options.goal_attacked
        )
        self._is_stopped_by_operator = False
        self._state_file = StateFile(self.get_state_path("base_station.json"), _SAVED_STATE)
        self._restore_state()
        self._monitor = TeamMonitor(options.robot_names)
        self._switch = TeamSwitch(self, options.robot_names, options.response_timeout)
        self._game_state_publishers = [
            self.create_topic_publisher(topics.resolve_topic(name, topics.GAME_STATE), depth=1)
            for name in options.robot_names
        ]
        self._page = StatusPageServer(options.page_host, options.page_port)
        self.get_logger().info(f"status page: {self._page.url}")
        self._link = LinkChange(False, "connecting")
        self._client: RefBoxClient | None = None
        self._enable_service: ThreadedService | None = None

    def connect_topics(self) -> None:
        options = self.options
        for name in options.robot_names:
            topic = topics.resolve_topic(name, topics.TELEMETRY)
            self.subscribe_topic(
                topic, partial(self._on_telemetry, name), select_best_effort_qos, raw=True
            )
        self.subscribe_topic(
            topics.DIAGNOSTICS, self._on_diagnostics, select_best_effort_qos, depth=50
        )
        register_service(self, topics.SWAP_ENDS, self._handle_swap_ends)
        self._enable_service = ThreadedService(self, topics.ENABLE_TEAM, self._handle_enable_team)
        self.create_steady_timer(_HEARTBEAT_PERIOD_S, self._publish_state)
        self.create_steady_timer(1.0, self._save_state)
        if options.refbox:
            address = options.refbox_host, options.refbox_port
            self._client = RefBoxClient(address, options.link_timeout, options.reconnect_delay)
            self.create_steady_timer(_LINK_POLL_PERIOD_S, partial(self._poll_link, self._client))

    def close(self) -> None:
        if self.interrupted:
            self._state_file.remove_file()
        for resource in (self._enable_service, self._client, self._page):
            if resource:
                resource.close()

    def get_diagnostic_status(self) -> NodeStatus:
        is_ready = not self.options.refbox or self._referee.team_id is not None
        return OK if is_ready else WARN, self._describe_link(), {"page": self._page.url}

    def _restore_state(self) -> None:
        """Resume after a crash, so that the team neither changes ends nor starts moving."""
        initial = self.options.goal_attacked, Ends(), False
        goal, ends, is_stopped = self._state_file.read(initial, initial, _SAVED_STATE_MAX_AGE_S)
        if goal == self.options.goal_attacked:
            self._referee.ends, self._is_stopped_by_operator = ends, is_stopped

    def _save_state(self) -> None:
        state = self.options.goal_attacked, self._referee.ends, self._is_stopped_by_operator
        self._state_file.write(state)

    def _describe_link(self) -> str:
        if not self.options.refbox:
            return "not used"
        address = f"{self.options.refbox_host}:{self.options.refbox_port}"
        if not self._link.is_connected:
            return f"no link to {address}: {self._link.reason}"
        if self._referee.team_id is None:
            return f"connected to {address}; waiting for its operator to accept"
        return f"connected to {address} as {self._referee.team_id}"

    def _poll_link(self, client: RefBoxClient) -> None:
        for event in client.pop_events():
            previous_link, now = self._describe_link(), time.monotonic()
            match event:
                case MalformedFrame(reason):
                    self.health.record_drop("the RefBox link", reason)
                    continue
                case RefBoxCommand(command, target_team, robot_id):
                    self._referee.handle_command(command, target_team, now, robot_id)
                    self.get_logger().info(self._referee.last_command)
                case LinkChange(is_connected):
                    self._link = event
                    if not is_connected:
                        self._referee.handle_disconnection(now)
            # Saved first, so that a restart never takes back the ends that the robots have heard.
            self._save_state()
            self._publish_game_state()
            if (link := self._describe_link()) != previous_link:
                self.get_logger().info(link)

    def _get_game_state(self) -> GameState:
        state = self._referee.get_game_state(time.monotonic(), self.get_clock().now().nanoseconds)
        state = state._replace(team_color=self.options.team_color)
        if not self.options.refbox:
            state = state._replace(playing=True, phase="")
        if self._is_stopped_by_operator or self.finished:
            state = state._replace(playing=False, phase="stopped", restart="", restart_team="")
        return state

    def _publish_game_state(self) -> GameState:
        message = ENCODER.encode_record(game_state := self._get_game_state())
        for publisher in self._game_state_publishers:
            publisher.publish(message)
        return game_state

    def _publish_state(self) -> None:
        game_state, team_name = self._publish_game_state(), self.options.team_name
        reports = self._monitor.list_reports(time.monotonic())
        if self._client and self._referee.team_id is not None:
            content = build_world_state(team_name, game_state, reports, self.settings.robot.radius)
            self._client.send_frame(encode_frame(content))
        self._page.state = build_page_state(
            self.settings.field,
            game_state,
            reports,
            team=team_name,
            link=self._describe_link(),
            command=self._referee.last_command,
            operator="has stopped the team" if self._is_stopped_by_operator else "no team stop",
        )

    def _on_telemetry(self, robot_name: str, data: bytes) -> None:
        telemetry = deserialize_record(Telemetry, data)
        self._monitor.handle_telemetry(robot_name, telemetry, time.monotonic())

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            problem = "" if status.level == OK else status.message
            self._monitor.handle_diagnostic(status.name, problem, time.monotonic())

    def _handle_enable_team(self, request: Any) -> str:
        # The heartbeat also stops a robot that does not answer this request.
        self._is_stopped_by_operator = not request.data
        return self._switch.set_enabled(request.data)

    def _handle_swap_ends(self, _: Any) -> str:
        if self._get_game_state().playing:
            raise InputError("the team is playing; swap ends while it is stopped")
        self._referee.swap_ends()
        self._save_state()
        return f"the team attacks {self._publish_game_state().goal_attacked}"


NODE = BaseStationNode

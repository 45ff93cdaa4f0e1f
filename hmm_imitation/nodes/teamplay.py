"""The `teamplay` node."""

from functools import cached_property, partial
from typing import Any

from hmm_imitation.messages import deserialize_record, serialize_record
from hmm_imitation.nodes.runtime import markers, topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.options import TeamplayOptions, parse_optional_path
from hmm_imitation.nodes.runtime.parameters import SettingsValidator
from hmm_imitation.nodes.runtime.telemetry import TelemetryPublisher
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.recordings.teams import load_team
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.stage import Teamplay, validate_tactic_names
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Announcement, DriveState, Play, Views


class TeamplayNode(BaseNode[TeamplayOptions]):
    """Converts `views` to `play`, and exchanges `announcements` with the teammates."""

    NAME = "teamplay"
    SECTIONS = ("field", "robot", "teamplay")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        try:
            self._stage = Teamplay(self.settings, self._model)
        except InputError as error:
            raise InputError(f"{self.options.team}: {error}") from None
        # In lockstep the simulator waits for any compilation, and an attack needs no match kernel.
        if not self.lockstep:
            self._stage.warm_up()
        self._play_publisher = self.create_record_publisher(topics.PLAY)
        self._announcement_publisher = self.create_topic_publisher(topics.ANNOUNCEMENTS, depth=1)
        self._marker_publisher = markers.MarkerPublisher(self)
        self._telemetry_publisher = TelemetryPublisher(self)
        self._current_play = self._chosen_behavior = ""

    @cached_property
    def _model(self) -> TeamModel | None:
        path = parse_optional_path(self.options.team)
        return load_team(path) if path else None

    def create_settings_validator(self) -> SettingsValidator:
        return partial(validate_tactic_names, self._model)

    def connect_topics(self) -> None:
        self.subscribe_records(topics.VIEWS, Views, self._on_views)
        self.subscribe_records(topics.DRIVE_STATE, DriveState, self._on_drive_state)
        self.subscribe_topic(topics.ANNOUNCEMENTS, self._on_announcement, depth=10, raw=True)
        self.subscribe_topic(topics.CHOSEN_BEHAVIOR, self._on_chosen_behavior)
        self.subscribe_game_state(self._stage.handle_game_state)
        self.subscribe_resets()

    def apply_parameters(self) -> None:
        self._stage.apply_settings(self.settings)

    def reset(self) -> None:
        self._stage.reset()

    def get_diagnostic_status(self) -> NodeStatus:
        return self.get_input_status(
            topics.VIEWS, {"team": self.options.team or "none", "play": self._current_play}
        )

    def _on_views(self, views: Views) -> None:
        play = self._stage.step(views)
        if self._chosen_behavior:
            # `behavior` ignores the team model's play, so neither the topic nor a bag may show it.
            play = Play(views.stamp, f"chosen by hand: {self._chosen_behavior}", "", views)
        announcement, self._current_play = self._stage.announcement, play.play
        self._play_publisher.publish_record(play)
        if announcement:
            self._announcement_publisher.publish(serialize_record(announcement))
        self._marker_publisher.publish_markers(markers.draw_play, play)
        self._telemetry_publisher.publish_play(play, self._chosen_behavior)

    def _on_drive_state(self, drive_state: DriveState) -> None:
        self._stage.handle_drive_state(drive_state)
        self._telemetry_publisher.drive_state = drive_state

    def _on_chosen_behavior(self, message: Any) -> None:
        self._chosen_behavior = message.data

    def _on_announcement(self, data: bytes) -> None:
        self._stage.handle_announcement(deserialize_record(Announcement, data))


NODE = TeamplayNode

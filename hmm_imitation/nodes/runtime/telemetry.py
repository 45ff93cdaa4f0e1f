"""Publishes a robot's `telemetry` for the base station."""

from typing import Any

from hmm_imitation.messages import serialize_record
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode
from hmm_imitation.world.records import DriveState, Play, Telemetry
from hmm_imitation.world.stamps import to_stamp

_MIN_PERIOD_NS = to_stamp(0.09)
"""Less than 0.1 s, so that jitter does not skip the third frame of a 30 Hz camera."""
_DRIVE_STATE_TIMEOUT_NS = to_stamp(1.0)


class TelemetryPublisher:
    """Summarises a play, with the latest `drive_state`, while the topic has a subscriber."""

    def __init__(self, node: BaseNode[Any]) -> None:
        self.drive_state: DriveState | None = None
        self._node, self._last_stamp = node, -_MIN_PERIOD_NS
        self._publisher = node.create_topic_publisher(topics.TELEMETRY, depth=1)

    def publish_play(self, play: Play, chosen_behavior: str) -> None:
        """Publish, unless the previous message is more recent than `_MIN_PERIOD_NS`."""
        if abs(play.stamp - self._last_stamp) < _MIN_PERIOD_NS:
            return
        self._last_stamp = play.stamp
        if not self._publisher.get_subscription_count():
            return
        settings, views = self._node.settings, play.views
        telemetry = Telemetry(
            play.stamp,
            settings.robot.number,
            views.status,
            views.own.ball if views.own else None,
            play.station,
            views.obstacles,
            play.role,
            play.play,
            play.tactic,
            chosen_behavior or play.module,
            self._get_stop_reason(play.stamp),
        )
        self._publisher.publish(serialize_record(telemetry, settings.ros.base_frame))

    def _get_stop_reason(self, stamp: int) -> str:
        state = self.drive_state
        if state and (state.stopped or abs(stamp - state.stamp) <= _DRIVE_STATE_TIMEOUT_NS):
            return state.stopped
        return "drive is silent or not running"

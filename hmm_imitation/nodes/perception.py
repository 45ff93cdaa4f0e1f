"""The `perception` node."""

from collections import deque
from typing import Any

from hmm_imitation.messages import decode_message, get_header_stamp
from hmm_imitation.messages.camera_info import decode_lens, decode_readout
from hmm_imitation.messages.initial_pose import decode_initial_pose
from hmm_imitation.messages.raw_image import deserialize_image
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.conversion import create_image_message, decode_frame
from hmm_imitation.nodes.runtime.health import ERROR, OK, WARN
from hmm_imitation.nodes.runtime.options import NO_CAMERA_MESSAGE, Options, parse_optional_path
from hmm_imitation.nodes.runtime.pose_store import PoseStore
from hmm_imitation.nodes.runtime.transport import (
    Callback,
    IntraProcessBus,
    create_fallback_policy,
    select_latched_qos,
    select_reliable_qos,
    select_sensor_qos,
)
from hmm_imitation.perception.overlay import draw_tracks
from hmm_imitation.perception.stage import Perception
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.world.camera import Camera, create_simulated_camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import CameraIntrinsics
from hmm_imitation.world.records import Odometry, Percepts
from hmm_imitation.world.stamps import is_late


class PerceptionNode(BaseNode[Options]):
    """Converts frames and odometry to `percepts`. The only node that synchronizes
    topics by stamp.
    """

    NAME = "perception"
    SECTIONS = ("field", "robot", "perception", "ros")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        pose_path = self.get_state_path("pose.json")
        self._pose_store = PoseStore(pose_path, self.settings) if pose_path else None
        self._calibration = self._load_camera()
        self._stage = Perception(
            self.settings, self._calibration, self._pose_store.memory if self._pose_store else None
        )
        self._stage.warm_up()
        self._percepts_publisher = self.create_record_publisher(topics.PERCEPTS)
        self._debug_image_publisher = self.create_topic_publisher(topics.DEBUG_IMAGE, depth=1)
        self._odometry_history: deque[Odometry] = deque(maxlen=50)
        self._ball_held: bool | None = None
        self._front_lens: CameraIntrinsics | None = None
        self._pending_image: Any = None
        self._last_percepts: Percepts | None = None
        self._awaits_initial_pose = self.lockstep and self.settings.field.is_symmetric

    def connect_topics(self) -> None:
        self._subscribe_camera(
            topics.IMAGE, topics.COMPRESSED_IMAGE, self._on_image, latch_in_lockstep=True
        )
        self._subscribe_camera(
            topics.FRONT_IMAGE,
            topics.FRONT_COMPRESSED_IMAGE,
            self._on_front_image,
            latch_in_lockstep=False,
        )
        self.subscribe_topic(
            topics.ODOM, self._on_odometry, select_sensor_qos, latch_in_lockstep=True, depth=10
        )
        self.subscribe_topic(topics.BALL_HELD, self._on_ball_held)
        # A latched pose may be outdated, so it is accepted only in lockstep.
        self.subscribe_topic(
            topics.INITIALPOSE, self._on_initial_pose, latch_in_lockstep=self._awaits_initial_pose
        )
        for policy in (select_reliable_qos, select_latched_qos):
            self.subscribe_topic(topics.FRONT_INFO, self._on_camera_info, policy)
            self.subscribe_topic(topics.CAMERA_INFO, self._apply_readout, policy)
        self.subscribe_game_state(self._stage.set_game_state)
        self.subscribe_resets()
        self.create_steady_timer(0.5, self._expire_ball_sensor)

    def reset(self) -> None:
        self._stage.reset()

    def close(self) -> None:
        if self._pose_store and self.interrupted:
            self._pose_store.remove_file()

    def get_diagnostic_status(self) -> NodeStatus:
        if not any(
            self.health.is_receiving(topic.name)
            for topic in (topics.IMAGE, topics.COMPRESSED_IMAGE)
        ):
            return (OK if self.options.source == "replay" else ERROR), "no frames arrive", {}
        if self._last_percepts is None:
            return ERROR, "no frame could be used", {}
        status = self._last_percepts.status
        details: dict[str, object] = {
            "tracks": ", ".join(track.kind for track in self._last_percepts.tracks),
            "pose": " ".join(f"{coordinate:.2f}" for coordinate in status.pose or ()),
        }
        for has_problem, problem in (
            (status.frozen, "the camera is frozen: consecutive frames are identical"),
            (status.odometry is None, "no odometry near the frames' stamps"),
            (not status.calibrated, "the camera's distances or orientation are not calibrated"),
            (status.pose is None, "lost; publish initialpose"),
        ):
            if has_problem:
                return WARN, problem, details
        return OK, "running", details

    def _load_camera(self) -> Camera:
        if path := parse_optional_path(self.settings.ros.camera):
            return load_camera(path)
        if self.options.source == "hardware":
            raise InputError(NO_CAMERA_MESSAGE)
        # In a replay without a camera file the player publishes no frames, so this camera is
        # unused.
        return create_simulated_camera(
            self.settings.sim.image_width, self.settings.sim.image_height
        )

    def _subscribe_camera(
        self,
        raw_topic: topics.Topic,
        compressed_topic: topics.Topic,
        callback: Callback,
        latch_in_lockstep: bool,
    ) -> None:
        self.subscribe_topic(
            raw_topic,
            lambda data: callback(deserialize_image(data)),
            select_sensor_qos,
            latch_in_lockstep,
            raw=True,
        )
        self.subscribe_topic(
            compressed_topic, callback, create_fallback_policy(self, raw_topic), latch_in_lockstep
        )

    def _on_image(self, message: Any) -> None:
        if self._last_percepts and is_late(self._last_percepts.stamp, get_header_stamp(message)):
            raise InputError("the frame is stamped before the previous one")
        self._pending_image = message
        self._process_pending_image()

    def _on_odometry(self, message: Any) -> None:
        odometry = decode_message(Odometry, message)
        if self._odometry_history and odometry.stamp < self._odometry_history[-1].stamp:
            if is_late(self._odometry_history[-1].stamp, odometry.stamp):
                return
            self._odometry_history.clear()
        self._odometry_history.append(odometry)
        self._process_pending_image()

    def _on_ball_held(self, message: Any) -> None:
        self._ball_held = message.data

    def _on_initial_pose(self, message: Any) -> None:
        self._stage.set_pose(
            decode_initial_pose(message, self.settings),
            self._odometry_history[-1] if self._odometry_history else None,
        )
        if self._pose_store:
            self._pose_store.save_if_due()
        self._awaits_initial_pose = False
        self._process_pending_image()

    def _on_camera_info(self, info: Any) -> None:
        self._front_lens = decode_lens(info)

    def _apply_readout(self, info: Any) -> None:
        self._stage.set_camera(self._calibration.apply_readout(decode_readout(info)))

    def _on_front_image(self, message: Any) -> None:
        if self._front_lens is None:
            raise InputError(f"no message received on {topics.FRONT_INFO.name} yet")
        self._stage.process_front_frame(decode_frame(message), self._front_lens)

    def _expire_ball_sensor(self) -> None:
        """Clear `ball_held` if it has no publisher. There is no timeout: a sensor may publish on
        change.
        """
        name = self.resolve_topic_name(topics.BALL_HELD.name)
        if not self.count_publishers(name):
            self._ball_held = None

    def _process_pending_image(self) -> None:
        if self._pending_image is None:
            return
        stamp = get_header_stamp(self._pending_image)
        odometry = min(
            self._odometry_history, key=lambda sample: abs(sample.stamp - stamp), default=None
        )
        # Arrival order across topics varies, so lockstep waits for the odometry with the same
        # stamp.
        if self.lockstep and (
            self._awaits_initial_pose or odometry is None or odometry.stamp != stamp
        ):
            return
        message, self._pending_image = self._pending_image, None
        frame = decode_frame(message)
        self._last_percepts = self._stage.step(frame, odometry, self._ball_held)
        self._percepts_publisher.publish_record(self._last_percepts)
        if self._pose_store and self._last_percepts.status.odometry:
            self._pose_store.save_if_due()
        if self._debug_image_publisher.get_subscription_count():
            annotated_frame = frame._replace(image=draw_tracks(frame.image, self._last_percepts))
            self._debug_image_publisher.publish(
                create_image_message(annotated_frame, message.header.frame_id)
            )


NODE = PerceptionNode

"""Camera frames of a bag, synchronized with the other inputs of `perception`."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.messages import MESSAGE_TYPES, decode_message, get_header_stamp
from hmm_imitation.messages.camera_info import CAMERA_INFO_TYPE, decode_lens, decode_readout
from hmm_imitation.messages.image_codecs import decode_compressed_image, decode_image
from hmm_imitation.messages.initial_pose import decode_initial_pose
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.storage.base import SerializedMessage
from hmm_imitation.recordings.bag.topics import (
    COMPRESSED_IMAGE_TYPE,
    IMAGE_TYPES,
    RAW_IMAGE_TYPE,
    find_sibling_topic,
    get_namespace,
    report_malformed_message,
)
from hmm_imitation.recordings.batching import map_in_threads, prefetch_batches
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import CameraIntrinsics, SensorReadout
from hmm_imitation.world.records import Frame, GameState, Odometry, Pose
from hmm_imitation.world.stamps import drop_late_frames

_AUXILIARY_TOPICS = {
    "odom": MESSAGE_TYPES[Odometry],
    "ball_held": "std_msgs/msg/Bool",
    "game_state": MESSAGE_TYPES[GameState],
    "initialpose": "geometry_msgs/msg/PoseWithCovarianceStamped",
}
_CAMERA_INFO_DECODERS = {"camera_info": decode_readout, "front/camera_info": decode_lens}
_FRONT_IMAGE = "front/image_raw"
_DECODED_ON_USE = (_FRONT_IMAGE, "initialpose")
_LOOKAHEAD_FRAME_COUNT = 8
"""Frames buffered so that late odometry can still be matched."""
_READ_BATCH_SIZE = 16
_DECODE_BATCH_SIZE = 4
"""The images of a larger batch leave the CPU cache, and the allocator unmaps their pages."""
_ODOMETRY_BUFFER_SIZE = 4000


class FrontFrame(NamedTuple):
    """A message of the front camera, decoded only when it is used."""

    bag: BagReader
    entry: SerializedMessage
    lens: CameraIntrinsics

    def decode_into(self, consume: Callable[[Frame, CameraIntrinsics], None]) -> None:
        """Call `consume` with the frame and `lens`; an `InputError` becomes a bag note."""
        try:
            message = self.bag.decode_message(self.entry)
            image = _get_pixel_decoder(self.bag, self.entry.topic)(message)
            consume(Frame(get_header_stamp(message) or self.entry.stamp, image), self.lens)
        except InputError as error:
            report_malformed_message(self.bag, self.entry, error)


class PoseMessage(NamedTuple):
    """An `initialpose` message, decoded on use because its `frame_id` depends on the settings."""

    bag: BagReader
    entry: SerializedMessage

    def decode_into(self, consume: Callable[[Pose], None], settings: Settings) -> None:
        """Call `consume` with the field pose; an `InputError` becomes a bag note."""
        try:
            consume(decode_initial_pose(self.bag.decode_message(self.entry), settings))
        except InputError as error:
            report_malformed_message(self.bag, self.entry, error)


class SensorFrame(NamedTuple):
    """A frame with the nearest odometry, and the latest ball sensor reading and sensor readout.

    `game`, `pose` and `front` are set only on the first frame after their message.
    """

    frame: Frame
    odometry: Odometry | None = None
    ball_held: bool | None = None
    game: GameState | None = None
    pose: PoseMessage | None = None
    readout: SensorReadout | None = None
    front: FrontFrame | None = None


class _PendingFrame(NamedTuple):
    """An image message, with the auxiliary records received since the previous one."""

    entry: SerializedMessage
    stamp: int
    message: Any
    auxiliary: dict[str, Any]


def iter_sensor_frames(
    bag: BagReader, topic: str, check_stamps: bool = True
) -> Iterator[SensorFrame]:
    """Yield the frames on `topic`. Corrupt frames are skipped and reported in `bag.notes`.

    Args:
        bag: Bag to read.
        topic: Raw or compressed image topic.
        check_stamps: Also skip frames with a late or repeated stamp.

    Raises:
        InputError: If no frame can be decoded.
    """
    odometry_buffer: deque[Odometry] = deque(maxlen=_ODOMETRY_BUFFER_SIZE)
    auxiliary_names = _find_auxiliary_topics(bag, topic)
    latest_auxiliary = _read_first_camera_infos(bag, auxiliary_names)
    last_error, has_frame = None, False
    frames = prefetch_batches(
        _read_frames(bag, topic, auxiliary_names, odometry_buffer), _READ_BATCH_SIZE
    )
    if check_stamps:
        frames = _drop_late_pending_frames(bag, topic, frames)
    for (entry, stamp, _, auxiliary), image in _decode_frames(bag, topic, frames):
        latest_auxiliary |= auxiliary
        if isinstance(image, InputError):
            report_malformed_message(bag, entry, image)
            last_error = image
            continue
        has_frame = True
        game, pose_entry = (
            latest_auxiliary.pop("game_state", None),
            latest_auxiliary.pop("initialpose", None),
        )
        pose = PoseMessage(bag, pose_entry) if pose_entry else None
        front_entry, lens = (
            latest_auxiliary.pop(_FRONT_IMAGE, None),
            latest_auxiliary.get("front/camera_info"),
        )
        front = FrontFrame(bag, front_entry, lens) if front_entry and lens else None
        ball_held, readout = latest_auxiliary.get("ball_held"), latest_auxiliary.get("camera_info")
        yield SensorFrame(
            Frame(stamp, image),
            _find_nearest_odometry(odometry_buffer, stamp),
            ball_held,
            game,
            pose,
            readout,
            front,
        )
    if not has_frame:
        raise InputError(f"{bag.path}: {topic}: {last_error or 'has no decodable frame'}")


def _decode_frames(
    bag: BagReader, topic: str, frames: Iterator[_PendingFrame]
) -> Iterator[tuple[_PendingFrame, NDArray[np.uint8] | InputError]]:
    """Yield each of `frames` with its image, or with the error that decoding it raised."""
    decode_pixels = _get_pixel_decoder(bag, topic)

    def decode_frame(frame: _PendingFrame) -> tuple[_PendingFrame, NDArray[np.uint8] | InputError]:
        try:
            return frame, decode_pixels(frame.message)
        except InputError as error:
            return frame, error

    return map_in_threads(decode_frame, frames, _DECODE_BATCH_SIZE)


def _drop_late_pending_frames(
    bag: BagReader, topic: str, frames: Iterator[_PendingFrame]
) -> Iterator[_PendingFrame]:
    """Apply `drop_late_frames`; a dropped frame's auxiliary records move to the next frame."""
    queued_records: deque[dict[str, Any]] = deque()

    def enqueue_records(frame: _PendingFrame) -> _PendingFrame:
        queued_records.append(frame.auxiliary)
        return frame

    queued, source = map(enqueue_records, frames), f"{bag.path}: {topic}"
    for frame in drop_late_frames(queued, lambda frame: frame.stamp, source, bag.notes):
        dropped_records: dict[str, Any] = {}
        while (auxiliary := queued_records.popleft()) is not frame.auxiliary:
            dropped_records |= auxiliary
        yield frame._replace(auxiliary=dropped_records | auxiliary) if dropped_records else frame


def _find_auxiliary_topics(bag: BagReader, topic: str) -> dict[str, str]:
    """Map each topic that accompanies the frames on `topic` to the name that perception uses."""
    auxiliary_names = {
        sibling: name
        for name, type_name in _AUXILIARY_TOPICS.items()
        if (sibling := find_sibling_topic(bag, topic, name, type_name))
    }
    odometry_topics = [
        name
        for name, topic_info in bag.topics.items()
        if topic_info.type == _AUXILIARY_TOPICS["odom"]
    ]
    cameras = {
        name.removesuffix("/compressed")
        for name, topic_info in bag.topics.items()
        if topic_info.type in IMAGE_TYPES
    }
    if len(odometry_topics) == len(cameras) == 1:
        auxiliary_names[odometry_topics[0]] = "odom"
    namespace = get_namespace(topic)
    # A camera_info in another namespace describes another camera.
    info_topic = find_sibling_topic(bag, topic, "camera_info", CAMERA_INFO_TYPE)
    if info_topic and get_namespace(info_topic) == namespace:
        auxiliary_names[info_topic] = "camera_info"
    front_info = find_sibling_topic(bag, topic, "front/camera_info", CAMERA_INFO_TYPE)
    front_image = find_sibling_topic(
        bag, topic, _FRONT_IMAGE, RAW_IMAGE_TYPE
    ) or find_sibling_topic(bag, topic, f"{_FRONT_IMAGE}/compressed", COMPRESSED_IMAGE_TYPE)
    if front_info and front_image and get_namespace(front_image) != namespace:
        auxiliary_names |= {front_info: "front/camera_info", front_image: _FRONT_IMAGE}
    return auxiliary_names


def _read_first_camera_infos(bag: BagReader, auxiliary_names: dict[str, str]) -> dict[str, Any]:
    """Return each camera's first valid camera_info, which also applies to earlier frames."""
    infos = {}
    for topic, name in auxiliary_names.items():
        for entry in bag.read([topic]) if name in _CAMERA_INFO_DECODERS else ():
            try:
                infos[name] = _decode_auxiliary(name, bag.decode_message(entry))
                break
            except InputError as error:
                report_malformed_message(bag, entry, error)
    return infos


def _read_frames(
    bag: BagReader, topic: str, auxiliary_names: dict[str, str], odometry_buffer: deque[Odometry]
) -> Iterator[_PendingFrame]:
    """Yield the image messages on `topic`, and append odometry to `odometry_buffer`."""
    pending: deque[_PendingFrame] = deque()
    auxiliary: dict[str, Any] = {}
    for entry in bag.read([topic, *auxiliary_names]):
        try:
            name = auxiliary_names.get(entry.topic, "")
            message: Any = entry if name in _DECODED_ON_USE else bag.decode_message(entry)
            if entry.topic == topic:
                # Some camera drivers leave the header empty.
                stamp = get_header_stamp(message) or entry.stamp
                pending.append(_PendingFrame(entry, stamp, message, auxiliary))
                auxiliary = {}
            elif name == "odom":
                odometry_buffer.append(decode_message(Odometry, message))
            else:
                # A message recorded at the same time as the last frame belongs to that frame.
                is_simultaneous = pending and entry.stamp <= pending[-1].entry.stamp
                records = pending[-1].auxiliary if is_simultaneous else auxiliary
                records[name] = _decode_auxiliary(name, message)
        except InputError as error:
            report_malformed_message(bag, entry, error)
        if len(pending) > _LOOKAHEAD_FRAME_COUNT:
            yield pending.popleft()
    yield from pending


def _decode_auxiliary(name: str, message: Any) -> object:
    if name in _DECODED_ON_USE:
        return message
    if name in _CAMERA_INFO_DECODERS:
        return _CAMERA_INFO_DECODERS[name](message)
    if name == "ball_held":
        return bool(message.data)
    return decode_message(GameState, message)


def _find_nearest_odometry(odometry_buffer: deque[Odometry], stamp: int) -> Odometry | None:
    """Return the sample nearest to `stamp`, and drop older ones from `odometry_buffer`."""
    while len(odometry_buffer) > 1 and (
        odometry_buffer[1].stamp <= stamp < odometry_buffer[0].stamp  # the clock jumped backwards
        or abs(odometry_buffer[1].stamp - stamp) <= abs(odometry_buffer[0].stamp - stamp)
    ):
        odometry_buffer.popleft()
    return odometry_buffer[0] if odometry_buffer else None


def _get_pixel_decoder(bag: BagReader, topic: str) -> Callable[[Any], NDArray[np.uint8]]:
    return (
        _decode_compressed_message
        if bag.topics[topic].type == COMPRESSED_IMAGE_TYPE
        else _decode_raw_message
    )


def _decode_compressed_message(message: Any) -> NDArray[np.uint8]:
    return decode_compressed_image(message.data, message.format)


def _decode_raw_message(message: Any) -> NDArray[np.uint8]:
    return decode_image(message.encoding, message.width, message.height, message.step, message.data)

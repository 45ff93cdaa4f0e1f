"""RPC server for Gazebo's Python bindings, run as a script by the interpreter that has them.

It imports nothing from this package, so Gazebo need not match the Python, protobuf or C++ runtime
of ROS. Usage: `relay.py SOCKET (controls | sensors) MODEL...`. It receives `(method, arguments)` on
the Unix socket and replies with `(result, error)`.

The two roles are separate processes because a service request holds the GIL while it waits. An
incoming sensor message would then block the only thread that can deliver the reply.
"""

import sys
import threading
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Client
from typing import Any

_WORLD = "/world/field"
_REQUEST_TIMEOUT_MS = 60_000
# Gazebo Harmonic and Ionic have version numbers in their module names.
_TRANSPORT, _MESSAGES = next(
    (
        (f"gz.transport{transport}", f"gz.msgs{messages}")
        for transport, messages in (("13", "10"), ("14", "11"))
        if find_spec(f"gz.transport{transport}")
    ),
    ("gz.transport", "gz.msgs"),
)
transport = import_module(_TRANSPORT)
Boolean = import_module(f"{_MESSAGES}.boolean_pb2").Boolean
Empty = import_module(f"{_MESSAGES}.empty_pb2").Empty
Entity = import_module(f"{_MESSAGES}.entity_pb2").Entity
EntityWrench = import_module(f"{_MESSAGES}.entity_wrench_pb2").EntityWrench
Image = import_module(f"{_MESSAGES}.image_pb2").Image
Pose = import_module(f"{_MESSAGES}.pose_pb2").Pose
Twist = import_module(f"{_MESSAGES}.twist_pb2").Twist
WorldControl = import_module(f"{_MESSAGES}.world_control_pb2").WorldControl


class ControlRelay:
    """Sets poses and velocities in the paused world, and steps it."""

    def __init__(self, robots: Sequence[str]) -> None:
        self._node = transport.Node()
        self._twist_publishers = {
            name: self._node.advertise(f"/{name}/wheels", Twist) for name in robots
        }
        self._wrench_publisher = self._node.advertise(f"{_WORLD}/wrench", EntityWrench)
        self._terminator_publisher = self._node.advertise("/commands/sent", Empty)

    def is_ready(self) -> bool:
        """Return whether Gazebo has loaded the world and subscribed to all command topics."""
        return all(
            publisher.has_connections()
            for publisher in (self._wrench_publisher, *self._twist_publishers.values())
        )

    def set_pose(self, name: str, position: Sequence[float], quaternion: Sequence[float]) -> None:
        """Set the pose of model `name` at the next step. `quaternion` is `(x, y, z, w)`."""
        position_fields, orientation = _to_fields("xyz", position), _to_fields("xyzw", quaternion)
        self._call_service(
            "set_pose", Pose(name=name, position=position_fields, orientation=orientation)
        )

    def send_commands(self, twists: dict[str, Sequence[float]], wrench: Sequence[float]) -> None:
        """Publish the models' `twists` and the ball's `wrench`, which lasts one physics step.

        A service request can overtake topics, but the topics of one process stay in order. A
        terminator therefore follows, which the world acknowledges to `SensorRelay`.
        """
        for name, twist in twists.items():
            message = Twist(
                linear=_to_fields("xyz", twist[:3]), angular=_to_fields("xyz", twist[3:])
            )
            self._twist_publishers[name].publish(message)
        wrench_fields = {
            "force": _to_fields("xyz", wrench[:3]),
            "torque": _to_fields("xyz", wrench[3:]),
        }
        self._wrench_publisher.publish(
            EntityWrench(entity=Entity(name="ball", type="MODEL"), wrench=wrench_fields)
        )
        self._terminator_publisher.publish(Empty())

    def step(self, step_count: int) -> None:
        """Start `step_count` physics steps."""
        self._call_service("control", WorldControl(pause=True, multi_step=step_count))

    def _call_service(self, service: str, request: Any) -> None:
        succeeded, _ = self._node.request(
            f"{_WORLD}/{service}", request, type(request), Boolean, _REQUEST_TIMEOUT_MS
        )
        if not succeeded:
            raise TimeoutError(f"service {service} did not respond within {_REQUEST_TIMEOUT_MS} ms")


class SensorRelay:
    """Buffers the latest poses and images. Stamps are nanoseconds of simulation time."""

    def __init__(self, robots: Sequence[str]) -> None:
        self._node = transport.Node()
        self._message_arrived = threading.Condition()
        self._poses: dict[str, deque[Any]] = {name: deque(maxlen=2) for name in ("ball", *robots)}
        self._images: dict[str, deque[Any]] = {}
        for name, buffer in self._poses.items():
            self._subscribe_topic(Pose, f"/model/{name}/pose", buffer)
        self._acknowledgements: deque[Any] = deque(maxlen=1)
        self._subscribe_topic(Boolean, "/commands/received", self._acknowledgements)

    def pop_acknowledgement(self, timeout_s: float) -> bool | None:
        """Consume the acknowledgement of `send_commands`, or return None after `timeout_s`."""
        with self._message_arrived:
            if not self._message_arrived.wait_for(lambda: self._acknowledgements, timeout_s):
                return None
            return bool(self._acknowledgements.pop().data)

    def set_enabled_cameras(self, robots: Sequence[str]) -> None:
        """Subscribe to exactly the cameras of `robots`. Gazebo renders only subscribed cameras."""
        for name in set(self._images) - set(robots):
            self._node.unsubscribe(f"/{name}/image_raw")
            del self._images[name]
        for name in set(robots) - set(self._images):
            self._images[name] = deque(maxlen=1)
            self._subscribe_topic(Image, f"/{name}/image_raw", self._images[name])

    def get_poses(self, stamp: int, timeout_s: float) -> dict[str, list[tuple[float, ...]]] | None:
        """Return each model's poses in the last two steps up to `stamp`, or None after
        `timeout_s`.
        """
        if not self._wait_for_stamp(list(self._poses.values()), stamp, timeout_s):
            return None
        return {
            name: [_flatten_pose(pose) for pose in poses] for name, poses in self._poses.items()
        }

    def get_image(self, name: str, stamp: int, timeout_s: float) -> bytes | None:
        """Return the RGB bytes of the image of robot `name` at `stamp`, or None after
        `timeout_s`.
        """
        buffer = self._images[name]
        return bytes(buffer[-1].data) if self._wait_for_stamp([buffer], stamp, timeout_s) else None

    def _subscribe_topic(self, message_type: Any, topic: str, buffer: deque[Any]) -> None:
        def store_message(message: Any) -> None:
            with self._message_arrived:
                buffer.append(message)
                self._message_arrived.notify()

        self._node.subscribe(message_type, topic, store_message)

    def _wait_for_stamp(self, queues: list[deque[Any]], stamp: int, timeout_s: float) -> bool:
        with self._message_arrived:
            return self._message_arrived.wait_for(
                lambda: all(queue and _get_stamp(queue[-1]) >= stamp for queue in queues), timeout_s
            )


def _to_fields(names: str, values: Sequence[float]) -> dict[str, float]:
    return dict(zip(names, values, strict=True))


def _get_stamp(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nsec)


def _flatten_pose(pose: Any) -> tuple[float, ...]:
    position, orientation = pose.position, pose.orientation
    return (
        position.x,
        position.y,
        position.z,
        orientation.x,
        orientation.y,
        orientation.z,
        orientation.w,
    )


def main() -> None:
    """Serve requests until the peer closes the connection."""
    address, role, *robots = sys.argv[1:]
    relay = ControlRelay(robots) if role == "controls" else SensorRelay(robots)
    connection = Client(address)
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((getattr(relay, method)(*arguments), ""))
        except TimeoutError as error:
            connection.send((None, str(error)))


if __name__ == "__main__":
    main()

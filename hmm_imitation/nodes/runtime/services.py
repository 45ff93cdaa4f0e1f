"""Services whose response has the fields `success` and `message`."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from hmm_imitation.nodes.runtime.conversion import get_interface_class
from hmm_imitation.nodes.runtime.topics import Service
from hmm_imitation.world.errors import InputError

ServiceHandler = Callable[[Any], str]
"""Maps a request to the response message, or rejects it by raising `InputError`."""


def register_service(node: Node, service: Service, handler: ServiceHandler) -> None:
    """Create a service on `node`. `handler` runs in the node's thread, so it must not block."""

    def handle_request(request: Any, response: Any) -> Any:
        try:
            response.message, response.success = handler(request), True
        except (InputError, OSError) as error:
            response.message, response.success = str(error), False
        return response

    node.create_service(get_interface_class(service.type), service.name, handle_request)


class ThreadedService:
    """Service that runs in a separate thread, so that a slow handler does not block control.

    It has its own node, because rclpy cannot defer a response and an executor spins whole nodes.
    """

    def __init__(self, owner: Node, service: Service, handler: ServiceHandler) -> None:
        name = f"{owner.get_name()}_{service.name}"
        remap_arguments = ["--ros-args", "-r", f"__node:={name}"]
        self._node = Node(name, cli_args=remap_arguments, start_parameter_services=False)
        self._node.set_parameters([Parameter("use_sim_time", value=False)])
        register_service(self._node, service, handler)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._spin_executor, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Wait for the current request to complete, then destroy the service."""
        self._closed.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _spin_executor(self) -> None:
        while not self._closed.is_set():
            self._executor.spin_once(5.0)

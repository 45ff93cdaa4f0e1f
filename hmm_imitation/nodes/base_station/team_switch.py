"""Calls `enable` on every robot at once."""

import time
from collections.abc import Sequence
from typing import Any

from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import get_interface_class
from hmm_imitation.world.errors import InputError

_POLL_PERIOD_S = 0.01


class TeamSwitch:
    """Clients of the robots' `enable` services, on `node`."""

    def __init__(self, node: Any, robot_names: Sequence[str], timeout_s: float) -> None:
        self._service_class, self._timeout_s = get_interface_class(topics.ENABLE.type), timeout_s
        self._clients = {
            name: node.create_client(self._service_class, f"/{name}/{topics.ENABLE.name}")
            for name in robot_names
        }

    def set_enabled(self, enabled: bool) -> str:
        """Send the request and wait for the responses. Another thread must spin the node.

        Returns:
            Each robot's response.

        Raises:
            InputError: With the same text, if a robot refused or did not answer in time.
        """
        futures: dict[str, Any] = {}
        deadline = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline:
            for name, client in self._clients.items():
                if name not in futures and client.service_is_ready():
                    futures[name] = client.call_async(self._service_class.Request(data=enabled))
            if sum(future.done() for future in futures.values()) == len(self._clients):
                break
            time.sleep(_POLL_PERIOD_S)
        responses = {name: future.result() for name, future in futures.items() if future.done()}
        for name in futures.keys() - responses.keys():
            futures[name].cancel()
        text = "; ".join(
            f"{name}: {responses[name].message if name in responses else 'did not answer'}"
            for name in self._clients
        )
        if sum(response.success for response in responses.values()) < len(self._clients):
            raise InputError(text)
        return text

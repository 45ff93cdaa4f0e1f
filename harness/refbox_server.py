"""A server on loopback that speaks the RefBox's side of its protocol."""

import json
import socket
from typing import Any, Self

TEAM_ID, OPPONENT_ID = "224.16.32.63", "224.16.32.67"
_TIMEOUT_S = 120.0


def encode_command(command: str, target_team: str = "", **fields: Any) -> bytes:
    """Return a frame that is pretty-printed like the RefBox's."""
    content = {"command": command, "targetTeam": target_team, **fields}
    return json.dumps(content, indent=2).encode() + b"\0"


class RefBoxServer:
    """Listens on a free port, and serves one connection at a time."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(_TIMEOUT_S)
        self.address = self._listener.getsockname()
        self.connection = socket.socket()
        self._buffer = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        self._listener.close()

    def accept_client(self) -> None:
        """Close the current connection, and wait for the next."""
        self.connection.close()
        self.connection, self._buffer = self._listener.accept()[0], b""
        self.connection.settimeout(_TIMEOUT_S)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send_command(self, command: str, target_team: str = "") -> None:
        """Send one command."""
        self.connection.sendall(encode_command(command, target_team))

    def receive_world_state(self) -> Any:
        """Return the next frame's content."""
        while b"\0" not in self._buffer:
            if not (data := self.connection.recv(65536)):
                raise ConnectionError("the client closed the connection")
            self._buffer += data
        frame, _, self._buffer = self._buffer.partition(b"\0")
        return json.loads(frame.decode("ascii"))

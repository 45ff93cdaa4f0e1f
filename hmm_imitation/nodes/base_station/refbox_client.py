"""The TCP connection to the RefBox, maintained by a thread."""

import queue
import select
import socket
import threading
from collections.abc import Iterator
from typing import NamedTuple

from hmm_imitation.nodes.base_station.refbox_protocol import (
    FrameDecoder,
    MalformedFrame,
    RefBoxCommand,
)

_POLL_PERIOD_S = 0.02
_CONNECT_TIMEOUT_S = 3.0
_MAX_BACKOFF_FACTOR = 8


class LinkChange(NamedTuple):
    """The connection was established, or it failed for `reason`."""

    is_connected: bool
    reason: str = ""


LinkEvent = RefBoxCommand | MalformedFrame | LinkChange


class RefBoxClient:
    """Connects, and reconnects until `close`.

    The RefBox has no heartbeat, so a dead link is detected by TCP: the connection fails when a
    world state or a keepalive probe stays unacknowledged for `link_timeout_s`.

    Args:
        address: Host and port.
        link_timeout_s: See above.
        reconnect_delay_s: Wait after a failure. It doubles, up to `_MAX_BACKOFF_FACTOR`, for each
            connection that ends without `WELCOME`, because a refusal sends `RESET` to both teams.
    """

    def __init__(
        self, address: tuple[str, int], link_timeout_s: float, reconnect_delay_s: float
    ) -> None:
        self._address = address
        self._link_timeout_s, self._reconnect_delay_s = link_timeout_s, reconnect_delay_s
        self._events: queue.SimpleQueue[LinkEvent] = queue.SimpleQueue()
        self._outgoing_frame: bytes | None = None
        self._backoff_factor = 1
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_connections, daemon=True)
        self._thread.start()

    def pop_events(self) -> Iterator[LinkEvent]:
        """Yield the events that are queued now, oldest first."""
        return (self._events.get() for _ in range(self._events.qsize()))

    def send_frame(self, frame: bytes) -> None:
        """Send `frame` without blocking. It replaces an earlier one that is still unsent."""
        self._outgoing_frame = frame

    def close(self) -> None:
        """Disconnect and end the thread."""
        self._closed.set()
        self._thread.join(_CONNECT_TIMEOUT_S)

    def _run_connections(self) -> None:
        while not self._closed.is_set():
            reason, was_connected = "the RefBox closed the connection", False
            try:
                with socket.create_connection(self._address, _CONNECT_TIMEOUT_S) as connection:
                    was_connected = True
                    self._configure_socket(connection)
                    self._events.put(LinkChange(True))
                    self._transfer_frames(connection)
            except (OSError, UnicodeError) as error:
                reason = str(error)
            finally:
                delay_s = self._reconnect_delay_s * self._backoff_factor
                self._events.put(LinkChange(False, f"{reason}; retrying after {delay_s:g} s"))
            if was_connected:
                self._backoff_factor = min(2 * self._backoff_factor, _MAX_BACKOFF_FACTOR)
            self._closed.wait(delay_s)

    def _configure_socket(self, connection: socket.socket) -> None:
        connection.settimeout(self._link_timeout_s)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in (
            (socket.TCP_NODELAY, 1),
            (socket.TCP_KEEPIDLE, 1),
            (socket.TCP_KEEPINTVL, 1),
            (socket.TCP_USER_TIMEOUT, round(1000 * self._link_timeout_s)),
        ):
            connection.setsockopt(socket.IPPROTO_TCP, option, value)

    def _transfer_frames(self, connection: socket.socket) -> None:
        decoder, self._outgoing_frame = FrameDecoder(), None
        while not self._closed.is_set():
            if select.select([connection], [], [], _POLL_PERIOD_S)[0]:
                if not (data := connection.recv(65536)):
                    return
                for event in decoder.decode_bytes(data):
                    self._events.put(event)
                    if isinstance(event, RefBoxCommand) and event.command == "WELCOME":
                        self._backoff_factor = 1
            frame, self._outgoing_frame = self._outgoing_frame, None
            if frame:
                connection.sendall(frame)

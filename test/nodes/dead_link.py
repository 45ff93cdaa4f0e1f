"""Takes the link to a RefBox down without closing it. Must run in a new network namespace."""

import socket
import subprocess
import time

from harness.refbox_server import RefBoxServer
from hmm_imitation.nodes.base_station.refbox_client import RefBoxClient

assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a namespace of its own"
for frame in (b"{}\0", b""):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with RefBoxServer() as server:
        client, events = RefBoxClient(server.address, 1.0, 600.0), []
        server.accept_client()
        subprocess.run(["ip", "link", "set", "lo", "down"], check=True)
        start = time.monotonic()
        while len(events) < 2 and time.monotonic() < start + 30:
            client.send_frame(frame)
            time.sleep(0.1)
            events += client.pop_events()
        assert [event.is_connected for event in events] == [True, False], events
        print(f"{events[1].reason}: after {time.monotonic() - start:.1f} s")
        client.close()

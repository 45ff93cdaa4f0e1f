"""The operator's read-only page: its state as JSON, and its HTTP server."""

import json
import threading
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from hmm_imitation.nodes.base_station.team_monitor import RobotReport, list_balls, merge_obstacles
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import GameState, Telemetry

_ASSET_DIRECTORY = Path(__file__).with_name("assets")
_ASSETS = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def build_page_state(
    field: FieldSettings, game_state: GameState, reports: Sequence[RobotReport], **texts: str
) -> dict[str, object]:
    """Return the content of `state.json`. `texts` are shown in the elements of those IDs."""
    return {
        "texts": texts,
        "field": field.model_dump() | {"lines": field.compute_line_segments().tolist()},
        "game": game_state._asdict(),
        "robots": [_describe_robot(report) for report in reports],
        "balls": [(ball.x, ball.y) for ball in list_balls(reports)],
        "obstacles": [(body.x, body.y) for body in merge_obstacles(reports)],
    }


def _describe_robot(report: RobotReport) -> dict[str, object]:
    telemetry = report.telemetry or Telemetry(0, 0)
    return {
        "name": report.name,
        "number": telemetry.number or "",
        "pose": report.pose,
        "station": telemetry.station and (telemetry.station.x, telemetry.station.y),
        "role": telemetry.role,
        "play": telemetry.play,
        "tactic": telemetry.tactic,
        "stop_reason": report.stop_reason,
        "warnings": report.warnings,
    }


class StatusPageServer(ThreadingHTTPServer):
    """Serves the page, and `state` as `state.json`, from threads. It accepts only GET."""

    def __init__(self, host: str, port: int) -> None:
        self.state: dict[str, object] = {}
        try:
            super().__init__((host, port), _RequestHandler)
        except (OSError, TypeError) as error:
            raise InputError(
                f"cannot serve the status page on {host}:{port} ({error}); end the other base"
                " station, or set page_host or page_port"
            ) from None
        self.url = f"http://{host}:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        """Stop serving and release the port."""
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    server: StatusPageServer
    timeout = 5.0

    def do_GET(self) -> None:
        path, host = self.path.partition("?")[0], self.headers.get("Host", "").partition(":")[0]
        # Otherwise a web site could read the state through a DNS name that resolves to loopback.
        if self.server.server_address[0] in _LOOPBACK_NAMES and host not in _LOOPBACK_NAMES:
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"open {self.server.url}")
        elif path == "/state.json":
            self._send_content(json.dumps(self.server.state).encode(), "application/json")
        elif path in _ASSETS:
            filename, content_type = _ASSETS[path]
            self._send_content((_ASSET_DIRECTORY / filename).read_bytes(), content_type)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing: the page polls several times a second."""

    def _send_content(self, content: bytes, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src data:")
        self.end_headers()
        self.wfile.write(content)

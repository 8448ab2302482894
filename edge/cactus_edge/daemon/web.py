"""The page, /healthz and /metrics. Every answer is made when it is asked for, and none changes anything."""

import base64
import contextlib
import dataclasses
import hmac
import re
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import cv2
import msgspec
import numpy as np

from cactus_edge.config import Page, is_loopback
from cactus_edge.counting.snapshots import to_jpeg
from cactus_edge.daemon.camera import CameraThread, Sight
from cactus_edge.daemon.status import Status
from cactus_edge.errors import CactusError
from cactus_edge.media.annotate import annotate

MOST_CONNECTIONS = 32
SOCKET_TIMEOUT = 10.0
"""Seconds after which a viewer who neither asks nor reads is dropped."""
WIDEST_PICTURE = 1280
BLANK = 48
"""The grey that stands in for the picture under privacy."""
FILES = {
    "index.html": "text/html",
    "page.css": "text/css",
    "page.js": "text/javascript",
    "sketch.js": "text/javascript",
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site could show the picture in an <img>
    "X-Content-Type-Options": "nosniff",
}
JSON, TEXT = "application/json", "text/plain; charset=utf-8"
Answer = tuple[HTTPStatus, str, bytes]


class WebServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    request_queue_size = MOST_CONNECTIONS

    def __init__(
        self, settings: Page, status: Callable[[], Status], cameras: Callable[[], Mapping[str, CameraThread]]
    ) -> None:
        self.settings, self.status, self.cameras = settings, status, cameras
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self._connections: list[socket.socket] = []
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise CactusError(
                f"page: cannot listen on {settings.host} port {settings.port}: {error.strerror}"
            ) from error
        threading.Thread(target=self.serve_forever, args=[0.25], name="page", daemon=True).start()

    @property
    def url(self) -> str:
        host = self.settings.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.settings.port}/"

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        """The oldest connection makes way, so that stalled viewers cannot shut out a health check."""
        self._connections = [each for each in self._connections if each.fileno() >= 0] + [request]
        if len(self._connections) > MOST_CONNECTIONS:
            with contextlib.suppress(OSError):
                self._connections.pop(0).shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A viewer who hangs up is no news."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    server_version, sys_version, timeout = "cactus", "", SOCKET_TIMEOUT

    def do_GET(self) -> None:
        code, kind, body = self._refusal() or self._answer()
        self.send_response(code)
        for name, value in (HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        if code == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", 'Basic realm="cactus: any name, and the token as the password"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each request would flood the journal."""

    def _refusal(self) -> Answer | None:
        settings = self.server.settings
        host = re.sub(r":\d*\Z", "", self.headers.get("Host", "")).strip("[]").lower()
        if is_loopback(settings.host) and not is_loopback(host):  # another site's name, pointed at this machine
            return HTTPStatus.FORBIDDEN, TEXT, b"Open this page as localhost.\n"
        if settings.token and not hmac.compare_digest(self._token(), settings.token.encode()):
            return HTTPStatus.UNAUTHORIZED, TEXT, b"This page needs its token.\n"
        return None

    def _token(self) -> bytes:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return value.encode("latin-1", "replace")
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""

    def _answer(self) -> Answer:
        path, _, query = self.path.partition("?")
        camera = self.server.cameras().get(parse_qs(query).get("camera", [""])[0])
        if (name := path[1:] or "index.html") in FILES:
            return (
                HTTPStatus.OK,
                f"{FILES[name]}; charset=utf-8",
                (Path(__file__).with_name("page") / name).read_bytes(),
            )
        if path in ("/healthz", "/status.json"):
            status = self.server.status()
            failing = path == "/healthz" and status.status != "ok"
            return HTTPStatus.SERVICE_UNAVAILABLE if failing else HTTPStatus.OK, JSON, msgspec.json.encode(status)
        if path == "/metrics":
            from cactus_edge.daemon.metrics import CONTENT_TYPE, render_metrics

            return HTTPStatus.OK, CONTENT_TYPE, render_metrics(self.server.status())
        if path == "/view.json" and camera:
            sight = camera.sight()
            boxes = (sight.tracks.xyxy / (sight.size * 2)).round(4).tolist() if sight else []
            return HTTPStatus.OK, JSON, msgspec.json.encode(camera.setup.layout._asdict() | {"boxes": boxes})
        if path == "/picture.jpg" and camera:
            sight = camera.sight()
            return (HTTPStatus.OK, "image/jpeg", _picture(sight)) if sight else (HTTPStatus.NO_CONTENT, TEXT, b"")
        return HTTPStatus.NOT_FOUND, TEXT, b"There is no such page or camera.\n"


def _picture(sight: Sight) -> bytes:
    scale = min(WIDEST_PICTURE / max(sight.size), 1)
    width, height = (max(round(side * scale), 1) for side in sight.size)
    image: Any = np.full((height, width), BLANK, np.uint8) if sight.image is None else sight.image
    if image.shape[:2] != (height, width):
        image = cv2.resize(image, (width, height))
    return to_jpeg(annotate(image, dataclasses.replace(sight.tracks, xyxy=sight.tracks.xyxy * scale), sight.labels))

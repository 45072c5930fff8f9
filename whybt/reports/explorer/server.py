"""Serves the page of a run that is still being written. It only reads, and only to this machine."""

import re
import sys
import threading
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from typing import Any, Self

from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.ledger.reader import Ledger
from whybt.reports.explorer.document import Document, paper_status
from whybt.reports.explorer.page import page

STATUS_SECONDS = 10.0
_ADDRESS = "127.0.0.1"
# A foreign site can point its own name at loopback, but its requests then carry that name. The port may be a tunnel's.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TEXT, _PACKED = "text/plain; charset=utf-8", "application/octet-stream"

Reply = tuple[HTTPStatus, str, bytes]


class LivePage:
    """A run's page at `url`, served from a thread until it is closed."""

    def __init__(self, open_ledger: Callable[[], Ledger], read: Callable[[], Document], port: int) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"A port is from 1 to 65535, or 0 for any free one, and {port} is not.")
        self._open_ledger, self._read, self._document = open_ledger, read, read()
        try:
            self._server = _Server(self._answer, port)
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
            ) from None
        self.url = f"http://{_ADDRESS}:{self._server.server_port}/"
        self._making, self._studying = threading.Lock(), threading.Lock()
        self._last_pulse, self._pulse_expires = dict[str, Any](), 0.0
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"LivePage({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes the page."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _pulse(self) -> dict[str, Any]:
        """The status replays the run's records, so it is kept for a while unless there is a new one."""
        ledger = self._open_ledger()
        if (head := ledger.head()) != self._last_pulse.get("head") or monotonic() > self._pulse_expires:
            self._last_pulse = {"head": head, "status": paper_status(ledger)}
            self._pulse_expires = monotonic() + STATUS_SECONDS
        return self._last_pulse

    def _answer(self, path: str) -> Reply:
        if path == "/":
            return HTTPStatus.OK, "text/html; charset=utf-8", page(self._document.name, None)
        if path == "/pulse":
            return HTTPStatus.OK, _PACKED, zlib.compress(compact_json(self._pulse()).encode())
        # Explaining a network through time can take a minute, and trades should not wait for it.
        with self._studying if path.startswith("/part/drivers/") else self._making:
            # A page starts with this part, and the others are then of the same reading.
            if path == "/part/run" and self._open_ledger().head() != self._document.head:
                self._document = self._read()
            part = self._document.part(path.removeprefix("/part/"))
        return (
            (HTTPStatus.OK, _PACKED, part)
            if part
            else (HTTPStatus.NOT_FOUND, _TEXT, b"There is no such page.")
        )


class _Server(ThreadingHTTPServer):
    # On Windows, reuse would let a second server take a port that is in use.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, answer: Callable[[str], Reply], port: int) -> None:
        super().__init__((_ADDRESS, port), _Handler)
        self.answer = answer


class _Handler(BaseHTTPRequestHandler):
    """It has no method but GET, so any other is refused."""

    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        status, kind, body = self._reply()
        # A closed tab hangs up at any time.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def _reply(self) -> Reply:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
            return HTTPStatus.FORBIDDEN, _TEXT, b"This page answers only to localhost and 127.0.0.1."
        try:
            return self.server.answer(self.path.partition("?")[0])
        except InputError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, _TEXT, str(error).encode(errors="replace")
        except Exception as error:  # Without an answer, the page would blame the connection.
            traceback.print_exc()
            return HTTPStatus.INTERNAL_SERVER_ERROR, _TEXT, f"The server failed: {error!a}".encode()

    def log_message(self, format: str, *args: Any) -> None:
        """An open page asks every two seconds, which would fill the terminal."""

"""Keeping patient data on this machine: who may talk to the server, what a page may fetch, and what is logged."""

import logging
import re
from ipaddress import ip_address
from traceback import format_tb
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class OwnPagesOnly:
    """Refuses other websites, by Host and Origin, and forbids the browser to fetch from anywhere else.

    `public` is a department's address. Without it, other computers are refused too, also through a proxy.
    It must come before Streamlit, which looks up the machine's public address when it meets a foreign origin.
    """

    def __init__(self, app: ASGIApp, public: str | None = None) -> None:
        self.app, self.public = app, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(scope["path"], MutableHeaders(scope=message))
            await send(message)

        if scope["type"] == "lifespan" or self._is_own(scope):
            await self.app(scope, receive, send_with_headers)
        else:
            where = f"at {self.public}" if self.public else "on this computer. Sharing it needs sign-in"
            refusal = PlainTextResponse(f"Survcore answers only its own pages {where}.", 403)
            await refuse(scope, refusal)(scope, receive, send)

    def _is_own(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if self.public:
            return host.lower() == self.public.partition("://")[2] and origin in (None, self.public)
        # The socket's two ends cannot be forged, as headers can.
        ends = [(scope.get(end) or [""])[0] for end in ("client", "server")]
        name = re.sub(r":\d+$", "", host).strip("[]")
        proxied = any(header.startswith(PROXY_HEADERS) for header in headers)
        return all(map(is_loopback, [*ends, name])) and origin in (None, f"http://{host}") and not proxied

    def _add_headers(self, path: str, headers: MutableHeaders) -> None:
        headers.update(HEADERS)
        if path.startswith("/media/"):
            headers["Cache-Control"] = "no-store"
        if self.public and self.public.startswith("https:"):
            # Streamlit does not know of the proxy's TLS, and would let its cookies travel unencrypted.
            headers.raw[:] = [(name, value + b"; Secure" * (name == b"set-cookie")) for name, value in headers.raw]


def refuse(scope: Scope, response: Response) -> ASGIApp:
    return WebSocketClose(1008) if scope["type"] == "websocket" else response


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _without_exception_text(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    if record.exc_info and record.exc_info[0] is not None:
        kind, _, trace = record.exc_info
        record.exc_info, record.exc_text = None, f"{''.join(format_tb(trace))}{kind.__name__}"
    return record


def keep_values_out_of_logs() -> None:
    """Log where an exception arose and its type, but not its text, which may quote a patient's values."""
    logging.setLogRecordFactory(_without_exception_text)

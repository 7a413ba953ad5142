"""Keeping patient data on this machine: who may talk to the server, what a page may fetch, and what is logged."""

import logging
from traceback import format_tb
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class LocalOnly:
    """Refuses other websites, by Host and Origin, and forbids the browser to fetch from anywhere else.

    It must come before Streamlit, which looks up the machine's public address when it meets a foreign origin.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or _is_local(Headers(scope=scope)):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("Survcore answers only its own pages on this computer.", 403)(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return host.partition(":")[0] in LOOPBACK and headers.get("origin") in (None, f"http://{host}")


def _without_exception_text(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    if record.exc_info and record.exc_info[0] is not None:
        kind, _, trace = record.exc_info
        record.exc_info, record.exc_text = None, f"{''.join(format_tb(trace))}{kind.__name__}"
    return record


def keep_values_out_of_logs() -> None:
    """Log where an exception arose and its type, but not its text, which may quote a patient's values."""
    logging.setLogRecordFactory(_without_exception_text)

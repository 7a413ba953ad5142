"""The door of a department's server. Nothing reaches Streamlit for a user who may not come in.

Streamlit does the signing in and keeps the result in a signed cookie, but by itself it guards neither downloads nor
uploads, and it never looks at the cookie again once a tab is connected.
"""

import asyncio
import html
import json
from collections.abc import Mapping
from typing import Any

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit import runtime
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.user_info import AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, generate_login_redirect_url
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from pages.server.media import prefix_of
from survcore.errors import InputError
from survcore.guards import refuse
from survcore.locations import ASSETS
from survcore.sign_in import Refused, SignIn, address_in
from survcore.study.owner import acting_for
from survcore.words import RESEARCH_ONLY

START = "/auth/start"
OPEN_TO_ALL = (AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, "/oauth2callback", "/_stcore/health")
UPLOADS = "/_stcore/upload_file/"
CHECK_EVERY = 2.0  # seconds, for a tab that is idle


class Gate:
    def __init__(self, app: ASGIApp, sign_in: SignIn) -> None:
        self.app, self.sign_in = app, sign_in
        self.ended: set[str] = set()  # sign-ins whose cookie no longer counts, since their user signed out

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        path, claims = scope["path"], _claims(HTTPConnection(scope).cookies)
        if path == AUTH_LOGOUT_ENDPOINT and claims:
            self.ended.add(repr(claims))
        if path == START:
            return await refuse(scope, RedirectResponse(generate_login_redirect_url("default")))(scope, receive, send)
        if path in OPEN_TO_ALL:
            return await self.app(scope, receive, send)
        try:
            user = self._admit(claims)
        except InputError as reason:
            return await refuse(scope, _front_door(reason))(scope, receive, send)
        if not _is_theirs(path, user):
            return await refuse(scope, PlainTextResponse("File not found", 404))(scope, receive, send)
        if scope["type"] == "websocket":
            receive = self._while_admitted(claims, receive, send)
        # Streamlit makes a download in a copy of this context.
        with acting_for(user):
            return await self.app(scope, receive, send)

    def _admit(self, claims: dict[str, Any]) -> str:
        return self.sign_in.admit({} if repr(claims) in self.ended else claims)

    def _while_admitted(self, claims: dict[str, Any], receive: Receive, send: Send) -> Receive:
        """A tab is sent back to the door when its user signs out, is taken off the list or runs out of time."""

        async def next_message() -> Message:
            coming = asyncio.ensure_future(receive())
            try:
                while True:
                    await asyncio.wait([coming], timeout=CHECK_EVERY)
                    if coming.done() and coming.result()["type"] != "websocket.receive":
                        return coming.result()
                    self._admit(claims)
                    if coming.done():
                        return coming.result()
            except InputError:
                leave = ForwardMsg(auth_redirect=AuthRedirect(url="/"))
                await send({"type": "websocket.send", "bytes": leave.SerializeToString()})
                await send({"type": "websocket.close", "code": 1008})
                return {"type": "websocket.disconnect", "code": 1008}
            finally:
                coming.cancel()

        return next_message


def _claims(cookies: Mapping[str, str]) -> dict[str, Any]:
    """What the provider said of the user. Empty unless the cookie bears this server's signature."""
    return json.loads(_get_signed_cookie_with_chunks(dict(cookies), USER_COOKIE_NAME) or "{}")


def _is_theirs(path: str, user: str) -> bool:
    if path.startswith("/media/"):
        return path.startswith(f"/media/{prefix_of(user)}")
    if path.startswith(UPLOADS):
        tab = runtime.get_instance().get_client(path.removeprefix(UPLOADS).partition("/")[0])
        return bool(tab and tab.client_context and address_in(_claims(tab.client_context.cookies)) == user)
    return True


def _front_door(reason: InputError) -> HTMLResponse:
    refused = isinstance(reason, Refused)
    page = (
        (ASSETS / "door.html")
        .read_text("utf-8")
        .format(
            logo=(ASSETS / "logo.svg").read_text("utf-8"),
            reason=html.escape(str(reason)),
            link=AUTH_LOGOUT_ENDPOINT if refused else START,
            label="Sign out and use another account" if refused else "Sign in",
            small_print=html.escape(RESEARCH_ONLY),
        )
    )
    return HTMLResponse(page, 403 if refused else 401, {"Cache-Control": "no-store"})

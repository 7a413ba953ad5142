"""Setting the server up for one user or for a department. It runs as app.py loads, however that is started."""

import os
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from streamlit import config
from streamlit.runtime import memory_media_file_storage
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.parts.text import escape
from pages.server.gate import Gate
from pages.server.media import OwnedMedia
from survcore.errors import InputError
from survcore.guards import OwnPagesOnly
from survcore.sign_in import address_in, check_listening, configured
from survcore.study.owner import SOLE_USER, keep_users_apart, owner
from survcore.study.warm import warm_up

JOBS_TO_FILL_THE_CORES = 4


def set_up() -> tuple[dict[str, Any] | None, list[Middleware]]:
    """The app's secrets and middleware. A set-up that is not safe ends the program before it answers anyone."""
    try:
        sign_in = configured()
        # Only Streamlit's own server listens where this option says. Under any other, the guard looks at each socket.
        if config._server_mode is not None:
            check_listening(st.get_option("server.address"), sign_in)
        if sign_in and st.get_option("server.baseUrlPath"):
            raise InputError("With sign-in, Survcore needs a host name of its own. Remove server.baseUrlPath.")
    except InputError as error:
        raise SystemExit(f"survcore: {error}") from None
    # Streamlit has no setting for its media store, and looks this name up as it starts.
    memory_media_file_storage.MemoryMediaFileStorage = OwnedMedia  # type: ignore[misc]
    if sign_in is None:
        return None, [Middleware(OwnPagesOnly)]
    keep_users_apart(_at_the_page)
    # torch and NumPy read this as they load. Otherwise every job would take a thread on every core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // JOBS_TO_FILL_THE_CORES)))
    warm_up()
    return {"auth": sign_in.auth}, [Middleware(OwnPagesOnly, sign_in.origin), Middleware(Gate, sign_in)]


def show_account() -> None:
    if owner() != SOLE_USER:
        st.sidebar.markdown(f":gray[Signed in as]  \n{escape(owner())}")
        if st.sidebar.button("Sign out", icon=":material/logout:", type="tertiary"):
            st.logout()
            st.stop()


def _at_the_page() -> str | None:
    """This also holds in a widget's callback and in a fragment, which run without app.py."""
    tab = get_script_run_ctx(suppress_warning=True)
    return address_in(tab.user_info) if tab and tab.user_info.get("is_logged_in") else None

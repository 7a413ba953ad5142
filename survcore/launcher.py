"""Starting the dashboard."""

import socket

from survcore.errors import InputError
from survcore.locations import DASHBOARD

ADDRESS, USUAL_PORT = "127.0.0.1", 8501


def launch(port: int | None, open_browser: bool) -> None:
    """Serve until interrupted. Without `port`, the first free one from 8501 is used."""
    from streamlit.web import cli

    candidates = range(USUAL_PORT, USUAL_PORT + 100) if port is None else [port]
    free = next(filter(_is_free, candidates), None)
    if free is None:
        raise InputError(f"Port {candidates[0]} is in use or not allowed. Choose another with --port.")
    print(f"Survcore is at http://{ADDRESS}:{free}  (Ctrl+C stops it)", flush=True)
    # Flags outrank the environment and the user's own Streamlit settings.
    flags = {
        "server.address": ADDRESS,
        "server.port": free,
        "server.headless": not open_browser,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,
    }
    cli.main(["run", str(DASHBOARD / "app.py"), *(f"--{name}={value}" for name, value in flags.items())])


def _is_free(port: int) -> bool:
    try:
        socket.create_server((ADDRESS, port)).close()
    except (OSError, OverflowError):
        return False
    return True

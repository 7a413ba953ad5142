"""Starting the dashboard."""

import errno
import os
import socket
import sys
from pathlib import Path
from types import ModuleType

from survcore.errors import InputError
from survcore.locations import DASHBOARD
from survcore.sign_in import VARIABLE, check_listening, configured
from survcore.work.loading import load

ADDRESS, USUAL_PORT = "127.0.0.1", 8501


def launch(port: int | None, open_browser: bool, address: str | None = None, sign_in_file: str | None = None) -> None:
    """Serve until interrupted. Without `port`, one user gets the first free one from 8501, and a department 8501."""
    if sign_in_file is not None:
        os.environ[VARIABLE] = str(Path(sign_in_file).absolute())
    address, sign_in = address or ADDRESS, configured()
    check_listening(address, sign_in)
    candidates = [port or USUAL_PORT] if port or sign_in else range(USUAL_PORT, USUAL_PORT + 100)
    free = next((each for each in candidates if _is_free(address, each)), None)
    if free is None:
        raise InputError(f"Port {candidates[0]} is in use or not allowed. Choose another with --port.")
    streamlit = _streamlit()
    host = f"[{address}]" if ":" in address else address
    where = f"{sign_in.origin}, listening on {host}:{free}" if sign_in else f"http://{host}:{free}"
    print(f"Survcore is at {where}  (Ctrl+C stops it)", flush=True)
    # Flags outrank the environment and the user's own Streamlit settings.
    flags = {
        "server.address": address,
        "server.port": free,
        "server.headless": not open_browser or sign_in is not None,
        "browser.serverAddress": host,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,
    }
    # A page gives up the interpreter at each file and large array, and by default waits 5 ms to get it back from a job.
    sys.setswitchinterval(0.0005)
    streamlit.main(["run", str(DASHBOARD / "app.py"), *(f"--{name}={value}" for name, value in flags.items())])


def _streamlit() -> ModuleType:
    """Its command line. With Plotly in sight, a third of its loading would go on a theme that we never use."""
    sys.modules.setdefault("plotly", None)  # type: ignore[arg-type]
    try:
        components = "streamlit.components.v2.component_manager"
        cli = load(components, "streamlit.web.cli", freeze=True)
        # Before its first page it would also search every installed package for custom components. We have none.
        sys.modules[components].BidiComponentManager.discover_and_register_components = lambda *_, **__: None
        return cli
    finally:
        if sys.modules["plotly"] is None:
            del sys.modules["plotly"]


def _is_free(address: str, port: int) -> bool:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(f"This computer cannot listen on {address}. Choose another with --address.") from None
        return False
    return True

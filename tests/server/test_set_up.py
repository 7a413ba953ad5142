import asyncio
import subprocess
import sys
import time

import pytest
from starlette.responses import Response
from streamlit.runtime.media_file_storage import MediaFileKind

from pages.server.media import OwnedMedia
from survcore import InputError
from survcore.command import main
from survcore.guards import OwnPagesOnly
from survcore.locations import DASHBOARD
from survcore.sign_in import VARIABLE, Refused, SignedOut, check_listening, read_sign_in
from survcore.study.study import create_study
from tests.browser.driving import serving
from tests.server.provider import write_sign_in
from tests.server.visiting import Visitor

PUBLIC, USER = "https://survcore.example", "kay@clinic.example"
QUIET_ON_LOOPBACK = (
    "--server.address=127.0.0.1",
    "--browser.gatherUsageStats=false",
    "--logger.hideWelcomeMessage=true",
)

# Streamlit binds its socket before it loads the app, so here any address that it asks for becomes loopback.
STREAMLIT_ON_LOOPBACK = """
import socket
from streamlit.web import cli
bind = socket.socket.bind
socket.socket.bind = lambda self, address: bind(self, ("127.0.0.1", 0))
cli.main()
"""


@pytest.fixture
def file(tmp_path):
    return write_sign_in(tmp_path / "sign-in.toml", [USER])


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.1", "survcore.example", "127.0.0.1.example"])
def test_an_address_beyond_loopback_needs_sign_in(address, file):
    with pytest.raises(InputError, match="--sign-in"):
        check_listening(address, None)
    check_listening(address, read_sign_in(file))


def test_the_command_refuses_before_it_opens_a_socket(capsys, monkeypatch):
    monkeypatch.setattr("socket.socket.bind", lambda *_: pytest.fail("It tried to listen."))
    assert main(["--address", "0.0.0.0"]) == 1
    assert "--sign-in" in capsys.readouterr().err


@pytest.mark.parametrize("by_flag", [True, False])
def test_streamlit_run_refuses_too(by_flag, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    monkeypatch.setenv("STREAMLIT_SERVER_ADDRESS", "127.0.0.1" if by_flag else "0.0.0.0")
    flags = ["--server.headless=true", "--logger.hideWelcomeMessage=true", *["--server.address=0.0.0.0"] * by_flag]
    command = [sys.executable, "-c", STREAMLIT_ON_LOOPBACK, "run", DASHBOARD / "app.py", *flags]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert ended.stderr.startswith("survcore: Listening on 0.0.0.0")


def answer(public, ends=("127.0.0.1", "127.0.0.1"), **headers):
    """The start of the guard's reply to a request that never touches a socket."""
    sent, page = [], Response()
    page.set_cookie("user", "signed")

    async def send(message):
        sent.append(message)

    raw = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "path": "/", "headers": raw, "client": (ends[0], 1), "server": (ends[1], 2)}
    asyncio.run(OwnPagesOnly(page, public)(scope, None, send))
    return sent[0]


@pytest.mark.parametrize(
    ("public", "asked", "status"),
    [
        (None, {"host": "localhost:8501", "origin": "http://localhost:8501"}, 200),
        (None, {"host": "[::1]:8501", "ends": ("::1", "::1")}, 200),
        (None, {"host": "survcore.example"}, 403),
        (None, {"host": "localhost:8501", "origin": "http://localhost:9000"}, 403),
        (None, {"host": "localhost:8501", "x_forwarded_for": "192.0.2.1"}, 403),
        (None, {"host": "localhost:8501", "forwarded": "for=192.0.2.1"}, 403),
        (None, {"host": "localhost:8501", "ends": ("192.0.2.1", "192.0.2.2")}, 403),
        (PUBLIC, {"host": "survcore.example", "origin": PUBLIC, "x_forwarded_for": "192.0.2.1"}, 200),
        (PUBLIC, {"host": "localhost:8501"}, 403),
        (PUBLIC, {"host": "other.example", "x_forwarded_host": "survcore.example"}, 403),
        (PUBLIC, {"host": "survcore.example", "origin": "http://survcore.example"}, 403),
        (PUBLIC, {"host": "survcore.example", "origin": "null"}, 403),
    ],
)
def test_only_the_servers_own_pages_are_answered(public, asked, status):
    assert answer(public, **asked)["status"] == status


def test_cookies_stay_behind_tls():
    assert dict(answer(PUBLIC, host="survcore.example")["headers"])[b"set-cookie"].endswith(b"; Secure")


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("[auth]", "[auth", "not valid TOML"),
        ("allowed", "users", "list the users"),
        ("kay@", "@", "whole e-mail"),
        ("client_id", "id", "Give client_id"),
        ("a secret for tests", "short", "32 or more"),
        ("https://survcore", "http://survcore", "redirect_uri must begin with https"),
        ("https://login", "http://login", "server_metadata_url must begin with https"),
        ("/oauth2callback", ":443/app/oauth2callback", f"Make redirect_uri {PUBLIC}/oauth2callback"),
        ("[auth]", "hour = 1\n[auth]", 'Remove "hour"'),
        ("[auth]", "hours = 0\n[auth]", "above 0"),
    ],
)
def test_a_faulty_sign_in_file_names_its_remedy(file, old, new, remedy):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=remedy):
        read_sign_in(file)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_secrets_that_anyone_can_read_are_refused(file):
    file.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        read_sign_in(file)


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"email_verified": "false"}, Refused),
        ({"email_verified": None}, Refused),
        ({"email": None}, Refused),
        ({"email": "\N{KELVIN SIGN}ay@clinic.example"}, Refused),
        ({"iat": time.time() - 13 * 3600}, SignedOut),
        ({"is_logged_in": False}, SignedOut),
    ],
)
def test_who_is_let_in(file, change, refusal):
    claims = {"is_logged_in": True, "iat": time.time(), "email": USER.title(), "email_verified": True}
    sign_in = read_sign_in(file)
    assert sign_in.admit(claims) == USER
    with pytest.raises(refusal):
        sign_in.admit(claims | change)
    file.unlink()
    with pytest.raises(Refused):
        sign_in.admit(claims)


def test_a_page_served_without_the_app_shows_no_study(home):
    create_study("Private trial", {})
    page = (sys.executable, "-m", "streamlit", "run", DASHBOARD / "pages" / "studies.py", "--server.headless=true")
    with serving(home, (*page, *QUIET_ON_LOOPBACK, "--server.port")) as address:
        visitor = Visitor(address).connect()
        assert "Start Survcore with the survcore command" in visitor.visit("")
        assert b"Private" not in visitor.heard
        visitor.socket.close()


def test_large_downloads_that_differ_in_one_cell_are_not_mixed_up():
    media, tables = OwnedMedia("/media"), [b"0" * 200_000 + cell + b"0" * 2_000_000 for cell in (b"1", b"2")]
    names = [media.load_and_get_id(table, "text/csv", MediaFileKind.DOWNLOADABLE, "table.csv") for table in tables]
    assert [media.get_file(name).content for name in names] == tables

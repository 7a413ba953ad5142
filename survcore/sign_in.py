"""A department's sign-in file: where the server is reached, who vouches for users, and who may come in."""

import logging
import os
import time
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from survcore.errors import InputError
from survcore.guards import is_loopback

VARIABLE = "SURVCORE_SIGN_IN"  # names the file
AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
SHORTEST_SECRET = 32


class SignedOut(InputError):
    """Signing in would help."""


class Refused(InputError):
    """The user has signed in, but may not come in."""


@dataclass(frozen=True)
class SignIn:
    """`auth` is Streamlit's own `[auth]` section."""

    file: Path
    auth: dict[str, Any]
    allowed: frozenset[str]
    hours: float = 12
    verified_claim: str = "email_verified"

    @property
    def origin(self) -> str:
        """The address that users type."""
        return self.auth["redirect_uri"].removesuffix("/oauth2callback")

    def admit(self, claims: Mapping[str, Any]) -> str:
        """The user's e-mail address, given what the provider said of them. The allow-list counts as it is now."""
        if not claims.get("is_logged_in") or time.time() > claims.get("iat", 0) + 3600 * self.hours:
            raise SignedOut("Sign in with your work account to open your studies.")
        email = address_in(claims)
        if not email or claims.get(self.verified_claim) not in (True, "true"):
            raise Refused(
                "Sorry, your account has no verified e-mail address, so Survcore cannot tell whose studies to open. "
                "Verify the address with your sign-in provider, or ask the person who runs this server."
            )
        try:
            allowed = _allowed_at(self.file, self.file.stat().st_mtime_ns)
        except OSError:
            allowed = frozenset()
        if email not in allowed:
            raise Refused(
                f"Sorry, {email} is not on this server's list of users. Ask the person who runs it to add you."
            )
        return email


def address_in(claims: Mapping[str, Any]) -> str:
    return _folded(claims.get("email") or "")


def configured() -> SignIn | None:
    return read_sign_in(Path(file)) if (file := os.environ.get(VARIABLE)) else None


def check_listening(address: str | None, sign_in: SignIn | None) -> None:
    """No address means every address, as it does to Streamlit."""
    if sign_in is None and not is_loopback(address or ""):
        raise InputError(
            f"Listening on {address or 'every address'} would show every study to anyone on the network. "
            f"Set up sign-in with --sign-in FILE or {VARIABLE}=FILE (see docs/server.md), or listen on 127.0.0.1."
        )


def read_sign_in(file: Path) -> SignIn:
    def need(condition: object, remedy: str) -> None:
        if not condition:
            raise InputError(f"The sign-in file {file} cannot be used. {remedy}")

    try:
        tree, mode = tomllib.loads(file.read_text("utf-8-sig")), file.stat().st_mode
    except OSError as error:
        raise InputError(f"Could not read the sign-in file {file}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The sign-in file {file} is not valid TOML: {error}.") from None
    auth, allowed = tree.pop("auth", None), tree.pop("allowed", None)
    need(os.name == "nt" or not mode & 0o007, "Other users of this computer can read its secrets. Run chmod 600 on it.")
    need(
        isinstance(allowed, list) and all(isinstance(each, str) and "@" in each[1:] for each in allowed),
        'Above [auth], list the users\' whole e-mail addresses, as in allowed = ["name@hospital.example"].',
    )
    for key in AUTH_KEYS:
        need(isinstance(auth, dict) and auth.get(key) and isinstance(auth[key], str), f"Give {key} under [auth].")
    for key, value in tree.items():
        kinds = {"hours": (int, float), "verified_claim": (str,)}.get(key, ())
        need(type(value) in kinds, f'Remove "{key}". Its further settings are hours (a number) and verified_claim.')
    for key in ("redirect_uri", "server_metadata_url"):
        need(_is_private(auth[key]), f"{key} must begin with https://, unless it is on this computer.")
    back = urlsplit(auth["redirect_uri"])
    site = back.netloc.lower().removesuffix(":443" if back.scheme == "https" else ":80")
    exact = f"{back.scheme}://{site}/oauth2callback"
    need(auth["redirect_uri"] == exact, f"Survcore needs a host name of its own. Make redirect_uri {exact}.")
    need(len(auth["cookie_secret"]) >= SHORTEST_SECRET, f"Make cookie_secret {SHORTEST_SECRET} or more random letters.")
    sign_in = SignIn(file.absolute(), auth, frozenset(map(_folded, allowed)), **tree)
    need(sign_in.hours > 0, "hours must be above 0.")
    return sign_in


@lru_cache(maxsize=1)
def _allowed_at(file: Path, modified: int) -> frozenset[str]:
    try:
        return read_sign_in(file).allowed
    except InputError as error:
        logging.getLogger("survcore").error("%s Nobody is let in until then.", error)
        return frozenset()


def _folded(email: str) -> str:
    """Lowering other letters than ASCII could make two people's addresses the same."""
    return email.strip().encode().lower().decode()


def _is_private(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
    )

"""Whose studies and jobs the running code may reach.

On a department's server, everything that finds a study or a job asks `owner()`, so pages need take no care. A thread
that works for nobody reaches nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from survcore.errors import InputError

SOLE_USER = ""

_acting_for: ContextVar[str | None] = ContextVar("owner", default=None)
_at_the_page: Callable[[], str | None] | None = None


def keep_users_apart(at_the_page: Callable[[], str | None]) -> None:
    """From now on there is no sole user. `at_the_page` names the user whose page this thread is drawing, if any."""
    global _at_the_page
    _at_the_page = at_the_page


def owner() -> str:
    """The signed-in user's e-mail address, or `SOLE_USER` where there is no sign-in."""
    if user := (_at_the_page and _at_the_page()) or _acting_for.get():
        return user
    if _at_the_page is None:
        return SOLE_USER
    raise InputError("You are signed out. Refresh the page to sign in again.")


@contextmanager
def acting_for(user: str) -> Iterator[None]:
    """For work away from a page, such as a job or a download."""
    token = _acting_for.set(user)
    try:
        yield
    finally:
        _acting_for.reset(token)

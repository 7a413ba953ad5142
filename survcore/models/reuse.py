"""Working out once what several results need of the same patients, such as their encoding or a network's output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[[Any, Any], Any])

MOST_PATIENTS, MOST_CELLS = 4096, 12_000_000  # in one lot

_latest: ContextVar[dict[tuple[Any, int], tuple[Any, Any, Any]] | None] = ContextVar("latest", default=None)


def lot_size(terms: int) -> int:
    """So many patients are predicted in one piece, and so all that is asked about them can share its work."""
    return max(1, min(MOST_PATIENTS, MOST_CELLS // max(terms, 1)))


@contextmanager
def reusing() -> Iterator[None]:
    """Within this, on this thread, neither the patients given to a `reused` method nor its result may be changed."""
    outer = _latest.get()
    token = _latest.set({} if outer is None else outer)
    try:
        yield
    finally:
        _latest.reset(token)


def reused(method: Method) -> Method:
    """While `reusing`, it repeats its latest result when it is given the very same patients again."""

    @wraps(method)
    def once(owner: Any, patients: Any) -> Any:
        if (latest := _latest.get()) is None:
            return method(owner, patients)
        if (key := (method, id(owner))) not in latest or latest[key][1] is not patients:
            latest[key] = owner, patients, method(owner, patients)  # holding the owner keeps its id its own
        return latest[key][2]

    return cast(Method, once)

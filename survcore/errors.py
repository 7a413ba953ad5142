"""The exceptions that callers are meant to catch, and the checks of arguments that many functions share."""

from collections.abc import Sized
from numbers import Integral


class InputError(ValueError):
    """Something the user can mend. The message names the cause and the remedy."""


class Cancelled(Exception):
    """Training was stopped on request."""


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError("The seed must be a whole number that is not negative.")


def check_cause(cause: int, causes: Sized) -> None:
    if cause not in range(1, len(causes) + 1):
        raise InputError(f"`cause` must be an event code from 1 to {len(causes)}.")


def check_whole(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"`{name}` must be a whole number from {least} to {most}.")

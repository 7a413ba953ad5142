"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """Something the user can mend. The message names the cause and the remedy."""


class Cancelled(Exception):
    """Training was stopped on request."""

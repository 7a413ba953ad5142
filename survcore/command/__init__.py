"""The `survcore` command."""

from survcore.command.entry import main

__all__ = ["main"]

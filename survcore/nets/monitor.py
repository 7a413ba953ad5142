"""Progress going out of a fit, and cancellation coming in."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from survcore.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """`fraction` rises from 0 to 1. Networks also give their members' mean losses after each epoch."""

    fraction: float
    epoch: int | None = None
    training_loss: float | None = None
    held_out_loss: float | None = None


@dataclass(frozen=True)
class Monitor:
    progress: Callable[[Progress], None] | None = None
    cancel: Event | None = None

    def check(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled("Training was cancelled.")

    def report(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)
        self.check()

    def silent(self) -> "Monitor":
        """For a minor step: it can be cancelled, but reports nothing."""
        return Monitor(cancel=self.cancel)

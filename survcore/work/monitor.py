"""Progress going out of a fit, and cancellation coming in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event
from time import monotonic, sleep

from survcore.errors import Cancelled

REST = 0.15  # seconds, in which a slider's results are made and drawn

_rest_ends = float("-inf")


def make_way() -> None:
    """Rest all work that can be cancelled, for a user who is waiting. It then has as long again to itself."""
    global _rest_ends
    if monotonic() > _rest_ends + REST:
        _rest_ends = monotonic() + REST


@dataclass(frozen=True)
class Progress:
    """`fraction` rises from 0 to 1. Networks also give their members' mean losses after each epoch.

    `stage` names the work in hand, such as a blend's part. Epochs and losses start afresh in each stage.
    """

    fraction: float
    epoch: int | None = None
    training_loss: float | None = None
    held_out_loss: float | None = None
    stage: str | None = None


@dataclass(frozen=True)
class Monitor:
    progress: Callable[[Progress], None] | None = None
    cancel: Event | None = None

    def check(self) -> None:
        if self.cancel is None:
            return
        if (rest := _rest_ends - monotonic()) > 0:
            sleep(rest)
        if self.cancel.is_set():
            raise Cancelled("Training was cancelled.")

    def report(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)
        self.check()

    def silent(self) -> "Monitor":
        """For a minor step: it can be cancelled, but reports nothing."""
        return Monitor(cancel=self.cancel)

    def part(self, start: float, end: float, stage: str | None = None) -> "Monitor":
        """For a step that takes the whole from the fraction `start` to `end`."""

        def report(step: Progress) -> None:
            self.report(replace(step, fraction=start + (end - start) * step.fraction, stage=step.stage or stage))

        return Monitor(report, self.cancel) if self.progress else self

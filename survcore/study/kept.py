"""Results that a page asks for as it is drawn: worked out once, in the background, and then kept in the study."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from survcore.study.jobs import Job, find_job, start_job
from survcore.study.study import Stored, Study
from survcore.work.monitor import Monitor, Progress

MOST_OF_A_KIND = 16  # beyond this the oldest go, and are worked out again if they are asked for


@dataclass(frozen=True)
class Kept(Generic[Stored]):
    """What `make` gives from the parts in `basis`. `asked` holds whatever else it depends on, such as the horizon.

    If `monitored`, `make` is given the `monitor` that moves its job's progress bar and stops it when cancelled.
    """

    study: Study
    kind: str
    hint: type[Stored]
    basis: tuple[str, ...]
    make: Callable[..., Stored]
    step: str  # said while it is being made
    asked: tuple[str | float, ...] = ()
    monitored: bool = False

    @property
    def part(self) -> str:
        """Also the name of its job."""
        question = repr(([self.study.version(part) for part in self.basis], self.asked))
        return f"{self.kind}.{hashlib.sha256(question.encode()).hexdigest()[:16]}"

    @property
    def stored(self) -> Stored | None:
        """The result, if the study has it."""
        return self.study.find(self.part, self.hint)

    def saved(self, monitor: Monitor | None = None) -> Study:
        """The study with the result in it. A job that is making it is waited for; otherwise it is made now."""
        if self.part in self.study:
            return self.study
        monitor = monitor or Monitor()
        # A job that waits for its turn may be waiting for the caller's own to end.
        while (job := find_job(self.study.id, self.part)) and not job.queued and not job.finished.wait(0.1):
            monitor.report(Progress(job.fraction))
        return self._made(monitor)

    def result(self, monitor: Monitor | None = None) -> Stored:
        return self.saved(monitor).load(self.part, self.hint)

    def start(self) -> Job:
        def work(job: Job) -> None:
            job.step = self.step
            job.monitor.check()
            self._made(job.monitor)

        return start_job(self.study.id, self.part, work)

    def _made(self, monitor: Monitor) -> Study:
        if self.part in (now := self.study.reopened()):
            return now
        result = self.make(monitor=monitor) if self.monitored else self.make()
        monitor.check()
        earlier = [part for part in now.manifest.parts if part.startswith(f"{self.kind}.")]
        return self.study.save(dict.fromkeys(earlier[: 1 - MOST_OF_A_KIND]) | {self.part: result}, basis=self.basis)

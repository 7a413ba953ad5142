"""What a command says. Results go to standard output; progress, notes and warnings go to standard error."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from survcore.command.files import STANDARD_OUTPUT, write
from survcore.data.cohort import Notice
from survcore.study.jobs import Job
from survcore.work.monitor import Progress

BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"


@dataclass
class ShownJob(Job):
    """A job that runs in the foreground, with a bar."""

    bar: Any = None

    def follow(self, progress: Progress) -> None:
        self.fraction = max(self.fraction, min(progress.fraction, 1.0))
        self.bar.set_description_str(self.step, refresh=False)
        self.bar.update(self.fraction - self.bar.n)


@dataclass(frozen=True)
class Console:
    """`aside` sends results to standard error too, where standard output is to hold a table."""

    quiet: bool = False
    aside: bool = False

    def say(self, *paragraphs: str) -> None:
        for each in filter(None, paragraphs):
            print(each, file=sys.stderr if self.aside else sys.stdout, flush=True)

    def table(self, columns: Mapping[str, Sequence[object]]) -> None:
        cells = [[str(cell).replace("\u00a0", " ") for cell in (name, *column)] for name, column in columns.items()]
        padded = [[cell.ljust(width) for cell in column] for column in cells for width in [max(map(len, column))]]
        self.say("\n".join(["", *(f"  {'   '.join(row)}".rstrip() for row in zip(*padded, strict=True)), ""]))

    def notices(self, notices: Iterable[Notice]) -> None:
        for notice in dict.fromkeys(notices):
            if notice.warning or not self.quiet:
                print(f"{'Warning' if notice.warning else 'Note'}: {notice}", file=sys.stderr)

    @contextmanager
    def job(self, step: str) -> Iterator[ShownJob]:
        """Its bar is drawn only on a terminal."""
        with tqdm(desc=step, total=1.0, bar_format=BAR, leave=False, disable=self.quiet or None, miniters=0) as bar:
            job = ShownJob(step=step, bar=bar)
            try:
                yield job
            finally:
                job.cancel.set()

    def write(self, contents: dict[Path, bytes]) -> None:
        write(contents)
        self.say(*(f"Wrote {path}" for path in contents if path != STANDARD_OUTPUT and not self.quiet))

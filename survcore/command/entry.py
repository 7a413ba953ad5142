"""Running a command, and turning the way it ends into one line and an exit code."""

import io
import os
import re
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from survcore.command.parser import parse
from survcore.errors import InputError
from survcore.work.loading import load
from survcore.work.workers import on_cluster

MENDABLE, FAULT, INTERRUPTED, PIPE_CLOSED = 1, 70, 130, 141
FLAGS = {"day_first": "--day-first or --month-first", "filters": "--filter", "column": "--column NAME=YOURS"}


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit code is 0 on success, 1 for input that the user can mend, 2 for wrong usage and 130 for Ctrl+C."""
    options = parse(sys.argv[1:] if arguments is None else list(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Each command's module is loaded only now, so that `--help` waits for no library.
        with _ending_tidily(), on_cluster(options.cluster):
            load(f"survcore.command.{options.command or 'dashboard'}", freeze=True).run(options)
            sys.stdout.flush()
    except InputError as error:
        return _failed(_for_command(error, options), MENDABLE)
    except MemoryError:
        return _failed("This computer ran out of memory. Close other programs, or use a part of the file.", MENDABLE)
    except KeyboardInterrupt:
        return _failed("Interrupted.", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        return PIPE_CLOSED
    except OSError as error:
        return _failed(f"{error.strerror or error}{f': {error.filename}' * bool(error.filename)}.", MENDABLE)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        text = f"This stopped because of a fault in Survcore ({type(error).__name__}). PYTHONDEVMODE=1 shows where."
        return _failed(text, FAULT)
    return 0


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """A scheduler's stop or a closed terminal unwinds the command as Ctrl+C does. `nohup` is left to work."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [each for each in numbers if signal.getsignal(each) == signal.SIG_DFL]
    numbers *= threading.current_thread() is threading.main_thread()
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _failed(message: str, code: int) -> int:
    print("survcore:", " ".join(message.split()), file=sys.stderr)
    return code


def _for_command(error: InputError, options: Namespace) -> str:
    """A question names the option that settles it, where Python's names an argument."""
    field = getattr(error, "field", None)
    if field is None:
        return re.sub(r"`(\w+)=`", lambda found: _flag(found[1]) if found[1] in options else found[0], str(error))
    way = f"with {_flag(field)}" if field in options else "in a recipe" if "recipe" in options else "in the file"
    return f"{getattr(error, 'plain', error)} Settle it {way}."


def _flag(field: str) -> str:
    return FLAGS.get(field, f"--{field.replace('_', '-')}")

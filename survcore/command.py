"""The `survcore` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import Any

from survcore import __version__
from survcore.errors import InputError

COLUMNS = {
    "time": "the column of follow-up times",
    "start": "the column of first dates, in place of --time",
    "end": "the column of last dates",
    "fallback": "the column to use where --time or --end is blank",
    "entry": "the column of times or dates at which patients came under observation, if after the start",
    "event": "the status column",
    "id": "the column of patient IDs",
    "treatment": "the column of treatment arms",
}
LISTS = {
    "event-value": "the status that is the event",
    "censored": "a status that means censored",
    "exclude": "a column to keep out of the predictors",
    "include": "a column to use although it would be kept out",
}
OTHERS = {
    "unit": "hours, days, weeks, months, quarters or years",
    "sheet": "the sheet of a workbook",
    "encoding": "the encoding of a text file",
    "decimal": "the decimal mark, . or ,",
    "repeats": "which row counts for a repeated ID: first, last, longest or drop",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit code is 0 on success, 1 for input that the user can mend, and 2 for wrong usage."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
    except InputError as error:
        print(f"survcore: {_for_command(error, options)}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "survcore", description="With no command, open the Survcore dashboard on this computer."
    )
    parser.add_argument("--version", action="version", version=f"survcore {__version__}")
    parser.add_argument("--port", type=_port, help="the port to serve on (default: the first free one from 8501)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--sign-in", metavar="FILE", help="serve a department, with the provider and users in this file"
    )
    parser.add_argument("--address", help="the address to listen on (default: 127.0.0.1); others need --sign-in")
    parser.set_defaults(run=_dashboard)
    commands = parser.add_subparsers(title="commands")

    about = "Say how a file is read as a cohort. Whatever the options leave open is proposed."
    inspect = commands.add_parser("inspect", help="say how a file is read as a cohort", description=about)
    _add_cohort_options(inspect)
    inspect.add_argument("--save-recipe", metavar="FILE", help="write the choices that were used to this file")
    inspect.set_defaults(run=_inspect)
    return parser


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError("a port is a number from 1 to 65535")
    return int(text)


def _add_cohort_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the cohort's file")
    parser.add_argument("--recipe", metavar="FILE", help="replay choices saved from the Data page or --save-recipe")
    for name, about in COLUMNS.items():
        parser.add_argument(f"--{name}", metavar="COLUMN", help=about)
    for name, about in LISTS.items():
        parser.add_argument(f"--{name}", action="append", metavar="NAME", help=f"{about}; may be repeated")
    for name, about in OTHERS.items():
        parser.add_argument(f"--{name}", help=about)
    about = "keep only the rows with this value; may be repeated"
    parser.add_argument("--filter", action="append", nargs=2, metavar=("COLUMN", "VALUE"), dest="filters", help=about)
    parser.add_argument("--landmark", type=float, metavar="TIME", help="start the clock at this time")
    order = parser.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_true", default=None, help="01/02 is 1 February")
    order.add_argument("--month-first", action="store_false", default=None, dest="day_first", help="01/02 is 2 January")


def _choices(options: argparse.Namespace) -> dict[str, Any]:
    fields = [name.replace("-", "_") for name in (*COLUMNS, *LISTS, *OTHERS, "landmark", "day-first")]
    given = {field: value for field in fields if (value := getattr(options, field)) is not None}
    if options.filters:
        from survcore.data.recipe import Filter

        columns = dict.fromkeys(column for column, _ in options.filters)
        given["filters"] = [
            Filter(name, tuple(value for column, value in options.filters if column == name)) for name in columns
        ]
    return {field: tuple(value) if isinstance(value, list) else value for field, value in given.items()}


def _for_command(error: InputError, options: argparse.Namespace) -> str:
    """A question names the option that settles it, where Python's names an argument."""
    field = getattr(error, "field", None)
    if field is None:
        return str(error)
    flags = {"day_first": "--day-first or --month-first", "filters": "--filter"}
    flag = flags.get(field, f"--{field.replace('_', '-')}")
    return f"{getattr(error, 'plain', error)} Settle it {f'with {flag}' if field in options else 'in a recipe'}."


def _dashboard(options: argparse.Namespace) -> None:
    from survcore.launcher import launch

    launch(options.port, not options.no_browser, options.address, options.sign_in)


def _inspect(options: argparse.Namespace) -> None:
    from survcore.data.build import build_cohort
    from survcore.data.propose import propose
    from survcore.data.recipe import Recipe
    from survcore.data.summary import summary
    from survcore.data.table import read_table

    recipe = (Recipe.load(options.recipe) if options.recipe else Recipe()).changed(**_choices(options))
    table = read_table(options.file, recipe)
    build = build_cohort(table, recipe if options.recipe else propose(table, recipe))
    print(summary(table, build))
    if options.save_recipe:
        build.recipe.save(options.save_recipe)

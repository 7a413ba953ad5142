"""The options that several commands share."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from survcore.command.horizons import horizons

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
    "event-name": "what to call the event, such as relapse",
    "repeats": "which row counts for a repeated ID: first, last, longest or drop",
}
READING = {
    "sheet": "the sheet of a workbook",
    "encoding": "the encoding of a text file",
    "decimal": "the decimal mark, . or ,",
    "separator": "the character between the columns of a text file",
}
CLUSTER = "train on the Dask cluster at this tls:// address, which is sent patients' values and outcomes"
HORIZON_FLAGS = ("--horizon", "--horizons", "--times", "--at")
MODELS = ("best", "cox", "spline", "deepsurv", "discrete", "blend", "fused")
TRAINING = ("folds", "seed", "members", "epochs", "search", "device", "cluster", "randomised")


def whole(low: int, high: int, what: str = "it") -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and low <= int(text) <= high):
            raise ArgumentTypeError(f"{what} is a number from {low} to {high}")
        return int(text)

    return read


def pair(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch("(.+?)=(.*)", text, re.DOTALL)):
        raise ArgumentTypeError(f'"{text}" has no = between a name and its value')
    return found[1].strip(), found[2].strip()


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is written (found out if not given)")
    for name, about in READING.items():
        group.add_argument(f"--{name}", help=about)
    group.add_argument("--header-row", type=whole(1, 200), metavar="N", help="the row of column names")


def add_cohort(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the cohort (proposed where left open)")
    group.add_argument("--recipe", metavar="FILE", help="replay choices saved from the Data page or --save-recipe")
    for name, about in COLUMNS.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=about)
    for name, about in LISTS.items():
        group.add_argument(f"--{name}", action="append", metavar="NAME", help=f"{about}; may be repeated")
    for name, about in OTHERS.items():
        group.add_argument(f"--{name}", metavar="NAME", help=about)
    about = "keep only the rows with this value; may be repeated"
    group.add_argument("--filter", action="append", nargs=2, metavar=("COLUMN", "VALUE"), dest="filters", help=about)
    group.add_argument("--landmark", type=float, metavar="TIME", help="start the clock at this time")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_true", default=None, help="01/02 is 1 February")
    order.add_argument("--month-first", action="store_false", default=None, dest="day_first", help="01/02 is 2 January")
    add_reading(parser)


def add_training(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("training")
    group.add_argument(
        "--folds", type=whole(2, 20), metavar="N", help="rounds of testing (default: 5; 2 if very large)"
    )
    group.add_argument(
        "--seed", type=whole(0, 10**9), metavar="N", help="the same seed gives the same model (default: 0)"
    )
    group.add_argument("--members", type=whole(5, 500), metavar="N", help="networks in each ensemble")
    group.add_argument("--epochs", type=whole(1, 10**5), metavar="N", help="the most epochs that a network trains for")
    group.add_argument("--search", type=float, metavar="SECONDS", help="search this long for settings, in each round")
    group.add_argument("--device", help="auto, cpu, cuda or mps (default: auto)")
    group.add_argument("--cluster", metavar="ADDRESS", default=SUPPRESS, help=CLUSTER)
    about = "treatment was allocated by chance (default: assume that it was not)"
    group.add_argument("--randomised", "--randomized", action="store_true", default=None, help=about)


def add_common(parser: ArgumentParser, output: str, model: str, horizon: str) -> None:
    """The arguments say what each option means for this command."""
    parser.add_argument("-o", "--output", "--out", metavar="FILE", help=output)
    parser.add_argument("-m", "--model", "--kind", help=model)
    about = f"{horizon}: 1826 is in the model's unit of time, and 5y, 18m, 12w or 90d are converted"
    parser.add_argument(*HORIZON_FLAGS, type=horizons, action="extend", default=[], metavar="TIME", help=about)
    about = "a further table, such as genes=expression.csv, joined on the patient ID; may be repeated"
    parser.add_argument("--table", "--modality", action="append", default=[], metavar="[NAME=]FILE", help=about)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress, and no notes other than warnings")


def add_matching(parser: ArgumentParser, extrapolation: bool = True) -> None:
    about = "the file's column for one of the model's; NAME= alone means that it has none; may be repeated"
    parser.add_argument("--column", type=pair, action="append", default=[], metavar="NAME=YOURS", help=about)
    if extrapolation:
        about = "also score values that are far outside the cohort's range, or seem to be in another unit"
        parser.add_argument("--extrapolate", action="store_true", help=about)


def choices(options: Namespace) -> dict[str, Any]:
    """The fields of a recipe that were given."""
    from survcore.data.recipe import Filter

    names = (*COLUMNS, *LISTS, *OTHERS, *READING, "header-row", "landmark", "day-first")
    fields = [name.replace("-", "_") for name in names]
    given = {field: value for field in fields if (value := getattr(options, field, None)) is not None}
    if given.get("separator") in ("\\t", "tab"):
        given["separator"] = "\t"
    if filters := getattr(options, "filters", None):
        columns = dict.fromkeys(column for column, _ in filters)
        given["filters"] = [Filter(name, tuple(value for each, value in filters if each == name)) for name in columns]
    return {field: tuple(value) if isinstance(value, list) else value for field, value in given.items()}

"""Every choice that turns a file into a cohort, in a form that can be saved and replayed."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from survcore.errors import InputError
from survcore.words import DAYS_IN, listing, quoted

FORMAT, VERSION = "survcore-recipe", 2
LARGEST_FILE = 20_000_000
BLANK = "(blank)"
REPEATS = ("first", "last", "longest", "drop")
TYPES = ("number", "category")


class Question(InputError):
    """A choice that only the user can make.

    `field` is the field of the recipe, and the argument of `read_cohort`, that settles it. `options` are the values
    to choose among. `plain` is the wording for a screen; the message adds the Python argument to it.
    """

    def __init__(self, plain: str, field: str, options: Iterable[object] = ()) -> None:
        self.plain, self.field, self.options = plain, field, tuple(options)
        super().__init__(plain, field, self.options)

    def __str__(self) -> str:
        choice = f" ({listing(map(repr, self.options), joiner='or')})" if self.options else ""
        return f"{self.plain} Settle it with `{self.field}=`{choice}."


@dataclass(frozen=True)
class Filter:
    """Who is eligible: a column holds one of `values`, or lies from `low` to `high`, both included.

    The limits may be given as numbers or dates, and are kept as text: `18`, `2015-01-31`.
    """

    column: str
    values: tuple[str, ...] = ()
    low: str | None = None
    high: str | None = None

    def __post_init__(self) -> None:
        values = self.values if isinstance(self.values, list | tuple | set) else [self.values]
        object.__setattr__(self, "values", tuple(map(str, values)))
        for end in ("low", "high"):
            if (limit := getattr(self, end)) is not None:
                object.__setattr__(self, end, str(limit).removesuffix(".0"))

    def __str__(self) -> str:
        ends = (("at least", self.low), ("at most", self.high))
        terms = [f"{word} {end}" for word, end in ends if end is not None]
        terms = [listing(self.values, joiner="or"), *terms]
        return f'"{self.column}" is {" and ".join(filter(None, terms)) or "recorded"}'


@dataclass(frozen=True)
class Recipe:
    """None, or an empty tuple, leaves a choice to the defaults. docs/data.md describes each field."""

    # How the file is read: changing one of these needs another `read_table`.
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    features_in_rows: bool | None = None
    # Follow-up is `time`, or `start` to `end`. `fallback` stands in where `time` or `end` is blank.
    time: str | None = None
    start: str | None = None
    end: str | None = None
    fallback: str | None = None
    day_first: bool | None = None
    unit: str | None = None
    landmark: float | None = None
    entry: str | None = None  # when each patient came under observation: a time on the same clock, or a date
    # The status. `statuses` lists the values seen at confirmation, so that a new one is asked about.
    event: str | None = None
    event_value: tuple[str, ...] = ()
    censored: tuple[str, ...] | None = None
    event_name: str | None = None
    statuses: tuple[str, ...] = ()
    # The patients.
    id: str | None = None
    repeats: str | None = None
    filters: tuple[Filter, ...] = ()
    # The columns.
    treatment: str | None = None
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    keep_codes: tuple[str, ...] = ()
    types: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    # A recipe saved as an earlier version keeps that version's defaults, so that it gives the same cohort.
    version: int | None = None

    def __post_init__(self) -> None:
        allowed = [("unit", self.unit, tuple(DAYS_IN)), ("decimal", self.decimal, (".", ","))]
        allowed += [("repeats", self.repeats, REPEATS), *(("types", kind, TYPES) for kind in self.types.values())]
        for name, value, options in allowed:
            if value is not None and value not in options:
                raise Question(f'"{value}" is not among the choices: {listing(options)}.', name, options)
        if self.day_first not in (None, True, False):
            raise Question("Say whether the day comes before the month.", "day_first", (True, False))
        if self.landmark is not None and not (isinstance(self.landmark, int | float) and 0 <= self.landmark < math.inf):
            raise Question("The landmark must be a time of zero or more, in the unit of the follow-up.", "landmark")
        if self.header_row is not None and not (isinstance(self.header_row, int) and self.header_row >= 1):
            raise Question("The row of column names is counted from 1.", "header_row")
        if self.separator is not None and not (len(self.separator) == 1 and self.separator in ",;\t|: ^~"):
            raise Question("That is not a separator of columns.", "separator", (",", ";", "\t", "|", " "))

    @property
    def reading(self) -> "Recipe":
        """Only the choices that `read_table` uses. A table is still good while this stays equal."""
        return Recipe(self.sheet, self.encoding, self.separator, self.decimal, self.header_row, self.features_in_rows)

    def changed(self, **choices: Any) -> "Recipe":
        """A recipe with these choices, and without the earlier ones that they make stale."""
        new = {name for name, value in choices.items() if value != getattr(self, name)}
        stale: dict[str, Any] = {}
        if new & {"time", "start", "end"}:
            stale |= {"unit": None, **({"start": None, "end": None} if choices.get("time") else {"time": None})}
            stale |= {"fallback": None} if new != {"start"} else {}
        if new & {"event", "event_value", "censored"}:
            stale |= {"event_name": None, "statuses": ()}
        if "event" in new:
            stale |= {"event_value": (), "censored": None}
        elif "event_value" in new:
            stale |= {"censored": None}
        return replace(self, **stale | choices)

    def to_json(self) -> str:
        choices = asdict(self)
        version = choices.pop("version") or VERSION
        return json.dumps({"format": FORMAT, "version": version, "recipe": choices}, indent=2, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Recipe":
        damaged = "This file is not a Survcore recipe, or it is damaged."
        try:
            saved = json.loads(text)
        except UnicodeError:
            raise InputError(
                "This file is not UTF-8 text, as a recipe is. If you edited it, save it as UTF-8."
            ) from None
        except json.JSONDecodeError as error:
            raise InputError(f"{damaged} It cannot be read as JSON at line {error.lineno}.") from None
        except (ValueError, RecursionError):
            raise InputError(damaged) from None
        if not (isinstance(saved, dict) and saved.get("format") == FORMAT):
            raise InputError(damaged)
        if not isinstance(saved.get("version"), int):
            raise InputError('The recipe has no whole number for its "version".')
        if saved["version"] > VERSION:
            raise InputError("This recipe was saved by a newer Survcore. Update Survcore to use it.")
        import cattrs

        try:
            recipe = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False).structure(saved["recipe"], cls)
        except InputError:
            raise
        except cattrs.ForbiddenExtraKeysError as error:
            raise InputError(f"{damaged} A recipe has no {listing(quoted(sorted(error.extra_fields)))}.") from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{damaged} One of its choices has the wrong kind of value.") from None
        # The converter would make `"false"` true and `"age"` three columns, so nothing may have been converted.
        again = json.loads(recipe.to_json())["recipe"]
        if changed := [name for name, value in saved["recipe"].items() if value != again.get(name)]:
            raise InputError(f"The recipe has the wrong kind of value for {listing(changed)}.")
        return replace(recipe, version=None if saved["version"] == VERSION else 1)

    def save(self, path: str | Path) -> None:
        try:
            Path(path).write_text(self.to_json() + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f'The recipe could not be saved as "{path}": {error.strerror}.') from None

    @classmethod
    def load(cls, path: str | Path) -> "Recipe":
        try:
            with Path(path).open("rb") as file:
                return cls.from_json(file.read(LARGEST_FILE))
        except OSError as error:
            raise InputError(f'The recipe "{path}" could not be opened: {error.strerror}.') from None

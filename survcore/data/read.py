"""From a file or a DataFrame to a cohort in one call."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from survcore.data.build import build_cohort, with_table_names
from survcore.data.cohort import Cohort
from survcore.data.files.cells import name_text
from survcore.data.files.source import Source
from survcore.data.modalities.join import join_cohort
from survcore.data.propose import propose_id
from survcore.data.recipe import BLANK, Filter, Recipe
from survcore.data.table import Table, read_table
from survcore.data.values import label_text
from survcore.errors import InputError


def read_cohort(
    source: Source,
    time: Any = None,
    event: Any = None,
    *,
    start: Any = None,
    end: Any = None,
    fallback: Any = None,
    entry: Any = None,
    id: Any = None,
    treatment: Any = None,
    event_value: Any = None,
    censored: Any = None,
    event_name: str | None = None,
    unit: str | None = None,
    day_first: bool | None = None,
    landmark: float | None = None,
    filters: Iterable[Filter] | Mapping[str, Any] = (),
    repeats: str | None = None,
    modalities: Mapping[str, Source] | None = None,
    exclude: Any = (),
    include: Any = (),
    keep_codes: Any = (),
    types: Mapping[Any, str] | None = None,
    labels: Mapping[Any, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    features_in_rows: bool | None = None,
    recipe: Recipe | str | Path | None = None,
) -> Cohort:
    """Read an export as it is. `cohort.notices` says what was left out or changed.

    Follow-up is the column `time`, or runs from the date `start` to the date `end`. Either `time` or `end` may be a
    list of two columns, of which the second is used where the first is blank. `entry` is the time or date at which
    each patient came under observation, if that was after the start. `event_value` and `censored` take one value or
    several; a status that is neither is a competing event. `filters` are `Filter`s, or a mapping from columns to their
    eligible values. `modalities` names further tables, such as {"genes": path}, which are joined on `id`.
    Arguments override a `recipe`. docs/data.md describes them all.

    Raises `InputError` wherever a guess could change the result, naming the argument that settles it.
    """
    columns = {"start": start, "fallback": fallback, "entry": entry, "event": event, "id": id, "treatment": treatment}
    for field, given in (("time", time), ("end", end)):
        if isinstance(given, list | tuple) and not (
            isinstance(given, tuple) and given in getattr(source, "columns", ())
        ):
            if not 1 <= len(given) <= 2:
                raise InputError(
                    f"`{field}=` takes one column, or two of which the second fills the first one's blanks."
                )
            columns |= dict(zip((field, "fallback"), given, strict=False))
        else:
            columns[field] = given
    lists = {"exclude": exclude, "include": include, "keep_codes": keep_codes}
    choices: dict[str, Any] = {
        **{field: name_text(name) for field, name in columns.items() if name is not None},
        **{field: tuple(map(name_text, _several(names))) or None for field, names in lists.items()},
        "types": {name_text(name): kind for name, kind in (types or {}).items()} or None,
        "labels": {name_text(name): str(label) for name, label in (labels or {}).items()} or None,
        "event_value": _labels(event_value) or None,
        "censored": None if censored is None else _labels(censored),
        "filters": _filters(filters) or None,
        "landmark": float(landmark) if isinstance(landmark, Real) else landmark,
        "sheet": None if sheet is None else str(sheet),
        "event_name": event_name,
        "unit": unit,
        "day_first": day_first,
        "repeats": repeats,
        "encoding": encoding,
        "separator": separator,
        "decimal": decimal,
        "header_row": header_row,
        "features_in_rows": features_in_rows,
    }
    base = Recipe.load(recipe) if isinstance(recipe, str | Path) else recipe or Recipe()
    chosen = base.changed(**{field: value for field, value in choices.items() if value is not None})
    table = read_table(source, chosen)
    cohort = build_cohort(table, chosen if recipe is not None else _with_repeated_id(table, chosen)).cohort
    return cohort if modalities is None else join_cohort(cohort, modalities)


def _several(given: Any) -> list[Any]:
    return (
        [] if given is None else list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )


def _labels(given: Any) -> tuple[str, ...]:
    return tuple(label_text(value) or BLANK for value in _several(given))


def _filters(given: Iterable[Filter] | Mapping[str, Any]) -> tuple[Filter, ...]:
    if isinstance(given, Mapping):
        return tuple(Filter(name_text(name), _labels(values)) for name, values in given.items())
    rules = _several(given)
    if not all(isinstance(rule, Filter) for rule in rules):
        raise InputError('`filters=` takes a list of `Filter`s, or a mapping such as {"stage": ["I", "II"]}.')
    return tuple(rules)


def _with_repeated_id(table: Table, recipe: Recipe) -> Recipe:
    """A patient who is in the file twice must count once, even if the caller did not name the ID column."""
    if recipe.id is not None:
        return recipe
    recipe = with_table_names(table, recipe)
    taken = {recipe.time, recipe.entry, recipe.event, recipe.treatment, *recipe.exclude, *recipe.include}
    if (name := propose_id(table, taken, named_only=True)) is None:
        return recipe
    ids = table.columns[name].spellings
    return replace(recipe, id=name) if len(ids.categories) < (ids.codes >= 0).sum() else recipe

"""A study's file, the choices being made about it, and the cohort once they are confirmed."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from survcore.data.build import Build, build_cohort
from survcore.data.features import ColumnUse
from survcore.data.propose import propose
from survcore.data.recipe import TYPES, Question, Recipe
from survcore.data.table import Table, read_table
from survcore.errors import InputError
from survcore.study.demos import Demo
from survcore.study.jobs import stop_jobs
from survcore.study.study import Study, create_study
from survcore.words import count

_tables: dict[tuple[Path, str], Table] = {}  # the latest few, so that changing a choice does not read the file again
KEPT_TABLES = 2


def start_study(file_name: str, content: bytes, given: Recipe | None = None) -> Study:
    """A new study of an uploaded file, with its outcome proposed. A file that cannot be read makes no study."""
    file_name = PureWindowsPath(file_name).name
    try:
        table = read_table(content, given, name=file_name)
    except Question:
        table = None
    recipe = given or (Recipe() if table is None else propose(table))
    name = Path(file_name.removesuffix(".gz")).stem
    study = create_study(name, {"source": content}, file_name=file_name, draft=recipe.to_json())
    if table is not None:
        _remember(study.path("source"), recipe, table)
    return study


def start_demo(demo: Demo) -> Study:
    recipe = Recipe(time="Follow-up (days)", event="Event", treatment="Treatment", event_name=demo.event_name)
    study = start_study("demo.csv", demo.table().to_csv(index=False).encode(), replace(recipe, unit="days"))
    return confirm(study.save(name=f"{demo.title} demo"))


def draft(study: Study) -> Recipe:
    return Recipe.from_json(study.choice("draft"))


def table_of(study: Study) -> Table:
    return _table(study.path("source"), study.choice("file_name"), draft(study))


def build_of(study: Study) -> Build:
    """The cohort that the draft would give."""
    return _build(study.path("source"), study.choice("file_name"), study.choice("draft"))


def change(study: Study, **choices: Any) -> Study:
    """Change the draft. What a change leaves open, such as the event's value in a new status column, is proposed."""
    before = draft(study)
    recipe = before.changed(**choices)
    try:
        table = _table(study.path("source"), study.choice("file_name"), recipe)
    except InputError:
        return replay(study, recipe)
    if recipe.reading != before.reading and not (before.event in table.columns and _fits(table, recipe)):
        recipe = propose(table, recipe.reading)
    elif choices.keys() & {"time", "start", "end"}:
        recipe = replace(recipe, unit=propose(table, recipe).unit if recipe.time else "days")
    elif choices.get("event"):
        offer = propose(table, recipe)
        recipe = replace(recipe, event_value=offer.event_value, censored=offer.censored, event_name=offer.event_name)
    return replay(study, recipe)


def change_column(study: Study, use: ColumnUse, predictor: bool | None, kind: str | None, label: str | None) -> Study:
    """Change whether a column is a predictor, its type or its label. None leaves each as it is."""
    recipe, name = draft(study), use.name
    if predictor is not None:
        exclude, include = ([each for each in names if each != name] for names in (recipe.exclude, recipe.include))
        (include if predictor else exclude).append(name)
        recipe = replace(recipe, exclude=tuple(exclude), include=tuple(include))
    if kind in TYPES:
        recipe = replace(recipe, types=recipe.types | {name: kind})
    if label is not None:
        recipe = replace(recipe, labels=recipe.labels | {name: label.strip() or name})
    # A choice that cannot work is refused here, since the table of columns would vanish with the cohort.
    _build(study.path("source"), study.choice("file_name"), recipe.to_json())
    return replay(study, recipe)


def replay(study: Study, recipe: Recipe) -> Study:
    return study.save(draft=recipe.to_json())


def start_again(study: Study) -> Study:
    """Go back to the confirmed choices, or to the proposed ones if none are confirmed."""
    if confirmed := study.choice("recipe"):
        return study.save(draft=confirmed)
    return replay(study, propose(_table(study.path("source"), study.choice("file_name"), Recipe())))


def confirm(study: Study) -> Study:
    """Make the draft the study's cohort. Every result from an earlier cohort goes."""
    build = build_of(study)
    stop_jobs(study.id)
    recipe, size = (
        build.recipe.to_json(),
        f"{count(len(build.cohort), 'patient')}, {count(build.cohort.events, 'event')}",
    )
    return study.save(
        {"cohort": build.cohort}, draft=recipe, recipe=recipe, size=size, consult=None, horizon=None, pending=None
    )


def forget_files() -> None:
    _tables.clear()
    _build.cache_clear()


def _fits(table: Table, recipe: Recipe) -> bool:
    named = {recipe.time, recipe.start, recipe.end, recipe.fallback, recipe.id, recipe.treatment}
    named |= {*recipe.exclude, *recipe.include, *recipe.keep_codes, *recipe.types, *recipe.labels}
    return named - {None} <= table.columns.keys()


def _table(path: Path, name: str, recipe: Recipe) -> Table:
    found = _tables.get((path, recipe.reading.to_json()))
    return _remember(path, recipe, read_table(path, recipe, name=name)) if found is None else found


def _remember(path: Path, recipe: Recipe, table: Table) -> Table:
    _tables[path, recipe.reading.to_json()] = table
    for key in list(_tables)[:-KEPT_TABLES]:
        _tables.pop(key, None)
    return table


@lru_cache(maxsize=2)
def _build(path: Path, name: str, recipe: str) -> Build:
    chosen = Recipe.from_json(recipe)
    return build_cohort(_table(path, name, chosen), chosen)

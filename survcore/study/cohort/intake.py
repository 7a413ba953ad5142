"""A study's files, the choices being made about each, and its cohort once they are confirmed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from survcore.data.account import Account
from survcore.data.build import Build, build_cohort
from survcore.data.cohort import Cohort
from survcore.data.features import ColumnUse
from survcore.data.propose import propose
from survcore.data.recipe import TYPES, Question, Recipe
from survcore.data.table import Table, read_table
from survcore.errors import InputError
from survcore.study.cohort.allocation import say_randomised
from survcore.study.cohort.demos import Demo
from survcore.study.cohort.renaming import only_renames, renamed_parts
from survcore.study.cohort.tables import add_table
from survcore.study.jobs import stop_jobs
from survcore.study.study import Study, create_study
from survcore.words import count

_tables: dict[tuple[Path, str], Table] = {}  # the latest few, so that changing a choice does not read the file again
KEPT_TABLES = 2
MOST_READ_UNASKED = 2_000_000  # values, which take about a second to read


@dataclass(frozen=True)
class Source:
    """One of a study's files. Its parts (`source`, `cohort`) and choices (`file_name`, `draft`, `recipe`, `size`) have
    those names for the study's own file, and `prefix` before them for any other.
    """

    prefix: str = ""

    def key(self, name: str) -> str:
        return self.prefix + name

    def choices(self, **values: Any) -> dict[str, Any]:
        return {self.key(name): value for name, value in values.items()}


OWN = Source()


def start_study(file_name: str, content: bytes, given: Recipe | None = None) -> Study:
    """A new study of an uploaded file, with its outcome proposed. A file that cannot be read makes no study."""
    file_name, table = _read(file_name, content, given)
    recipe = given or (Recipe() if table is None else propose(table))
    name = Path(file_name.removesuffix(".gz")).stem
    study = create_study(name, {"source": content}, file_name=file_name, draft=recipe.to_json())
    if table is not None:
        _remember(study.path("source"), recipe, table)
    return study


def attach(
    study: Study, source: Source, file_name: str, content: bytes, offer: Callable[[Table], Recipe] = propose
) -> Study:
    """Add or replace a further file. Whatever came of the earlier one goes, unless this one cannot be read."""
    file_name, table = _read(file_name, content, None)
    recipe = Recipe() if table is None else offer(table)
    choices = source.choices(file_name=file_name, draft=recipe.to_json(), recipe=None, size=None)
    study = study.save({source.key("source"): content}, **choices)
    if table is not None:
        _remember(study.path(source.key("source")), recipe, table)
    return study


def detach(study: Study, source: Source) -> Study:
    """Remove a further file, and whatever came of it."""
    forget_files()
    return study.save(
        {source.key("source"): None}, **source.choices(file_name=None, draft=None, recipe=None, size=None)
    )


def start_demo(demo: Demo) -> Study:
    recipe = Recipe(time="Follow-up (days)", event="Event", treatment="Treatment", event_name=demo.event_name)
    recipe = replace(recipe, unit="days", id="Patient" if demo.further else None)
    study = start_study("demo.csv", demo.table().to_csv(index=False).encode(), recipe)
    study = say_randomised(confirm(study.save(name=f"{demo.title} demo")), demo.randomised)
    for name, table in demo.further().items() if demo.further else ():
        study = add_table(study, f"{name}.csv", table.to_csv(index=False).encode())
    return study


def draft(study: Study, source: Source = OWN) -> Recipe:
    return Recipe.from_json(study.choice(source.key("draft")))


def table_of(study: Study, source: Source = OWN) -> Table:
    return _table(*_file(study, source), draft(study, source))


def build_of(study: Study, source: Source = OWN) -> Build:
    """The cohort that the draft would give."""
    return _build(source, *_file(study, source), study.choice(source.key("draft")))


def is_confirmed(study: Study, build: Build | None, source: Source = OWN) -> bool:
    return build is not None and build.recipe.to_json() == study.choice(source.key("recipe"))


def can_stay_unread(study: Study) -> bool:
    """Whether the study's own file would be slow to read again, only to give the cohort that the study has."""
    if "account" not in study or study.choice("draft") != study.choice("recipe"):
        return False
    at_hand = (study.path("source"), draft(study).reading.to_json()) in _tables
    return not at_hand and study.load("cohort", Cohort).features.size > MOST_READ_UNASKED


def change(study: Study, source: Source = OWN, /, **choices: Any) -> Study:
    """Change the draft. What a change leaves open, such as the event's value in a new status column, is proposed."""
    before = draft(study, source)
    recipe = before.changed(**choices)
    try:
        table = _table(*_file(study, source), recipe)
    except InputError:
        return replay(study, recipe, source)
    if recipe.reading != before.reading and not (before.event in table.columns and _fits(table, recipe)):
        recipe = propose(table, recipe.reading)
    elif choices.keys() & {"time", "start", "end"}:
        recipe = replace(recipe, unit=propose(table, recipe).unit if recipe.time else "days")
    elif choices.get("event"):
        offer = propose(table, recipe)
        recipe = replace(recipe, event_value=offer.event_value, censored=offer.censored, event_name=offer.event_name)
    return replay(study, recipe, source)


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
        recipe = replace(recipe, labels=recipe.labels | {name: " ".join(label.split()) or name})
    # A choice that cannot work is refused here, since the table of columns would vanish with the cohort.
    _build(OWN, *_file(study, OWN), recipe.to_json())
    return replay(study, recipe)


def replay(study: Study, recipe: Recipe, source: Source = OWN) -> Study:
    return study.save(**source.choices(draft=recipe.to_json()))


def start_again(study: Study, source: Source = OWN) -> Study:
    """Go back to the confirmed choices, or to the proposed ones if none are confirmed."""
    if confirmed := study.choice(source.key("recipe")):
        return study.save(**source.choices(draft=confirmed))
    return replay(study, propose(_table(*_file(study, source), Recipe())), source)


def confirm(study: Study, source: Source = OWN) -> Study:
    """Make the draft the file's cohort. Unless only names change, every result from the earlier one goes."""
    build = build_of(study, source)
    recipe, cohort = build.recipe.to_json(), build.cohort
    size = f"{count(len(cohort), 'patient')}, {count(cohort.events, 'event')}"
    choices = source.choices(draft=recipe, recipe=recipe, size=size)
    if source == OWN:
        stop_jobs(study.id)
    if source == OWN and only_renames(study, build):
        parts = renamed_parts(study, cohort)
        study = study.save(parts, basis=parts, reworded=True, **choices)
    else:
        choices |= dict.fromkeys(("consult", "horizon", "pending", "fusing") if source == OWN else ())
        study = study.save({source.key("cohort"): cohort}, basis=[source.key("source")], **choices)
    return study.save({source.key("account"): Account.of(build)}, basis=[source.key("cohort")])


def account_of(study: Study, source: Source = OWN) -> Account:
    """Of the confirmed cohort, whatever the draft says. A study from Survcore 0.1 has its file read again."""
    if source.key("account") in study:
        return study.load(source.key("account"), Account)
    return Account.of(_build(source, *_file(study, source), study.choice(source.key("recipe"))))


def forget_files() -> None:
    _tables.clear()
    _build.cache_clear()


def _read(file_name: str, content: bytes, given: Recipe | None) -> tuple[str, Table | None]:
    """The file's bare name, and its table unless reading it raises a question."""
    file_name = PureWindowsPath(file_name).name
    try:
        return file_name, read_table(content, given, name=file_name)
    except Question:
        return file_name, None


def _file(study: Study, source: Source) -> tuple[Path, str]:
    return study.path(source.key("source")), study.choice(source.key("file_name"))


def _fits(table: Table, recipe: Recipe) -> bool:
    named = {recipe.time, recipe.start, recipe.end, recipe.fallback, recipe.entry, recipe.id, recipe.treatment}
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
def _build(source: Source, path: Path, name: str, recipe: str) -> Build:
    chosen = Recipe.from_json(recipe)
    return build_cohort(_table(path, name, chosen), chosen, for_training=source == OWN)

"""The text that `survcore inspect` prints."""

from collections import Counter

from survcore.data.build import Build, build_cohort
from survcore.data.cohort import kaplan_meier
from survcore.data.describe import compare, median_follow_up, table_one
from survcore.data.files.source import Source
from survcore.data.propose import propose
from survcore.data.recipe import Recipe
from survcore.data.table import Table, read_table
from survcore.words import count, duration, listing, number

MOST_LISTED = 200


def inspect(source: Source, recipe: Recipe | None = None) -> str:
    """Read a file, propose what the recipe leaves open, and describe the cohort. A saved recipe is only replayed."""
    table = read_table(source, recipe)
    return summary(table, build_cohort(table, recipe if recipe and recipe.statuses else propose(table, recipe)))


def summary(table: Table, build: Build) -> str:
    cohort = build.cohort
    kinds = listing(f"{size:,} {kind}" for kind, size in Counter(table.kinds.values()).items())
    details = "".join(f", {word} {value}" for word, value in (("sheet", table.sheet), ("in", table.encoding)) if value)
    times = {"Median time to any event": kaplan_meier(cohort).median, "Median follow-up": median_follow_up(cohort)}
    medians = [f"{name}: {_time(value, cohort.unit)}" for name, value in times.items()]
    if cohort.treatment:
        medians.append(f'By "{cohort.treatment}": {compare(cohort, cohort.treatment).sentence}')
    first, *later = build.flow
    flow = [f"{first.remaining:>10,}  {first.reason}", *(f"{-step.left_out:>10,}  {step.reason}" for step in later)]
    columns = [
        f"{use.name}: {use.kind}, {use.role}. {use.reason or ''}".rstrip() for use in build.columns[:MOST_LISTED]
    ]
    more = [f"and {len(build.columns) - MOST_LISTED:,} more"] if len(build.columns) > MOST_LISTED else []
    sections = {
        f"{table.name}{details}": [f"{count(len(table), 'row')} and {count(len(table.columns), 'column')} ({kinds})"],
        "Outcome": [build.sentence, *medians],
        "From rows to patients": [*flow, f"{len(cohort):>10,}  Patients"],
        "Notices": [("Warning: " if notice.warning else "") + notice.text for notice in cohort.notices] or ["None."],
        "Columns": columns + more,
        "Table 1": table_one(cohort, cohort.treatment).to_string(index=False).splitlines(),
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _time(value: float | None, unit: str | None) -> str:
    if value is None:
        return "not reached"
    exact, spoken = f"{number(value, 5)} {unit or 'time units'}", duration(value, unit)
    return exact if spoken.endswith(unit or "time units") else f"{exact} ({spoken})"

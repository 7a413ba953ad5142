"""The text that `survcore inspect` prints."""

from collections import Counter

from survcore.data.build import Build
from survcore.data.cohort import Cohort, aalen_johansen, kaplan_meier
from survcore.data.describe import compare, median_follow_up, table_one
from survcore.data.table import Table
from survcore.stats.round_times import round_times
from survcore.words import count, duration, listing, number, percent, percent_range

MOST_LISTED = 200


def summary(table: Table, build: Build) -> str:
    cohort = build.cohort
    kinds = listing(f"{size:,} {kind}" for kind, size in Counter(table.kinds.values()).items())
    details = "".join(f", {word} {value}" for word, value in (("sheet", table.sheet), ("in", table.encoding)) if value)
    followed = "Median follow-up" + " from entry" * (cohort.entry is not None)
    times = {"Median time to any event": kaplan_meier(cohort).median, followed: median_follow_up(cohort)}
    medians = [f"{name}: {_time(value, cohort.unit)}" for name, value in times.items()]
    medians += _incidences(cohort) if len(cohort.causes) > 1 else []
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


def _incidences(cohort: Cohort) -> list[str]:
    start, end = cohort.window.start, cohort.window.end
    times = [time for time in round_times(end, cohort.unit, 8) if time > start][:3] or [end]
    lines = []
    for code, cause in enumerate(cohort.causes, start=1):
        chances = (
            f"{percent(chance)} ({percent_range(low, high)}) by {duration(time, cohort.unit)}"
            for time, chance, low, high in zip(times, *aalen_johansen(cohort, code).at(times), strict=True)
        )
        lines.append(f"Cumulative incidence of {cause} (Aalen-Johansen): {listing(chances)}")
    return lines


def _time(value: float | None, unit: str | None) -> str:
    if value is None:
        return "not reached"
    exact, spoken = f"{number(value, 5)} {unit or 'time units'}", duration(value, unit)
    return exact if spoken.endswith(unit or "time units") else f"{exact} ({spoken})"

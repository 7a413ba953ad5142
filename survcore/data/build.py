"""The last step: a table and a recipe become a cohort."""

from dataclasses import dataclass, replace

import numpy as np

from survcore.causes import free_of, had
from survcore.data.cautions import cautions
from survcore.data.cohort import Cohort, Notice
from survcore.data.features import ColumnUse, choose_features
from survcore.data.flow import Flow, Step
from survcore.data.follow_up import FollowUp, entry_times, follow_up
from survcore.data.recipe import Question, Recipe
from survcore.data.status import Coding, code_events
from survcore.data.table import Table
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.entry import entries_of
from survcore.words import count, duration, listing

FEWEST_EVENTS = 2
ROLES = ("id", "time", "start", "end", "fallback", "entry", "event", "treatment")


@dataclass(frozen=True, eq=False)
class Build:
    """`sentence` is what the user confirms. `recipe` is the one to save: every status value is settled in it."""

    cohort: Cohort
    sentence: str
    flow: tuple[Step, ...]
    columns: tuple[ColumnUse, ...]
    recipe: Recipe


def build_cohort(table: Table, recipe: Recipe, for_training: bool = True) -> Build:
    """Raises `Question` where only the user can settle something, and `InputError` where the file must change.

    In a cohort that is not `for_training`, a model reads its own columns, so no notice says that one is kept out.
    """
    recipe = with_table_names(table, recipe)
    followed = follow_up(table, recipe)
    if recipe.event is None:
        raise Question("Say which column tells who had the event.", "event")
    by_presence = recipe.event in (recipe.time, recipe.end)
    if by_presence and recipe.fallback is None:
        raise Question(
            f'"{recipe.event}" gives both the time and the event. Say which column has the last contact of patients '
            "without the event, or choose a status column.",
            "fallback",
        )
    flow = Flow(table, recipe.id)
    for rule in recipe.filters:
        flow.apply(rule, recipe)
    time = followed.time
    coding = code_events(table.columns[recipe.event], recipe, flow.kept, by_presence)
    event = coding.codes
    flow.leave_out(np.isnan(time) & (event < 0), "with neither a time nor a status")
    flow.leave_out(event < 0, f'with a missing status in "{recipe.event}"')
    _check_times_cover_everyone(followed, event, flow.kept)
    flow.leave_out(np.isnan(time), "with a missing or unreadable follow-up time")
    flow.leave_out(time < 0, "with a negative follow-up time")
    entry = _entry(table, recipe, flow, followed) if recipe.entry else None
    flow.one_row_each(time, event, recipe.repeats)
    if recipe.landmark:
        when = duration(recipe.landmark, followed.unit)
        flow.leave_out(time <= recipe.landmark, f"whose follow-up ended by the landmark at {when}", warning=False)

    kept = flow.kept
    if (events := int(np.count_nonzero(event[kept] == 1))) < FEWEST_EVENTS:
        raise InputError(
            f"With {count(events, 'event')} among {count(int(kept.sum()), 'patient')}, no model can be fitted or "
            f'checked. See which value of "{recipe.event}" is taken as the event.'
        )
    if not time[kept].any():
        raise Question(f"Follow-up ({followed.source}) is 0 for every patient. Choose another column.", "time")
    notices = [*coding.notices, *followed.notices, *_oddities(table, recipe, flow, followed, event)]
    index = flow.index(recipe.id)
    features = choose_features(table, recipe, kept, index, time[kept], event[kept], entries_of(entry, kept))
    delay = None if entry is None else np.maximum(entry[kept] - (recipe.landmark or 0.0), 0)
    labels = {use.name: use.label for use in features.uses if use.label != use.name}
    cohort = Cohort(
        features.predictors,
        time[kept] - (recipe.landmark or 0.0),
        event[kept],
        followed.unit,
        coding.causes,
        recipe.treatment,
        labels,
        features.kept_out,
        entry=delay if delay is not None and delay.any() else None,
        notations=features.notations,
    )
    notices += [*flow.notices, *(features.why_kept_out if for_training else ()), *features.notices]
    cohort = replace(cohort, notices=(*table.notices, *notices, *cautions(cohort)))
    settled = replace(recipe, event_value=coding.event_value, censored=coding.censored, statuses=coding.statuses)
    return Build(cohort, _sentence(cohort, recipe, coding, followed), tuple(flow.steps), features.uses, settled)


def with_table_names(table: Table, recipe: Recipe) -> Recipe:
    """The recipe with each column named as this table spells it."""
    roles = {role: table.find(name, role).name for role in ROLES if (name := getattr(recipe, role)) is not None}
    lists = {
        field: tuple(table.find(name, field).name for name in getattr(recipe, field))
        for field in ("exclude", "include", "keep_codes")
    }
    mappings = {
        field: {table.find(name, field).name: value for name, value in getattr(recipe, field).items()}
        for field in ("types", "labels")
    }
    return replace(recipe, **roles, **lists, **mappings)  # type: ignore[arg-type]


def _entry(table: Table, recipe: Recipe, flow: Flow, followed: FollowUp) -> Floats:
    """Each row's entry. Rows that were never under observation are left out."""
    entered = entry_times(table, recipe, followed.unit)
    entry, named = entered.time, entered.source
    flow.notices += entered.notices
    never = (entry > 0) & (entry >= followed.time)
    for rows, fault in ((np.isnan(entry), "is missing"), (never, "is not before the end of follow-up")):
        if rows[flow.kept].mean() > 0.5:
            raise Question(
                f"The entry {named} {fault} in {count(int(rows[flow.kept].sum()), 'row')}. It must be counted from "
                "the same start as follow-up, and be 0 for those followed from then. Correct it, or choose another.",
                "entry",
            )
    flow.leave_out(np.isnan(entry), f"with a missing or unreadable entry in {named}")
    flow.leave_out(never, f"whose follow-up ended by their entry in {named}")
    if flow.ids is not None:
        # A patient with a row for each period entered at the first of them, whichever row counts.
        rows = flow.kept & (flow.ids.codes >= 0)
        first = np.full(len(flow.ids.categories), np.inf)
        np.minimum.at(first, flow.ids.codes[rows], entry[rows])
        entry[rows] = first[flow.ids.codes[rows]]
    return entry


def _check_times_cover_everyone(followed: FollowUp, event: Integers, kept: Flags) -> None:
    """Days to death are blank for the living. Leaving those rows out would make every patient an event."""
    groups = {"without the event": kept & (event == 0), "with the event": kept & (event > 0)}
    lacking = {name: np.isnan(followed.time[rows]) for name, rows in groups.items() if rows.any()}
    for name, blank in lacking.items():
        if blank.sum() >= 3 and blank.mean() > 0.5 + min(other.mean() for other in lacking.values()):
            raise Question(
                f"Follow-up ({followed.source}) is missing for {int(blank.sum()):,} of the {len(blank):,} patients "
                f"{name}, and leaving them out would distort every result. Say which column has their time.",
                "fallback",
            )


def _oddities(table: Table, recipe: Recipe, flow: Flow, followed: FollowUp, event: Integers) -> list[Notice]:
    time: Floats = followed.time
    notices = []
    if len(at_once := np.flatnonzero(flow.kept & (time == 0))):
        text = f"Follow-up ({followed.source}) is 0 for {count(len(at_once), 'patient')}"
        notices.append(Notice(f"{text}, kept in the cohort: {flow.name(at_once)}."))
    if recipe.fallback and (first := recipe.time or recipe.end):
        given, happened = table.columns[first].recorded[flow.kept], event[flow.kept] > 0
        odd = np.flatnonzero(flow.kept)[given != happened]
        if 0 < len(odd) < 0.2 * len(given):
            text = f'Whether "{first}" is filled in disagrees with the status for {count(len(odd), "patient")}'
            notices.append(Notice(f"{text}: {flow.name(odd)}.", warning=True))
    return notices


def _sentence(cohort: Cohort, recipe: Recipe, coding: Coding, followed: FollowUp) -> str:
    def values(labels: tuple[str, ...]) -> str:
        return listing(labels, joiner="or")

    parts = [f'{cohort.events:,} {had(cohort.causes[0])} ("{recipe.event}" is {values(coding.event_value)})']
    if competing := int(np.count_nonzero(cohort.event > 1)):
        parts.append(f"{competing:,} had a competing event ({values(cohort.causes[1:])})")
    censored, state = int(np.count_nonzero(cohort.event == 0)), free_of(cohort.causes)
    parts.append(
        f"{censored:,} {'was' if censored == 1 else 'were'} {state} at their last contact ({values(coding.censored)})"
        if censored
        else "none were censored"
    )
    longest = duration(float(cohort.time.max()), cohort.unit)
    origin = f" from the landmark at {duration(recipe.landmark, cohort.unit)}" if recipe.landmark else ""
    followed_for = f"followed{origin} for up to {longest} ({followed.source})"
    late = 0 if cohort.entry is None else int(np.count_nonzero(cohort.entry))
    entered = (
        f' {count(late, "patient")} entered late, and {"counts" if late == 1 else "count"} only after "{recipe.entry}".'
    )
    return f"Of {count(len(cohort), 'patient')} {followed_for}, {listing(parts)}.{entered * bool(late)}"

"""The middle step: a first recipe, from the columns' names and values. The user confirms it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from survcore.data import vocabulary
from survcore.data.build import with_table_names
from survcore.data.column import Column
from survcore.data.features import MOST_ARMS
from survcore.data.leaks import ends_together
from survcore.data.recipe import Recipe
from survcore.data.status import UNNAMED, guess_event, name_event, read_statuses
from survcore.data.table import Table
from survcore.data.vocabulary import says, words
from survcore.errors import InputError
from survcore.stats.arrays import Flags

MOST_CANDIDATES = 40
FEW_STATUSES = 6


def propose(table: Table, given: Recipe | None = None) -> Recipe:
    """Fill what `given` leaves open. What cannot be settled stays open, and `build_cohort` asks about it."""
    recipe = given or table.reading
    try:
        recipe = with_table_names(table, recipe)
    except InputError:
        return recipe
    taken = {recipe.time, recipe.start, recipe.end, recipe.fallback, recipe.event, recipe.treatment, *recipe.exclude}
    recipe = replace(recipe, id=recipe.id or propose_id(table, taken | {recipe.entry}))
    for step in (_outcome, _event_values, _treatment):
        with suppress(InputError):
            recipe = step(table, recipe)
    if recipe.unit is None and (recipe.time or recipe.start):
        recipe = replace(recipe, unit=table.columns[recipe.time].unit if recipe.time else "days")
    return recipe


def propose_id(table: Table, taken: set[str | None], named_only: bool = False) -> str | None:
    """The column that is named as the patient's ID, else a first column of text that never repeats."""
    columns = [column for name, column in table.columns.items() if name not in taken]
    named = [column for column in columns if vocabulary.PATIENT_ID.fullmatch(words(column.name))]
    # A row of the export may have an ID of its own, so the patient's comes first.
    # A case may be a set of matched patients, so it comes last.
    later = {"id": 1, "编号": 1, "record id": 1, "case id": 2}
    named.sort(key=lambda column: later.get(words(column.name), 0))
    for column in named:
        ids = column.spellings
        if len(ids.categories) > max(0.02 * len(table), min(10, len(table) / 2)) and (ids.codes >= 0).mean() > 0.5:
            return column.name
    unique = (each for each in columns[:2] if each.kind == "text" and len(each.spellings.categories) == len(table))
    return None if named_only else next((column.name for column in unique), None)


def _outcome(table: Table, recipe: Recipe) -> Recipe:
    """The status and the time are chosen as a pair, so that they belong to one endpoint."""
    taken = {recipe.id, recipe.entry, *recipe.exclude}
    columns = [column for name, column in table.columns.items() if name not in taken]
    events = [table.columns[recipe.event]] if recipe.event else _best(columns, _status_score)
    if recipe.time or recipe.start or recipe.end:
        time = recipe.time or recipe.end or ""
        best = max(events, key=lambda event: _status_score(event) + _affinity(event.name, time), default=None)
        return replace(recipe, event=best.name if best else None)
    times = _best(columns, _time_score)
    earlier = {time.name for time in times if any(_ends_before(time, other) for other in times)}
    pairs = [
        (
            _status_score(event) + _time_score(time) + affinity + (time.name in earlier) * _sooner(event.name),
            event.name,
            time.name,
        )
        for event in events
        for time in times
        if time is not event and (affinity := _affinity(event.name, _called(time))) >= 0
        if _covers(time.recorded, event)
    ]
    if pairs:
        _, event, time = max(pairs, key=lambda pair: pair[0])
        return replace(recipe, event=event, time=time)
    status = events[0] if events else None
    recipe = replace(recipe, event=status.name if status else None)
    for field, candidates in (("time", times), ("end", [each for each in columns if each.kind == "date"])):
        ends = _ends(candidates, status)
        start = _start(candidates, ends) if field == "end" and ends else None
        if ends and (start or field == "time"):
            recipe = replace(recipe, start=start, fallback=ends[1] if len(ends) > 1 else None)
            recipe = replace(recipe, time=ends[0]) if field == "time" else replace(recipe, end=ends[0])
            return replace(recipe, event=recipe.event or (ends[0] if len(ends) > 1 else None))
    alone = (time.name for time in times if status is None and _sounds_like_follow_up(time.name))
    return replace(recipe, time=next(alone, None))


def _called(time: Column) -> str:
    """A name such as `v1` says nothing, though its label may."""
    return time.name if vocabulary.is_duration(time.name) else time.title


def _ends_before(time: Column, other: Column) -> bool:
    """Whether this is the time of an endpoint that can come before the other's."""
    one, two = time.numbers[:10_000], other.numbers[:10_000]
    return bool((one < two).sum() > (one > two).sum()) and ends_together(one, two, 0)


def _sooner(event: str) -> float:
    """Where names do not tell two times apart, death goes with the later one and a relapse with the earlier."""
    return {"os": -1.5, "specific": -1.5, None: 0}.get(_endpoint(event), 0.5)


def _best(columns: list[Column], score: Callable[[Column], float]) -> list[Column]:
    scored = [(points, column) for column in columns if (points := score(column)) > 0]
    return [column for _, column in sorted(scored, key=lambda pair: -pair[0])[:MOST_CANDIDATES]]


def _status_score(column: Column) -> float:
    name = column.name
    if column.kind not in ("number", "category") or (column.kind == "number" and not vocabulary.is_status(name)):
        return 0
    if says(vocabulary.BEFOREHAND, name) or not 1 <= len(column.labels.categories) <= FEW_STATUSES:
        return 0
    said = {status.happened for status in read_statuses(column)[0]}
    overall = says(vocabulary.ALL_CAUSE, name) or says(vocabulary.DEATH, name)
    # `er_status` and `marital_status` are not outcomes, though `status` and `rfs_status` are.
    named = vocabulary.is_status(name) and (
        overall or _endpoint(name) is not None or not says(vocabulary.OTHER_STATUS, name)
    )
    if not named and not {True, False} <= said:
        return 0
    plain = vocabulary.stem(name) in ("", "os", "death", "dead", "died", "vital", "f", "fstat", "survival", "生存")
    recorded = float(np.mean(column.labels.codes >= 0))
    return named + overall + plain + ({True, False} <= said) + (len(column.labels.categories) == 2) + 2 * recorded


def _time_score(column: Column) -> float:
    name = column.name
    if column.kind != "number" or not vocabulary.is_duration(column.title) or says(vocabulary.NOT_FOLLOW_UP, name):
        return 0
    if says(vocabulary.BEFOREHAND, name) or says(vocabulary.ENTRY, name):
        return 0
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(np.unique(numbers[:10_000])) < 3 or np.mean(numbers < 0) > 0.2:
        return 0
    plain = vocabulary.stem(name) in (
        "",
        "os",
        "survival",
        "overallsurvival",
        "followup",
        "fu",
        "lenfol",
        "survt",
        "生存",
    )
    return 1 + plain + _sounds_like_follow_up(name) + 2 * len(numbers) / len(column.numbers)


def _sounds_like_follow_up(name: str) -> bool:
    patterns = (vocabulary.DURATION, vocabulary.AFTERWARDS, vocabulary.ENDPOINT, vocabulary.STATUS)
    return not vocabulary.stem(name) or any(says(pattern, name) for pattern in patterns)


def _endpoint(name: str) -> str | None:
    if says(vocabulary.CAUSE_SPECIFIC, name):
        return "specific"
    if found := vocabulary.ENDPOINT.search(words(name)):
        return {"fu": None, "fup": None}.get(found[0], found[0])
    families = (("rfs", vocabulary.RECURRENCE), ("rfs", vocabulary.RECURRENCE_FREE), ("pfs", vocabulary.PROGRESSION))
    families += (("os", vocabulary.DEATH), ("os", vocabulary.ALL_CAUSE))  # type: ignore[assignment]
    return next((family for family, pattern in families if says(pattern, name)), None)


def _affinity(event: str, time: str) -> int:
    """How surely two names belong to one endpoint; negative where they do not."""
    if vocabulary.stem(event) == vocabulary.stem(time):
        return 4
    if not _sounds_like_follow_up(time):
        return 3 if vocabulary.stem(time) in words(event).split() else -5
    endpoints = {_endpoint(event), _endpoint(time)}
    return 0 if None in endpoints else 2 if len(endpoints) == 1 else -5


def _covers(recorded: Flags, event: Column | None) -> bool:
    """Whether a time is recorded for most patients of every status."""
    if event is None:
        return bool(recorded.mean() > 0.8)
    places = read_statuses(event)[1] + 1
    sizes, covered = np.bincount(places)[1:], np.bincount(places, recorded)[1:]
    return bool(len(sizes) and (covered >= 0.5 * sizes)[sizes >= min(3, sizes.max())].all())


def _ends(candidates: list[Column], event: Column | None) -> list[str]:
    """Where follow-up ends: the event's own time, else the last contact."""
    family = (_endpoint(event.name) if event else None) or "os"
    own = [column for column in candidates if _endpoint(column.name) == family]
    last = [column for column in candidates if says(vocabulary.LAST_SEEN, column.name) and column not in own]
    own, last = (sorted(group, key=lambda column: -column.recorded.sum())[:1] for group in (own, last))
    if own and last and not _covers(own[0].recorded, event):
        # The last contact is enough where it is the day of the event for everyone who had one.
        same = np.array_equal(_when(own[0])[own[0].recorded], _when(last[0])[own[0].recorded])
        chosen = last if same and event else own + last
    else:
        chosen = own or last
    covered = chosen and _covers(np.any([column.recorded for column in chosen], axis=0), event)
    return [column.name for column in chosen] if covered else []


def _when(column: Column) -> np.ndarray:
    return np.fmax(*column.days) if column.kind == "date" else column.numbers


def _start(dates: list[Column], ends: list[str]) -> str | None:
    """A date named as an origin, else the best recorded one that says nothing of birth or the outcome."""
    later = (vocabulary.AFTERWARDS, vocabulary.LAST_SEEN, vocabulary.BIRTH)
    candidates = [each for each in dates if each.name not in ends and not any(says(kind, each.name) for kind in later)]
    best = max(candidates, key=lambda each: says(vocabulary.ORIGIN, each.name) / 2 + each.recorded.mean(), default=None)
    return best.name if best else None


def _event_values(table: Table, recipe: Recipe) -> Recipe:
    if recipe.event is None:
        return recipe
    column = table.columns[recipe.event]
    statuses, _ = read_statuses(column, recipe.event in (recipe.time, recipe.end))
    if recipe.event_value or recipe.censored is not None:
        return recipe
    if len(statuses) == 2:
        guess = guess_event(column, statuses)
        events, censored = ([guess], [status for status in statuses if status != guess]) if guess else ([], [])
    else:
        events, censored = ([status for status in statuses if status.happened is verdict] for verdict in (True, False))
    if len(events) != 1 or not censored:
        return recipe
    name = recipe.event_name or name_event(column, events, statuses, recipe.time)
    return replace(
        recipe,
        event_value=(events[0].label,),
        # A value such as `transplant` may be censoring or may compete, which is for the user to say.
        censored=tuple(status.label for status in censored) if len(censored) == len(statuses) - 1 else None,
        event_name=None if name == UNNAMED else name,
    )


def _treatment(table: Table, recipe: Recipe) -> Recipe:
    taken = {recipe.id, recipe.time, recipe.event, *recipe.exclude}
    names = {name: words(name) for name in table.columns if name not in taken}
    arms, therapies = (
        [
            name
            for name, worded in names.items()
            if pattern.fullmatch(worded) and 2 <= len(table.columns[name].labels.categories) <= MOST_ARMS
        ]
        for pattern in (vocabulary.TREATMENT, vocabulary.THERAPY)
    )
    # Of several therapies, only the user knows which is to be compared.
    return replace(recipe, treatment=recipe.treatment or next(iter(arms or therapies * (len(therapies) == 1)), None))

"""What each value of the status column means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from survcore.data import vocabulary
from survcore.data.cohort import Notice
from survcore.data.column import Column
from survcore.data.recipe import BLANK, Question, Recipe
from survcore.data.values import label_key, plain
from survcore.data.vocabulary import says, words
from survcore.stats.arrays import Flags, Integers
from survcore.words import count, listing

MOST_STATUSES = 30
RECORDED = "(recorded)"
UNNAMED = "the event"
_CODED = re.compile(r"(\d+) ?[:=,.)-] ?(\D.*)")
_LEGEND = re.compile(r"(\d+) ?[=:] ?([^\d,;/()\[\]]+)")
_LEGEND_REVERSED = re.compile(r"([^\d,;/()\[\]]+?) ?= ?(\d+)")
_ONLY_DEATH = re.compile(
    r"(?:\d+|deaths?|dead|died|deceased|expired|mortality|dth|is|has|patient|all|any|cause|from|of|status|event|flag"
    r"|indicator|date|time|days?|months?|to|yes|no|alive|censored|verstorben|deces|decedee?|fallecid[oa]"
    r"|是否|已|患者|死亡|去世|状态|日期|时间| )+"
)


@dataclass(frozen=True)
class Status:
    """One value of the column. `meaning` is its wording where the file gives one; `keys` are the ways to name it."""

    label: str
    meaning: str
    keys: frozenset[str | None]

    @property
    def happened(self) -> bool | None:
        """Whether the wording says that something happened, that nothing did, or neither."""
        if says(vocabulary.NOT_CENSORED, self.meaning):
            return True
        affirmed = vocabulary.DENIED.sub("", words(self.meaning))
        if any(
            event.search(affirmed)
            for event in (vocabulary.DEATH, vocabulary.RECURRENCE, vocabulary.PROGRESSION, vocabulary.HAPPENED)
        ):
            return True
        return False if says(vocabulary.DENIED, self.meaning) or says(vocabulary.NOT_HAPPENED, self.meaning) else None


@dataclass(frozen=True)
class Coding:
    """Event codes by row, with -1 where the status is missing, and the recipe's fields that they settle."""

    codes: Integers
    causes: tuple[str, ...]
    event_value: tuple[str, ...]
    censored: tuple[str, ...]
    statuses: tuple[str, ...]
    notices: tuple[Notice, ...]


def read_statuses(column: Column, by_presence: bool = False) -> tuple[list[Status], Integers]:
    """The column's values, and each row's place among them (-1 for a gap).

    A date of death is a status too: it is recorded or it is not.
    """
    if by_presence or column.kind == "date":
        statuses = [Status(BLANK, "censored", frozenset([BLANK])), Status(RECORDED, "event", frozenset([RECORDED]))]
        return statuses, column.recorded.astype(np.int64)
    labels = column.labels
    if len(labels.categories) > MOST_STATUSES:
        raise Question(
            f'Column "{column.name}" has {len(labels.categories):,} different values, so it is not a status. '
            "Choose the column that says who had the event.",
            "event",
        )
    title = plain(column.title)
    pairs = _LEGEND.findall(title) or [(code, text) for text, code in _LEGEND_REVERSED.findall(title)]
    legend = {label_key(code): text.strip() for code, text in pairs} | dict(column.cells.value_labels.items())
    statuses = []
    for label in labels.categories:
        key, coded = label_key(label), _CODED.fullmatch(label)
        meaning = coded[2] if coded else legend.get(key, label)
        codes = [code for code, text in legend.items() if label_key(text) == key] + ([coded[1]] if coded else [])
        statuses.append(Status(label, meaning, frozenset(map(label_key, [label, meaning, *codes]))))
    return statuses, labels.codes.astype(np.int64)


def guess_event(column: Column, statuses: list[Status]) -> Status | None:
    """Which of one or two values is the event, where words or a firm convention say so."""
    said = [status.happened for status in statuses]
    if said.count(True) == 1:
        return statuses[said.index(True)]
    if said.count(False) == 1 and len(said) == 2:
        return statuses[1 - said.index(False)]
    if says(vocabulary.CENSOR_NAME, column.name) or any(verdict is not None for verdict in said):
        return None
    keys = [label_key(status.meaning) or "" for status in statuses]
    yes = [status for status, key in zip(statuses, keys, strict=True) if vocabulary.YES.fullmatch(key)]
    if len(yes) == 1 and sum(bool(vocabulary.NO.fullmatch(key)) for key in keys) == len(keys) - 1:
        return yes[0]
    # `status` follows R, where 2 is the event. `died` may as well follow a form, where 1 is yes and 2 is no.
    as_in_r = re.search("stat|状态", words(column.name)) and not says(vocabulary.DEATH, column.name)
    return statuses[1] if keys == ["1", "2"] and as_in_r else None


def code_events(column: Column, recipe: Recipe, eligible: Flags, by_presence: bool) -> Coding:
    """Code the eligible rows, and ask wherever a guess could swap the event with censoring."""
    everything, places = read_statuses(column, by_presence)
    sizes = np.bincount(places[eligible] + 1, minlength=len(everything) + 1)
    blanks = int(sizes[0])
    if recipe.censored and BLANK in recipe.censored and all(status.label != BLANK for status in everything):
        # Only empty cells count as blank: `unknown` stays a gap.
        everything = [*everything, Status(BLANK, "censored", frozenset([BLANK]))]
        places = np.where(column.cells.filled, places, len(everything) - 1)
        sizes = np.bincount(places[eligible] + 1, minlength=len(everything) + 1)
    present = [status for status, size in zip(everything, sizes[1:], strict=True) if size]
    if not present:
        raise Question(f'Column "{column.name}" gives no status for any patient. Choose another.', "event")
    events, censored = _choose(column, recipe, present, blanks)
    competing = [status for status in present if status not in events and status not in censored]

    code_of = {**dict.fromkeys(events, 1), **{status: code for code, status in enumerate(competing, start=2)}}
    codes = np.array([*(code_of.get(status, 0) for status in everything), -1])[places]
    name = recipe.event_name or name_event(column, events, present, recipe.time)
    causes = (name, *(_name_cause(column, status) for status in competing))
    notices = _notices(column, recipe, events, present)
    if competing:
        text = (
            f'In column "{column.name}", {_quoted(competing)} counted neither as the event nor as censoring, but as a '
            f"competing event ({count(int((codes[eligible] > 1).sum()), 'row')})."
        )
        notices.append(Notice(text))
    labels = [tuple(status.label for status in group) for group in (events, censored, present)]
    return Coding(codes, causes, labels[0], labels[1], labels[2], tuple(notices))


def _choose(column: Column, recipe: Recipe, present: list[Status], blanks: int) -> tuple[list[Status], list[Status]]:
    holds = f'Column "{column.name}" holds {_quoted(present)}'
    options = [status.label for status in present]
    events, censored = _named(present, recipe.event_value), _named(present, recipe.censored or ())
    if recipe.statuses:
        known = _named(present, (*recipe.statuses, *recipe.event_value, *(recipe.censored or ())))
        if new := [status for status in present if status not in known]:
            text = f'Column "{column.name}" now also holds {_quoted(new)}, which the recipe has not seen. '
            raise Question(text + "Say again which values are the event and which mean censored.", "censored", options)
    else:
        # A misspelt value would turn its patients into something else without a word.
        unnamed = [status for status in present if status not in events and status not in censored]
        for field, given in (("event_value", recipe.event_value), ("censored", recipe.censored or ())):
            if unnamed and (absent := [value for value in given if not _named(present, [value])]):
                no_events = ", so there are no events" if field == "event_value" and not events else ""
                text = f'{holds}, but never "{absent[0]}"{no_events}. Choose among the values that it has.'
                raise Question(text, field, options)
    if both := [status for status in events if status in censored]:
        raise Question(f"{_quoted(both)} cannot be both the event and censored.", "censored", options)

    rest = [status for status in present if status not in censored]
    if recipe.censored is None and len(present) > 2:
        raise Question(f"{holds}. Say which value is the event and which mean censored.", "censored", options)
    if recipe.censored is None and len(present) == 1 and blanks:
        raise Question(
            f"{holds} and {count(blanks, 'blank')}. Say whether a blank means that there was no event.",
            "censored",
            [BLANK],
        )
    if not recipe.event_value:
        guess = guess_event(column, present) if recipe.censored is None else rest[0] if len(rest) == 1 else None
        nothing = len(present) == 1 and (
            present[0].happened is False or vocabulary.NO.fullmatch(label_key(options[0]) or "")
        )
        if guess is None and rest and not nothing:
            doubt = ", and its name does not say which way round" if says(vocabulary.CENSOR_NAME, column.name) else ""
            raise Question(f"{holds}{doubt}. Say which value is the event.", "event_value", options)
        events = [guess] if guess else []
    return events, [status for status in present if status not in events] if recipe.censored is None else censored


def _named(statuses: list[Status], values: Iterable[str]) -> list[Status]:
    """A value names the status spelt that way, else the one with that code or wording."""
    found = set()
    for key in map(label_key, values):
        exact = {status for status in statuses if label_key(status.label) == key}
        found |= exact or {status for status in statuses if key in status.keys}
    return [status for status in statuses if status in found]


def _notices(column: Column, recipe: Recipe, events: list[Status], present: list[Status]) -> list[Notice]:
    if not events:
        return []
    taken = f'In column "{column.name}", {_quoted(events)} was taken as the event'
    if any(status.happened is False for status in events):
        return [Notice(f"{taken}, though it reads as censoring. Check that this is meant.", warning=True)]
    if any(status.happened is not None for status in present):
        return []
    usual = [label_key(status.label) for status in events] == ["1"] and "2" not in {label_key(s.label) for s in present}
    # Under `died`, nobody reads `yes` the other way round.
    usual |= says(vocabulary.DEATH, column.name) and all(
        vocabulary.YES.fullmatch(plain(status.label)) for status in events
    )
    if says(vocabulary.CENSOR_NAME, column.name) or re.search("vital|surviv|生存", words(column.name)) or not usual:
        return [Notice(f"{taken}. Such columns are also coded the other way round.", warning=not recipe.event_value)]
    return []


def name_event(column: Column, events: list[Status], present: list[Status], time: str | None) -> str:
    """The event as a noun. `death` promises death of any cause, so anything less certain is `the event`."""
    if not events or any(status.happened is False for status in events):
        return UNNAMED
    name, both = column.name, f"{column.name} / {time or ''}"
    meanings = [status.meaning for status in events]
    worded = _noun(meanings)
    if worded == "death":
        other_deaths = any(
            says(vocabulary.DEATH, each.meaning) and each.happened for each in present if each not in events
        )
        general = len(events) > 1 or _ONLY_DEATH.fullmatch(words(meanings[0]))
        narrowed = says(vocabulary.CAUSE_SPECIFIC, both) or re.search(r"hosp|icu|cancer|cardi|\bcv", words(name))
        if other_deaths and len(events) == 1 and not general and words(meanings[0]).endswith(" death"):
            return meanings[0]
        return "death" if general and not other_deaths and not narrowed else UNNAMED
    key = label_key(meanings[0]) or ""
    if worded or len(present) > 2 or not (vocabulary.YES.fullmatch(key) or key == "2" or events[0].happened):
        return worded or UNNAMED
    if says(vocabulary.CAUSE_SPECIFIC, both):
        return UNNAMED
    if says(vocabulary.RECURRENCE_FREE, both) or says(vocabulary.PROGRESSION_FREE, both):
        own = (
            _noun([name])
            if not says(vocabulary.RECURRENCE_FREE, name) and not says(vocabulary.PROGRESSION_FREE, name)
            else None
        )
        composite = "recurrence or death" if says(vocabulary.RECURRENCE_FREE, both) else "progression or death"
        return composite if own is None else UNNAMED
    if (named := _noun([name])) is not None:
        return named if named != "death" or _ONLY_DEATH.fullmatch(words(name)) else UNNAMED
    overall = says(vocabulary.ALL_CAUSE, name) or (not vocabulary.stem(name) and says(vocabulary.ALL_CAUSE, time or ""))
    return "death" if overall else UNNAMED


def _noun(texts: list[str]) -> str | None:
    """What all of these texts name between them, if each names something."""
    nouns = (
        ("recurrence", vocabulary.RECURRENCE),
        ("progression", vocabulary.PROGRESSION),
        ("death", vocabulary.DEATH),
    )
    named = [[noun for noun, pattern in nouns if says(pattern, text)] for text in texts]
    # `Died without recurrence` names one thing and denies another.
    if not all(named) or any(says(vocabulary.DENIED, text) for text in texts):
        return None
    return " or ".join(noun for noun, _ in nouns if any(noun in each for each in named))


def _name_cause(column: Column, status: Status) -> str:
    return f"{column.name} {status.label}" if status.meaning.isdecimal() else status.meaning


def _quoted(statuses: Iterable[Status]) -> str:
    return listing((each.label if each.label.isdecimal() else f'"{each.label}"' for each in statuses), most=12)

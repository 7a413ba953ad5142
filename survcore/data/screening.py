"""Which columns are kept out of the predictors by default, and why."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice, product
from typing import TypeAlias

import numpy as np
import pandas as pd

from survcore.data import leaks, vocabulary
from survcore.data.vocabulary import says, words
from survcore.stats.arrays import Flags, Floats, Integers

Values: TypeAlias = Floats | pd.Categorical

# The tests for leaks look at this many patients with an event and as many without.
SAMPLE = 10_000
BLOCK_CELLS = 100_000  # few enough to stay in the processor's cache
MOST_PAIRED = 300
HEAD = 2_000  # the values that tell whether a column is an identifier
LEAK = "It gives away the outcome: it {}."
ENTRY = "It is the time of entry in another form."


def screen(
    typed: Mapping[str, Values],
    kinds: Mapping[str, str],
    labels: Mapping[str, str],
    time: Floats,
    event: Integers,
    forced: Collection[str],
    entry: Floats | None = None,
) -> dict[str, str]:
    """The reason, as a sentence, for each column that should not be a predictor. Among copies, a forced one stays."""
    reasons = {name: why for name, values in typed.items() if (why := _unusable(name, values, kinds[name]))}
    rows = _sample(event)
    sample = {name: values[rows] for name, values in typed.items() if name not in reasons}
    found = _leaks(sample, time[rows], event[rows])
    if entry is not None:
        found = _leaks(sample, (time - entry)[rows], event[rows]) | found
        numbers = (name for name, values in sample.items() if isinstance(values, np.ndarray))
        reasons |= {name: ENTRY for name in numbers if _same(np.asarray(sample[name]), entry[rows])}
    titled = {name: leaks.by_name(f"{name} {labels[name]}", sample[name]) for name in labels if name in sample}
    found = {name: why for name, why in titled.items() if why} | found
    reasons |= {name: LEAK.format(why) for name, why in found.items() if name not in reasons}
    names = sorted((name for name in sample if name not in reasons), key=lambda name: name not in forced)
    return reasons | dict(_copies({name: sample[name] for name in names}, typed))


def filled(values: Values) -> Flags:
    return values.codes >= 0 if isinstance(values, pd.Categorical) else ~np.isnan(values)


def _sample(event: Integers) -> Integers | slice:
    if len(event) <= 2 * SAMPLE:
        return slice(None)
    random = np.random.default_rng(0)
    groups = [np.flatnonzero(event > 0), np.flatnonzero(event == 0)]
    return np.sort(np.concatenate([random.choice(group, min(SAMPLE, len(group)), replace=False) for group in groups]))


def _unusable(name: str, values: Values, kind: str) -> str | None:
    known = filled(values)
    recorded = int(np.count_nonzero(known))
    if not recorded:
        return "It is empty."
    if kind == "date":
        return "It holds dates."
    is_category = isinstance(values, pd.Categorical)
    plain = values.codes if isinstance(values, pd.Categorical) else values
    head = plain[:HEAD] if recorded == len(plain) else plain[np.flatnonzero(known)[:HEAD]]
    if head[0] == head[-1] and np.count_nonzero(plain == head[0]) == recorded:
        return "It has the same value for every patient." if recorded == len(known) else "It has one value, and gaps."
    if kind == "text" or (is_category and says(vocabulary.REMARK, name)):
        return "It holds identifiers or free text."
    if _is_identifier(name, head, is_category):
        return "It is an identifier."
    if isinstance(values, pd.Categorical):
        levels = [words(level) for level in values.categories[:5]]
        if all(vocabulary.SPLIT.fullmatch(level) for level in levels):
            return "It marks a split into training and test rows."
    if recorded < min(10, 0.05 * len(known)):
        return "It is recorded for fewer than 10 patients."
    return None


def _is_identifier(name: str, head: np.ndarray, is_category: bool) -> bool:
    if not is_category and (head[0] % 1 or (head % 1).any()):
        return False
    distinct = len(np.unique(head)) / len(head)
    if says(vocabulary.IDENTIFIER, name) and not says(vocabulary.MEASURE, name):
        return distinct > 0.5 or (vocabulary.PATIENT_ID.fullmatch(words(name)) is not None and distinct > 0.1)
    if is_category or len(head) < 20 or distinct < 1:
        return False
    steps = np.diff(head)
    counter = ((steps > 0).all() and np.median(steps) == 1) or np.ptp(head) == len(head) - 1
    # Record numbers have a fixed length, which a measurement of that size would not keep to.
    return bool(counter or (head.min() >= 1e6 and len(str(int(head.min()))) == len(str(int(head.max())))))


def _blocks(sample: Mapping[str, Values]) -> Iterator[tuple[list[str], Floats]]:
    """The numeric columns as columns x patients, some columns at a time."""
    names = [name for name, values in sample.items() if isinstance(values, np.ndarray)]
    step = max(1, BLOCK_CELLS // len(sample[names[0]])) if names else 1
    for first in range(0, len(names), step):
        yield names[first : first + step], np.array([sample[name] for name in names[first : first + step]])


def _leaks(sample: Mapping[str, Values], time: Floats, event: Integers) -> dict[str, str]:
    outcome = leaks.Outcome(time, event, len(sample))
    found = {}
    for name, values in sample.items():
        why = outcome.by_gaps(filled(values))
        if why is None and isinstance(values, pd.Categorical):
            why = (
                outcome.by_levels(values.codes) or outcome.by_bands(values.codes) or outcome.by_follow_up_level(values)
            )
        if why := why or leaks.by_name(name, values):
            found[name] = why
    timed = set()
    for names, block in _blocks(sample):
        for place in np.flatnonzero(outcome.suspects(block)):
            if why := outcome.by_numbers(block[place]):
                found.setdefault(names[place], why)
                timed.add(names[place])
        for place in np.flatnonzero(outcome.within_follow_up(block)):
            if np.isnan(block[place]).any() or vocabulary.is_duration(names[place]):
                found.setdefault(names[place], "is the time of something that happened during follow-up")
                timed.add(names[place])
    # The status of another endpoint goes with its time.
    stems = {
        vocabulary.stem(name): name
        for name in timed
        if vocabulary.is_duration(name) or vocabulary.stem(name) != name.lower()
    }
    for name in sample if stems else ():
        if (stem := vocabulary.stem(name)) and stem in stems:
            found.setdefault(name, f'belongs with "{stems[stem]}", another endpoint')
    for name, values in islice(sample.items(), MOST_PAIRED if timed else 0):
        for other, flags in product(sorted(timed)[:20], _two_groups(values)):
            if outcome.tells_earlier(np.asarray(sample[other]), flags):
                found.setdefault(name, f'belongs with "{other}", another endpoint')
    rest = [name for name, values in sample.items() if name not in found and isinstance(values, np.ndarray)]
    if rest := [name for name in rest[:MOST_PAIRED] if filled(sample[name]).any()]:
        for place in outcome.later_of_pairs(np.stack([sample[name] for name in rest])):
            found[rest[place]] = "is another column plus the follow-up time"
    return found


def _two_groups(values: Values) -> list[Flags]:
    """Who has a value at all, and who has the first of two."""
    codes, distinct = pd.factorize(values)
    return [codes >= 0, codes == 0] if len(distinct) == 2 else [codes >= 0]


def _copies(sample: Mapping[str, Values], typed: Mapping[str, Values]) -> Iterator[tuple[str, str]]:
    """The same numbers on another scale, or the same groups under other labels. The sample finds the candidates."""
    scaled: dict[str, int] = {}
    for names, block in _blocks(sample):
        scaled |= dict(zip(names, map(hash, map(np.ndarray.tobytes, _shapes(block))), strict=True))
    most_levels = max(
        (len(values.categories) for values in sample.values() if isinstance(values, pd.Categorical)), default=0
    )
    seen: dict[int, list[str]] = {}
    for name, values in sample.items():
        marks = [scaled[name]] if name in scaled else []
        if name not in scaled or (most_levels and _has_at_most(np.asarray(values), most_levels + 1)):
            marks.append(hash(pd.factorize(values)[0].tobytes()))
        earlier = (other for mark in marks for other in seen.get(mark, [])[:20])
        if original := next((other for other in earlier if _same(typed[name], typed[other])), None):
            yield name, f'It is a copy of "{original}".'
        else:
            for mark in marks:
                seen.setdefault(mark, []).append(name)


def _has_at_most(values: Floats, distinct: int) -> bool:
    """Going by the first 200. A measurement nearly always shows more within its first few."""
    first = {value for value in values[: distinct + 8].tolist() if value == value}
    return len(first) <= distinct and len(np.unique(values[:200])) <= distinct


def _shapes(block: Floats) -> np.ndarray:
    """Rows that are equal whenever the originals are linear functions of one another."""
    scaled = np.rint(leaks.standardise(block) * 1e4).astype(np.int32)
    first = np.take_along_axis(scaled, np.argmax(scaled != 0, axis=1)[:, None], axis=1)
    return np.where(np.isnan(block), 2**30, scaled * np.sign(first))


def _same(one: Values, other: Values) -> bool:
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return bool(np.abs(np.diff(_shapes(np.stack([one, other])), axis=0)).max() <= 1)
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other)[0])

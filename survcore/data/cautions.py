"""What a statistician would point out about a cohort before anyone fits a model to it."""

import numpy as np
import pandas as pd

from survcore.data import vocabulary
from survcore.data.baseline import later_cautions
from survcore.data.cohort import Cohort, Notice, kaplan_meier
from survcore.data.features import few
from survcore.data.vocabulary import says
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.words import count, duration, listing, percent, quoted

RARE = 5
EVENTS_PER_TERM = 10
MOST_EXAMINED = 500
GLANCE = 10_000


def cautions(cohort: Cohort) -> list[Notice]:
    notices, terms, examined = [], 0, 0
    happened = cohort.event == 1
    for name, dtype in cohort.features.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            levels = dtype.categories.tolist()
            terms += len(levels) - 1
            notices += _thin_levels(name, cohort.features[name].array.codes, levels, cohort.time, happened)
            continue
        terms += 1
        # Among thousands of mutations, rare ones are the rule, and the count of terms below says what matters.
        if (examined := examined + 1) <= MOST_EXAMINED and _is_binary(values := cohort.features[name].to_numpy()):
            codes = np.nan_to_num(values, nan=-1).astype(np.int64)
            notices += _thin_levels(name, codes, ["0", "1"], cohort.time, happened)
    notices = [*later_cautions(cohort), *_size(cohort, terms), *few(notices), *_follow_up(cohort)]
    return [*notices, *entry_cautions(cohort), *_unused_entry(cohort)]


def entry_cautions(cohort: Cohort) -> list[Notice]:
    """The times that delayed entry leaves uncovered."""
    if cohort.entry is None:
        return []
    start, end = (duration(time, cohort.unit) for time in (cohort.window.start, cohort.window.end))
    notices = []
    if cohort.window.start:
        text = (
            f"Too few patients had entered before {start} to tell what happens until then. Every curve and "
            f"prediction is for patients who are still free of any event at {start}."
        )
        notices.append(Notice(text, warning=True))
    if cohort.window.end < cohort.time.max():
        text = f"No patient was under observation just after {end}, so curves and predictions end there."
        notices.append(Notice(text, warning=True))
    return notices


def _unused_entry(cohort: Cohort) -> list[Notice]:
    frames = [] if cohort.entry is not None else [cohort.features, cohort.kept_out]
    named = (
        (name, frame[name].to_numpy())
        for frame in frames
        if frame is not None
        for name in frame.columns[:MOST_EXAMINED]
        if says(vocabulary.ENTRY, name) and frame[name].dtype == float and not says(vocabulary.BIRTH, name)
    )
    return [
        Notice(
            f'"{name}" looks like the time at which patients came under observation. If so, choose it as the delayed '
            "entry: they could not have had an event before it, and every result is too hopeful without it.",
            warning=True,
        )
        for name, values in named
        if np.mean(values <= cohort.time) > 0.9 and np.mean(values > 0) > 0.05 and not _is_binary(values)
    ]


def _is_binary(values: Floats) -> bool:
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in (values[:100], values))


def _size(cohort: Cohort, terms: int) -> list[Notice]:
    if cohort.events >= EVENTS_PER_TERM * max(terms, 1):
        return []
    sizes = f"{count(len(cohort), 'patient')} and {count(cohort.events, 'event')} for {count(terms, 'predictor term')}"
    text = f"There are {sizes}, under {EVENTS_PER_TERM} events for each."
    return [Notice(f"{text} A model may overfit, so go by its test on patients it has not seen.", warning=True)]


def _follow_up(cohort: Cohort) -> list[Notice]:
    curve = kaplan_meier(cohort)
    if curve.median is not None:
        return []
    end = duration(float(curve.times[-1]), cohort.unit)
    share = percent(float(curve.survival[-1]))
    return [Notice(f"The median is not reached: {share} are still free of any event when follow-up ends, at {end}.")]


def _thin_levels(name: str, codes: Integers, levels: list[str], time: Floats, happened: Flags) -> list[Notice]:
    """Rare levels, and levels whose hazard ratio is zero or infinite."""
    if len(codes) > 2 * GLANCE:
        # More rows cannot make a level rare or separate it, so the first ones usually settle the matter.
        codes_seen, time_seen, happened_seen = codes[:GLANCE], time[:GLANCE], happened[:GLANCE]
        events = np.bincount(codes_seen[happened_seen & (codes_seen >= 0)], minlength=len(levels))
        if events.min(initial=RARE) >= RARE and not _thin_levels(name, codes_seen, levels, time_seen, happened_seen):
            return []
    places, slots = codes.astype(np.int64) + 1, len(levels) + 1
    sizes = np.bincount(places, minlength=slots)[1:]
    if np.count_nonzero(sizes) < 2:
        return []
    last_seen, first_event = np.full(slots, -np.inf), np.full(slots, np.inf)
    np.maximum.at(last_seen, places, time)
    np.minimum.at(first_event, places[happened], time[happened])
    last_seen, first_event = last_seen[1:], first_event[1:]
    earliest, second = np.sort(first_event)[:2]
    others_first = np.where(first_event == earliest, second, earliest)
    common = sizes >= RARE
    findings = (
        ((sizes > 0) & ~common, f"fewer than {RARE} patients have {{}}, too few to learn from", False),
        (
            common & np.isinf(first_event),
            "no patient with {} had the event, so that hazard ratio cannot be estimated",
            True,
        ),
        (
            (np.bincount(places, happened, slots)[1:] >= RARE) & np.isfinite(others_first) & (last_seen < others_first),
            "follow-up ends for every patient with {} before any other patient has the event. This is perfect "
            "separation, and the hazard ratio is infinite. Check that the value was known at the start of follow-up",
            True,
        ),
    )
    named = np.array(quoted(levels))
    return [
        Notice(f'In "{name}", {text.format(listing(named[chosen], joiner="or"))}.', warning)
        for chosen, text, warning in findings
        if chosen.any()
    ]

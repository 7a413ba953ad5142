"""Columns that are not outcomes, but were not known when follow-up began.

A patient must live long enough to have adjuvant therapy or a test at six months, so such a column predicts survival
even if it means nothing (immortal time). Its values cannot show this, and only its wording can.
"""

import re
from itertools import chain

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.data.recipe import Recipe
from survcore.data.table import Table
from survcore.data.vocabulary import EARLIER, ENTRY, NO, RECURRENCE, TREATMENT, any_of, says, stem, words
from survcore.words import listing, quoted

LATER = (
    "It dates from after the start of follow-up, to judge by its wording, so it would flatter a model (immortal time). "
    "If it was known or allocated at the start, include it or choose it as the treatment. If not, set a landmark."
)
MOST_LEVELS = 30

_THERAPY = (
    r"\w*therap\w*|chemo(?!kine|ta)\w*|(?:ir)?radiation|rt(?! pcr)|xrt|crt|tace|tamoxifen|trastuzumab|adt|hormon|horth"
    r"|hormone treatment"
)
_GIVEN = rf"{_THERAPY}|treatments?|treated|trt|tx|rx|regimen|drugs?"
_AFTER = (
    r"(?:post|after) ?(?:op|operati\w+|surg\w+|resection|transplant\w*|treatment|therapy|chemo\w*|radi\w+|rt|tx"
    r"|baseline|randomi[sz]ation|procedur\w+|diagnosis)"
)
_MISHAP = r"complications?|morbidity|infections?|leak\w*|stay"
_PERIOD = r"(?:day|week|wk|month|mo|year|yr)s?"

_CLEAR = any_of(
    # `Adjuvant! Online` is a risk score, and `adj` alone is as often `adjusted`.
    rf"(?<!neo )adjuvant\w*(?! online| score| intent)|adjuv|(?<!neo )adj ?(?:{_GIVEN})|post ?op(?:chemo|rad|rt)\w*"
    rf"|(?:{_AFTER}|subsequent)(?: \w+){{0,2}} (?:{_GIVEN}|{_MISHAP})|(?:{_GIVEN}|{_MISHAP}) {_AFTER}"
    rf"|\d+ ?{_PERIOD} {_AFTER}|post ?(?:baseline|randomi[sz]ation)|(?:change|chg) from baseline"
    rf"|off ?(?:trt|study)|(?:{_GIVEN}) (?:discontinu\w+|completed|completion)|clavien"
    r"|cycles (?:received|completed|given)|crossed over|adverse effects?"
    # TCGA's name for adjuvant drugs, in all its cohorts.
    r"|targeted molecular therapy",
    "(?<!新)辅助(?:化|放|治|内分泌|靶向|免疫)|术后.{0,3}(?:化疗|放疗|治疗|并发症)|不良反应",
)
_DOUBTFUL = any_of(
    rf"{_THERAPY}|{_AFTER}|(?:systemic|endocrine|hormonal|targeted|salvage|maintenance|palliative) (?:{_GIVEN})"
    r"|(?:second|third|2nd|3rd) line|consolidation (?:treatment|regimen)|cross ?over|cycles|cumulative dose"
    r"|dose (?:reduction|intensity)|(?:treatment|trt|vent\w*) duration|duration of treatment|toxicit\w+|complications?"
    r"|response|responder|recist|remission|[ac]?gvhd|engraftment|in hospital|during"
    r"|reoperation|adverse reactions?|off treatment"
    rf"|(?:week|wk|month) ?[1-9]\d*|(?:day|visit|cycle) ?(?:[2-9]|[1-9]\d+)|(?:at|after) [1-9]\d* ?{_PERIOD}"
    r"|[1-9]\d* ?(?:week|wk|month|mo)s?$|nadir|(?<= )(?:last|latest|lowest|highest|worst|peak)$",
    "化疗|放疗|(?:内分泌|靶向|免疫)治疗|术后|治疗后|并发症",
)
# What the surgeon removed is known at once, and what was planned is known from the start.
_AT_START = re.compile(
    EARLIER.pattern
    + "|"
    + any_of(
        r"neo ?adj\w*|pre ?(?:op\w*|treat\w*|therap\w*|chemo\w*)|naive|ago|(?:last|within) \d+|weight loss"
        r"|planned|intended|assign\w+|allocat\w+|eligib\w+|(?<!post )(?<!after )randomi[sz]\w+|arm"
        r"|patholog\w+|histolog\w+|stage|tnm|margins?|(?<!minimal )residual|at \w+ diagnosis|gcs|verbal|motor",
        "新辅助|治疗前|病理|分期",
    ).pattern
)
_FROM_BASELINE = re.compile(r"(?:from|post|after) ?baseline")
_PROCEDURE = any_of(r"surgery|operation|resection|resected|transplant\w*|a?sct|hsct|bmt|pci|cabg", "手术|移植")
_WAIT = any_of(rf"(?:time|{_PERIOD}) (?:to|until|between|from)")
_PERFORMANCE = any_of(r"karnofsky|kps|ecog|performance")
_NOTABLE = re.compile("|".join(pattern.pattern for pattern in (_CLEAR, _DOUBTFUL, _PROCEDURE, _WAIT)))


def clearly_later(table: Table, recipe: Recipe) -> list[str]:
    """The columns to keep out. None is clear where the clock starts late, and `later_cautions` then names them."""
    if recipe.version == 1 or recipe.landmark or says(RECURRENCE, recipe.start or ""):
        return []
    # `Days between CT and surgery`, where follow-up starts at `CT Date`.
    wait = re.compile(rf"\b(?:between|from) {re.escape(stem(recipe.start))} (?:and|to)\b") if recipe.start else None
    found = []
    for name, column in table.columns.items():
        wording = words(f"{column.title} {column.cells.heading}")
        later = _CLEAR.search(wording) or (wait and wait.search(wording))
        if later and name != recipe.treatment and not _known_at_start(wording):
            found.append(name)
    return found


def named_as_at_start(name: str) -> bool:
    """Such as the arm of a trial, which stays a predictor even if a later column is a copy of it."""
    return TREATMENT.fullmatch(words(name)) is not None or _known_at_start(words(name))


def later_cautions(cohort: Cohort) -> list[Notice]:
    """One warning that names the predictors which may date from after the start."""
    names = cohort.features.columns.difference(list(chain(*cohort.modalities.values())), sort=False)
    categories = cohort.features.select_dtypes("category")
    by_level = [name for name, dtype in categories.dtypes.items() if _has_later_level(name, dtype.categories)]
    # TCGA says in one column when the performance scores in others were taken.
    late_scores = any(says(_PERFORMANCE, name) for name in by_level)
    doubtful = quoted(
        name for name in names if name in by_level or _may_be_later(cohort, name) or (late_scores and _is_score(name))
    )
    if not doubtful:
        return []
    text = (
        f"Check that {listing(doubtful, most=40)} {'was' if len(doubtful) == 1 else 'were'} known when follow-up "
        "began. A patient must live long enough to have a later treatment or test, which flatters it and the model "
        "(immortal time). Leave out what came later, or set a landmark by which it was known."
    )
    return [Notice(text, warning=True)]


def _known_at_start(wording: str) -> bool:
    return _AT_START.search(_FROM_BASELINE.sub("", wording)) is not None


def _is_score(name: str) -> bool:
    return says(_PERFORMANCE, name) and not _known_at_start(words(name))


def _has_later_level(name: str, levels: pd.Index) -> bool:
    wordings = (words(str(level)) for level in levels[:MOST_LEVELS])
    return any(_CLEAR.search(each) and not _known_at_start(f"{words(name)} {each}") for each in wordings)


def _may_be_later(cohort: Cohort, name: str) -> bool:
    wording = words(f"{name} {cohort.labels.get(name, '')}")
    if not _NOTABLE.search(wording) or _known_at_start(wording):
        return False
    if _CLEAR.search(wording) or _DOUBTFUL.search(wording):
        return True
    values = cohort.features[name]
    if _WAIT.search(wording):
        return values.dtype == float and bool(np.any(values > 0)) and not says(ENTRY, name)
    # The kind of operation is no matter if everybody had one.
    levels = [words(str(level).removesuffix(".0")) for level in values.dropna().unique()[:MOST_LEVELS]]
    return any(NO.fullmatch(level) or level in ("none", "false") or level.startswith("no ") for level in levels)

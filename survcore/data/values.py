"""What one cell means: a gap, a label or a number, however it was typed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from survcore.stats.arrays import Flags, Floats

# `None` is absent on purpose: it is a treatment arm, and the lowest grade of many findings.
_MISSING = re.compile(
    r"[\[(<]?(?:[-–—.?_/*]*|n[./]? ?a\.?|nan|nat|null|#null!|missing|unknown|unk|n/k|blank(?:\(s\))?|empty|no data"
    r"|not[ _](?:available|applicable|known|recorded|reported|evaluated|assessed|collected|done|stated|specified"
    r"|measured|tested|documented|recorded in database)|'--|k\. ?a\.|unbekannt|inconnu|desconocido"
    r"|#(?:n/a|nv|value!|div/0!|ref!|num!|name\?)|#{3,}|未知|不详|不明|缺失|未查|未测|未检测|未记录|不适用)[\])>]?"
    r"|\[(?:discrepancy|completed|pending)\]"
)
# Gaps in a column of numbers or dates, but possibly real answers in a column of labels.
_NO_MEASUREMENT = re.compile(r"none|nil|n[./]?[dkr]\.?|x+|tbd|pending|refused|\.[a-z]|[+-]?inf(?:inity)?|无|空")
_TRUTH = {"true": "1", "false": "0"}
_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII)
_DRESSED = re.compile(r"(?:[<>]=?|[≤≥'])? ?[$€£¥]? ?(?P<digits>[+-]?[\d.,][\d.,' ]*?(?:e[+-]?\d+)?) ?[%$€£]?")
_WITH_UNIT = re.compile(
    r"([<>≤≥]?=? ?-?[\d.,]+)(\+?) ?((?:hour|day|week|month|year|yr|lb)s?|[cm]m|ml|mmhg|bpm|岁|天|周|个?月|年"
    r"|(?:[kmμunp]?(?:g|mol|eq|i?u)|ml)(?:/(?:[dmμu]?l|m2|min))?)"
)
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\ufeff]")
_WHOLE = re.compile(r"-?\d{1,18}", re.ASCII)
_ONES = str.maketrans("23456789", "11111111")
LONGEST_NUMBER = 60


def plain(text: str) -> str:
    """Text in lower case, with single spaces and ordinary forms of full-width and look-alike characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    return " ".join(text.casefold().split())


def shapes(texts: Sequence[str]) -> list[str]:
    """`58.04` is `11.01`. Whether a text is a number or a date goes by its shape, and a file has few shapes."""
    return "\0".join(texts).translate(_ONES).split("\0")[: len(texts)]


def label_text(value: Any) -> str:
    """A cell as it is shown: 1.0 is `1`, spaces are tidied, and a gap is empty."""
    if isinstance(value, str):
        text = " ".join((value if value.isprintable() else _INVISIBLE.sub("", value)).split())
        return text if text.isascii() else unicodedata.normalize("NFC", text)
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e18 and value == int(value):
        return str(int(value))
    return str(value)


def label_texts(texts: Sequence[str]) -> list[str]:
    """The `label_text` of each. IDs and rows of numbers seldom have anything to tidy."""
    whole = "".join(texts)
    return list(texts if whole.isascii() and whole.isprintable() and " " not in whole else map(label_text, texts))


def label_key(value: Any) -> str | None:
    """What two spellings of one label share. `1`, `1.0`, `"1"` and `True` are alike; a blank has no key."""
    key = plain(label_text(value))
    if _PLAIN.fullmatch(key) and len(key.strip("0")) < 16 and math.isfinite(float(key)):
        return label_text(float(key))
    if key.endswith(".") and key[-2:-1].isalpha():
        key = key[:-1]
    return _TRUTH.get(key, key) or None


def is_missing(value: Any) -> bool:
    """Whether a cell is blank or spells a gap: `NA`, `unknown`, `[Not Available]`, `-` and the like."""
    if isinstance(value, str) and value[-1:].isdigit():
        return False
    return _MISSING.fullmatch(plain(label_text(value))) is not None


def is_unmeasured(text: str) -> bool:
    """Whether a cell is a gap when its column holds numbers or dates, where `none` and `ND` are gaps too."""
    return not text[-1:].isdigit() and (is_missing(text) or _NO_MEASUREMENT.fullmatch(plain(text)) is not None)


def is_limit(text: str) -> bool:
    """Whether a number is written as a detection limit, such as `<0.5`."""
    return plain(text).startswith(("<", ">", "≤", "≥"))


def split_unit(text: str) -> tuple[str, str] | None:
    """`58 years` is `58` and `year`. `85+ years` is a limit, `>=85`."""
    found = _WITH_UNIT.fullmatch(plain(text))
    return (">=" * bool(found[2]) + found[1], found[3].removesuffix("s")) if found else None


def read_number(text: str, decimal: str) -> float:
    """A number written with this decimal mark, or NaN. A detection limit is read as the limit itself."""
    text = plain(text)
    dressed = len(text) <= LONGEST_NUMBER and _DRESSED.fullmatch(_TRUTH.get(text, text))
    if not dressed or not _WRITTEN[decimal].fullmatch(dressed["digits"]):
        return math.nan
    value = float(re.sub(f"[^\\de+{decimal}-]", "", dressed["digits"]).replace(",", "."))
    return value if math.isfinite(value) else math.nan


def read_both_ways(texts: Iterable[str]) -> tuple[Floats, Floats]:
    """Each text as a number with a decimal point, and with a decimal comma."""
    point, comma = [], []
    for text in texts:
        point.append(float(text) if _WHOLE.fullmatch(text) else read_number(text, "."))
        comma.append(read_number(text, ",") if "," in text or "." in text or not text.isascii() else point[-1])
    return np.array(point, dtype=float), np.array(comma, dtype=float)


def proven_mark(point: Floats, comma: Floats) -> str | None:
    """The decimal mark that some of the values can only be read with, if they agree on one."""
    only_point, only_comma = (np.isnan(comma) & ~np.isnan(point)).any(), (np.isnan(point) & ~np.isnan(comma)).any()
    return None if only_point == only_comma else "." if only_point else ","


def usual_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that most of a file's numbers can only be read with. The first few thousand decide."""
    found = Counter(shapes(list(islice((text for text in texts if "." in text or "," in text), 3000))))
    point, comma = read_both_ways(found)
    lead = (np.isnan(comma).astype(int) - np.isnan(point)) @ list(found.values())
    return "." if lead > 0 else "," if lead < 0 else None


def comma_in_doubt(point: Floats, comma: Floats) -> Flags:
    """Which values are like `1,234`: above a thousand, or just above one."""
    return np.abs(point) > np.abs(comma)


def settle(point: Floats, comma: Floats, decimal: str | None) -> Floats:
    """One reading of each value. Where the two differ and no mark is known, `1.234` is plain and `1,234` is NaN."""
    first, second = (comma, point) if decimal == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    return values if decimal else np.where(comma_in_doubt(point, comma), np.nan, values)


def parse_numbers(series: pd.Series, decimal: str | None = None) -> tuple[Floats, Flags]:
    """The cells as float64 with NaN for gaps, and which cells were neither a number nor a gap.

    `1,234` counts as unreadable unless `decimal` or another cell shows what the comma means.
    """
    if series.dtype.kind in "biuf":
        values = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
        infinite = np.isinf(values)
        values[infinite] = np.nan
        return values, infinite
    try:
        codes, distinct = pd.factorize(series)
    except TypeError:
        codes, distinct = pd.factorize(series.map(label_text))
    texts = [label_text(value) for value in distinct]
    point, comma = read_both_ways(texts)
    values = settle(point, comma, proven_mark(point, comma) or decimal)
    # A cell that holds a real number is not open to interpretation.
    exact = np.array([not isinstance(value, str) for value in distinct], dtype=bool)
    values[exact] = point[exact]
    unreadable = np.isnan(values)
    unreadable[unreadable] = [not is_unmeasured(texts[place]) for place in np.flatnonzero(unreadable)]
    return np.append(values, np.nan)[codes], np.append(unreadable, False)[codes]

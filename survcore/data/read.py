"""From a file or a DataFrame to a cohort in one call."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.values import is_missing, label_key, label_text, parse_numbers
from survcore.words import DAYS_IN


def read_cohort(
    source: str | Path | pd.DataFrame,
    *,
    time: str,
    event: str,
    id: str | None = None,
    treatment: str | None = None,
    event_value: Any = None,
    censored: Iterable[Any] | None = None,
    exclude: Iterable[str] = (),
    unit: str | None = None,
) -> Cohort:
    """Read a clean CSV or DataFrame with one row for each patient."""
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype=str, keep_default_na=False)
    frame = frame.rename(columns=str)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if id is None else pd.Index(frame[id].map(label_text))
    status = frame[event].map(label_key).astype(object)
    chosen = label_key(1 if event_value is None else event_value)
    others = set() if censored is None else set(status) - {chosen, *map(label_key, censored)}
    codes = {key: code for code, key in enumerate([chosen, *sorted(others)], start=1)}
    columns = {}
    for name in frame.columns.difference([time, event, *filter(None, [id])], sort=False):
        values, unreadable = parse_numbers(frame[name])
        if unreadable.any() or name == treatment:
            labels = [None if is_missing(value) else label_text(value) for value in frame[name]]
            columns[name] = pd.Categorical(labels, sorted(set(filter(None, labels)), key=str.casefold))
        else:
            columns[name] = values
    typed = pd.DataFrame(columns, index=frame.index)
    return Cohort(
        typed.drop(columns=list(exclude)),
        parse_numbers(frame[time])[0],
        np.array([codes.get(key, 0) for key in status], dtype=np.int64),
        unit or next((name for name in DAYS_IN if name in time.lower()), None),
        ("the event", *sorted(others)),
        treatment,
        kept_out=typed[list(exclude)],
    )

"""A scored list as a clinician reads it."""

from collections.abc import Sequence

import pandas as pd

from survcore.causes import free_of, had
from survcore.words import capitalised, percent, percent_range


def on_screen(scored: pd.DataFrame, causes: Sequence[str]) -> dict[str, list[str]]:
    """From a table at one horizon, with intervals. An arm is named as advice only where its lead is clear."""
    identity, _, lead, low, high = scored.columns[:5]
    chances = [
        "not scored" if pd.isna(chance) else f"{percent(chance)} ({percent_range(*limits)})"
        for chance, *limits in scored[[lead, low, high]].to_numpy()
    ]
    shown = {"Row" if identity == "row" else "Patient": scored[identity].astype(str).tolist()}
    shown[capitalised(had(causes[0]) if len(causes) > 1 else free_of(causes))] = [
        each.replace(" ", "\u00a0") for each in chances
    ]
    if "verdict" in scored:
        verdicts = scored["verdict"].astype(str).map(capitalised)
        shown["Best treatment"] = scored["best"].astype(object).where(scored["clear"] == "yes", verdicts).tolist()
    notes = ["" if pd.isna(note) else note for note in scored["note"]]
    return shown | ({"Note": notes} if any(notes) else {})

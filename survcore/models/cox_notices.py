"""What a Cox model says of its own fit: terms that it dropped or tamed, gaps, and outliers."""

import numpy as np

from survcore.data.cohort import Cohort, Notice
from survcore.models.cox_estimate import Estimate
from survcore.models.encoder import Encoder
from survcore.words import count, listing, quoted


def outlier_notices(encoder: Encoder, patients: int) -> list[Notice]:
    """A single value that makes up most of a measurement's variance decides its slope, whatever the rest say."""
    low, high = encoder.imputer.scaling.ranges
    farthest = np.maximum(high - encoder.centre, encoder.centre - low) / encoder.scale
    ruled = (farthest**2 > max(patients, 30) / 2) & (high - low != 1) & ~encoder.schema.is_level
    if not ruled.any():
        return []
    names = listing(quoted(np.array(encoder.schema.terms)[ruled]))
    text = (
        f"One extreme value outweighs all the others in {names}, so Cox's hazard ratio for it may be far off. "
        "Check that value, or use the blend, which limits its pull."
    )
    return [Notice(text, warning=True)]


def gap_notices(without_arm: int, unpooled: bool) -> list[Notice]:
    notices = []
    if without_arm:
        text = (
            f"The treatment is unknown for {count(without_arm, 'patient')}. No arm was guessed for them: they are "
            "fitted as a group of their own, and the treatment's hazard ratio compares the known arms only."
        )
        notices.append(Notice(text))
    if unpooled:
        text = (
            "There are too many terms to pool the hazard ratios over several fillings of the gaps, so their intervals "
            "treat filled values as measured and are too narrow. Use fewer columns if you need the hazard ratios."
        )
        notices.append(Notice(text, warning=True))
    return notices


def fit_notices(found: Estimate, names: np.ndarray, cohort: Cohort, cause: int) -> list[Notice]:
    dropped, tamed = found.dropped[: len(names)], found.tamed[: len(names)]
    repeated, separating = listing(quoted(names[dropped])), listing(quoted(names[tamed]))
    about = f" for {cohort.causes[cause]}" if len(cohort.causes) > 1 else ""
    events, terms = int(np.count_nonzero(cohort.event == cause + 1)), int((~dropped).sum())
    notices = []
    if dropped.any():
        text = f"No hazard ratio can be given for {repeated}: the other columns already say the same."
        notices.append(Notice(text))
    if tamed.any():
        text = (
            f"The plain hazard ratio{about} of {separating} would be zero or infinite, because it separates "
            "the outcomes completely. A mild penalty keeps it finite; trust its direction, not its size or p-value."
        )
        notices.append(Notice(text, warning=True))
    if found.shrunk:
        text = (
            f"With {count(terms, 'term')}, {count(len(cohort), 'patient')} and {count(events, 'event')}, the plain "
            f"Cox fit{about} does not exist, so a ridge penalty shrinks every hazard ratio towards 1. Intervals and "
            "p-values are approximate and overfitting is likely: go by held-out scores only."
        )
        notices.append(Notice(text, warning=True))
    elif events < 10 * terms:
        text = (
            f"{count(events, 'event')}{about} for {count(terms, 'term')} is fewer than ten each, so the Cox model may "
            "overfit and its predictions may be too extreme."
        )
        notices.append(Notice(text, warning=True))
    return notices

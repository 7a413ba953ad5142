"""The Patient page's arm, put through the recommender: no curve for one that similar patients almost never had."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from survcore.consult.outlook import Outlook, outlook
from survcore.consult.patient import Value, shown
from survcore.study.patient.consulting import Desk
from survcore.study.recommending import Fitted
from survcore.study.study import DOSSIER, RECEIVED, Study
from survcore.treatment.comparison import compare
from survcore.treatment.overlap import SUPPORTED
from survcore.treatment.recommender import Recommender, arm_number
from survcore.treatment.sample import FEWEST_IN_ARM
from survcore.words import count

NOT_A_COMPARISON = (
    "This curve is a prognosis, made apart from the comparison of treatments, so the two pages' figures can differ. "
    "To choose between treatments, go by the Treatment page."
)


@dataclass(frozen=True)
class Checked:
    """Without an `outlook`, `withheld` says why. With one, it says why the what-if is missing from it."""

    outlook: Outlook | None
    withheld: str = ""
    effect: str = ""  # what the recommender makes of a change from the recorded arm


def checked_outlook(desk: Desk, fitted: Fitted | None) -> Checked:
    """`fitted` is None where the cohort has no treatment column."""
    state, arm = desk.state, desk.values.get(desk.cohort.treatment or "")
    if fitted is None or arm is None:
        return Checked(desk.outlook())
    if (recommender := fitted.recommender) is None:
        why = without_recommender(desk, arm, arm == desk.recorded_arm)
        return Checked(None, cannot_say("this patient", shown(arm), why)) if why else Checked(desk.outlook())

    name = recommender.basis.names.get(shown(arm), shown(arm))
    if why := _obstacle(recommender, arm, tuple(desk.values.items()), state.horizon):
        return Checked(None, cannot_say("this patient", name, why))
    why = _obstacle(recommender, arm, tuple((desk.values | state.changes).items()), state.horizon)
    end = min(desk.reference.end, float(recommender.overlap.reach[arm_number(arm, recommender.arms)]))
    milestones = tuple(time for time in desk.reference.milestones if time <= end)
    reference = replace(desk.reference, end=end, milestones=milestones)
    return Checked(
        outlook(
            desk.model, reference, desk.values, state.horizon, state.given, {} if why else state.changes, desk.tables
        ),
        why and cannot_say("the what-if patient", name, why),
        _effect(recommender, arm, desk.recorded_arm, tuple(desk.values.items()), state.horizon),
    )


def cannot_say(who: str, arm: str, why: str) -> str:
    return f"These data cannot say how {who} would do with {arm}, because {why}."


def is_bare(study: Study) -> bool:
    """Whether the study was made from a model that was saved in Python, with no dossier."""
    return RECEIVED in study and DOSSIER not in study


def without_recommender(desk: Desk, arm: Value, recorded: bool) -> str:
    """Why there is no estimate, if so. An arm is `recorded` if the patient really had it.

    A bare model never had a recommender to ask, so its arms are taken as the ones that patients had, with a caution.
    """
    sizes = desk.cohort.features[desk.cohort.treatment].value_counts()
    if not len(desk.cohort):
        # The model came from a file, and knows each arm's share of its patients.
        encoder, arms = desk.model.encoder, desk.columns[str(desk.cohort.treatment)]
        shares = encoder.centre[[encoder.schema.terms.index(term) for term in arms.terms]]
        sizes = pd.Series((shares * desk.model.record.patients).round(), arms.levels)
    if (size := int(sizes.get(arm, 0))) < FEWEST_IN_ARM:
        return f"only {count(size, 'patient')} had it"
    unchecked = not (recorded or is_bare(desk.study)) and (sizes >= FEWEST_IN_ARM).sum() > 1
    return "the treatments could not be compared (the Treatment page says why)" * bool(unchecked)


# A what-if slider leaves the patient's own values as they were, so their answers are remembered.
@lru_cache(maxsize=8)
def _obstacle(recommender: Recommender, arm: Value, values: tuple[tuple[str, Value], ...], horizon: float) -> str:
    """A value outside the cohort's range is no obstacle here: it is not about the arm, and has its own warning."""
    if (place := arm_number(arm, recommender.arms)) < 0:
        return f"fewer than {FEWEST_IN_ARM} patients had it"
    (known, unlike), overlap, covariates = recommender.read(dict(values)), recommender.overlap, recommender.covariates
    code = int(overlap.obstacles(covariates, covariates.design(known), np.zeros_like(unlike), horizon)[0, place])
    return "" if code == SUPPORTED else overlap.why(covariates, place, code, recommender.basis.unit)


@lru_cache(maxsize=8)
def _effect(
    recommender: Recommender, arm: Value, recorded: Value, values: tuple[tuple[str, Value], ...], horizon: float
) -> str:
    place, other = (arm_number(each, recommender.arms) for each in (arm, recorded))
    if place == other:
        return ""
    caution = "Changing the treatment here does not show its effect."
    if not recommender.start < horizon <= recommender.end:
        return caution
    found = compare(recommender, dict(values), horizon, recommender.arms[other] if other >= 0 else None)
    sentences = [each.sentence for each in found.benefits if each.arm == recommender.arms[place]]
    said = sentences[0] if sentences and other >= 0 and not recommender.doubted else found.verdict.reason
    return f"{caution} Compared fairly, from the start of follow-up: {said[0].lower()}{said[1:]}"

"""A study's recommender: from the cohort's own arms, or from a published trial."""

from dataclasses import asdict, dataclass

from survcore.data.cohort import Cohort
from survcore.data.describe import compare
from survcore.errors import InputError
from survcore.store.dossier import Dossier
from survcore.study.cohort.allocation import randomised
from survcore.study.kept import Kept
from survcore.study.study import DOSSIER, RECEIVED, Study
from survcore.treatment.fitting import fit_recommender
from survcore.treatment.recommender import Recommender
from survcore.treatment.trial import Trial
from survcore.work.monitor import Monitor

TRIAL = "trial"


@dataclass(frozen=True)
class Published:
    trial: Trial
    untreated: str | None  # the cohort's arm that went without it


@dataclass(frozen=True, eq=False)
class Fitted:
    """A cohort that cannot give a recommender is a result too, and `problem` then says why."""

    recommender: Recommender | None
    problem: str = ""
    drawn: tuple[str, ...] = ()  # the arms in the order that gives them their colours on the Data page


def published(study: Study) -> Published | None:
    return study.find(TRIAL, Published)


def use_trial(study: Study, trial: Trial, untreated: str | None) -> Study:
    """A new cohort may have another event, so the trial goes out of use with this one. What was typed is kept."""
    if untreated is None and study.load("cohort", Cohort).treatment:
        raise InputError("Say which of the cohort's patients went without the treatment.")
    return study.save({TRIAL: Published(trial, untreated)}, basis=["cohort"], trial=asdict(trial))


def drop_trial(study: Study) -> None:
    study.save({TRIAL: None})


def own_fit(study: Study) -> Kept[Fitted]:
    """From the cohort's arms. Its `evidence` is at the cohort's usual horizon."""
    return _kept(study, "recommender", None, None)


def fit_in_use(study: Study) -> Kept[Fitted]:
    return _kept(study, "recommender", None, published(study))


def evidence_fit(study: Study, horizon: float) -> Kept[Fitted]:
    """For the cohort's figures at another horizon."""
    return _kept(study, "evidence", horizon, None)


def _kept(study: Study, kind: str, horizon: float | None, entered: Published | None) -> Kept[Fitted]:
    by_chance = bool(randomised(study))

    def make(monitor: Monitor) -> Fitted:
        if RECEIVED in study:
            return _received(study, horizon, entered)
        cohort, report, cancel = study.load("cohort", Cohort), monitor.report, monitor.cancel
        trial, untreated = (entered.trial, entered.untreated) if entered else (None, None)
        try:
            recommender = fit_recommender(
                cohort, horizon, by_chance, trial=trial, untreated=untreated, progress=report, cancel=cancel
            )
        except InputError as error:
            return Fitted(None, str(error))
        return Fitted(recommender, "", tuple(compare(cohort, cohort.treatment).curves) if cohort.treatment else ())

    basis = ("cohort", TRIAL) if entered else ("cohort",)
    asked = by_chance, horizon or 0.0
    return Kept(study, kind, Fitted, basis, make, "Comparing the treatments", asked, monitored=True)


def _received(study: Study, horizon: float | None, entered: Published | None) -> Fitted:
    """A study made from a model file has no patients to fit, and only what came in the file."""
    dossier = study.find(DOSSIER, Dossier)
    if horizon is not None:
        return Fitted(None, "The model's file holds these figures at one horizon only.")
    if dossier and (recommender := dossier.published if entered else dossier.recommender):
        return Fitted(recommender, "", dossier.drawn)
    why = dossier.no_recommender or "Its cohort had no treatment column." if dossier else "It holds the model alone."
    return Fitted(None, f"This model's file has no comparison of treatments. {why}")

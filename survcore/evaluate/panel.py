"""Every score and curve of a validation at one horizon, for a whole cohort or its subgroups."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.data.describe import groups
from survcore.errors import InputError
from survcore.evaluate.accuracy import auc, brier, integrated_brier, unexplained
from survcore.evaluate.calibration import Curve, calibration_slope, grouped_calibration, smooth_calibration
from survcore.evaluate.concordance import harrell_c, uno_c
from survcore.evaluate.decision import DecisionCurve, decision_curve
from survcore.evaluate.horizons import FEWEST_EVENTS, check_horizon
from survcore.evaluate.predictions import Predictions, integration_times, widening
from survcore.stats.arrays import Floats, Integers
from survcore.stats.entry import entries_of
from survcore.stats.influence import Score
from survcore.stats.truncation import weighting
from survcore.words import count, duration, percent

LABELS = {
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "auc": "AUC",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "integrated_brier": "Integrated Brier score",
    "observed": "Observed risk",
    "expected": "Mean predicted risk",
    "observed_expected": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "ici": "Integrated calibration index",
}
ENOUGH_EVENTS = 100  # the usual least for a validation that settles anything
BINS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """`events` are those by the horizon. `histogram` counts the predictions in equal bins between `edges`.

    `seen` is true when the model's own training patients are among them, so that the scores are no test of it.
    """

    horizon: float
    unit: str | None
    patients: int
    events: int
    seen: bool
    results: dict[str, Score]
    calibration: Curve
    calibration_groups: Curve
    histogram: Integers
    edges: Floats
    decision: DecisionCurve
    notices: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Validation: {self.headline}>"

    @property
    def scores(self) -> pd.DataFrame:
        """Rows are the keys of `LABELS`; columns are estimate, low and high."""
        return _table(self.results)

    @property
    def headline(self) -> str:
        if self.seen:
            return "The model was fitted to some or all of these patients, so the scores flatter it. Cross-validate."
        area = self.results["auc"]
        if area.low > 0.5:
            earned = min(area.estimate, area.low + 0.1)  # a few patients can give a high AUC by luck
            grade = "well" if earned >= 0.75 else "moderately well" if earned >= 0.65 else "only weakly"
            ranking = f"tells higher risk from lower {grade}"
        else:
            ranking = "ranks patients the wrong way round" if area.high < 0.5 else "is not clearly better than chance"
        expected, observed = self.averages
        return (
            f"At {duration(self.horizon, self.unit)}, in {count(self.patients, 'patient')} it had not seen, the model "
            f"{ranking}, with AUC {area.text()}. {self._calibration()}. On average it predicted {expected}, and "
            f"{observed} was observed."
        )

    @property
    def averages(self) -> tuple[str, str]:
        """The predicted and the observed risk as percentages, with enough decimals to show a fault between them."""
        risks = self.results["expected"].estimate, self.results["observed"].estimate
        is_biased = not {"too high", "too low"}.isdisjoint(self.calibration_fault.split(" and "))
        for places in range(int(max(risks) < 0.05), 4):
            expected, observed = (f"{each:.{places}%}" if places else percent(each) for each in risks)
            if expected != observed or not is_biased:
                break
        return expected, observed

    @property
    def calibration_fault(self) -> str:
        """What the risks are, such as `too high`, if that is both beyond chance and large enough to matter."""
        faults = []
        for name, slack, below, above in (
            ("observed_expected", 0.05, "too high", "too low"),
            ("calibration_slope", 0.1, "too extreme", "too cautious"),
        ):
            score = self.results[name]
            if (score.high < 1 or score.low > 1) and abs(score.estimate - 1) > slack:
                faults.append(below if score.estimate < 1 else above)
        uneven = "too high for some patients and too low for others"
        return " and ".join(faults) or (uneven if self.results["ici"].low > 0.02 else "")

    def _calibration(self) -> str:
        if self.calibration_fault:
            return f"Its risks are {self.calibration_fault}"
        if self.events < ENOUGH_EVENTS:
            return "There are too few events to be sure of its risks"
        return "Its risks show no clear bias"


@dataclass(frozen=True)
class Subgroup:
    """`results` is empty where the subgroup cannot be scored, and `reason` then says why."""

    name: str
    patients: int
    events: int
    results: dict[str, Score]
    reason: str


def panel(
    cohort: Cohort,
    predictions: Predictions,
    horizon: float | None = None,
    *,
    rows: Integers | None = None,
    notices: tuple[Notice, ...] = (),
    seen: bool = False,
) -> Panel:
    """Score the cohort, or only the patients at the positions `rows`, whose own censoring then gives the weights."""
    scoring = _Scoring(cohort, predictions, horizon, rows)
    outcome, predicted, events = scoring.outcome, scoring.predicted, scoring.events
    if events < ENOUGH_EVENTS:
        when = duration(scoring.horizon, cohort.unit)
        text = f"Only {events} events had happened by {when}. With fewer than {ENOUGH_EVENTS}, the scores are rough."
        notices = (*notices, Notice(text, warning=True))
    if start := outcome.censoring.start:
        text = (
            f"Too few patients had entered before {duration(start, cohort.unit)}, so the predicted and observed risks "
            "are for those still free of any event then."
        )
        notices = (*notices, Notice(text, warning=True))
    histogram, edges = np.histogram(predicted, BINS, (0, max(predicted.max(), 1e-6)))
    return Panel(
        horizon=scoring.horizon,
        unit=cohort.unit,
        patients=len(predicted),
        events=events,
        seen=seen,
        results=scoring.results,
        calibration=scoring.curve,
        calibration_groups=grouped_calibration(outcome, predicted, scoring.horizon),
        histogram=histogram,
        edges=edges,
        decision=decision_curve(outcome, predicted),
        notices=notices,
    )


def subgroup_rows(cohort: Cohort, by: str) -> dict[str, Integers]:
    """Positions by level of any column, or by thirds of a measurement. Patients without a value are a group too."""
    grouped = groups(cohort, by)
    found = {name: np.flatnonzero(grouped.codes == code) for code, name in enumerate(grouped.categories)}
    return found | ({"(missing)": np.flatnonzero(grouped.codes < 0)} if (grouped.codes < 0).any() else {})


def subgroups(cohort: Cohort, predictions: Predictions, by: str, horizon: float | None = None) -> tuple[Subgroup, ...]:
    """The scores of each of `subgroup_rows`."""
    predictions.check(cohort)
    horizon, found = check_horizon(cohort, horizon, predictions.limit), []
    for name, rows in subgroup_rows(cohort, by).items():
        try:
            results, reason = _Scoring(cohort, predictions, horizon, rows).results, ""
        except InputError as error:
            results, reason = {}, str(error)
        events = int(np.count_nonzero((cohort.event[rows] == 1) & (cohort.time[rows] <= horizon)))
        found.append(Subgroup(name, len(rows), events, results, reason))
    return tuple(found)


def subgroup_table(found: tuple[Subgroup, ...]) -> pd.DataFrame:
    """Indexed by subgroup and score. A subgroup that cannot be scored has NaN throughout."""
    tables = {each.name: _table(each.results or dict.fromkeys(LABELS, Score())) for each in found}
    return pd.concat(tables, names=["subgroup"])


class _Scoring:
    def __init__(self, cohort: Cohort, predictions: Predictions, horizon: float | None, rows: Integers | None) -> None:
        predictions.check(cohort)
        chosen = slice(None) if rows is None else rows
        time, event, fold = cohort.time[chosen], cohort.event[chosen], predictions.fold[chosen]
        entry = entries_of(cohort.entry, chosen)
        outcomes = Cohort(pd.DataFrame(), time, event, cohort.unit, entry=entry)
        self.horizon = check_horizon(outcomes, horizon, predictions.limit)
        self.outcome = outcome = weighting(time, event, entry, predictions.start).at(self.horizon)
        start = outcome.censoring.start
        self.events = events = int(np.count_nonzero(outcome.happened))
        if events < FEWEST_EVENTS:
            raise InputError(
                f"The model predicts only from {duration(start, cohort.unit)} on, and fewer than {FEWEST_EVENTS} "
                "events came between then and the horizon. Choose a later horizon."
            )
        self.predicted = predicted = predictions.at(cohort, self.horizon, given=start)[chosen]
        self.curve, ici = smooth_calibration(outcome, predicted)

        wider, times = widening(predictions.probe), integration_times(self.horizon, start)
        over_time = (chances[chosen] for chances in predictions.along(cohort, times, given=start))
        left = unexplained(outcome, predicted).widened(wider).positive()
        observed, expected = outcome.mean(outcome.happened), outcome.average(predicted)
        slope = calibration_slope(outcome, predicted, fold)
        self.results = {
            "harrell_c": harrell_c(time, event, predictions.risk[chosen], fold, entry)
            .widened(wider)
            .proportion(events),
            "uno_c": uno_c(outcome, predicted, fold).widened(wider).proportion(events),
            "auc": auc(outcome, predicted, fold).widened(wider).proportion(events),
            "brier": brier(outcome, predicted).proportion(len(time)),
            "scaled_brier": Score(1 - left.estimate, 1 - left.high, 1 - left.low),
            "integrated_brier": integrated_brier(outcome.censoring, times, over_time).proportion(len(time)),
            "observed": observed.proportion(len(time)),
            "expected": expected.proportion(len(time)),
            "observed_expected": (observed / expected).positive() if expected.value > 1e-100 else Score(),
            "calibration_slope": slope.widened(wider).plain() if slope else Score(),
            "ici": ici,
        }


def _table(results: Mapping[str, Score]) -> pd.DataFrame:
    rows = [astuple(score) for score in results.values()]
    return pd.DataFrame(rows, index=pd.Index(list(results), name="score"), columns=["estimate", "low", "high"])

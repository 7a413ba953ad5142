"""Each score against its definition, and each influence against the change that one more patient makes."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import survcore as sc
from survcore.evaluate.accuracy import auc, brier, integrated_brier, unexplained
from survcore.evaluate.calibration import calibration_slope, grouped_calibration, smooth_calibration
from survcore.evaluate.concordance import harrell_c, uno_c
from survcore.evaluate.decision import decision_curve
from survcore.stats.censoring import Censoring
from tests.evaluate.simulated import simulated

rows = st.tuples(st.integers(0, 5), st.integers(0, 2), st.integers(0, 4), st.integers(0, 1))


@given(st.lists(rows, min_size=4, max_size=30))
def test_rank_scores_match_their_definitions_pair_by_pair(table):
    time, event, risk, fold = np.array([*table, (6, 0, 2, 0)]).T
    outcome = Censoring(time.astype(float), event).at(3)
    weight, agree, together = outcome.weight, (np.sign(risk[:, None] - risk) + 1) / 2, fold[:, None] == fold
    later = (time > time[:, None]) | ((time == time[:, None]) & (event != 1))
    harrell = (event == 1)[:, None] * (later | (event == 2))
    case = (weight * outcome.happened)[:, None] * together
    uno, area = case * np.where(later, weight[:, None], weight * (event == 2)), case * weight * ~outcome.happened
    assume(area.any() and uno.any())
    assert sc.concordance(time, event, risk) == pytest.approx(np.average(agree, weights=harrell))
    assert harrell_c(time, event, risk, fold).value == pytest.approx(np.average(agree, weights=harrell * together))
    assert uno_c(outcome, risk, fold).value == pytest.approx(np.average(agree, weights=uno))
    assert auc(outcome, risk, fold).value == pytest.approx(np.average(agree, weights=area))


TIMES = np.array([0.0, 2, 3, 5])
SCORES = {
    "harrell": lambda o, p: harrell_c(o.censoring.time, o.censoring.event, p),
    "uno": uno_c,
    "auc": auc,
    "brier": brier,
    "unexplained": unexplained,
    "integrated": lambda o, p: integrated_brier(o.censoring, TIMES, TIMES[:, None] * p / 5),
    "slope": lambda o, p: calibration_slope(o, p, np.zeros(len(p), dtype=int)),
}


@pytest.mark.parametrize("name", SCORES)
def test_influence_is_the_effect_of_one_more_patient(name):
    cohort, copies = simulated(40, 3, competing=True), 200
    time, predicted = np.ceil(cohort.time), 1 / (1 + np.exp(1 - cohort.features.a.to_numpy()))

    def score(chosen):
        return SCORES[name](Censoring(time[chosen], cohort.event[chosen]).at(5), predicted[chosen])

    many, plain = np.tile(np.arange(40), copies), score(np.arange(40))
    moved = [(score(np.append(many, each)).value - plain.value) * copies for each in range(40)]
    assert moved == pytest.approx(plain.influence, abs=0.02 * plain.error)


def test_true_risks_are_calibrated_when_hazards_cross_and_shifted_ones_are_not():
    random = np.random.default_rng(0)
    shape = random.uniform(0.4, 3, 30_000)
    death, lost = 4 * random.weibull(shape), random.uniform(0, 15, len(shape))
    outcome = Censoring(np.minimum(death, lost), (death < lost).astype(int)).at(2)
    hazard = 0.5**shape
    true, doubled = -np.expm1(-hazard), -np.expm1(-2 * hazard)
    assert calibration_slope(outcome, true, np.zeros(len(true), dtype=int)).value == pytest.approx(1, abs=0.05)
    assert smooth_calibration(outcome, true)[1].low == 0
    curve, ici = smooth_calibration(outcome, doubled)
    assert ici.low < np.mean(doubled - true) < ici.high < ici.low + 0.02
    for found in (curve, grouped_calibration(outcome, doubled, 2)):
        assert found.observed == pytest.approx(1 - np.sqrt(1 - found.predicted), abs=0.025)

    decision = decision_curve(outcome, true)
    odds = (decision.thresholds / (1 - decision.thresholds))[:, None]
    benefit = ((true >= decision.thresholds[:, None]) * (true - (1 - true) * odds)).mean(axis=1)
    assert decision.model == pytest.approx(benefit, abs=0.008)
    assert decision.useful[0] < 0.2 < 0.45 < decision.useful[1]


def test_a_perfect_ranking_is_not_called_certain_and_has_no_slope():
    time = np.arange(1.0, 21)
    outcome, predicted = Censoring(time, np.ones(20, dtype=int)).at(8), 1 - time / 21
    score = auc(outcome, predicted).proportion(8)
    assert (score.estimate, round(score.low, 2)) == (1, 0.63)
    assert calibration_slope(outcome, predicted, np.zeros(20, dtype=int)) is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1, 2], [1, 0], [1]), "same length"),
        (([1, 2], [1, 0], [1, np.nan]), "risk is missing"),
        (([1, 2], [1, 2], [2, 1]), "only 1 and 2"),
        (([1, 2], [0, 0], [2, 1]), "No two patients"),
        (([], [], []), "No two patients"),
        ((["a"], [1], [1]), "must be numbers"),
    ],
)
def test_concordance_refuses(arguments, words):
    with pytest.raises(sc.InputError, match=words):
        sc.concordance(*arguments)

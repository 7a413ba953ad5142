from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate import cross_validation, predictions
from survcore.evaluate.accuracy import auc
from survcore.evaluate.cross_validation import out_of_fold
from survcore.evaluate.leaderboard import leaderboard
from survcore.evaluate.panel import panel
from survcore.evaluate.predictions import Predictions, widening
from survcore.stats.censoring import Censoring
from survcore.store.container import pack, unpack
from tests.evaluate.simulated import cox, simulated


def only(cohort, *names):
    return replace(cohort, features=cohort.features[list(names)])


def test_a_large_cohort_with_many_events_has_two_folds_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(cross_validation, "MANY_PATIENTS", 200)
    for patients, events, asked, folds in ((199, 9, None, 5), (200, 9, None, 2), (200, 200, None, 5), (200, 9, 3, 3)):
        monkeypatch.setattr(cross_validation, "MANY_EVENTS", events)
        assert sc.cross_validate(simulated(patients), "cox", folds=asked).table.fold.nunique() == folds


def test_the_fewest_knots_move_no_chance_that_matters(monkeypatch):
    model = cox(cohort := simulated(3000, competing=True))
    exact = predictions.predict(model, some := cohort.take(np.arange(300))).incidence
    monkeypatch.setattr(predictions, "MOST_KNOTS", predictions.FEWEST_KNOTS)
    assert 0 < np.abs(predictions.predict(model, some).incidence - exact).max() < 5e-4


@pytest.mark.parametrize("competing", [False, True])
def test_each_patient_is_predicted_exactly_by_a_model_that_never_saw_them(competing):
    cohort, fits = simulated(300, competing=competing), []

    def fit(part):
        fits.append((cohort.features.index.difference(part.features.index), cox(part)))
        return fits[-1][1]

    result = sc.cross_validate(cohort, fit, horizon=4.321)
    assert sorted(np.concatenate([held for held, _ in fits])) == list(range(300))
    for fold, (held, model) in enumerate(fits, 1):
        table, patients = result.table.loc[held], cohort.features.loc[held]
        assert (table.fold == fold).all()
        assert list(table.predicted_event) == pytest.approx(list(model.incidence(patients, 4.321)[4.321]), abs=1e-12)
        assert list(table.predicted_event_free) == pytest.approx(list(model.survival(patients, 4.321)[4.321]))
    pd.testing.assert_frame_equal(result.scores, sc.cross_validate(cohort, "cox", horizon=4.321).scores)

    stored = unpack(pack(out_of_fold(cohort, cox)["cox"]), Predictions, "The predictions")
    np.testing.assert_allclose(panel(cohort, stored, 4.321).scores, result.scores, atol=0.005)


def test_folds_whose_baselines_differ_leave_a_useless_feature_at_one_half():
    """A fold with more events leaves fewer to train on, so pooled predictions would rank patients backwards."""
    cohort = simulated(100, strength=0)
    cohort = replace(cohort, features=pd.DataFrame({"a": np.arange(100) % 2.0}))
    found = out_of_fold(cohort, cox)["cox"]
    outcome = Censoring(cohort.time, cohort.event).at(5)
    baseline = np.array([outcome.happened[found.fold != fold].mean() for fold in range(5)])[found.fold]
    flat = replace(found, risk=baseline, incidence=np.broadcast_to(baseline, found.incidence.shape))
    assert auc(outcome, baseline).value < 0.47
    assert list(panel(cohort, flat, 5).scores.estimate[["harrell_c", "uno_c", "auc"]]) == pytest.approx([0.5] * 3)
    assert (flat.percentile == 0.5).all()


def test_pure_noise_scores_one_half_even_when_features_are_selected():
    def select_and_fit(part):
        return cox(
            only(part, *part.features.corrwith(pd.Series(part.time, part.features.index)).abs().nlargest(5).index)
        )

    cohorts = (simulated(200, seed, strength=0, noise=60) for seed in range(12))
    scores = [sc.cross_validate(cohort, select_and_fit, horizon=5).scores.estimate for cohort in cohorts]
    assert list(sum(scores)[["harrell_c", "uno_c", "auc"]] / 12) == pytest.approx([0.5] * 3, abs=0.03)


def test_intervals_widen_only_as_far_as_the_models_are_chance():
    assert widening(out_of_fold(simulated(2000), cox)["cox"].probe) < 1.02
    assert widening(out_of_fold(simulated(300, strength=0, noise=30), cox)["cox"].probe) > 1.3


def test_progress_rises_and_cancelling_stops_the_folds():
    cancel, seen = Event(), []

    def progress(step):
        seen.append(step.fraction)
        if step.fraction > 0.3:
            cancel.set()

    with pytest.raises(sc.Cancelled):
        sc.cross_validate(simulated(100), "cox", progress=progress, cancel=cancel)
    assert seen == [0, 0.2, 0.4]


@pytest.mark.parametrize("patients", [8, 20, 21, 25, 30, 45])
@pytest.mark.parametrize("competing", [False, True])
def test_a_tiny_cohort_works_or_is_told_why_not(patients, competing):
    for seed in range(4):
        cohort = simulated(patients, seed, competing=competing)
        try:
            result = sc.cross_validate(cohort, "cox")
        except sc.InputError as error:
            refusal = str(error)
        else:
            scores = result.scores.dropna()
            assert ((scores.low <= scores.estimate) & (scores.estimate <= scores.high)).all()
            assert "nan" not in result.headline + leaderboard(cohort, {"cox": result.predictions}).verdict
            assert any("rough" in str(notice) for notice in result.notices)
            continue
        assert "Add patients" in refusal


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"kind": "forest"}, "^There is no model"),
        ({"kind": lambda part: None}, "must return one model"),
        ({"kind": cox, "members": 3}, "inside your function"),
        ({"kind": "cox", "folds": 1}, "2 or more"),
        ({"kind": "cox", "folds": 90}, "fewer folds"),
        ({"kind": "cox", "horizon": "5"}, "one positive number"),
        ({"kind": pytest.fail, "horizon": 50}, "longest horizon that works"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(sc.InputError, match=words):
        sc.cross_validate(simulated(100), **arguments)


def test_the_leaderboard_keeps_cox_unless_another_model_is_really_better():
    cohort = simulated(1500)
    results = out_of_fold(cohort, lambda part: {"cox": cox(part), "two": cox(only(part, "a", "b"))})
    board = leaderboard(cohort, results)
    assert (board.best, board.horizon) == ("cox", 5)
    assert "add nothing" in board.verdict
    gain, c = board["two"].c_gain, board["two"].harrell_c
    assert gain.high - gain.low < (c.high - c.low) / 4
    assert board["cox"].log_rank > 100
    assert board.table.loc["cox", "harrell_c"] == panel(cohort, results["cox"]).results["harrell_c"].estimate
    groups = results["cox"].risk_groups(3)
    assert list(np.bincount(groups)) == [500] * 3
    assert np.diff(np.bincount(groups, cohort.event)).min() > 50
    with pytest.raises(sc.InputError, match="different folds"):
        leaderboard(cohort, results | {"other": out_of_fold(cohort, cox, seed=1)["cox"]})


def test_the_leaderboard_prefers_a_network_that_finds_a_curve():
    cohort = simulated(800, curved=0.7)
    results = out_of_fold(cohort, lambda part: {"cox": cox(part), "net": sc.train(part, "deepsurv", members=3)})
    board = leaderboard(cohort, results, titles={"net": "DeepSurv"})
    assert board.best == "net"
    assert board.verdict.startswith('Use the model called "DeepSurv": it ranks new patients better')
    assert f"the event first {board['net'].harrell_c.estimate:.0%} of the time" in board.verdict


def test_the_leaderboard_drops_an_overfitted_cox_and_recommends_nothing_on_noise():
    def fit(part):
        return {"cox": cox(part), "small": cox(only(part, "a", "b"))}

    cohort = simulated(200, strength=1.5, noise=40)
    assert leaderboard(cohort, out_of_fold(cohort, fit)).best == "small"
    cohort = simulated(200, strength=0)
    assert leaderboard(cohort, out_of_fold(cohort, fit)).verdict.startswith("No model can be relied on")

from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import survcore as sc
from survcore.drivers import gate, links, sample
from survcore.drivers.candidates import Candidates
from survcore.drivers.outcomes import Classes, Hazard
from survcore.drivers.patterns import MOST_COLUMNS, patient_patterns, subgroup_patterns
from survcore.drivers.selection import Selection
from survcore.drivers.stability import rank_features
from survcore.nets.device import seeded
from survcore.store.container import pack, unpack
from survcore.work.monitor import Monitor
from tests.drivers.gates import clinic, hurry, unrelated
from tests.nets.test_devices import META, HostRead, Watch
from tests.public_data import public

CLINIC, CPU = clinic(), torch.device("cpu")


@pytest.fixture(scope="module")
def selection():
    return sc.select_features(CLINIC, device="cpu")


@pytest.fixture
def hurried(monkeypatch):
    hurry(monkeypatch)


def test_the_events_own_causes_are_stable_and_not_those_of_death_or_late_entry(selection):
    assert set(selection.stable) - {"marker", "retest"} == {"site"}
    assert selection.stable[0] in ("marker", "retest")
    assert abs(selection.performance.difference.estimate) < 0.02
    assert selection.performance.everything.low > 0.65


def test_probabilities_are_by_original_feature_and_zero_where_unknown(selection):
    chances, site = selection.probabilities(CLINIC), CLINIC.features["site"]
    assert list(chances) == list(CLINIC.features)
    assert chances.index.equals(site.index)
    assert not chances.loc[site.isna(), "site"].any()
    assert not chances["empty"].any()
    assert chances.loc[site == "liver", "site"].min() > 0.5
    assert chances["constant"].max() < 0.5


def test_raw_rows_in_any_order_get_the_same_answer_after_saving(selection):
    rows = CLINIC.features.iloc[40:0:-1, ::-1].astype(object).assign(extra="ignored")
    stored = unpack(pack(selection), Selection, "It")
    assert_frame_equal(stored.probabilities(rows), selection.probabilities(CLINIC).iloc[40:0:-1], atol=1e-6)
    assert stored.probabilities(rows.iloc[:0]).shape == (0, 8)
    with pytest.raises(sc.InputError, match='no column "site"'):
        stored.probabilities(rows.drop(columns="site"))


def test_heatmaps_keep_the_means_of_what_they_sum_up(selection):
    chances = selection.probabilities(CLINIC)[[each.name for each in selection.features]]
    patterns, by_frailty = patient_patterns(selection, CLINIC), subgroup_patterns(selection, CLINIC, "frail")
    assert patterns.chances.shape[1] == MOST_COLUMNS
    assert_allclose(patterns.chances @ patterns.sizes, chances.sum(), atol=1e-3)
    assert np.abs(np.diff(patterns.chances)).mean() < 0.6 * np.abs(np.diff(chances.T)).mean()
    assert_allclose(by_frailty.chances.T, chances.groupby(CLINIC.features["frail"]).mean(), atol=1e-6)


def test_each_patient_gets_the_feature_that_matters_for_them():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 3)), columns=["ovary", "prostate", "shoe"])
    woman = random.random(2000) < 0.5
    ill = random.logistic(size=2000) < 2.5 * np.where(woman, table["ovary"], table["prostate"])
    table = table.assign(sex=np.where(woman, "F", "M"), state=np.where(ill, "ill", "well"))
    found = sc.select_features(table.iloc[:1500], label="state")
    shares = (found.probabilities(table) > 0.5).groupby(table["sex"]).mean()
    assert set(found.stable) == {"ovary", "prostate", "sex"}
    assert_allclose(shares[["ovary", "prostate", "shoe"]], [[1, 0, 0], [0, 1, 0]], atol=0.25)
    assert roc_auc_score(ill[1500:], found.predict(table.iloc[1500:])["ill"]) > 0.85


@pytest.mark.parametrize("shape", [(40, 1), (150, 1000)])
def test_nothing_is_stable_in_noise_even_when_every_row_comes_thrice(shape, hurried):
    found = sc.select_features(unrelated(*shape, seed=1).take(np.tile(np.arange(shape[0]), 3)))
    assert (found.signal, found.stable, found.patients) == (False, [], shape[0])
    assert found.sentence.startswith("No feature beats the planted noise")


@pytest.mark.parametrize("follow_up_differs", [False, True])
def test_noise_beats_the_shuffles_as_seldom_as_stated(follow_up_differs, monkeypatch):
    """With 9 shuffles that is 1 time in 10 at most, however skewed the features and whoever is followed for longest."""
    for name in ("SHUFFLES", "FEWEST_SHUFFLES", "SHUFFLED_AT_ONCE"):
        monkeypatch.setattr(links, name, 9)
    random, passed = np.random.default_rng(0), 0
    for seed in range(200):
        followed = random.random(100) < (0.25 if follow_up_differs else 1)
        x = random.lognormal(size=(100, 20)) * np.where(followed, 1, 0.1)[:, None]
        death, leaving = random.exponential(size=100), np.where(followed, 3, 0.05)
        time = np.minimum(death, leaving)
        order = np.argsort(-time)
        outcome = Hazard(time[order], (death < leaving)[order].astype(np.int64), None, CPU)
        passed += (
            links.chances_of_links(torch.tensor(x[order]).float(), outcome, True, seeded(seed), Monitor()).min() == 0
        )
    assert 1 <= passed <= 28


def test_two_features_that_act_only_together_are_found_among_many(hurried):
    cohort = unrelated(1000, 60, 0)
    time = cohort.time * np.exp(-cohort.features["x30"] * cohort.features["x42"]).to_numpy()
    found = sc.select_features(replace(cohort, time=time, event=np.ones(1000, np.int64)))
    assert set(found.stable[:2]) == {"x30", "x42"}
    assert found.performance.selected.low > 0.6


def test_heart_failure_gives_the_three_known_predictors():
    cohort = sc.read_cohort(public("cohorts/heart_failure.csv"), time="time_days", event="death")
    assert set(sc.select_features(cohort).stable) == {"age", "ejection_fraction", "serum_creatinine"}


def test_pbc_keeps_the_mayo_scores_features_in_view():
    cohort = sc.read_cohort(
        public("cohorts/pbc.csv"), time="time_days", event="status", event_value="dead", censored="censored"
    )
    found = sc.select_features(cohort)
    assert {"bili", "protime", "edema"} <= set(found.stable)
    assert found.stability["linked"][["age", "albumin"]].all()
    assert "also go with it" in found.sentence


def test_a_modest_worth_needs_a_link_of_its_own_and_a_category_needs_more():
    x, worth = torch.zeros(9, 5), np.tile([4.0, 4.0, 12.0, 12.0, 1.0], (5, 1))
    pool, labels = Candidates(x, x > 0, np.arange(5), 4), {name: name for name in "abcd"}
    features, _ = rank_features(worth, pool, labels, True, np.arange(4) == 0, np.array([1, 1, 1, 7]))
    assert {each.name for each in features if each.stable} == {"a", "c"}


def test_twins_that_split_the_refits_leave_one_stable_and_noise_sets_the_bar():
    x = torch.randn(200, 5, generator=seeded(0))
    x[:, 1] = x[:, 0] + 0.3 * x[:, 1]
    worth = np.array([[50, 50, 50, 0, 0], [0, 0, 0, 40, 40], [5] * 5, [0, 0, 0, 30, 30], [0, 0, 10, 10, 10]], float).T
    pool, labels = Candidates(x, x > 0, np.arange(5), 4), {name: name for name in "abcd"}
    linked, freedom = np.ones(4, bool), np.ones(4, int)
    features, planted = rank_features(worth, pool, labels, True, linked, freedom)
    assert [(each.name, each.frequency, each.stable) for each in features] == [
        ("a", 1.0, True),
        ("c", 1.0, False),
        ("d", 0.4, False),
        ("b", 0.0, False),
    ]
    assert (features[0].stand_ins, planted[0].worth) == (("b",), 6.0)
    assert not any(each.stable for each in rank_features(worth, pool, labels, False, linked, freedom)[0])


def test_row_order_does_not_matter(hurried):
    turned = CLINIC.take(np.arange(len(CLINIC))[::-1])
    first, second = (sc.select_features(each, refits=1).probabilities(CLINIC) for each in (CLINIC, turned))
    assert_frame_equal(first, second)


def test_a_sample_keeps_a_rare_event(monkeypatch):
    monkeypatch.setattr(sample, "MOST_PATIENTS", 1000)
    cohort = replace(unrelated(20_000, 2, 0), event=(np.arange(20_000) < 100).astype(np.int64))
    code = sample.Sample.of_cohort(cohort, 1, 0, CPU).outcome.code
    assert (len(code), code.sum()) == (1000, 100)


def test_the_outcomes_agree_with_plain_formulas():
    random = np.random.default_rng(0)
    code, scores, rows = random.integers(0, 3, 90), random.normal(size=(90, 3)), np.arange(90)
    classes = Classes(code, CPU)
    chances = torch.tensor(scores + classes.prior).softmax(1).numpy()
    assert classes.ranking(rows, scores, 0 * rows).value == pytest.approx(
        roc_auc_score(code, chances, multi_class="ovr")
    )
    hazard, risk = Hazard(90.0 - rows, code % 2, None, CPU), torch.tensor(scores[None, :, :1]).float()
    partial = (code % 2) @ (np.log(np.exp(scores[:, 0]).cumsum()) - scores[:, 0])
    assert hazard.losses(risk, hazard.of(torch.tensor(rows[None]))).sum() == pytest.approx(partial + sum(code % 2))


def test_the_published_recipe_runs_by_name_and_calls_nothing_stable_from_one_fit(hurried):
    found = unpack(pack(sc.select_features(CLINIC, preset="published")), Selection, "It")
    assert (found.refits, found.stable) == (1, [])
    assert found.trials[0].features <= 7  # planted ones are not counted
    assert found.gate["layers.0.weight"].shape[-1] == 100
    assert found.probabilities(CLINIC)["marker"].between(0.2, 0.9).all()


@pytest.mark.parametrize("labelled", [False, True])
def test_every_networks_steps_stay_on_the_device(labelled, monkeypatch):
    """Each fit runs on meta tensors until the loop reads its first epoch's mean losses."""
    fit, reads = gate.fit, []

    def one_epoch(*arguments):
        with pytest.raises(HostRead) as read:
            fit(*arguments)
        reads.append(read.value.args)

    monkeypatch.setattr(gate, "fit", one_epoch)
    monkeypatch.setattr(gate, "MOST_STEPS", 1)
    code, rows = np.arange(40) % 2, torch.arange(40).expand(2, -1)
    outcome = Classes(code, META) if labelled else Hazard(40.0 - np.arange(40), code, None, META)
    x, known, spread = (torch.ones(2, *shape, device=META) for shape in ((40, 4), (40, 3), (3, 4)))
    with Watch():
        gate.train_networks(gate.Refits(x, known, spread, rows[:, :32], rows[:, 32:], outcome), seeded(0), Monitor())
    assert reads == [((3,),)] * 3


def test_a_smaller_model_keeps_what_competes_and_the_treatment(selection, hurried):
    model = sc.train_on_stable(replace(CLINIC, treatment="frail"), "cox", selection=selection)
    assert {column.name for column in model.encoder.schema.columns} == {*selection.stable, "age", "frail"}


def test_with_nothing_stable_a_fold_still_predicts_and_says_so(hurried):
    model = sc.train_on_stable(unrelated(100, 5, 0), "cox")
    assert len(model.encoder.schema.columns) == 1
    assert model.notices[0].warning


def test_it_can_be_cancelled():
    cancel = Event()
    with pytest.raises(sc.Cancelled):
        sc.select_features(CLINIC, cancel=cancel, progress=lambda step: step.epoch and cancel.set())


TABLE = pd.DataFrame({"x": np.arange(60.0), "y": ["a", "b"] * 30})


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TABLE,), {}, "label="),
        ((CLINIC, "y"), {}, "label="),
        ((TABLE, "z"), {}, 'no column "z"'),
        ((TABLE, "x"), {}, "60 different values"),
        ((TABLE.assign(y="a"), "y"), {}, "two classes"),
        ((TABLE.assign(y=None), "y"), {}, "two classes"),
        ((TABLE.iloc[:0], "y"), {}, "two classes"),
        ((TABLE.assign(x=1.0), "y"), {}, "No feature varies"),
        ((TABLE[["y"]], "y"), {}, "No feature varies"),
        ((TABLE.assign(x=np.inf), "y"), {}, "infinite"),
        ((TABLE[["x", "y", "y"]], "y"), {}, "more than one column"),
        ((CLINIC.take(np.arange(20)),), {}, "too few"),
        ((CLINIC,), {"cause": 3}, "from 1 to 2"),
        ((CLINIC,), {"refits": 0}, "refits"),
        ((CLINIC,), {"preset": "invase"}, "published"),
        ((CLINIC,), {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.select_features(*arguments, **options)

"""What every kind of model promises."""

import warnings
from dataclasses import replace
from functools import cache
from threading import Event

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import survcore as sc
from survcore.impute import completions
from survcore.impute.spread import DRAWS
from survcore.models.training import KINDS
from tests.models.truths import normal, weibull
from tests.simulated import export

VARIANTS = {kind: (kind, {}) for kind in KINDS} | {"probabilities": ("discrete", {"head": "probability"})}
VARIANTS["fused"] = ("fused", {"members": 10})
TIMES = [0, 30, 365, 1000, 1826, 3000]

pytestmark = pytest.mark.parametrize("variant", VARIANTS)


def train(variant, cohort, **more):
    kind, settings = VARIANTS[variant]
    if kind == "fused":
        joined = replace(cohort, modalities={"laboratory": (cohort.features.columns[1],)})
        return sc.fuse(joined, **{"device": "cpu", **settings, **more})
    return sc.train(cohort, kind, **{"device": "cpu", **settings, **more})


@cache
def cohort(competing=False):
    read = sc.read_cohort(export(), time="time_days", event="death", id="patient_id")
    if not competing:
        return read
    other = (read.event == 1) & (np.arange(len(read)) % 3 == 0)
    return replace(read, event=read.event + other, causes=("relapse", "death"))


@cache
def fitted(variant, competing=False):
    return train(variant, cohort(competing))


@pytest.fixture
def model(variant):
    return fitted(variant)


@pytest.fixture
def rows():
    return export(40, seed=1)


def test_it_ranks_new_patients(model):
    new = export(1000, seed=2)
    assert sc.concordance(new["time_days"], new["death"], model.risk(new)) > 0.66


def test_its_curves_average_to_kaplan_meier(model):
    curve = sc.kaplan_meier(cohort())
    observed = np.append(1, curve.survival)[np.searchsorted(curve.times, TIMES, side="right")]
    assert_allclose(model.survival(cohort(), TIMES).mean(), observed, atol=0.035)


def test_raw_rows_and_the_cohort_give_the_same(model):
    assert_allclose(model.survival(export(), TIMES), model.survival(cohort(), TIMES))


def test_extra_columns_and_their_order_change_nothing(model, rows):
    rearranged = rows.assign(note="seen")[["note", *rows.columns[::-1]]]
    assert model.survival(rearranged, TIMES).equals(model.survival(rows, TIMES))
    with pytest.raises(sc.InputError, match='"age"'):
        model.survival(rows.drop(columns="age"), TIMES)


def test_completions_give_what_their_rows_would_if_written_out(model, rows, monkeypatch):
    monkeypatch.setattr(completions, "ROWS", 100)
    monkeypatch.setattr(completions, "CELLS", 700)
    patients = model.encoder.select(rows[:24])
    gaps = np.arange(24)[:, None] >> np.arange(patients.shape[1]) & 1 > 0
    drawn, times = model.encoder.completions(model.encoder.standardise(patients.mask(gaps))), np.array([365.0, 1826.0])
    table = drawn.table().reshape(24 * DRAWS, -1)
    assert drawn.is_row.sum() == sum(len(np.unique(np.nan_to_num(each), axis=0)) for each in drawn.table())
    assert_allclose(model._hazard(drawn, times)[drawn.row.ravel()], model._hazard(table, times), rtol=1e-9)
    assert_allclose(model._margin(drawn, times, 0)[drawn.row.ravel()], model._margin(table, times, 0), rtol=1e-9)


def test_identical_patients_tie_wherever_they_stand_in_a_list(model, rows):
    for patients in (9, 31, 257, 515):
        risk = model.risk(rows.iloc[np.arange(patients) % 7]).to_numpy()
        assert_array_equal(risk[7:], risk[:-7])


def test_a_patient_gets_the_same_in_any_company_and_on_every_call(model, rows):
    shuffled = rows.sample(frac=1, random_state=0)
    for predict in (model.risk, lambda some: model.survival_interval(some, TIMES)[0]):
        whole = predict(rows)
        assert whole.equals(predict(rows))
        assert predict(shuffled).index.equals(shuffled.index)
        assert_allclose(predict(shuffled), whole.loc[shuffled.index], rtol=1e-9)
        assert_allclose(predict(rows[3:4]), whole[3:4], rtol=1e-9)
    assert_allclose(model.survival(rows, TIMES[::-1]).to_numpy()[:, ::-1], model.survival(rows, TIMES))
    assert model.survival(rows[:0], TIMES).shape == (0, len(TIMES))


def test_an_unseen_level_is_a_gap_with_a_warning(model, rows):
    with warnings.catch_warnings(action="error"):
        unknown = model.survival(rows.assign(stage=None, age=np.nan), [1000])
    with pytest.warns(UserWarning, match='"stage"'):
        assert model.survival(rows.assign(stage="IV", age=np.nan), [1000]).equals(unknown)
    young, old = (model.survival(rows.assign(stage=None, age=age), [1000]).mean().item() for age in (45, 80))
    assert young > unknown.mean().item() > old


def test_the_units_of_features_and_time_do_not_matter(variant):
    features = normal(200, 3, 0)
    plain = weibull(features, 5 * np.exp(-features["x0"]))
    scaled = replace(plain, features=features * [1e150, 1e-150, 1] + [0, 0, 1e6], time=plain.time * 1e6)
    expected = train(variant, plain).survival(plain, [1, 4])
    assert_allclose(train(variant, scaled).survival(scaled, [1e6, 4e6]), expected, atol=2e-3)


@pytest.mark.parametrize("competing", [False, True])
def test_curves_fall_within_their_intervals(variant, rows, competing):
    model = fitted(variant, competing)
    rows.loc[:1, "age"], rows.loc[2:3, "marker"] = (1e30, -1e30), (1e30, 0)
    times = np.linspace(0, model.record.follow_up, 60)
    survival, (low, high) = (
        model.survival(rows, times).to_numpy(),
        map(np.asarray, model.survival_interval(rows, times)),
    )
    assert (survival[:, 0] == 1).all()
    assert (np.diff(survival) <= 0).all()
    assert ((low >= 0) & (low <= survival) & (survival <= high) & (high <= 1)).all()
    assert 0.05 < np.median((high - low)[:, 30]) < 0.6
    members = model.member_survival(rows, times)
    assert members.shape == (model.members, len(rows), len(times))
    assert (np.diff(members) <= 1e-15).all()
    assert_allclose(members.mean(0)[4:], survival[4:], atol=0.06)


def test_conditional_survival_is_a_ratio(model, rows):
    plain, given = model.survival(rows, [365, 1826]).to_numpy(), model.survival(rows, [100, 365, 1826], given=365)
    assert_allclose(given, np.column_stack([np.ones((len(rows), 2)), plain[:, 1] / plain[:, 0]]))
    low, high = model.survival_interval(rows, [100, 365, 1826], given=365)
    assert ((low <= given) & (given <= high)).all(axis=None)
    assert (low[1826] < high[1826]).all()


@pytest.mark.parametrize("given", [0, 400])
def test_causes_and_survival_add_to_one(variant, rows, given):
    model = fitted(variant, competing=True)
    first, second = (model.incidence(rows, TIMES, cause=cause, given=given).to_numpy() for cause in (1, 2))
    assert_allclose(first + second + model.survival(rows, TIMES, given=given), 1)
    assert (np.diff([first, second]) >= -1e-15).all()
    later = cohort(competing=True).event[cohort().time > given]
    share = second[:, -1].mean() / (first + second)[:, -1].mean()
    assert share == pytest.approx((later == 2).sum() / (later > 0).sum(), abs=0.06)


def test_a_cause_that_never_occurs_has_no_incidence(variant):
    model = train(variant, replace(cohort(), causes=("death", "transplant")))
    assert not model.incidence(cohort(), TIMES, cause=2).any(axis=None)
    assert np.isfinite(model.survival_interval(cohort(), TIMES)).all()


def test_heavy_ties_and_events_on_day_0(variant):
    random = np.random.default_rng(0)
    time = random.choice([0.0, 1, 2, 3], 600, p=[0.3, 0.3, 0.2, 0.2])
    tied = sc.Cohort(normal(600, 2, 0), time, (time < 3).astype(int))
    expected = [(time > day).mean() for day in (0, 1, 2, 2)]
    assert_allclose(train(variant, tied).survival(tied, [0, 1, 2, 3]).mean(), expected, atol=0.01)


def test_thirty_patients(variant):
    small = cohort().take(np.arange(30))
    low, high = train(variant, small).survival_interval(small, [1000])
    assert (high - low).mean().item() > 0.25


@pytest.mark.parametrize("times", [[1e5], [-1], [np.nan], ["soon"], [[1, 2]]])
def test_times_it_cannot_answer_are_refused(model, rows, times):
    for predict in (model.survival, model.incidence, model.survival_interval, model.member_survival):
        with pytest.raises(sc.InputError, match=r"Follow-up ends at|Times must"):
            predict(rows, times)


def test_a_saved_model_is_the_same_model(variant, rows, tmp_path):
    model = fitted(variant, competing=True)
    model.save(tmp_path / "one.survmodel")
    loaded = sc.load_model(tmp_path / "one.survmodel")
    assert (type(loaded), loaded.record, loaded.notices) == (type(model), model.record, model.notices)
    assert loaded.incidence(rows, TIMES).equals(model.incidence(rows, TIMES))
    assert_array_equal(loaded.survival_interval(rows, TIMES), model.survival_interval(rows, TIMES))


def test_the_seed_alone_decides(variant, model, rows):
    torch.manual_seed(123)
    before = torch.get_rng_state()
    assert_array_equal(train(variant, cohort()).member_survival(rows, TIMES), model.member_survival(rows, TIMES))
    assert torch.equal(torch.get_rng_state(), before)
    other = train(variant, cohort(), seed=2**63 - 1)
    assert not np.allclose(other.member_survival(rows, TIMES), model.member_survival(rows, TIMES))


def test_the_order_of_training_rows_does_not_matter(variant):
    features = normal(200, 3, 0)
    plain = weibull(features, 5 * np.exp(-features["x0"]))
    tied = replace(plain, time=np.ceil(plain.time))
    one, other = (train(variant, each).risk(features) for each in (tied, tied.take(np.arange(200)[::-1])))
    pd.testing.assert_series_equal(one, other, atol=1e-4)


def test_progress_rises_to_one_and_cancelling_stops_it(variant):
    seen = []
    train(variant, cohort(), progress=seen.append)
    fractions = [step.fraction for step in seen]
    assert (fractions[0], fractions[-1], fractions) == (0, 1, sorted(fractions))

    cancel, reports, last = Event(), [], max(1, len(seen) // 2)

    def watch(step):
        reports.append(step)
        if len(reports) == last:
            cancel.set()

    with pytest.raises(sc.Cancelled):
        train(variant, cohort(), progress=watch, cancel=cancel)
    assert len(reports) == last


@pytest.mark.parametrize(
    "setting",
    [
        {"seed": -1},
        {"device": "abacus"},
        {"members": 0},
        {"hidden": 32},
        {"rate": float("nan")},
        {"dropout": 1},
        {"intervals": 2.5},
        {"head": "tail"},
        {"search": -1},
        {"preset": "best"},
        {"colour": "red"},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(variant, setting):
    no_such_keyword = variant == "fused" and not setting.keys() & {"seed", "device", "members"}
    with pytest.raises(TypeError if no_such_keyword else sc.InputError, match=next(iter(setting))):
        train(variant, cohort(), **setting)

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import survcore as sc
from survcore.models.cox_pooling import Pooled
from survcore.models.encoder import Encoder, with_encoder
from survcore.work.monitor import Monitor
from tests.impute.tables import clinic, cohort_of, with_gaps

CPU = torch.device("cpu")
TRUTH = clinic(600)
COMPLETE, GAPPY = cohort_of(TRUTH, TRUTH), cohort_of(TRUTH, with_gaps(TRUTH))
SHARED = with_encoder(GAPPY, 0, CPU, Monitor())
TIMES = [0.3, 1.0]


@pytest.fixture(scope="module", params=["cox", "cox without gaps", "deepsurv"])
def model(request):
    return sc.train(COMPLETE if "without" in request.param else SHARED, request.param.split()[0])


def width(model, patients):
    low, high = model.survival_interval(patients, TIMES)
    return np.log(np.log(low) / np.log(high)).to_numpy()


@pytest.mark.parametrize("unknown", [["arm"], ["age"], ["age", "marker", "nodes", "stage"]])
def test_an_unknown_widens_the_interval(model, unknown):
    known = TRUTH.iloc[:60]
    patients = known.assign(**dict.fromkeys(unknown))
    assert width(model, patients).mean() > 1.05 * width(model, known).mean()
    (low, high), curve = model.survival_interval(patients, TIMES), model.survival(known, TIMES)
    assert ((low < curve) & (curve < high)).mean(axis=None) > 0.9


def test_a_patient_does_not_depend_on_the_other_rows(model):
    patients = GAPPY.features.iloc[:80]
    together = model.survival_interval(patients, TIMES)[0]
    for name in patients.index[::-9]:
        assert model.survival_interval(patients.loc[[name]], TIMES)[0].to_numpy() == pytest.approx(together.loc[[name]])


def test_an_arm_is_never_guessed_and_never_moves_another_fill(model):
    encoder, patients = model.encoder, GAPPY.features.iloc[:50]
    unknown = encoder.imputer.scaling.raw(encoder.encode(patients.assign(arm=None)))[:, -2:]
    assert unknown == pytest.approx(np.tile(encoder.centre[-2:], (50, 1)))
    drug, placebo = (
        encoder.imputer.draws(encoder.standardise(patients.assign(arm=arm))) for arm in ("drug", "placebo")
    )
    assert drug[..., :-2] == pytest.approx(placebo[..., :-2])


def test_plausible_curves_are_the_same_patient_under_each_arm():
    model, patient = sc.train(SHARED, "cox", pool=False), TRUTH.iloc[[0]].assign(age=None, stage=None)
    drug, placebo = (np.log(model.plausible_survival(patient.assign(arm=arm), TIMES)) for arm in ("drug", "placebo"))
    assert np.ptp(drug[:, 0, 0]) > 0.02
    assert np.ptp(drug / placebo) < 1e-9


def test_the_encoder_never_sees_the_outcome():
    other = replace(GAPPY, time=GAPPY.time[::-1], event=1 - GAPPY.event)
    assert (Encoder.learn(other, 0, CPU, Monitor())[1] == SHARED.terms).all()


def test_an_encoder_is_shared_only_on_the_very_same_rows():
    assert sc.train(SHARED, "cox", pool=False).encoder is SHARED.encoder
    fold = SHARED.take(np.arange(15))
    encoder, terms = Encoder.learn(fold, 0, CPU, Monitor())
    assert len(terms) == 15
    assert encoder.centre[0] == pytest.approx(fold.features["age"].mean())


def test_a_saved_model_predicts_the_same_and_holds_no_value_of_a_patient(tmp_path):
    model = sc.train(SHARED, "cox")
    model.save(tmp_path / "gaps.survmodel")
    loaded, stored = sc.load_model(tmp_path / "gaps.survmodel"), (tmp_path / "gaps.survmodel").read_bytes()
    assert loaded.hazard_ratios.equals(model.hazard_ratios)
    pd.testing.assert_frame_equal(loaded.survival_interval(GAPPY, TIMES)[0], model.survival_interval(GAPPY, TIMES)[0])
    for values in (GAPPY.features["age"].dropna().sort_values()[1:-1], SHARED.terms[:, 0]):
        assert not any(np.float64(value).tobytes() in stored for value in values if value)


def test_rubins_rules_by_hand():
    pooled = Pooled.of(np.array([[1.0], [2.0], [3.0]]), np.array([[0.5], [1.0], [1.5]]))
    assert (pooled.coefficients[0], pooled.errors[0] ** 2) == pytest.approx((2, 1 + 4 / 3))
    assert pooled.freedom[0] == pytest.approx(2 * (1 + 3 / 4) ** 2)


def test_pooling_recovers_the_effect_and_owns_up_to_the_gaps():
    truth = clinic(1900, seed=3)[["age", "marker", "arm"]]
    shown = truth.assign(age=with_gaps(truth["age"], 0.5))
    full, pooled = (sc.train(cohort_of(truth, table), "cox").hazard_ratios for table in (truth, shown))
    # Draws that did not see the outcome would halve it.
    assert pooled["coefficient"]["age"] == pytest.approx(full["coefficient"]["age"], rel=0.15)
    assert 1.1 < pooled["standard_error"]["age"] / full["standard_error"]["age"] < 1.8


def test_pooling_with_a_competing_event_and_tied_times_in_any_order():
    event = np.where((np.arange(600) % 4 == 0) & (GAPPY.event == 1), 2, GAPPY.event)
    outcome = {"time": np.ceil(GAPPY.time * 20), "event": event, "causes": ("relapse", "death")}
    cohort, full = replace(GAPPY, **outcome), sc.train(replace(COMPLETE, **outcome), "cox").hazard_ratios
    pooled, backwards = (sc.train(each, "cox").hazard_ratios for each in (cohort, cohort.take(np.arange(600)[::-1])))
    assert ((pooled["coefficient"] - full["coefficient"]).abs() < 1.5 * pooled["standard_error"]).all()
    pd.testing.assert_frame_equal(pooled, backwards, rtol=1e-3)


@pytest.mark.parametrize("gaps_in_age", [0, 0.1])
def test_a_column_that_repeats_another_where_it_is_known_gets_no_hazard_ratio(gaps_in_age):
    shown = TRUTH.assign(age=with_gaps(TRUTH["age"], gaps_in_age), months=with_gaps(12 * TRUTH["age"], 0.3, seed=4))
    model = sc.train(replace(COMPLETE, features=shown), "cox")
    assert model.hazard_ratios.loc["months"].isna().all()
    expected = sc.train(COMPLETE, "cox").hazard_ratios["coefficient"]["age"]
    assert model.hazard_ratios["coefficient"]["age"] == pytest.approx(expected, rel=0.15)
    assert any('"months"' in str(notice) for notice in model.notices)


def test_pooling_can_be_skipped_and_changes_no_prediction():
    pooled, quick = sc.train(SHARED, "cox"), sc.train(SHARED, "cox", pool=False)
    assert quick.risk(GAPPY).equals(pooled.risk(GAPPY))
    with pytest.raises(sc.InputError, match="pool=True"):
        _ = quick.hazard_ratios
    assert sc.train(COMPLETE, "cox", pool=False).hazard_ratios.notna().all(axis=None)


def test_patients_without_an_arm_do_not_blur_the_comparison():
    """Those with no arm die far sooner. The answer is that of a fit with `unknown` as a third arm."""
    arms = TRUTH["arm"].mask((COMPLETE.time < 0.3) & (np.arange(600) % 2 == 0) | (np.arange(600) % 20 == 1))
    model = sc.train(replace(COMPLETE, features=TRUTH.assign(arm=arms)), "cox")
    three = TRUTH.assign(arm=arms.cat.add_categories("unknown").fillna("unknown"))
    reference = sc.train(replace(COMPLETE, features=three), "cox")
    pd.testing.assert_frame_equal(model.hazard_ratios, reference.hazard_ratios.drop("arm=unknown"), rtol=1e-5)
    pd.testing.assert_frame_equal(model.survival(TRUTH, TIMES), reference.survival(TRUTH, TIMES), rtol=1e-5)
    assert any(f"unknown for {arms.isna().sum()} patients" in str(notice) for notice in model.notices)


def test_a_wide_cohort_with_gaps_warns_that_it_is_not_pooled():
    features = with_gaps(pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2000))).add_prefix("gene"))
    model = sc.train(sc.Cohort(features, COMPLETE.time[:60], COMPLETE.event[:60]), "cox")
    low, high = model.survival_interval(features.iloc[:3], TIMES)
    assert (low < high).all(axis=None)
    assert any(notice.warning and "too narrow" in str(notice) for notice in model.notices)


def test_training_does_not_import_scikit_learn():
    script = (
        "import sys, survcore as sc; from tests.impute.tables import *; table = clinic(60);"
        "sc.train(cohort_of(table, with_gaps(table)), 'cox'); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_tables_from_one_chain_are_not_counted_as_independent():
    """With a share g of the information missing, a chain's estimates have variance g and a step's correlation is g."""
    random, share = np.random.default_rng(0), 0.8
    chain = [random.normal(0, share**0.5, 4000)]
    for _ in range(19):
        chain.append(share * chain[-1] + random.normal(0, (share * (1 - share**2)) ** 0.5, 4000))
    estimates, within = np.array(chain), np.full((20, 4000), 1 - share)
    miss = np.abs(estimates.mean(0) + random.normal(size=4000))

    def coverage(pooled):
        return np.mean(miss < pooled.errors * pooled.student(miss)[0])

    assert coverage(Pooled.of(estimates, within)) < 0.9
    assert coverage(Pooled.of(estimates, within, spacing=1)) == pytest.approx(0.95, abs=0.025)

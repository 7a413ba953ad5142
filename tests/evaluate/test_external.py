from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate.case_mix import case_mix
from survcore.evaluate.mapping import apply_mapping, propose_mapping
from tests.evaluate.simulated import cox, simulated


def hospital(seed, patients=400):
    cohort, random = simulated(patients, seed), np.random.default_rng([1, seed])
    features = {
        "age": 60 + 10 * cohort.features.a,
        "creatinine": np.exp(0.3 * cohort.features.b),
        "sex": pd.Categorical(random.choice(["female", "male"], patients)),
        "smoker": random.integers(0, 2, patients).astype(float),
        "gene1": np.exp(cohort.features.c),
    }
    return replace(cohort, features=pd.DataFrame(features))


@pytest.fixture(scope="module")
def model():
    return cox(hospital(0))


def test_another_hospitals_names_labels_and_units_are_mapped_back(model):
    cohort = hospital(1)
    own = cohort.features
    theirs = {
        "Age (years)": own.age,
        "CREAT": own.creatinine * 88.4,
        "gender": own.sex,
        "Smoker": pd.Categorical(np.where(own.smoker, "Yes", "No")),
        "gene11": own.gene1,
    }
    foreign = replace(cohort, features=pd.DataFrame(theirs))
    mapping = propose_mapping(model, foreign)
    assert mapping == {"age": "Age (years)", "creatinine": "CREAT", "sex": "gender", "smoker": "Smoker", "gene1": None}
    with pytest.raises(sc.InputError, match='"Smoker" holds labels'):
        apply_mapping(model, foreign, mapping)
    levels = {"smoker": {"yes": "1", "no": "0"}}
    raw = apply_mapping(model, foreign, mapping, levels=levels)
    assert case_mix(model, raw).suspicious == ("creatinine",)
    assert [str(notice).split('"')[1] for notice in sc.validate(model, raw, 5).notices] == ["creatinine", "gene1"]
    mended = apply_mapping(
        model, foreign, mapping | {"gene1": "gene11"}, levels=levels, factors={"creatinine": 1 / 88.4}
    )
    np.testing.assert_allclose(sc.validate(model, mended, 5).scores, sc.validate(model, cohort, 5).scores, atol=1e-8)


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ({"weight": "age"}, "model has no column"),
        ({"age": "Alter"}, "cohort has no column"),
        ({"age": "gene1"}, "two of"),
    ],
)
def test_bad_mappings(model, mapping, words):
    with pytest.raises(sc.InputError, match=words):
        apply_mapping(model, hospital(1), mapping)


def test_case_mix_stands_beside_the_training_figures(model):
    training, cohort = hospital(0).features, hospital(1)
    cohort.features["sex"] = pd.Categorical(["F"] * 10 + ["Female"] * 290 + ["male"] * 90 + ["unknown"] * 10)
    mix = case_mix(model, cohort)
    table = mix.table.set_index(["column", "level"])
    assert mix.unseen == {"sex": ("F",)}
    assert list(table.loc[("age", ""), ["training_mean", "training_deviation", "mean"]]) == pytest.approx(
        [training.age.mean(), training.age.std(ddof=0), cohort.features.age.mean()]
    )
    assert list(table.loc[("sex", "male"), ["training_mean", "mean", "missing"]]) == pytest.approx(
        [(training.sex == "male").mean(), 90 / 380, 0.05]
    )


@pytest.mark.parametrize(
    ("name", "change", "suspected"),
    [
        ("age", lambda age: age * 365.25, True),
        ("age", lambda age: age / 10, True),
        ("age", lambda age: age + 12, False),
        ("creatinine", lambda value: value * 2.2, True),
        ("gene1", lambda value: value / 10, True),
        ("gene1", lambda value: value * 1.8, False),
        ("smoker", lambda code: code + 1, True),
        ("smoker", lambda code: code * (np.arange(400) < 10), False),
    ],
)
def test_units_are_suspected_and_a_different_case_mix_is_not(model, name, change, suspected):
    cohort = hospital(1)
    cohort.features[name] = change(cohort.features[name])
    assert case_mix(model, cohort).suspicious == (name,) * suspected


@pytest.mark.parametrize("competing", [False, True])
def test_recalibration_mends_new_patients_and_keeps_the_old_model(competing, tmp_path):
    model = cox(simulated(3000, 0, competing=competing))
    here, later = (simulated(4000, seed, level=2, strength=0.6, competing=competing) for seed in (1, 2))
    before = sc.validate(model, later, 5).scores
    new = sc.recalibrate(model, replace(here, time=here.time * 12, unit="months"), horizon=60)
    after = sc.validate(new, later, 5).scores
    assert before.estimate["observed_expected"] > 1.3
    assert before.estimate["calibration_slope"] < 0.85
    assert after.estimate["observed_expected"] == pytest.approx(1, abs=0.04)
    assert after.estimate["calibration_slope"] == pytest.approx(1, abs=0.15)
    pd.testing.assert_frame_equal(sc.validate(model, later, 5).scores, before)

    apparent = sc.validate(new, here, 5)
    assert apparent.seen
    assert apparent.results["calibration_slope"].estimate == pytest.approx(1, abs=0.005)
    assert apparent.results["observed_expected"].estimate == pytest.approx(1, abs=0.002)
    assert new.survival(here, 5).mean().item() == pytest.approx(sc.kaplan_meier(here).at(5)[0], abs=0.002)

    patients, times = later.features[:20], [0, 1, 5, 9]
    survival, (low, high) = new.survival(patients, times), new.survival_interval(patients, times)
    assert ((low <= survival) & (survival <= high)).all(axis=None)
    assert new.member_survival(patients, times).mean(0) == pytest.approx(survival.to_numpy(), abs=0.01)
    new.save(tmp_path / "new.survmodel")
    pd.testing.assert_frame_equal(sc.load_model(tmp_path / "new.survmodel").survival(patients, times), survival)


@pytest.mark.parametrize("slope", [None, True])
def test_recalibrated_intervals_allow_for_a_small_cohort(slope):
    model, patients, covered = cox(simulated(20_000, 100)), simulated(50, 101).features, []
    truth = np.exp(-5 * 0.24 * np.exp(0.6 * patients.a + 0.4 * patients.b))
    for seed in range(60):
        new = sc.recalibrate(model, simulated(120, seed, level=2), 5, slope=slope)
        low, high = new.survival_interval(patients, 5)
        covered.append(((low[5] <= truth) & (truth <= high[5])).mean())
        assert (new.slope != 1) == bool(slope)
    assert 0.9 <= np.mean(covered) < 1


@pytest.mark.parametrize(("level", "strength"), [(0.1, 1), (8, 1), (1, 0.3), (1, 2.5)])
def test_recalibration_lands_on_target_from_afar_and_despite_outliers(level, strength):
    model, cohort = cox(simulated(2000, 0)), simulated(1500, 1, level=level, strength=strength)
    cohort.features.loc[np.flatnonzero((cohort.event == 1) & (cohort.time < 2))[:5], "a"] = 9.0
    scores = sc.validate(sc.recalibrate(model, cohort, 2, slope=True), cohort, 2).scores.estimate
    assert list(scores[["observed_expected", "calibration_slope"]]) == pytest.approx([1, 1], abs=1e-4)


def test_recalibration_can_be_cross_validated_and_refuses_what_it_cannot_mend():
    model, cohort = cox(simulated(2000, 0)), simulated(1000, 1, level=2)
    result = sc.cross_validate(cohort, lambda part: sc.recalibrate(model, part, 5), horizon=5)
    assert "no clear bias" in result.headline
    with pytest.raises(sc.InputError, match="cannot mend"):
        sc.recalibrate(model, simulated(1000, 1, strength=-1), 5)
    with pytest.raises(sc.InputError, match="competing events"):
        sc.recalibrate(model, simulated(1000, 1, competing=True), 5)

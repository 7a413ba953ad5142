import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate.horizons import default_horizon, round_horizons
from survcore.evaluate.overlap import shares_event_times
from survcore.evaluate.panel import LABELS, Panel, panel, subgroups
from survcore.evaluate.proportionality import proportionality
from survcore.evaluate.sample_size import patients_per_term, sample_size
from survcore.stats.influence import Score
from survcore.store.container import pack, unpack
from survcore.words import DAYS_IN
from tests.evaluate.simulated import cox, simulated


@pytest.fixture(scope="module")
def model():
    return cox(simulated(4000, 100))


def in_unit(cohort, unit):
    return replace(cohort, time=cohort.time * DAYS_IN["years"] / DAYS_IN[unit], unit=unit)


@pytest.mark.parametrize("competing", [False, True])
def test_intervals_cover_the_truth(competing):
    model = cox(simulated(500, 100, strength=1.3, competing=competing))
    truth = sc.validate(model, simulated(20_000, 101, competing=competing), 2).scores.estimate
    found = [sc.validate(model, simulated(250, seed, competing=competing), 2).scores for seed in range(60)]
    covered = sum((each.low <= truth) & (truth <= each.high) for each in found) / 60
    assert list(covered.index) == list(LABELS)
    assert covered.min() >= 0.86
    assert 0.92 <= covered.drop("ici").mean() <= 0.98


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "no clear bias"),
        ({"level": 2}, "risks are too low."),
        ({"level": 0.5}, "risks are too high."),
        ({"strength": 0.5}, "too extreme"),
        ({"strength": -1}, "wrong way round"),
    ],
)
def test_the_headline_names_the_fault(model, changes, words):
    assert words in sc.validate(model, simulated(3000, 1, **changes), horizon=5).headline


def test_training_patients_are_never_presented_as_a_test(model):
    result = sc.validate(model, simulated(4000, 100), horizon=5)
    assert result.seen
    assert "flatter" in result.headline
    assert result.notices[0].warning


@pytest.mark.parametrize("rows", [slice(None), slice(60), slice(150, 450)])
@pytest.mark.parametrize("digits", [0, 6])
def test_a_cohort_that_overlaps_the_training_one_is_no_test_either(rows, digits):
    cohort = simulated(600)
    cohort = replace(cohort, time=(365 * cohort.time + np.linspace(0, 7, 600)).round(digits), unit="days")
    model = cox(cohort.take(np.arange(300)))
    result = sc.validate(model, cohort.take(np.arange(600)[rows]), 1000)
    assert result.seen
    assert "had not seen" not in result.headline
    assert not sc.validate(model, cohort.take(np.arange(300, 600)), 1000).seen


@pytest.mark.parametrize("step", [1, 7, 30.44, 182])
@pytest.mark.parametrize("competing", [False, True])
def test_strangers_on_the_same_calendar_are_not_taken_for_training_patients(step, competing):
    def visits(patients, seed, level):
        cohort = simulated(patients, seed, level=level, competing=competing)
        days = 365 * cohort.time + np.linspace(0, 7, patients)
        return replace(cohort, time=np.round(np.ceil(days / step) * step), unit="days")

    for patients in (40, 200, 2000):
        model = cox(visits(patients, 100, 1))
        others = (visits(size, seed, level) for seed, size in enumerate((50, 500, 5000)) for level in (1, 20))
        assert not any(shares_event_times(model, other) for other in others)


def test_copies_of_a_patient_are_held_out_together():
    noise = simulated(100, strength=0, noise=30)
    result = sc.cross_validate(noise.take(np.tile(np.arange(100), 3)), "cox", 5)
    assert (result.predictions.fold.reshape(3, 100) == sc.cross_validate(noise, "cox", 5).predictions.fold).all()
    assert result.scores.estimate["harrell_c"] < 0.6
    assert "200 rows" in str(result.notices[0])


def test_an_absent_score_is_never_printed_as_nan():
    assert (Score().text(), Score(0.5).text()) == ("not available", "0.50")


def test_counting_competing_events_as_censoring_is_caught():
    training, cohort = (simulated(4000, seed, competing=True) for seed in (1, 2))
    assert sc.validate(cox(training), cohort, 5).results["observed_expected"].estimate == pytest.approx(1, abs=0.07)
    naive = sc.validate(cox(replace(training, event=training.event % 2, causes=("relapse",))), cohort, 5)
    assert naive.results["observed_expected"].high < 0.8
    assert "competing" in str(naive.notices[0])


def test_another_unit_of_time_gives_the_same_scores(model):
    cohort = simulated(500, 1)
    months = sc.validate(model, in_unit(cohort, "months"), horizon=60.01)
    np.testing.assert_allclose(months.scores, sc.validate(model, cohort, horizon=60.01 / 12).scores, atol=1e-9)
    assert months.headline.startswith("At 5 years")
    unknown = sc.validate(model, replace(in_unit(cohort, "months"), unit=None), horizon=10)
    assert "state both units" in str(unknown.notices[0])


@pytest.mark.parametrize("unit", ["years", "days"])
@pytest.mark.parametrize("stretch", [0.77777777, 3])
def test_the_horizon_that_a_refusal_names_works(model, unit, stretch):
    cohort = in_unit(simulated(300, 1), unit)
    cohort = replace(cohort, time=cohort.time * stretch)
    for horizon, further in ((1e6, 1.001), (1e-6, 0.999)):
        with pytest.raises(sc.InputError, match="horizon that works is") as refusal:
            sc.validate(model, cohort, horizon)
        named = float(re.search(r"works is ([\d.]+)", str(refusal.value))[1])
        assert np.isfinite(sc.validate(model, cohort, named).scores.loc["auc"]).all()
        with pytest.raises(sc.InputError):
            sc.validate(model, cohort, named * further)


def test_a_study_that_closes_at_the_horizon_can_be_scored_there(model):
    cohort = simulated(1000, 1)
    closed = replace(cohort, time=np.minimum(cohort.time, 5), event=cohort.event * (cohort.time <= 5))
    found, whole = (sc.validate(model, each, 5).scores.drop("harrell_c") for each in (closed, cohort))
    np.testing.assert_allclose(found, whole, atol=0.005)


@pytest.mark.parametrize(
    ("unit", "five_years"), [("days", 1826), ("weeks", 261), ("months", 60), ("quarters", 20), ("years", 5)]
)
def test_round_horizons_are_in_the_cohorts_unit(unit, five_years):
    cohort = in_unit(simulated(1000), unit)
    assert default_horizon(cohort) == five_years
    assert 5 <= len(round_horizons(cohort)) <= 10


def test_a_subgroup_scores_as_it_would_alone_and_a_small_one_says_why_not(model):
    cohort = simulated(600, 1)
    site = pd.Categorical(["north"] * 300 + ["south"] * 292 + ["east"] * 4 + [None] * 4)
    cohort = replace(cohort, kept_out=pd.DataFrame({"site": site}))
    result, north = sc.validate(model, cohort, 5), np.arange(300)
    np.testing.assert_allclose(result.by("site").loc["north"], sc.validate(model, cohort.take(north), 5).scores)
    found = subgroups(cohort, result.predictions, "site", 5)
    assert {each.name: bool(each.reason) for each in found} == {
        "east": True,
        "north": False,
        "south": False,
        "(missing)": True,
    }
    stored = unpack(pack(panel(cohort, result.predictions, 5, rows=north)), Panel, "The panel")
    np.testing.assert_allclose(stored.scores, result.by("site").loc["north"])


def test_a_fading_effect_is_named_and_steady_ones_are_not():
    steady = simulated(1000)
    assert "no clear sign" in proportionality(cox(steady), steady).sentence
    fading = replace(steady, time=steady.time ** np.where(steady.features.c > 0, 2, 1))
    assert proportionality(cox(fading), fading).drifting[0].column == "c"
    wide = simulated(40, noise=20)
    with pytest.raises(sc.InputError, match="cannot be checked"):
        proportionality(cox(wide), wide)


def test_rileys_published_example():
    """BMJ 2020;368:m441: 30 terms, 0.065 events a year over 2.07 years, and a Cox-Snell R-squared of 0.051.

    The authors' `pmsampsize` prints 5,143 patients for it, and a greatest R-squared of 0.555.
    """
    share = 0.065 * 2.07
    greatest = 1 - np.exp(2 * (share * np.log(share) - share))
    assert round(greatest, 3) == 0.555
    assert np.ceil(30 * patients_per_term(share, 0.051 / greatest)) == 5143


def test_sample_size_counts_levels_and_says_whether_they_fit():
    cohort = simulated(1000)
    cohort.features["stage"], cohort.features["same"] = pd.Categorical(list("ABCD") * 250), 1.0
    assert sample_size(cohort).terms == 6
    assert "are enough for 6 predictor terms" in sample_size(cohort).sentence
    assert "too few" in sample_size(cohort.take(np.arange(100))).sentence
    nearly = cohort.take(np.arange(sample_size(cohort).needed * 3 // 4))
    assert "workable, though fewer than ideal" in sample_size(nearly).sentence


@pytest.mark.parametrize(("unit", "tick"), [("months", 4), ("days", 365.25), ("years", 2)])
def test_every_horizon_on_offer_is_a_time_that_a_coarse_clock_can_show(unit, tick):
    cohort = simulated(1000)
    cohort = replace(cohort, time=np.ceil(cohort.time / cohort.time.max() * 12) * tick, unit=unit)
    offered = round_horizons(cohort)
    assert len(offered) > 1
    assert set(offered) <= set(cohort.time)


def test_a_high_but_loose_auc_is_not_praised(model):
    result = sc.validate(model, simulated(3000, 1), horizon=5)
    loose = replace(result.results["auc"], estimate=0.78, low=0.59)
    assert "from lower well" in result.headline
    assert "moderately well" in replace(result, results=result.results | {"auc": loose}).headline

"""The recommender's contract, its overlap rule, and what it gives for one patient."""

from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.store.container import pack, unpack
from survcore.treatment.comparison import compare
from survcore.treatment.recommender import Recommender
from survcore.treatment.what_if import along, missing_tests
from tests.simulated import export
from tests.treatment.truths import observed, patients, prognosis, simulate

TRIAL = sc.Trial(0.7, 0.6, 0.82, "A made-up trial", "tablets")
PATIENT = {"x0": 0.2, "x1": -0.3, "x2": 0.5, "x3": 1.0, "site": "north"}


@pytest.fixture(scope="module")
def cohort():
    """The drug helps where x3 is high and harms where it is low. It was never given in the south above x1 = 0."""
    x, random = patients(2000, 0, 4), np.random.default_rng(0)
    x["site"] = pd.Categorical(random.choice(["north", "south", "west"], len(x)))
    treated = (random.random(len(x)) < 0.5) & ~((x["site"] == "south") & (x["x1"] > 0))
    return observed(x, np.where(treated, "drug", "control"), prognosis(x) - 0.6 * treated * x["x3"], 0)


@pytest.fixture(scope="module")
def recommender(cohort):
    return sc.fit_recommender(cohort, 5)


@pytest.fixture(scope="module")
def competing():
    cohort = simulate("none", "trial", 0, 1500, 4)
    other = np.random.default_rng(0).exponential(10, len(cohort))
    event = np.where(other < cohort.time, 2, cohort.event)
    return replace(cohort, time=np.minimum(other, cohort.time), event=event, causes=("relapse", "death"))


def test_advice_keeps_row_order_and_never_reads_the_patients_own_arm(cohort, recommender):
    rows = cohort.features[:60].copy()
    rows.loc[::3, "x0"] = np.nan
    advice = recommender.recommend(rows)
    assert advice["clear"].dtype == bool
    for same in (rows.assign(arm="drug"), rows.assign(arm="?"), rows.drop(columns="arm")):
        pd.testing.assert_frame_equal(recommender.recommend(same), advice, check_exact=True)
    pd.testing.assert_frame_equal(recommender.recommend(rows[::-1])[::-1], advice)
    assert list(recommender.recommend(rows[:0])) == list(advice)


def test_the_order_of_the_file_does_not_matter_and_the_store_keeps_everything(cohort, recommender):
    shuffled = sc.fit_recommender(cohort.take(np.random.default_rng(0).permutation(len(cohort))), 5)
    for other in (shuffled, unpack(pack(recommender), Recommender, "It")):
        pd.testing.assert_frame_equal(
            other.recommend(cohort.features[:40]), recommender.recommend(cohort.features[:40])
        )
        assert other.evidence.contrasts == recommender.evidence.contrasts
    result = compare(recommender, PATIENT)
    assert unpack(pack(result), type(result), "It").verdict == result.verdict


def test_a_corner_that_never_had_an_arm_is_declined_and_its_neighbours_are_not(recommender):
    south = PATIENT | {"site": "south", "x1": 0.1}
    result = compare(recommender, south)
    assert (result.verdict.kind, result.verdict.best, result.benefits) == ("cannot say", None, ())
    assert [option.arm for option in result.options] == ["control"]
    assert "site south" in result.verdict.reason
    assert recommender.unsupported(south) == {"drug": result.verdict.reason}
    assert not recommender.unsupported(south | {"x1": -0.2})
    assert not recommender.unsupported(south | {"site": "west"})
    line = along(recommender, south, "x1", "control")
    assert np.isnan(line.benefit)[0, line.values > 0.05].all()
    assert not np.isnan(line.benefit)[0, (line.values < -0.05) & (line.values > -2)].any()
    assert np.isnan(along(recommender, south, "site", "control").benefit).tolist() == [[False, True, False]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x0": 9.0}, "such a value of x0"),
        ({"x0": -1e300, "x2": None}, "such a value of x0"),
        ({"site": "east"}, "such a value of site"),
        ({"site": "south", "x1": None}, "depending on values that are unknown"),
    ],
)
def test_it_cannot_say_beyond_the_cohort_or_when_an_unknown_decides(recommender, change, words):
    (row,) = recommender.recommend(pd.DataFrame([PATIENT | change])).itertuples()
    assert (row.best, row.clear) == (None, False)
    assert words in row.reason
    assert compare(recommender, PATIENT | change).verdict.reason == row.reason


def test_one_patients_results_agree_with_each_other(recommender):
    result, advice = compare(recommender, PATIENT, 4), recommender.recommend(pd.Series(PATIENT), 4).iloc[0]
    (benefit,), (control, drug) = result.benefits, result.options
    assert (result.verdict.best, result.verdict.clear, result.comparator) == ("drug", True, "control")
    assert result.verdict.reason == advice["reason"]
    assert benefit.free.estimate == pytest.approx(drug.chance.free - control.chance.free)
    assert (benefit.free.low, benefit.free.high) == pytest.approx((advice["low"], advice["high"]), abs=1e-6)
    assert sum(benefit.icons) == 100
    assert f"about {benefit.icons[1]} more are alive at 4 years with drug" in benefit.sentence
    rate = 0.12 * np.exp(prognosis(pd.DataFrame([PATIENT]))[0])
    assert control.mean_time.low < -np.expm1(-4 * rate) / rate < control.mean_time.high
    assert result.rec.loc["control", "drug"] == pytest.approx(
        np.log(np.log(control.chance.free) / np.log(drug.chance.free))
    )
    line = along(recommender, PATIENT, "x3", "control", 4)
    assert line.benefit[0, line.values == 1.0] == pytest.approx(benefit.free.estimate)
    assert not np.isnan(along(recommender, PATIENT | {"x3": np.nan}, "x3", "control").values).any()
    assert compare(recommender, PATIENT, 4, "DRUG ").benefits[0].free.high == pytest.approx(-benefit.free.low)


def test_a_lead_is_not_clear_until_it_is_worthwhile(recommender):
    verdict = compare(recommender, PATIENT, worthwhile=0.5).verdict
    assert (verdict.best, verdict.kind) == ("drug", "no clear difference")
    assert "is less than the 50 in 100" in verdict.reason


def test_an_unknown_modifier_widens_the_benefit_and_is_the_test_to_order(recommender):
    known, unknown = (compare(recommender, values).verdict for values in (PATIENT, PATIENT | {"x3": None}))
    assert unknown.lead.high - unknown.lead.low > 3 * (known.lead.high - known.lead.low)
    assert not unknown.clear
    first, second = missing_tests(recommender, PATIENT | {"x0": None, "x3": None}).tests
    assert first.name == "x3"
    assert first.switches > 0.3 > second.switches
    assert missing_tests(recommender, PATIENT).sentence is None


def test_unknown_tiny_and_briefly_followed_arms():
    x, arm = patients(700, 0, 4), np.repeat(np.array(["old", "usual", "new", "rare", None]), [250, 250, 170, 4, 26])
    cohort = observed(x, arm, prognosis(x) - 1.2 * (arm == "usual"), 0)
    cut = (arm == "new") & (cohort.time > 2)
    recommender = sc.fit_recommender(
        replace(cohort, time=np.where(cut, 2, cohort.time), event=cohort.event * ~cut), 5, True
    )
    assert (recommender.basis.unknown, recommender.basis.too_small) == (26, {"rare": 4})
    assert set(recommender.unsupported(PATIENT)) == {"new", "rare"}
    assert set(recommender.unsupported(PATIENT, 2)) == {"rare"}
    verdict = compare(recommender, PATIENT).verdict
    assert verdict.best == "usual"
    assert "followed beyond 2 years and only 4 patients had rare" in verdict.reason
    assert recommender.evidence.ranked == ["usual", "old"]
    assert compare(recommender, PATIENT, 2).options[0].curve.times[-1] == 2


def test_arms_that_share_no_patients_are_never_compared():
    x = patients(300, 0, 4)
    recommender = sc.fit_recommender(observed(x, np.where(x["x0"] > 0, "drug", "control"), prognosis(x), 0), 5)
    assert recommender.recommend(x)["best"].isna().all()
    assert "Too few patients could have had more than one" in recommender.evidence.headline


@pytest.mark.parametrize(("untreated", "randomised"), [(0.0, False), (np.nan, False), (0.0, True)])
def test_a_column_that_gives_away_the_arm_is_named(untreated, randomised):
    cohort = simulate("constant", "trial", 0, 400, 4)
    cohort.features["dose"] = np.where(cohort.features["arm"] == "drug", 50 + 5 * cohort.features.pop("x3"), untreated)
    recommender = sc.fit_recommender(cohort, 5, randomised)
    assert any("can almost be told from dose" in str(each) for each in recommender.notices)
    assert recommender.recommend(cohort.features[:50])["best"].isna().all()


def test_a_registry_called_a_trial_is_questioned_and_a_trial_is_not():
    registry, trial = (sc.fit_recommender(simulate("none", each, 0, 600, 4), 5, True) for each in ("registry", "trial"))
    assert "The arms differ in x0" in str(registry.notices[0])
    assert not trial.notices


def test_a_trial_with_nothing_but_its_arms_follows_kaplan_meier():
    cohort = simulate("constant", "trial", 0, 1000, 4)
    recommender = sc.fit_recommender(replace(cohort, features=cohort.features[["arm"]]), 5, True)
    for option in compare(recommender, {}).options:
        crude = recommender.evidence.crude[option.arm]
        assert (option.chance.low, option.chance.high) == pytest.approx((crude.low, crude.high), abs=0.02)
        assert recommender.evidence.free[option.arm].estimate == pytest.approx(crude.estimate, abs=0.005)


def test_a_published_ratio_multiplies_only_the_events_untreated_hazard(competing):
    own = sc.fit_recommender(competing, 5, True)
    published = own.with_trial(TRIAL, "control")
    result = compare(published, PATIENT)
    untreated, treated = result.options
    assert untreated.chance == compare(own, PATIENT).options[0].chance
    assert published.hazard_ratios.loc["tablets", "control"].tolist() == pytest.approx([0.7, 0.6, 0.82], abs=0.003)
    event = np.exp(untreated.log_hazard)
    assert treated.chance.free == pytest.approx(untreated.chance.free * np.exp(0.3 * event))
    assert treated.chance.by_cause[1] > untreated.chance.by_cause[1]
    assert treated.chance.free + sum(treated.chance.by_cause) == pytest.approx(1)
    assert "A made-up trial" in result.source
    assert result.verdict.clear
    assert not compare(own.with_trial(replace(TRIAL, low=0.48, high=1.02), "control"), PATIENT).verdict.clear
    truth = sc.aalen_johansen(competing).at(5)[0]
    assert np.mean([each.estimate for each in own.evidence.incidence.values()]) == pytest.approx(truth, abs=0.01)


def test_a_published_ratio_works_without_a_treatment_column_and_keeps_the_overlap_rule(recommender):
    cohort = sc.read_cohort(export().drop(columns="treatment"), time="time_days", event="death", id="patient_id")
    advice = sc.fit_recommender(cohort, 1826, trial=TRIAL).recommend(cohort)
    assert (advice["best"] == "tablets").all()
    south = PATIENT | {"site": "south", "x1": 1.0}
    assert compare(recommender.with_trial(TRIAL, "control"), south).verdict.clear
    assert compare(recommender.with_trial(TRIAL, "drug"), south).verdict.kind == "cannot say"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda cohort, _: sc.fit_recommender(cohort.features, 5), "read_cohort"),
        (lambda cohort, _: sc.fit_recommender(replace(cohort, treatment=None), 5), "no treatment column"),
        (lambda cohort, _: sc.fit_recommender(cohort, 50), "longest horizon"),
        (lambda cohort, _: sc.fit_recommender(cohort, 5, "no"), "True or False"),
        (lambda cohort, _: sc.fit_recommender(cohort.take(np.arange(15)), 5), "at least 10 patients"),
        (lambda cohort, fitted: fitted.recommend(cohort.features.drop(columns="x1")), 'no column "x1"'),
        (lambda cohort, fitted: fitted.recommend(cohort, np.nan), "Choose a horizon"),
        (lambda cohort, fitted: fitted.recommend(cohort, worthwhile=3), "0.03"),
        (lambda _, fitted: compare(fitted, PATIENT, comparator="other"), "control or drug"),
        (lambda _, fitted: along(fitted, PATIENT, "arm", "control"), "does not depend"),
        (lambda _, fitted: fitted.with_trial(TRIAL), "which arm went without"),
        (lambda cohort, fitted: compare(fitted, cohort.features), "one patient"),
        (lambda _, fitted: along(fitted, None, "x0", "control"), "one patient"),
        (lambda _, fitted: fitted.with_trial(0.7, "control"), "published effect"),
        (lambda _, fitted: fitted.with_trial(TRIAL, "control").with_trial(TRIAL, "drug"), "untreated arm here"),
        (lambda *_: sc.Trial(0.7, 0.8, 0.9, "A"), "between its lower and upper"),
        (lambda *_: sc.Trial(0.7, 0.06, 0.8, "A"), "typing error"),
        (lambda *_: sc.Trial(0.7, 0, 0.8, "A"), "must be numbers"),
        (lambda *_: sc.Trial(0.7, 0.6, 0.8, " "), "source"),
    ],
)
def test_bad_input_names_the_remedy(cohort, recommender, call, words):
    with pytest.raises(sc.InputError, match=words):
        call(cohort, recommender)


def test_progress_rises_and_a_fit_can_be_cancelled(competing):
    seen, cancel = [], Event()

    def watch(progress):
        seen.append(progress.fraction)
        if progress.fraction > 0.5:
            cancel.set()

    with pytest.raises(sc.Cancelled):
        sc.fit_recommender(competing, 5, progress=watch, cancel=cancel)
    assert seen == sorted(set(seen))
    assert len(seen) > 2

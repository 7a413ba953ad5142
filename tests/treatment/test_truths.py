"""Small versions of the benchmark's simulations, and the ways in which a registry misleads."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_stanford_heart_transplants

import survcore as sc
from survcore.treatment.comparison import compare
from tests.public_data import public
from tests.treatment.truths import observed, patients, prognosis, simulate, survival

NEW = patients(300, 99)
AVERAGE = dict.fromkeys(NEW, 0.0)


def gains(effect):
    return survival(NEW, effect, 1) - survival(NEW, effect, 0)


def covered(advice, gain):
    lead = np.where(advice["best"] == "drug", gain, -gain)
    return ((advice["low"] <= lead) & (lead <= advice["high"]))[advice["best"].notna()].mean()


def by_indication(x, sickness, seed):
    """The sick are treated, and treatment does nothing."""
    treated = np.random.default_rng(seed).logistic(size=len(x)) < 1.2 * np.asarray(sickness)
    return observed(x, np.where(treated, "drug", "control"), sickness, seed)


def log_ratio(recommender):
    return np.log(recommender.hazard_ratios.loc[("drug", "control"), "ratio"])


def test_a_useless_treatment_is_not_advised_although_it_looks_harmful():
    recommender = sc.fit_recommender(simulate("none", "registry", 0), 5)
    evidence = recommender.evidence
    assert evidence.crude["drug"].high < evidence.crude["control"].low
    assert recommender.recommend(NEW)["clear"].mean() < 0.1
    assert evidence.contrast("drug", "control").benefit.low < 0 < evidence.contrast("drug", "control").benefit.high
    assert evidence.followed.unweighted_p < 0.05 < evidence.followed.p
    assert evidence.balance.before.max() > 0.5 > 0.15 > evidence.balance.after.max()
    assert not recommender.modifiers
    assert not recommender.late_starts


@pytest.mark.parametrize("design", ["trial", "registry"])
def test_one_relative_effect_is_found_and_kept(design):
    recommender = sc.fit_recommender(simulate("constant", design, 0), 5, design == "trial")
    advice = recommender.recommend(NEW).dropna(subset="best")
    assert ((advice["best"] == "drug") & advice["clear"]).mean() > 0.8
    assert covered(recommender.recommend(NEW), gains("constant")) > 0.9
    assert not recommender.modifiers
    assert recommender.evidence.personalising.estimate == 0


def test_a_crossing_effect_is_followed():
    recommender, gain = sc.fit_recommender(simulate("crossing", "trial", 0), 5, True), gains("crossing")
    advice, evidence = recommender.recommend(NEW), recommender.evidence
    assert recommender.modifiers == ("x3",)
    assert gain[advice["best"] == "drug"].sum() > 0.85 * gain.clip(min=0).sum()
    assert covered(advice, gain) > 0.85
    assert evidence.personalising.low > 0
    groups = evidence.contrast("drug", "control").groups
    assert groups[0].observed.high < 0 < groups[-1].observed.low


def test_shrinking_many_weak_confounders_leaves_the_effect_unbiased():
    tables = [patients(500, seed, 30) for seed in range(4)]
    cohorts = [by_indication(x, x.sum(axis=1) / 30**0.5, seed) for seed, x in enumerate(tables)]
    assert abs(np.mean([log_ratio(sc.fit_recommender(cohort, 5)) for cohort in cohorts])) < 0.12


def test_confounding_by_a_product_is_allowed_for():
    x = patients(2000, 0, 4)
    assert abs(log_ratio(sc.fit_recommender(by_indication(x, 0.7 * x["x0"] * x["x1"], 0), 5))) < 0.15


@pytest.mark.parametrize("rule", ["x0 > 0.5", "x0 > 0 and x1 < 0", "x0 > 0 and x1 > -0.5 and sex == 'male'"])
def test_confounding_by_a_guidelines_sharp_rule_is_allowed_for(rule):
    x = patients(3000, 0, 4)
    x["sex"] = pd.Categorical(np.where(x.pop("x3") > 0, "male", "female"))
    cohort = by_indication(x, 2.4 * x.eval(rule).to_numpy() - 1.2, 0)
    recommender = sc.fit_recommender(cohort, 5)
    told = sc.train(replace(cohort, features=cohort.features[["arm"]].assign(rule=1.0 * x.eval(rule))), "cox")
    assert len(recommender.covariates.habits[0].conditions) == rule.count("and") + 1
    assert log_ratio(recommender) == pytest.approx(np.log(told.hazard_ratios.loc["arm=drug", "ratio"]), abs=0.03)
    assert abs(recommender.evidence.contrast("drug", "control").benefit.estimate) < 0.05


def test_a_confounder_that_acts_through_a_rule_counts_when_it_is_unrecorded():
    x = patients(2000, 0, 2)
    cohort = by_indication(x, 2.4 * (x["x0"] > 0.5).to_numpy() - 1.2, 0)
    cohort.features.loc[::4, "x0"] = np.nan
    assert "500 patients with no x0" in str(sc.fit_recommender(cohort, 5).notices[0])


def test_a_confounder_whose_risk_fades_does_not_make_the_treatment_look_harmful_early():
    x = patients(3000, 0, 4)
    cohort, early = by_indication(x, x["x0"], 0), 0.12 * np.exp(1.5 * x["x0"].to_numpy())
    spent = np.random.default_rng(1).exponential(size=len(x))
    death = np.where(spent < early, spent / early, 1 + (spent - early) / 0.12)
    recommender = sc.fit_recommender(replace(cohort, time=death.clip(max=9), event=(death < 9) * 1), 5)
    advice = recommender.recommend(NEW, 1)
    assert abs((advice["free:drug"] - advice["free:control"]).mean()) < 0.025
    assert advice["clear"].mean() < 0.1
    assert (advice["free:control"] - np.exp(-0.12 * np.exp(1.5 * NEW["x0"]))).abs().mean() < 0.06
    assert not recommender.late_starts


def test_a_confounder_that_was_known_but_often_unrecorded_does_not_bias_the_effect():
    x = patients(3000, 0, 2)
    cohort = by_indication(x, x["x0"], 0)
    cohort.features.loc[::2, "x0"] = np.nan
    recommender = sc.fit_recommender(cohort, 5)
    assert abs(log_ratio(recommender)) < 0.15
    assert abs(recommender.evidence.contrast("drug", "control").benefit.estimate) < 0.06
    assert "1,500 patients with no x0" in str(recommender.notices[0])
    cohort.features.loc[cohort.features.index % 10 != 1, "x0"] = np.nan
    crowded = sc.fit_recommender(cohort, 5)
    assert "too many to leave out" in str(crowded.notices[0])
    assert crowded.recommend(x[:100])["clear"].mean() < 0.1


def test_a_confounder_is_found_among_thousands_of_columns():
    x = patients(400, 0, 1500)
    recommender = sc.fit_recommender(by_indication(x, x["x1400"], 0), 5)
    assert "x1400" in [column.name for column in recommender.schema.columns]
    assert recommender.recommend(x[:50])["clear"].mean() < 0.1


def test_early_harm_and_late_benefit_give_different_advice_by_horizon():
    cohort = simulate("none", "trial", 0, columns=4)
    random, operated = np.random.default_rng(0), (cohort.features["arm"] == "drug").to_numpy()
    spent = random.exponential(np.exp(-prognosis(cohort.features)) / 0.12)
    death = np.where(operated, np.where(spent < 1.5, spent / 3, 0.5 + (spent - 1.5) / 0.4), spent)
    recommender = sc.fit_recommender(replace(cohort, time=death.clip(max=9), event=(death < 9) * 1), 8, True)
    early, late = (compare(recommender, AVERAGE, horizon).verdict for horizon in (0.5, 8))
    assert (early.best, early.clear, late.best, late.clear) == ("control", True, "drug", True)


def test_immortal_time_is_noticed_and_not_advised_on():
    cohort = simulate("none", "trial", 0, columns=4)
    started = (cohort.features["arm"] == "drug") & (cohort.time > 1)
    cohort.features["arm"] = pd.Categorical(np.where(started, "drug", "control"))
    recommender = sc.fit_recommender(cohort, 5)
    (late,) = recommender.late_starts
    assert late.arm == "drug"
    assert 0.9 < late.landmark < 2
    advice = recommender.recommend(NEW)
    assert not (advice["clear"] & (advice["best"] == "drug")).any()
    assert "only seems to do best" in recommender.evidence.headline
    published = recommender.with_trial(sc.Trial(0.7, 0.6, 0.82, "A made-up trial"), "control")
    assert "too gloomy" in compare(published, AVERAGE).warnings[0]


def test_a_late_start_flatters_every_arm_but_the_one_that_took_the_early_deaths():
    x = patients(2400, 0, 4)
    arm = np.resize(["control", "drug", "surgery"], len(x))
    cohort = observed(x, arm, prognosis(x), 0)
    cohort.features.loc[(arm == "surgery") & (cohort.time < 1.5), "arm"] = "control"
    recommender = sc.fit_recommender(cohort, 5)
    assert [(each.arm, each.burdened) for each in recommender.late_starts] == [("surgery", "control")]
    assert recommender.evidence.flattered == ("drug", "surgery")


def test_stanfords_heart_transplants_are_not_advised_on_but_a_strong_real_effect_is():
    table = load_stanford_heart_transplants().groupby("id").last()
    cohort = sc.read_cohort(
        table[["stop", "event", "transplant", "age"]], time="stop", event="event", treatment="transplant"
    )
    assert not sc.fit_recommender(cohort, 365).recommend(cohort)["clear"].any()
    x = patients(600, 0, 4)
    helped = observed(x, np.where(x["x3"] > 0, "drug", "control"), prognosis(x) - 1.8 * (x["x3"] > 0), 0)
    del helped.features["x3"]
    assert sc.fit_recommender(helped, 5).recommend(x)["clear"].mean() > 0.9


def test_delayed_entry_is_allowed_for_and_weighted_averages_are_left_out():
    cohort = simulate("constant", "registry", 0, 4000, 4)
    entry = np.random.default_rng(0).uniform(-1, 4, 4000).clip(min=0)
    recommender = sc.fit_recommender(replace(cohort, entry=entry).take(np.flatnonzero(cohort.time > entry)), 5)
    assert abs((recommender.recommend(NEW)["free:control"] - survival(NEW, "none", 0)).mean()) < 0.03
    assert not recommender.evidence.free
    assert "entered late" in recommender.evidence.headline


def test_on_the_clock_of_age_results_start_when_patients_have_entered():
    cohort = simulate("constant", "trial", 0, 1000, 4)
    recommender = sc.fit_recommender(replace(cohort, time=cohort.time + 50, entry=np.full(1000, 50.0)), 55, True)
    plain = sc.fit_recommender(cohort, 5, True)
    assert recommender.start == 50
    pd.testing.assert_frame_equal(compare(recommender, AVERAGE).table, compare(plain, AVERAGE).table, atol=0.02)


def test_times_in_whole_years_do_not_bias_the_chances():
    cohort = simulate("constant", "trial", 0, 3000, 4)
    advice = sc.fit_recommender(replace(cohort, time=np.ceil(cohort.time)), 2, True).recommend(NEW)
    assert abs((advice["free:control"] - survival(NEW, "none", 0, 2)).mean()) < 0.025


def real(name, time, event, treatment):
    return sc.read_cohort(public(f"cohorts/{name}.csv"), time=time, event=event, treatment=treatment, id="patient_id")


def test_rotterdam_declines_for_the_node_negative_and_reverses_the_crude_comparison():
    cohort = real("rotterdam", "rfs_days", "rfs_event", "hormone_therapy")
    recommender = sc.fit_recommender(cohort, 1826)
    advice, negative, evidence = recommender.recommend(cohort), cohort.features["nodes"] == 0, recommender.evidence
    assert advice["best"][negative].isna().all()
    assert "never had hormone therapy (none of the 1,436 patients with nodes 0)" in advice["reason"][negative].iloc[0]
    assert (advice["best"][~negative] == "yes").mean() > 0.9
    assert evidence.crude["yes"].estimate < evidence.crude["no"].estimate
    assert evidence.contrast("yes", "no").benefit.low > 0


def test_the_trials_published_findings():
    colon, hiv = real("colon", "time_days", "death", "treatment"), real("actg175", "time_days", "event", "treatment")
    assert (sc.fit_recommender(colon, 1826, True).recommend(colon)["best"] == "Levamisole+5FU").mean() > 0.95
    recommender = sc.fit_recommender(hiv, 730, True)
    assert recommender.evidence.ranked[-1] == "ZDV"
    assert (
        recommender.recommend(hiv.features[:100])["reason"].str.contains("clearly do worse with ZDV than").mean() > 0.8
    )

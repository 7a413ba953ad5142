"""No patient's value, name or row can be read from a model file."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import survcore as sc
from survcore.data.recipe import Filter
from survcore.data.schema import Schema
from survcore.impute.gaussian import Gaussian
from survcore.impute.imputer import Imputer
from survcore.models import cox, spline_cox
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.life_table import on_round_times
from survcore.store.container import pack
from survcore.store.model_file import dossier_of, fingerprint, from_bytes, to_bytes
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Trained, models_of
from survcore.study.modelling.training import run_training
from survcore.study.sharing import model_file
from survcore.study.study import list_studies
from survcore.work.monitor import Monitor
from tests.simulated import export
from tests.store.make_samples import SAMPLES
from tests.store.planted import MEASURED, ODD, leaks, planted
from tests.studies import QUICK, confirmed

TABLE = planted()
COHORT = sc.read_cohort(
    TABLE, time="time_days", event="death", id="patient_id", treatment="treatment", include=MEASURED
)


def imputer(features, discreet):
    return Imputer.learn(Schema.learn(features), features, None, 0, torch.device("cpu"), Monitor(), False, discreet)[:2]


def test_a_studys_files_hold_nothing_planted():
    named = Filter("patient_id", tuple(TABLE["patient_id"][1:]))
    study = confirmed(TABLE, include=MEASURED, treatment="treatment", filters=(named, Filter("age", low="18")))
    study = run_training(study, replace(QUICK, folds=2), Job())
    data = model_file(study.save(model="blend"))
    loaded = from_bytes(data, "a")
    dossier = dossier_of(loaded)
    assert set(MEASURED) <= set(loaded.encoder.schema.terms)
    assert not leaks(data, TABLE, [loaded.encoder, dossier.recommender.covariates.encoder])
    assert dossier.recipe.filters == (Filter("age", low="18"),)
    for name in models_of(study):
        model = Trained(study, name).model
        opened = from_bytes(data := to_bytes(model), "a")
        assert not leaks(data, TABLE, [model.encoder]), name
        # The patient with the rare level and arm is among these.
        assert opened.survival(TABLE, 1826).equals(model.survival(TABLE, 1826))
        assert fingerprint(opened) == fingerprint(model)

    kept = Trained(study, "blend").reference
    followed = dossier.recommender.evidence.followed
    for curve in (*dossier.reference.groups, followed.recommended, followed.other):
        assert len(np.intersect1d(curve.times, TABLE["time_days"])) < 10
    assert len(np.intersect1d(kept.groups[0].times, TABLE["time_days"])) > 30
    assert not np.isin(dossier.reference.cuts, loaded.risk(TABLE)).any()


def test_fused_and_recalibrated_models_hold_nothing_planted():
    random = np.random.default_rng(0)
    genes = pd.DataFrame(random.lognormal(size=(len(TABLE), 40)), TABLE["patient_id"]).add_prefix("g")
    joined = sc.read_cohort(
        TABLE, time="time_days", event="death", id="patient_id", modalities={"genes": genes.reset_index()}
    )
    fused = sc.fuse(joined, members=5)
    table = TABLE.join(genes.add_prefix("genes:"), on="patient_id")
    for model in (fused, sc.recalibrate(fused, joined.take(np.arange(150)))):
        assert not leaks(to_bytes(model), table, [model.encoder], (*MEASURED, "genes:g0", "genes:g1")), model


def test_the_search_finds_what_a_careless_model_would_hold():
    model = sc.train(COHORT, "cox", pool=False)
    careless = replace(model.encoder, imputer=imputer(COHORT.features, False)[0])
    careless = replace(careless, slices=careless.standardise(COHORT.features[:1]))
    found = leaks(pack(replace(model, encoder=careless)), TABLE, [careless])
    assert {"Zebediah", "Quetzalcoatl", "age as text", "once as text", "/content/fields/encoder/slices"} <= found
    assert "ZQ77" in leaks(pack(COHORT), TABLE, [])


@pytest.mark.parametrize("discreet", [False, True])
def test_a_rare_levels_covariances_are_not_its_patients_row(discreet):
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 30))).add_prefix("x")
    features["stage"] = COHORT.features["stage"].to_numpy()
    features = features.astype({"stage": "category"})
    learnt, terms = imputer(features, discreet)
    levels, covariance = learnt.scaling.terms_of(30), learnt.gaussian.covariance[:, :30]
    common = levels[learnt.scaling.centre[levels] > 0.1]
    own, others = covariance[np.setdiff1d(levels, common)[0]], -learnt.scaling.scale[common] @ covariance[common]
    for guess in (own, others):
        assert (np.abs(guess).max() > 1e-9 and np.corrcoef(guess, terms[ODD, :30])[0, 1] > 0.9) != discreet


@pytest.mark.parametrize(("kind", "level"), [("cox", "A"), ("cox", "Z"), ("spline", "Z")])
def test_a_rare_levels_draws_are_not_its_patients_row(kind, level, monkeypatch):
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 20))
    stage = pd.Categorical([level, *random.choice(["I", "II", "III"], 199)])
    features = pd.DataFrame(values).add_prefix("x").assign(stage=stage)
    cohort = sc.Cohort(features, np.append(1.0, random.exponential(size=199)), np.ones(200, int))

    def attack(model):
        draws = (model.draws if kind == "cox" else model.effects.draws)[..., 0]
        slopes = np.linalg.lstsq(draws[:, :20], draws[:, 23 if level == "Z" else 20])[0]
        return abs(np.corrcoef(slopes, values[0])[0, 1]), model.survival_interval(features[1:], 1)[0]

    now, limits = attack(sc.train(cohort, kind))
    for module in (cox, spline_cox):
        monkeypatch.setattr(module, "unlinked", lambda draws, _: draws)
    linked, before = attack(sc.train(cohort, kind))
    assert now < 0.5
    assert linked > 0.8 or kind == "spline"  # whose penalty hides much of it anyway
    assert_allclose(limits, before, atol=1e-3)


def test_no_factor_of_a_wide_or_tiny_table_is_one_patients_row():
    rows = np.random.default_rng(0).normal(size=(60, 2000))
    rows[0] *= 3
    for loadings, shows in ((Gaussian._of_leading(rows).loadings, True), (Gaussian.of_factors(rows).loadings, False)):
        explained = loadings @ np.linalg.lstsq(loadings, rows[0])[0]
        assert (explained @ explained > 0.5 * rows[0] @ rows[0]) == shows
    assert imputer(pd.DataFrame(rows[:30, :40]).add_prefix("x"), True)[0].gaussian.loadings.shape[1] <= 3


@pytest.mark.parametrize(("exact", "patients", "share"), [(False, 200, 0), (True, 200, 0.89), (True, 5000, 0.05)])
def test_pooled_steps_link_no_event_time_to_a_risk_and_exact_ones_few_in_a_large_cohort(exact, patients, share):
    x = np.random.default_rng(0).normal(size=patients)
    time = np.random.default_rng(1).exponential(np.exp(-x))
    model = sc.train(sc.Cohort(pd.DataFrame({"x": x}), time, np.ones(patients, int)), "cox", exact=exact)
    for steps in (model.baseline.jumps, np.sqrt(model.baseline.variances)):
        left = np.log(np.abs(np.diff(1 / steps[:, 0]))) / model.coefficients[0, 0]
        found = np.abs(left * x.std() + x.mean() - x[np.argsort(time)][:-1]) < 0.01
        assert found.mean() == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("late", [False, True])
def test_a_curve_on_round_times_is_the_same_at_those_times(late):
    random, grid = np.random.default_rng(0), np.arange(1.0, 9)
    entry = random.random(300) * late
    curve = AalenJohansen.estimate(entry + random.exponential(4, 300), random.integers(3, size=300), entry=entry)
    table = on_round_times(curve, grid)
    for given in (1.0, 3.0):
        ours, theirs, later = table.given(given), curve.given(given), grid[grid > given]
        assert_allclose(ours.at(later)[0], theirs.at(later)[0], atol=1e-9)
        assert_allclose(ours.free.at(later), theirs.free.at(later), atol=1e-3)
        assert_allclose(ours.at(later), theirs.at(later), atol=3e-3)
        assert (ours.at_risk_at(later) == theirs.at_risk_at(later)).all()
    assert not np.isin(table.times[1:], curve.times).any()
    assert not np.isin(table.free.delayed, entry).any()
    assert late or table.patients == 300


def test_a_model_of_the_first_release_is_not_handed_on_nor_one_of_very_few_saved(home):
    shutil.unpack_archive(SAMPLES / "version-1.zip", home)
    with pytest.raises(sc.InputError, match="Train it again"):
        model_file(list_studies()[0][0])
    few = sc.read_cohort(export(60), time="time_days", event="death").take(np.arange(9))
    with pytest.raises(sc.InputError, match="at least 10"):
        sc.train(few, "cox").save(home / "few.survmodel")

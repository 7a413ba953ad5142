import shutil
from dataclasses import replace
from functools import cache
from itertools import permutations, product
from threading import Event

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import survcore as sc
from benchmarks.cohorts import linear_cohort
from survcore.drivers import kernel, shapley, slopes
from survcore.drivers.background import background
from survcore.drivers.kernel import shapley_values
from survcore.drivers.risks import Risks
from survcore.models.encoder import with_encoder
from survcore.work.monitor import Monitor
from tests.fusion.cohorts import multimodal, without
from tests.simulated import competing_export, export, late_export
from tests.store.make_samples import SAMPLES

QUICK = {"members": 5, "epochs": 6}
OUTCOME = {"time": "time_days", "id": "patient_id"}


@cache
def fitted(case):
    """The model and its cohort. Levels hold whole sixteenths of the patients, so typical patients are plain rows."""
    shares = {"stage": np.repeat(["I", "II", "III"], [120, 60, 60]), "treatment": ["drug", "placebo"] * 120}
    if case == "competing":
        table = competing_export(240).assign(**shares)
        cohort = sc.read_cohort(table, event="status", event_value="progression", censored="censored", **OUTCOME)
    elif case == "late":
        cohort = sc.read_cohort(late_export(), event="death", entry="entry_days", **OUTCOME)
    else:
        cohort = sc.read_cohort(export().assign(**shares), event="death", **OUTCOME)
    if case == "recalibrated":
        return sc.recalibrate(fitted("blend")[0], cohort.take(np.arange(150)), 1826, slope=True), cohort
    return sc.train(cohort, "cox") if case in ("cox", "late") else sc.train(cohort, **QUICK), cohort


def adds_up(model, patients, horizon=1826, given=0.0):
    found = sc.explain(model, patients, horizon=horizon, given=given)
    risk = model.incidence(patients, horizon, given=given).iloc[:, 0]
    assert found.index.equals(risk.index)
    assert_allclose(found.to_numpy().sum(axis=1) + found.attrs["background"], risk, atol=1e-9)
    return found


def typical_rows(model):
    schema, raw = model.encoder.schema, background(model) * model.encoder.scale + model.encoder.centre
    parts = zip(schema.columns, np.split(raw, schema.starts[1:], axis=1), strict=True)
    return pd.DataFrame({c.name: np.array(c.levels)[x.argmax(1)] if c.levels else x[:, 0] for c, x in parts})


@pytest.mark.parametrize(
    ("case", "within"), [("cox", 1e-9), ("blend", 1e-9), ("recalibrated", 1e-9), ("competing", 1e-4)]
)
def test_they_match_enumeration_of_every_order(case, within):
    model, cohort = fitted(case)
    typical, patient = typical_rows(model), cohort.features.iloc[[2]]
    names, worth = list(typical), {}
    for present in product((False, True), repeat=len(names)):
        chosen = frozenset(name for name, is_in in zip(names, present, strict=True) if is_in)
        worth[chosen] = model.incidence(typical.assign(**patient.iloc[0][list(chosen)]), 1826).mean().item()
    gains = [
        {name: worth[frozenset(order[: at + 1])] - worth[frozenset(order[:at])] for at, name in enumerate(order)}
        for order in permutations(names)
    ]
    found = sc.explain(model, patient, horizon=1826)
    assert found.attrs == {"background": pytest.approx(worth[frozenset()]), "method": "exact"}
    assert_allclose(found.iloc[0], pd.DataFrame(gains).mean()[names], atol=within)


@pytest.mark.parametrize("given", [0.0, 365.0])
@pytest.mark.parametrize("case", ["blend", "recalibrated", "competing", "late"])
def test_they_add_up_with_unknowns_and_wild_values(case, given):
    rows = export(4, seed=3).assign(age=[np.nan, 1e30, 50, np.nan], stage=["I", "II", None, None])
    assert list(adds_up(fitted(case)[0], rows, given=given)) == ["age", "marker", "stage", "treatment"]


@pytest.mark.parametrize("case", ["cox", "blend", "competing", "late"])
def test_the_background_has_the_cohorts_mean_risk(case):
    model, cohort = fitted(case)
    mean = sc.explain(model, cohort.features[:0], 1826).attrs["background"]
    assert mean == pytest.approx(model.incidence(cohort, 1826).mean().item(), abs=0.015)


@pytest.mark.parametrize("patients", [9, 25, 240])
def test_a_model_keeps_only_means_of_ten_patients(patients):
    cohort = linear_cohort(patients, 2)
    model = sc.train(cohort, "cox")
    adds_up(model, cohort.features[:1], 100)
    if patients < 10:
        assert model.encoder.slices is None
    else:
        rising = np.sort(model.encoder.encode(cohort.features), axis=0)
        fewest = min(map(len, parts := np.array_split(rising, len(model.encoder.slices))))
        assert fewest >= 10
        assert_allclose(model.encoder.slices, [part.mean(0) for part in parts], atol=0.12)


def test_a_model_file_is_enough_even_from_the_first_release(tmp_path):
    model, rows = fitted("blend")[0], export(2, seed=3)
    model.save(tmp_path / "now.survmodel")
    assert sc.explain(sc.load_model(tmp_path / "now.survmodel"), rows, 1826).equals(sc.explain(model, rows, 1826))
    shutil.unpack_archive(SAMPLES / "version-1.zip", tmp_path)
    older = sc.load_model(tmp_path / "sample.survmodel")
    mean = older.incidence(export(120), 1826).mean().item()
    assert adds_up(older, rows).attrs["background"] == pytest.approx(mean, abs=0.02)


def test_over_time_is_the_same_as_at_each_horizon():
    model, patient = fitted("competing")[0], export(1, seed=3)
    found = sc.explain_over_time(model, patient, [0, 365, 1826])
    assert not found.loc[0].any()
    for place, time in enumerate(found.index):
        alone = sc.explain(model, patient, time)
        assert_allclose(found.loc[time], alone.iloc[0], atol=1e-10)
        assert found.attrs["background"][place] == pytest.approx(alone.attrs["background"])


def test_sampled_values_are_near_the_exact_and_the_same_in_any_company(monkeypatch):
    cohort = linear_cohort(400, 11)
    model, rows = sc.train(cohort, "cox"), cohort.features[:3]
    before = np.random.get_state()[1:]  # noqa: NPY002
    found = adds_up(model, rows, 1000)
    np.testing.assert_equal(np.random.get_state()[1:], before)  # noqa: NPY002
    np.random.random()  # noqa: NPY002
    assert_allclose(sc.explain(model, rows[2:], 1000), found[2:], atol=1e-10)
    monkeypatch.setattr(shapley, "MOST_EXACT", 11)
    exact = sc.explain(model, rows, 1000)
    assert (found.attrs["method"], exact.attrs["method"]) == ("sampled", "exact")
    assert_allclose(found, exact, atol=0.003)


@pytest.mark.parametrize("least", [shapley.QUICK_COALITIONS, 2**shapley.MOST_EXACT])
def test_the_sampled_coalitions_tell_every_player_apart(least):
    for players in [*range(1, 48), 64, shapley.MOST_PLAYED]:
        gains = np.random.default_rng(players).normal(size=(players, 1))
        found = shapley_values(
            lambda present, g=gains: present @ g, players, max(least, shapley.COALITIONS_EACH * players)
        )
        assert_allclose(found, gains, atol=1e-8)


def test_nobody_waits_while_anothers_model_predicts():
    np.random.seed(1)  # noqa: NPY002
    before, seen = np.random.get_state()[1].copy(), []  # noqa: NPY002

    def worth(present):
        seen.append(kernel._borrowing.locked() or (np.random.get_state()[1] != before).any())  # noqa: NPY002
        return present @ np.ones((12, 1))

    shapley_values(worth, 12, 96)
    assert seen == [False] * 3


def test_a_wide_model_is_near_its_fully_played_values(monkeypatch):
    narrow = linear_cohort(600, 3)
    noise = linear_cohort(600, 157, seed=1).features.add_prefix("gene ").assign(constant=1.0)
    cohort = replace(narrow, features=noise.join(narrow.features))
    model, rows = sc.train(cohort, "spline"), cohort.features[:2]
    found = adds_up(model, rows, 1000)
    monkeypatch.setattr(shapley, "MOST_PLAYED", 200)
    played = sc.explain(model, rows, 1000)
    assert found.attrs["method"] == "pooled"
    assert not found["constant"].any()
    assert_array_equal(found.abs().idxmax(axis=1), played.abs().idxmax(axis=1))
    assert_allclose(found, played, atol=0.005)


def fused_with_telling_genes():
    cohort = multimodal(genes=200)[0]
    telling = {"genes:telling": -np.log(cohort.time + 0.1), "genes:counts": 1 / np.sqrt(cohort.time + 0.1)}
    modalities = {"genes": (*cohort.modalities["genes"], *telling)}
    model = sc.fuse(replace(cohort, features=cohort.features.assign(**telling), modalities=modalities), members=5)
    ensemble = model.modalities["genes"].ensemble
    assert ensemble.picks.size
    assert ensemble.projection.columns.skewed.size
    return model


@cache
def with_skewed_features():
    """One imputer serves every kind of model."""
    cohort = sc.read_cohort(
        competing_export(300), event="status", event_value="progression", censored="censored", **OUTCOME
    )
    skewed = np.exp(linear_cohort(300, 50).features)
    cohort = replace(cohort, features=cohort.features.join(skewed.set_index(cohort.features.index)))
    return with_encoder(cohort, 0, torch.device("cpu"), Monitor())


@pytest.mark.parametrize("kind", ["cox", "spline", "deepsurv", "discrete", "blend", "recalibrated", "fused"])
def test_slopes_are_those_of_moving_each_term_by_itself(kind):
    cohort = with_skewed_features()
    if kind == "fused":
        model = fused_with_telling_genes()
    elif kind == "recalibrated":
        model = sc.recalibrate(sc.train(cohort, "spline"), cohort, 730)
    else:
        model = sc.train(cohort, kind, **({} if kind in ("cox", "spline") else {"members": 5, "epochs": 1}))
    risks, steps = Risks.of(model, np.median(model.record.event_quantiles)), np.eye(len(model.encoder.schema.terms))
    up, down = (slopes.log_hazard(risks.rough(slopes.CENTRE + step * steps))[:, 0] for step in (1e-4, -1e-4))
    assert np.abs(up - down).max() > 1e-7
    assert_allclose(slopes.slopes(model), (up - down) / 2e-4, atol=1e-6)


@pytest.mark.parametrize("genes", [10, 200])
def test_a_fused_model_is_explained_like_any_other(genes):
    cohort = without(multimodal(genes=genes, clinical=1.0)[0], "genes", slice(0, 40))
    model = sc.fuse(cohort, members=5)
    found = adds_up(model, cohort.take(np.arange(35, 45)), 3)
    assert found.attrs["background"] == pytest.approx(model.incidence(cohort, 3).mean().item(), abs=0.025)
    assert found.abs().mean().idxmax() in ("x0", "x1")
    assert found.filter(like="genes:")[:5].abs().max(axis=None) < 0.01
    adds_up(model, cohort.features.filter(like="x")[:1], 3)


def test_bad_requests_are_refused_and_a_long_one_can_be_cancelled():
    model, rows = fitted("cox")[0], export(2)
    for arguments, message in [
        ((model, rows, 1e6), "Follow-up ends"),
        ((model, rows, [1, 2]), "one number"),
        ((model, rows, float("nan")), "missing"),
        ((model, rows.drop(columns="age"), 365), '"age"'),
        ((rows, model, 365), "Explain a model"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            sc.explain(*arguments)
    with pytest.raises(sc.InputError, match="one patient"):
        sc.explain_over_time(model, rows, [365])
    stop = Event()
    with pytest.raises(sc.Cancelled):
        sc.explain(model, rows, 365, progress=lambda _: stop.set(), cancel=stop)

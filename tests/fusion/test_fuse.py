from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from numpy.testing import assert_allclose

import survcore as sc
from survcore.fusion.networks import MemberInputs, Split, train_ensemble
from survcore.models.baseline import Timeline
from survcore.work.monitor import Monitor
from tests.fusion.cohorts import SCALE, multimodal, with_table, without
from tests.models.truths import error
from tests.nets.test_devices import META, HostRead, Watch

TIMES = np.array([2.0, 5.0])


def fuse(cohort, **more):
    return sc.fuse(cohort, **{"members": 10, "device": "cpu", **more})


def ranks(model, cohort):
    return sc.concordance(cohort.time, cohort.event, model.risk(cohort))


def truth(log_hazard):
    return np.exp(-np.exp(log_hazard)[:, None] * TIMES / SCALE)


def reach(model, patients):
    """The interval's width on the scale on which it is made."""
    low, high = (limit.to_numpy()[:, 0] for limit in model.survival_interval(patients, [3]))
    return np.log(np.log(low) / np.log(high))


@cache
def training():
    return without(multimodal(500)[0], "scan", slice(150))


@cache
def fitted():
    return fuse(training())


@cache
def new():
    return multimodal(600, seed=1)


def test_fusing_beats_each_modality_and_its_intervals_hold_the_truth():
    model, (patients, log_hazard) = fitted(), new()
    assert list(model.weights.index) == ["clinical", "genes", "scan"]
    assert model.weights.sum() == pytest.approx(1)
    assert ranks(model, patients) > 0.03 + max(ranks(part, patients) for part in model.parts.values())
    assert error(model.survival(patients, TIMES), truth(log_hazard)) < 0.09
    for some in (patients, without(patients, "genes")):
        low, high = model.survival_interval(some, TIMES)
        assert ((low <= truth(log_hazard)) & (truth(log_hazard) <= high)).mean(axis=None) > 0.9


def test_a_patient_without_a_scan_has_other_weights_and_a_wider_interval():
    model, rows = fitted(), new()[0].features[:50]
    left_out = rows.drop(columns=list(training().modalities["scan"]))
    assert model.survival(left_out, TIMES).equals(model.survival(left_out.reindex(columns=rows.columns), TIMES))
    assert (reach(model, left_out) > reach(model, rows)).all()
    weights = model.weights_for(left_out)
    assert not weights["scan"].any()
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(model.weights_for(rows).iloc[0], model.weights, atol=1e-8)
    assert list(model.curves(left_out, TIMES)) == ["clinical", "genes", "fused"]
    assert_allclose(
        model.curves(rows, TIMES)["scan"]["low"], model.parts["scan"].survival_interval(rows, TIMES)[0].iloc[0]
    )


def test_a_few_gaps_are_filled_but_a_sliver_is_no_table():
    model, rows, genes = fitted(), new()[0].features[:20], list(training().modalities["genes"])
    whole, gappy, sliver, none = (rows.drop(columns=genes[kept:]) for kept in (200, 160, 10, 0))
    assert model.has(gappy)["genes"].all()
    assert error(model.risk(gappy), model.risk(whole)) < 0.2 * error(model.risk(none), model.risk(whole))
    assert reach(model, gappy).mean() > reach(model, whole).mean()
    assert model.risk(sliver).equals(model.risk(none))


def test_noise_gets_little_weight_and_a_duplicate_shares_its_twins():
    def more(cohort, name):
        noise = np.random.default_rng(len(cohort)).normal(size=(len(cohort), 100))
        return with_table(cohort, name, noise if name == "noise" else cohort.features.filter(like="genes:"))

    noisy, twice = (fuse(more(training(), name)) for name in ("noise", "twin"))
    assert noisy.weights["noise"] < 0.15
    assert twice.weights["twin"] == pytest.approx(twice.weights["genes"])
    assert twice.weights[["twin", "genes"]].sum() == pytest.approx(fitted().weights["genes"], abs=0.05)
    assert twice.error_correlation.loc["twin", "genes"] == pytest.approx(1)
    for model, name in ((noisy, "noise"), (twice, "twin")):
        assert ranks(model, more(new()[0], name)) > ranks(fitted(), new()[0]) - 0.01


def test_a_few_telling_genes_are_found_among_raw_counts():
    def counts(seed):
        cohort = multimodal(400, seed, clinical=0, pathway=0, single=1.0, scan=0, genes=600)[0]
        genes = cohort.features.filter(like="genes:")
        return replace(cohort, features=cohort.features.drop(columns=genes.columns).join(np.exp(4 + genes).round()))

    model = fuse(counts(0))
    assert model.weights["genes"] > 0.7
    assert ranks(model, counts(1)) > 0.68


@pytest.mark.parametrize("weighting", ["published", "equal"])
def test_the_other_weightings(weighting):
    model = fuse(training(), weighting=weighting, horizon=5)
    spread = model.weight_spread
    assert (model.weighting, model.horizon) == (weighting, 5)
    assert_allclose(spread["weight"], 1 / 3, atol=1e-6 if weighting == "equal" else 0.25)
    assert (spread["high"] - spread["low"] > 0.05).all() == (weighting == "published")
    assert ranks(model, without(new()[0], "scan", slice(300))) > 0.66


def test_the_published_model_averages_probabilities():
    model, rows = fuse(training(), weighting="published", horizon=5, members=5), without(new()[0], "scan", slice(9))
    each = np.hstack([part.survival(rows, [5]) for part in model.parts.values()])
    assert_allclose(model.survival(rows, [5])[5], (each * model.weights_for(rows)).sum(axis=1), atol=1e-6)
    wild = replace(model, mixes=(replace(model.mixes[0], slopes=np.array([3.0, -3, 1])),))
    curves = wild.survival(rows, np.linspace(0, 9, 200)).to_numpy()
    assert (curves[:, 0].min(), curves.min() >= 0, np.diff(curves).max() <= 0) == (1, True, True)


def test_even_an_odd_scan_narrows_the_interval():
    cohort = multimodal(120, scan=0.1)[0]
    model, odd = fuse(cohort), replace(cohort, features=cohort.features.copy())
    odd.features[list(cohort.modalities["scan"])] *= 4
    assert (reach(model, without(odd, "scan")) > reach(model, odd)).all()


def test_a_cohort_without_a_table_is_warned_once():
    patients = without(new()[0], "scan")
    patients.features[list(patients.modalities["genes"])] += 20
    genes, scan = sc.validate(fitted(), patients, 3).notices
    assert "measured and scaled in the same way" in genes.text
    assert scan.text.startswith('No patient here has "scan"')


def test_a_table_too_small_or_constant_is_left_out_with_a_warning():
    cohort = with_table(multimodal(100)[0], "flat", np.ones((100, 40)))
    model = fuse(without(cohort, "scan", slice(95)))
    assert model.weights[["scan", "flat"]].tolist() == [0, 0]
    assert [(notice.text.split('"')[1], notice.warning) for notice in model.notices] == [("scan", True), ("flat", True)]


def test_tables_without_any_clinical_column(tmp_path):
    cohort = training()
    model = fuse(replace(cohort, features=cohort.features.filter(like=":")))
    assert model.weights["clinical"] == 0
    assert ranks(model, new()[0]) > 0.6
    model.save(tmp_path / "genes.survmodel")
    low, high = sc.load_model(tmp_path / "genes.survmodel").survival_interval(pd.DataFrame(index=[0]), [5])
    assert low.iloc[0, 0] < np.mean(truth(new()[1])[:, 1]) < high.iloc[0, 0]


def test_competing_events_have_their_own_weights_and_late_entry_biases_nothing():
    def outcomes(patients, seed):
        cohort, log_hazard = multimodal(patients, seed, pathway=0.8, scan=0)
        random = np.random.default_rng(seed)
        other = random.exponential(12 * np.exp(-cohort.features["scan:c0"].to_numpy()))
        event, time = np.where(other < cohort.time, 2, cohort.event), np.minimum(other, cohort.time)
        entry = random.uniform(-1, 3, len(log_hazard)).clip(min=0)
        return replace(cohort, time=time, event=event, causes=("relapse", "death")), entry

    cohort, entry = outcomes(1200, 0)
    model = fuse(replace(cohort, entry=entry).take(np.flatnonzero(entry < cohort.time)))
    assert model.weights["scan"] < 0.15 < 0.7 < model.mixes[1].weights[2]
    for cause in (1, 2):
        curve = sc.aalen_johansen(cohort, cause)
        observed = curve.incidence[np.searchsorted(curve.free.times, 4) - 1]
        assert model.incidence(cohort, [4], cause=cause).mean().item() == pytest.approx(observed, abs=0.04)


def test_it_is_validated_recalibrated_saved_and_explained_like_any_model(tmp_path):
    patients = replace(new()[0], features=new()[0].features.filter(regex="^x|genes:"), modalities={})
    assert sc.validate(fitted(), patients, 3).scores.loc["harrell_c", "estimate"] == pytest.approx(
        ranks(fitted(), patients)
    )
    model, rows = sc.recalibrate(fitted(), patients, 3), patients.features[:1]
    model.save(tmp_path / "fused.survmodel")
    loaded = sc.load_model(tmp_path / "fused.survmodel")
    assert_allclose(loaded.survival_interval(rows, TIMES), model.survival_interval(rows, TIMES))
    assert loaded.base.weight_spread.equals(fitted().weight_spread)
    values = sc.explain(loaded, rows, horizon=3)
    assert values.notna().all(axis=None)
    assert values.iloc[0].abs().idxmax() in ("x0", "x1")


def test_the_file_holds_no_row_even_of_a_patient_who_stands_out(tmp_path):
    cohort, random = multimodal(60, genes=300)[0], np.random.default_rng(0)
    odd = random.choice([-6.0, 6.0], 300)
    cohort.features.loc[0, list(cohort.modalities["genes"])] = odd
    fuse(cohort).save(tmp_path / "fused.survmodel")
    arrays = safetensors.numpy.load_file(tmp_path / "fused.survmodel").values()
    assert not any(60 in array.shape for array in arrays)
    # The axes and the factors are the only arrays that tie genes together.
    bases = [array for array in arrays if array.ndim == 2 and len(array) == 300]
    assert len(bases) == 2
    for basis in bases:
        assert np.linalg.norm(basis @ np.linalg.lstsq(basis, odd)[0]) ** 2 < 0.5 * odd @ odd


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda cohort: cohort.features, {}, "read_cohort"),
        (lambda cohort: cohort.take(np.arange(10)), {}, "too few to fuse"),
        (lambda cohort: with_table(cohort, "clinical", cohort.time), {}, "another name"),
        (lambda cohort: cohort, {"weighting": "best"}, "no weighting 'best'"),
        (lambda cohort: cohort, {"horizon": 100}, "longest horizon"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(sc.InputError, match=message):
        fuse(change(training()), **options)


@pytest.mark.parametrize("patients", [100, 1000])
def test_an_epoch_stays_on_the_device(patients):
    timeline = Timeline(np.arange(patients, 0.0, -1), np.arange(patients) % 3, 2)
    inputs = MemberInputs(torch.zeros(patients, 4), torch.zeros(patients, 3), torch.zeros(5, 2, dtype=torch.int64))
    split = Split.of(timeline, np.arange(patients), None, 5, 0)
    with Watch(), pytest.raises(HostRead) as read:
        train_ensemble([inputs, inputs], split, META, Monitor())
    assert read.value.args == ((3,),)  # the mean losses, once the epoch is over


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_the_same_model():
    assert_allclose(fuse(training(), device="cuda").risk(new()[0]), fitted().risk(new()[0]), atol=0.005)

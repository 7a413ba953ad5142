from dataclasses import replace
from functools import cache
from threading import Event

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcore as sc
from survcore.figures.fusion import addition_figure, verdict
from survcore.fusion.findings import addition
from survcore.fusion.judging import Judge
from survcore.fusion.results import Comparison
from survcore.fusion.rivals import JOINED, Rival
from survcore.store.container import pack, unpack
from tests.fusion.cohorts import multimodal, with_table, without

QUICK = {"folds": 3, "members": 5, "device": "cpu"}


@cache
def cohort():
    plain = with_table(multimodal(450, pathway=1.0, scan=0, genes=60)[0], "rare", np.arange(450))
    return without(without(plain, "scan", slice(100)), "rare", slice(440))


@cache
def compared():
    seen = []
    return sc.compare_fusion(cohort(), progress=seen.append, **QUICK), [step.fraction for step in seen]


def test_it_says_which_tables_add():
    found, fractions = compared()
    genes, scan, rare = found.additions
    assert (genes.finding, scan.finding in ("unclear", "nothing"), rare.finding) == ("adds", True, "too few")
    assert found.verdict.startswith('"genes" adds to the clinical data: C goes from 0.')
    assert (found.horizon, scan.patients, found.fold_weights["rare"]) == (1, 350, (0, 0, 0))
    assert (fractions[-1], fractions) == (1, sorted(fractions))


def test_every_way_of_fusing_is_scored_with_paired_intervals():
    found = compared()[0]
    table = found.table
    assert len(table) == 3 * 2 + 3 * 2 + 3
    assert ((table["auc_low"] < table["auc"]) & (table["auc"] < table["auc_high"])).all()
    assert (table.loc[table["method"] != "modality", "harrell_c"] > 0.62).all()
    assert found.entry("modality", "clinical").c_gain.high < 0
    equal = found.entry("equal")
    assert equal.c_gain.estimate == pytest.approx(equal.harrell_c.estimate - found.fused.harrell_c.estimate)
    assert equal.c_gain.high - equal.c_gain.low < (equal.harrell_c.high - equal.harrell_c.low) / 2
    assert unpack(pack(found), Comparison, "It").table.equals(table)


def test_its_held_out_predictions_are_those_of_cross_validation():
    found = compared()[0]
    checked = sc.cross_validate(cohort(), lambda part: sc.fuse(part, members=5, device="cpu"), 1, folds=3)
    assert_allclose(found.held_out.incidence, checked.predictions.incidence)
    assert found.fused.harrell_c.estimate == pytest.approx(checked.scores.loc["harrell_c", "estimate"])
    assert found.fused.auc.estimate == pytest.approx(checked.scores.loc["auc", "estimate"])


def test_nothing_leaks_from_a_wide_table_of_noise():
    noise = multimodal(200, clinical=0, pathway=0, scan=0, genes=1000)[0]
    competing = replace(noise, event=noise.event * (1 + (np.arange(200) % 4 == 0)), causes=("relapse", "death"))
    found = sc.compare_fusion(competing, **QUICK)
    assert found.table["harrell_c"].between(0.38, 0.6).all()
    assert [each.finding for each in found.additions] == ["unclear", "unclear"]
    assert "AUCs can say little" in found.notices[0].text


def test_no_method_gains_from_only_survivors_being_scanned():
    noise = with_table(
        multimodal(300, clinical=0, pathway=0, scan=0)[0], "ct", np.random.default_rng(0).random((300, 8))
    )
    biased = replace(noise, features=noise.features.filter(regex="^x0|ct:"), modalities={"ct": noise.modalities["ct"]})
    biased = without(biased, "ct", biased.time < 2)
    assert sc.compare_fusion(biased, **QUICK).table["harrell_c"].max() < 0.58
    (caution,) = sc.fuse(biased, members=5, device="cpu").notices
    assert "too high for these patients" in caution.text
    assert not any("times the rate" in each.text for each in sc.fuse(cohort(), members=5, device="cpu").notices)


def test_without_clinical_columns_nothing_is_said_to_add_to_them():
    some = multimodal(150, scan=1.5)[0]
    some = replace(some, features=some.features.filter(like="scan:"), modalities={"scan": some.modalities["scan"]})
    found = sc.compare_fusion(some, **QUICK)
    assert found.verdict.startswith('"scan" adds to a blind guess: C goes from 0.500')
    assert verdict(found) == '"scan" adds to a blind guess.'


def test_a_table_that_changes_no_ranking_gets_no_interval_of_zero_width():
    some, found = cohort(), compared()[0]
    rivals = Rival(JOINED, "clinical"), Rival(JOINED, "scan")
    risks, probes = dict.fromkeys(rivals, found.held_out.risk), dict.fromkeys(rivals, found.held_out.probe)
    said = addition("scan", Judge(some, np.arange(450), found.held_out, 1, risks, probes), set(rivals))
    assert "no fold found any use for it" in said.sentence
    assert np.isnan(said.c_gain.low)
    assert "nan" not in addition_figure(replace(found, additions=(said,))).to_json().lower()


def test_refusing_and_cancelling():
    with pytest.raises(sc.InputError, match="only clinical columns"):
        sc.compare_fusion(replace(cohort(), modalities={}))
    with pytest.raises(sc.InputError, match="number of folds"):
        sc.compare_fusion(cohort(), folds=1)
    cancel = Event()
    with pytest.raises(sc.Cancelled):
        sc.compare_fusion(cohort(), progress=lambda _: cancel.set(), cancel=cancel)

import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import survcore as sc
from survcore.data.recipe import Filter
from survcore.report.model.document import sections
from survcore.report.model.tripod import ITEMS
from survcore.store.model_file import fingerprint
from survcore.study import recommending, sharing
from survcore.study.cohort import intake
from survcore.study.cohort.demos import DEMOS
from survcore.study.jobs import Job
from survcore.study.modelling import selecting
from survcore.study.modelling.fusing import Request as FusionRequest
from survcore.study.modelling.fusing import run_fusion
from survcore.study.modelling.hospital import HOSPITAL, Hospital, add_hospital
from survcore.study.modelling.recalibrating import run_recalibration
from survcore.study.modelling.trained import Request, Trained
from survcore.study.modelling.training import run_training
from survcore.study.patient.explaining import cohort_explanation
from survcore.study.patient.treating import TreatmentDesk
from survcore.study.reporting import findings, model_report
from survcore.work.monitor import Monitor
from tests.browser.journeys import pdf_pages
from tests.simulated import competing_export, export
from tests.studies import confirmed, trained

AWKWARD = {"age": "年龄（岁）", "marker": '#panic("x") $a$ <b>', "stage": "=Stade à l’entrée -> *II*"}


def complete(table=None):
    """Learning to fill gaps is most of a small cohort's training."""
    return (export() if table is None else table).fillna(3.0)


def keep(wanted):
    return wanted.study.save({wanted.part: wanted.make(monitor=Monitor())}, basis=wanted.basis)


def abroad(study, table):
    hospital = Hospital(intake.confirm(add_hospital(study, "b.csv", table.to_csv(index=False).encode()), HOSPITAL))
    hospital.confirm()
    return hospital


def blocks(study):
    return sections(findings(study))


def told(study):
    """The report's words and tables, without the wait for its figures."""
    return " ".join(str(value) for block in blocks(study) for name, value in block.items() if name != "panels")


def keys(study):
    return {block["key"] for block in blocks(study) if block["kind"] == "section"}


def squeezed(text):
    return re.sub(r"\s", "", text)


def test_a_full_report_is_literal_vector_and_names_no_patient():
    table = export(150).rename(columns=AWKWARD)
    table.loc[:2, "time_days"] = np.nan
    chosen = Filter("patient_id", tuple(table["patient_id"][:-5]))
    study = trained(table, filters=(chosen,), treatment="treatment").save(model="cox")
    assert any("P0002" in notice.text for notice in study.load("cohort", sc.Cohort).notices)
    study = selecting.run_selection(keep(cohort_explanation(keep(recommending.own_fit(study)))), Job())
    steps = []
    pdf = model_report(study, Monitor(lambda step: steps.append(step.fraction)))
    pages, found = pdf_pages(pdf), findings(study)
    text = squeezed(" ".join(pages))
    expected = [
        *AWKWARD.values(),
        found.own.panel.headline,
        found.recommender.evidence.headline,
        found.selection.sentence,
        fingerprint(found.model),
        "150 rows",
        "5 left out",
        "3 left out",
        "142 patients",
        '"patient_id" is one of 145 chosen values',
        "Nobody has said",
        "Westfall and Young",
        "steps pooled over blocks of at least 10 events",
        "does not show that a paper complies",
        f"Page {len(pages)} of {len(pages)}",
    ]
    assert [words for words in expected if squeezed(words) not in text] == []
    assert not re.search(r"P0\d{3}", text)
    assert "Contents" in pages[0]
    assert not any(page.images for page in PdfReader(io.BytesIO(pdf)).pages)
    assert steps == sorted(steps) != []


def test_the_report_follows_the_model_in_use_and_the_confirmed_cohort():
    settings = {"members": 3, "epochs": 4, "hidden": [7, 5], "activation": "relu", "dropout": 0.125, "rate": 0.003}
    study = run_training(confirmed(complete()), Request(settings, folds=2), Job()).save(model="cox")
    assert not keys(study) & {"treatment", "shapley", "stable", "external", "fusion"}
    study = keep(cohort_explanation(study))
    assert {"shapley", "equation"} <= keys(study)
    assert "neural networks that" not in told(study)

    study = intake.change(study.save(model="deepsurv"), filters=(Filter("age", low="60"),))
    assert not keys(study) & {"shapley", "equation"}
    text = told(study)
    for words in (
        "3 neural networks",
        "2 hidden layers of 7 and 5 ReLU units",
        "dropout of 0.125",
        "learning rate of 0.003",
        "batches of up to 48",
        "Extreme values were clipped",
        "2-fold",
        "not from the DeepSurv model",
        "none was left out. Of 240 patients",
    ):
        assert words in text
    assert findings(study).own.panel.results["harrell_c"] == Trained(study, "deepsurv").reference.harrell_c
    assert told(study.save({"account": None})) == text  # as in a study from the first release


def test_the_printed_equation_gives_the_models_own_predictions():
    study = trained(complete()).save(model="cox")
    rows = next(block["rows"] for block in blocks(study) if block.get("title") == "Coefficients of the model")[1:]
    baseline = float(re.search(r"(0\.\d{5}) at 5 years", told(study))[1])
    patients = export().dropna().head(8)
    for (_, patient), own in zip(
        patients.iterrows(), Trained.in_use(study).model.survival(patients, [1826])[1826], strict=True
    ):
        total = 0.0
        for term, x, coefficient in rows:
            name, _, level = term.partition(": ")
            total += float(coefficient) * (patient[name] == level if level else patient[name] - float(x.split()[-1]))
        assert baseline ** math.exp(total) == pytest.approx(own, abs=1e-4)


def test_another_hospital_a_recalibration_and_a_model_file():
    theirs = export(400, seed=5)
    theirs["time_days"] = np.ceil(theirs["time_days"] * 0.5)
    theirs.loc[:20, "stage"] = "see Mrs Lovelace"
    study = trained(complete()).save(model="cox", horizon=1096.0)
    hospital = abroad(study, theirs)
    study, matched = hospital.study, hospital.matched()
    assert "Lovelace" in str(matched.make().mix.notices)
    assert "Lovelace" not in told(study)
    assert "At the other hospital, its risks are too low" in told(study)
    external = findings(study).external.panel.results

    study = run_recalibration(Trained(matched.saved(), "cox"), matched.part, 1096.0, Job())
    assert "retested" not in keys(study)
    study = study.save(model="recalibrated-cox")
    found = findings(study)
    assert found.external.panel.results == external
    assert found.retested.panel.results["observed_expected"].estimate == pytest.approx(1, abs=0.03)
    assert "equation" not in keys(study)

    received = sharing.receive("local.survmodel", sharing.model_file(study))
    assert findings(received).retested.panel.results == found.retested.panel.results
    assert {"own", "retested", "leaderboard", "ratios"} <= keys(received)
    assert not keys(received) & {"characteristics", "missing", "external"}
    assert "came in a model file" in " ".join(pdf_pages(model_report(received)))

    text = told(abroad(received, export(200, seed=9)).study)
    assert "of the recalibrated model, as it came" in text
    assert "200 patients it had not seen" in text
    assert "records a test at a further hospital" in text


def test_a_model_that_came_alone_claims_no_test(tmp_path):
    sc.train(sc.read_cohort(complete(), time="time_days", event="death"), "spline").save(
        path := tmp_path / "a.survmodel"
    )
    text = told(sharing.receive(path.name, path.read_bytes()))
    assert "have not been checked" in text
    assert "cross-validation" not in text.lower()


def test_a_fused_model_needs_no_other():
    study = run_fusion(intake.start_demo(DEMOS["simulated"]), FusionRequest(members=5, folds=2), Job())
    text = told(study)
    assert findings(study).fusion.verdict in text
    assert "ensemble of 5 neural networks" in text
    assert not keys(study) & {"leaderboard", "ratios"}
    desk = TreatmentDesk(study, recommending.own_fit(study).result().recommender, ())
    (page,) = pdf_pages(desk.handout("New patient"))
    assert all(f'"{name}"' in page.partition("clinical values alone")[2] for name in desk.cohort.modalities)


def test_competing_events_and_late_entry_are_in_the_methods():
    status = {"event": "status", "event_value": ("progression",), "censored": ("censored",)}
    table = complete(competing_export()).assign(entry_days=np.arange(300) % 3 * 20)
    text = told(trained(table, entry="entry_days", **status))
    assert "Competing events (death) were not treated as censoring" in text
    assert "left truncation" in text


def test_a_small_wide_cohort_gets_a_short_table_and_its_own_limitations():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 60))).add_prefix("gene")
    study = trained(complete(export(40)).join(noise)).save(model="cox")
    table = next(block for block in blocks(study) if block.get("title") == "Characteristics of the patients")
    assert len(table["rows"]) < 45
    limitations = " ".join(next(block["items"] for block in blocks(study) if block["kind"] == "bullets"))
    assert "too few for" in limitations
    assert "ridge penalty" in limitations
    assert "It has no penalty" not in told(study)


def test_the_checklist_has_the_52_items_of_tripod_ai():
    parts = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
    numbers = [f"{item}{letter}" for item in range(1, 28) for letter in ("abcdefg"[: parts.get(item, 0)] or [""])]
    assert [item[0] for item in ITEMS] == numbers
    assert len(numbers) == 52


def test_there_is_no_report_without_a_model():
    with pytest.raises(sc.InputError, match="Train one first"):
        model_report(confirmed())

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import survcore as sc
from survcore.study.training import Trained
from tests.public_data import public
from tests.studies import trained


def test_rotterdam_is_validated_on_gbsg_and_then_recalibrated(tab):
    study = trained(pd.read_csv(public("cohorts/rotterdam.csv"))).save(model="cox", horizon=1826.0)
    gbsg = sc.read_cohort(public("cohorts/gbsg.csv"), time="rfs_days", event="rfs_event", id="patient_id")
    tab.visit("/validate")
    expect(tab.answer).to_contain_text("2,982 patients it had not seen")
    tab.page.get_by_text("Another hospital", exact=True).click()
    tab.upload(public("cohorts/gbsg.csv"))
    expect(tab.answer).to_contain_text("299 had the event")
    tab.click("Yes, that is right")
    tab.click("Test the model")
    external = sc.validate(Trained(study, "cox").model, gbsg, 1826)
    expect(tab.answer).to_have_text(external.headline)

    tab.click("Recalibrate at 5 years")
    tab.click("Use it")
    tab.visit("/validate")
    expect(tab.page.get_by_text("Cox, recalibrated is in use")).to_be_visible()
    tab.expand("Download each patient")
    predictions = pd.read_csv(io.BytesIO(tab.download("CSV")))
    assert sorted(predictions["patient"].astype(str)) == sorted(gbsg.features.index)
    assert predictions["predicted_event"].mean() == pytest.approx(external.results["observed"].estimate, abs=0.005)
    tab.go("Patient")
    expect(tab.answer).to_contain_text("Of 100 patients like this")

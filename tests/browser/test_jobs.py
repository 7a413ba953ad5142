"""Five jobs that users come for, each from the first page to its answer."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import survcore as sc
from survcore.study.cohort.allocation import say_randomised
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Trained
from survcore.study.modelling.training import run_training
from survcore.study.sharing import model_file
from survcore.study.study import open_study
from tests.browser.driving import Tab
from tests.browser.journeys import FOR_A_JOB, confirm_and_train, pdf_pages
from tests.public_data import public
from tests.studies import QUICK, trained

pytestmark = pytest.mark.browser

CONTROLS = "[data-testid=stSlider], [data-testid=stSelectbox], [data-testid=stNumberInput], .people"


def start_from(tab, name):
    path = public(name)
    tab.visit()
    tab.upload(path)


def confirm(tab):
    tab.click("Yes, that is right")
    expect(tab.answer).to_contain_text("Ready to train")
    return open_study(tab.page.url.rpartition("=")[2])


def confirm_and_train_cox(tab):
    """For a job that goes by Cox's model, the networks are cut short. The open page notices the models by itself."""
    study = run_training(confirm(tab), QUICK, Job()).save(model="cox")
    expect(tab.page.get_by_role("combobox", name="Model in use")).to_have_value("Cox")
    tab.settle()
    return study


def figure_in(pattern, tab):
    expect(tab.answer).to_contain_text(re.compile(pattern))
    return float(re.search(pattern, tab.answer.text_content())[1])


def assert_fits_the_screen(tab):
    for drawn in (tab.live_chart, *tab.page.locator(CONTROLS).all()):
        box = drawn.bounding_box()
        assert box["y"] + box["height"] <= 768


def test_a_cbioportal_export_becomes_a_validated_model_and_its_report(tab):
    start_from(tab, "exports/cbioportal_paad_data_clinical_patient.txt")
    expect(tab.answer).to_contain_text(re.compile(r'Of 185 patients .* 100 died \("Overall Survival Status" is 1:DEC'))
    confirm_and_train(tab)
    assert 0.58 < figure_in(r"^Use .* C-index of (0\.\d+)", tab) < 0.75
    tab.click("Validate it")
    assert 0.6 < figure_in(r"185 patients it had not seen.* AUC (0\.\d+)", tab) < 0.9
    headline = tab.answer.inner_text()
    tab.click("Model report")
    pages = pdf_pages(tab.download("Download the report"))
    assert headline in pages[0]
    assert "185 patients with 100 events" in pages[0]
    assert any("TRIPOD" in page for page in pages[1:])


def test_rotterdam_is_validated_on_gbsg_and_then_recalibrated(tab):
    start_from(tab, "cohorts/rotterdam.csv")
    expect(tab.page.get_by_role("combobox", name="Treatment", exact=True)).to_have_value("hormone_therapy")
    study = confirm_and_train_cox(tab)
    tab.click("Validate it")
    expect(tab.answer).to_contain_text("2,982 patients it had not seen")
    tab.page.get_by_text("Another hospital", exact=True).click()
    tab.upload(public("cohorts/gbsg.csv"))
    expect(tab.answer).to_contain_text("299 had recurrence or death")
    tab.click("Yes, that is right")
    tab.click("Test the model")
    gbsg = sc.read_cohort(public("cohorts/gbsg.csv"), time="rfs_days", event="rfs_event", id="patient_id")
    external = sc.validate(Trained(study, "cox").model, gbsg, 1826)
    expect(tab.answer).to_have_text(external.headline)
    assert 0.65 < figure_in(r"686 patients.* AUC (0\.\d+)", tab) < 0.78

    tab.click("Recalibrate at 5 years")
    tab.click("Use it")
    expect(tab.page.get_by_text("Cox, recalibrated is in use")).to_be_visible()
    tab.expand("Download each patient")
    predictions = pd.read_csv(io.BytesIO(tab.download("CSV")))
    assert sorted(predictions["patient"].astype(str)) == sorted(gbsg.features.index)
    assert predictions["predicted_event"].mean() == pytest.approx(external.results["observed"].estimate, abs=0.005)


def test_a_colon_consultation_goes_from_a_model_file_to_a_handout(tab, tmp_path):
    study = say_randomised(trained(pd.read_csv(public("cohorts/colon.csv"))).save(model="cox"), True)
    (tmp_path / "colon.survmodel").write_bytes(model_file(study))
    tab.visit()
    tab.click("Open a model file")
    tab.page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(tmp_path / "colon.survmodel")
    expect(tab.answer).to_contain_text("alive at 5 years")
    tab.type("age", "60")
    tab.type("nodes", "7")
    cox = Trained(study, "cox")
    patient = pd.DataFrame([{"age": 60, "nodes": 7}], columns=cox.cohort.features.columns)
    expected = cox.model.survival(patient, [1826]).iat[0, 0]
    expect(tab.answer).to_contain_text(f"about {round(100 * expected)} are alive at 5 years")
    assert_fits_the_screen(tab)

    tab.page.get_by_role("link", name="Compare treatments").click()
    gain = figure_in(r"Levamisole\+5FU.* about (\d+) more are alive .* Levamisole\+5FU than with Observation", tab)
    assert 7 <= gain <= 18
    expect(tab.page.locator(".people")).to_contain_text(f"{gain:.0f} more with Levamisole+5FU")
    expect(tab.page.get_by_role("slider", name="nodes")).to_have_value("7")
    tab.settle()
    assert_fits_the_screen(tab)
    tab.slide("Smallest worthwhile benefit")
    expect(tab.answer).to_contain_text("less than the 20 in 100 that is worthwhile")
    (page,) = pdf_pages(tab.download("Handout"))
    for line in tab.answer.inner_text().splitlines():
        assert line.replace("patients like this", "people like you") in page
    assert "929 earlier patients whose treatment was chosen by chance" in page


def test_three_tcga_luad_tables_say_whether_genes_help(tab):
    start_from(tab, "multimodal/tcga_luad/clinical.csv")
    confirm(tab)
    tab.page.get_by_role("link", name="Have genes or imaging too?").click()
    expect(tab.answer).to_contain_text("Upload their tables")
    tab.upload([public("multimodal/tcga_luad/rnaseq.csv.gz"), public("multimodal/tcga_luad/cnv.csv")])
    expect(tab.answer).to_contain_text("are in both tables")
    tab.click("Fuse")
    expect(tab.page.get_by_text("How much each table counts")).to_be_visible(timeout=FOR_A_JOB)
    tab.settle()
    # Expression lifts C by a few hundredths, which 453 patients are barely enough to show. Copy numbers add nothing.
    before, after = re.search(r'"rnaseq".*? from (0\.\d+) to (0\.\d+)', tab.text).groups()
    assert 0 < float(after) - float(before) < 0.07
    expect(tab.answer).to_contain_text(re.compile(r'not clear that "rnaseq".* adds? anything'))
    expect(tab.answer).not_to_contain_text('"cnv" adds to')

    tab.click("Go to Patient")
    expect(tab.answer).to_contain_text("Of 100 patients like this")
    with_genes = tab.answer.inner_text()
    tab.page.get_by_text("Use rnaseq").click()
    expect(tab.answer).not_to_have_text(with_genes)
    tab.settle()
    (report,) = pdf_pages(tab.download("Download PDF"))
    assert tab.answer.inner_text() in report
    assert 'without "rnaseq"' in report


def test_mgus2_allows_for_death_and_no_tab_keeps_its_figures_once_the_cohort_changes(tab, browser):
    start_from(tab, "cohorts/mgus2.csv")
    tab.choose("Time column", "first_event_months")
    tab.choose("Status column", "first_event")
    expect(tab.page.get_by_role("button", name="Remove 1")).to_have_count(0)  # the last column's event has gone
    tab.pick("The event is", "progression")
    tab.pick("Which values mean that nothing had happened", "censored")
    expect(tab.answer).to_contain_text(re.compile(r"115 had progression.* 860 had a competing event \(death\)"))
    expect(tab.page.locator(".js-plotly-plot .legendtext")).to_have_text(["Progression", "Death"])
    study = confirm_and_train_cox(tab)

    tab.go("Patient")
    tab.choose("Patient", "Patient 56")
    cox = Trained(study, "cox")
    risk = round(100 * cox.model.incidence(cox.cohort.features.loc[["56"]], [60]).iat[0, 0])
    expect(tab.answer).to_contain_text(
        re.compile(f"about {risk} have had progression by 5 years .* died first, .* alive without progression")
    )
    counts = tab.page.locator(".people div b").all_inner_texts()
    assert (len(counts), sum(map(int, counts))) == (3, 100)
    (page,) = pdf_pages(tab.download("Download PDF"))
    for words in (tab.answer.inner_text(), "Patient 56", "Had progression by", "not a medical device"):
        assert words in page

    other = Tab(browser, tab.address)
    other.visit(f"/data?study={study.id}")
    other.pick("The event is", "death")
    expect(tab.page.get_by_text("not confirmed yet")).to_be_visible()
    other.pick("Which values mean that nothing had happened", "censored")
    other.click("Yes, that is right")
    other.page.context.close()
    expect(tab.page.get_by_text("There is no model yet")).to_be_visible()
    expect(tab.answer).to_have_count(0)

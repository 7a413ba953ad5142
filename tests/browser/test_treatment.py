import pandas as pd
from playwright.sync_api import expect

from tests.browser.journeys import pdf_pages
from tests.public_data import public
from tests.studies import trained


def test_colon_goes_from_a_patient_to_a_handout(tab):
    trained(pd.read_csv(public("cohorts/colon.csv")))
    tab.visit("/patient")
    tab.page.get_by_role("link", name="Compare treatments").click()
    expect(tab.answer).to_contain_text("The best option is Levamisole+5FU")
    tab.page.get_by_role("radio", name="Yes").click()
    expect(tab.page.get_by_text("From a randomised comparison").first).to_be_visible()
    tab.settle()
    inputs = "[data-testid=stSlider], [data-testid=stSelectbox], [data-testid=stNumberInput], .js-plotly-plot, .people"
    for box in (each.bounding_box() for each in tab.page.locator(inputs).all()):
        assert box["y"] + box["height"] <= 768

    tab.slide("Smallest worthwhile benefit")
    expect(tab.answer).to_contain_text("less than the 20 in 100 that is worthwhile")
    verdict = tab.answer.inner_text()
    (page,) = pdf_pages(tab.download("Handout"))
    assert verdict.replace("patients like this", "people like you") in page
    assert "929 earlier patients whose treatment was chosen by chance" in page

    tab.go("Patient")
    tab.type("nodes", "7")
    tab.page.get_by_role("link", name="Compare treatments").click()
    expect(tab.page.get_by_role("slider", name="nodes")).to_have_value("7")

import re

import pytest
from playwright.sync_api import expect

from tests.browser.journeys import confirm_and_train, pdf_pages
from tests.public_data import public

pytestmark = pytest.mark.browser


def test_mgus2_from_upload_to_pdf(tab):
    tab.visit()
    tab.upload(public("cohorts/mgus2.csv"))
    tab.choose("Time column", "first_event_months")
    tab.choose("Status column", "first_event")
    tab.pick("The event is", "progression")
    tab.pick("Which values mean that nothing had happened", "censored")
    expect(tab.answer).to_contain_text(re.compile(r"115 had the event.* 860 had a competing event \(death\)"))
    expect(tab.page.locator(".js-plotly-plot .legendtext")).to_have_text(["Progression", "Death"])
    confirm_and_train(tab)
    tab.page.get_by_text("Cox's hazard ratios", exact=True).click()
    expect(tab.page.get_by_text("They are cause-specific")).to_be_visible()

    tab.go("Patient")
    tab.choose("Patient", "Patient 56")
    expect(tab.answer).to_contain_text(
        re.compile("had progression by 5 years .* died first, .* alive without progression")
    )
    counts = tab.page.locator(".people div b").all_inner_texts()
    assert (len(counts), sum(map(int, counts))) == (3, 100)
    expect(tab.page.get_by_test_id("stSlider").filter(has_text="mspike")).to_be_in_viewport()
    (page,) = pdf_pages(tab.download("Download PDF"))
    for words in (tab.answer.inner_text(), "Had progression by", "Aalen-Johansen"):
        assert words in page

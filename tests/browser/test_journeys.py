import re
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from survcore.study.training import Request
from tests.browser.driving import Tab, serving
from tests.browser.journeys import confirm_and_train, pdf_pages, upload_and_train
from tests.public_data import public
from tests.studies import confirmed, trained

pytestmark = pytest.mark.browser


def test_colon_from_upload_to_pdf(tab):
    tab.visit()
    tab.upload(public("cohorts/colon.csv"))
    expect(tab.answer).to_contain_text("Of 929 patients")
    tab.choose("Treatment", "sex")
    tab.choose("Treatment", "treatment")
    expect(tab.answer).to_contain_text("452 had the event")
    confirm_and_train(tab)
    expect(tab.answer).to_contain_text(re.compile(r"held-out C 0\.6[5-8]"))

    tab.go("Patient")
    tab.choose("Patient", "Patient 35")
    tab.slide("nodes")
    expect(tab.page.get_by_text(re.compile(r"patients with nodes 33 instead of 1\b"))).to_be_visible()
    for drawn in (tab.page.locator(".js-plotly-plot"), tab.page.get_by_test_id("stSlider").filter(has_text="nodes")):
        expect(drawn).to_be_in_viewport()
    headline = tab.answer.inner_text()
    (page,) = pdf_pages(tab.download("Download PDF"))
    for words in (headline, "Patient 35", "nodes 33 instead of 1", "929 patients", "not a medical device"):
        assert words in page

    tab.page.reload()
    expect(tab.answer).to_have_text(headline)
    tab.expand("Chances over time")
    tab.click("Reset")
    expect(tab.page.get_by_role("columnheader", name="What if")).to_have_count(0)
    tab.slide("age")
    expect(tab.page.get_by_role("columnheader", name="What if")).to_be_visible()
    assert re.fullmatch(r"/patient\?study=[0-9a-f]{16}", tab.page.url.removeprefix(tab.address))


def test_one_click_from_a_demo_to_a_curve(tab):
    tab.visit()
    tab.click("Try it")
    expect(tab.answer).to_contain_text("free of recurrence or death at 5 years")
    expect(tab.page.locator(".key span").first).to_have_text("This patient")


def test_a_cold_deep_link_opens_the_whole_dashboard_behind_its_guards(tab):
    trained()
    tab.visit("/patient")
    expect(tab.answer).to_contain_text("alive at 5 years")
    expect(tab.page.get_by_text("not a medical device")).to_be_visible()

    def response(**headers):
        connection = HTTPConnection(tab.address.removeprefix("http://"))
        connection.request("GET", "/", headers=headers)
        return connection.getresponse()

    assert response().getheader("Content-Security-Policy").startswith("default-src 'self'")
    assert response(Host="elsewhere.invalid").status == response(Origin="http://elsewhere.invalid").status == 403


def test_training_outlives_a_refresh_and_a_restart_and_can_be_cancelled(browser, home):
    endless = Request({"epochs": 100_000, "patience": 100_000})
    confirmed().save(pending=vars(endless))
    for restarted in (False, True):
        with serving(home) as address:
            tab = Tab(browser, address)
            for _ in range(2):
                tab.page.goto(f"{address}/train")
                expect(tab.page.locator(".js-plotly-plot").get_by_text("Patients held out").first).to_be_visible()
            if restarted:
                tab.page.get_by_role("button", name="Cancel").click()
                expect(tab.page.get_by_text("Cancelled. Nothing was changed.")).to_be_visible()
                expect(tab.page.get_by_role("button", name="Train models")).to_be_visible()
            tab.page.context.close()


def test_markup_in_names_stays_text_and_no_page_fetches_from_elsewhere(tab):
    tab.visit()
    upload_and_train(tab, public("messy/b19_markup_names.csv"))
    tab.go("Patient")
    (page,) = pdf_pages(tab.download("Download PDF"))
    for name in ("=1+1", "<b>cell</b> & type", "**Karnofsky** ≥ 0 %", "$months_since$ #dx", ":red[age] `y`"):
        assert name in tab.text
        assert name in page
    tab.expand("Why this outlook?")
    expect(tab.page.locator(".st-key-waterfall .js-plotly-plot")).to_contain_text("**Karnofsky** ≥ 0 %")
    tab.go("Causal features")
    tab.click("Find the features")
    expect(tab.page.locator(".st-key-heatmap .js-plotly-plot")).to_contain_text("<b>cell</b> & type")
    expect(tab.answer).to_contain_text("**Karnofsky** ≥ 0 %")

    # The fixture fails the journey if any of these pages asks another address for anything.
    for link in tab.page.get_by_test_id("stSidebarNavLink").all():
        link.click()
        tab.settle()
        expect(tab.page.get_by_role("progressbar")).to_have_count(0)
        assert tab.errors == []
    assert f"{tab.address}/_stcore/stream" in tab.requests

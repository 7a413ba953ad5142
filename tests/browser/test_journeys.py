"""What only a browser can check, on built-in and simulated patients."""

import io
import re
from http.client import HTTPConnection
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from survcore.study.modelling.trained import Request
from tests.browser.driving import Tab, serving
from tests.browser.journeys import FOR_A_JOB, pdf_pages
from tests.simulated import export
from tests.studies import confirmed, trained

pytestmark = pytest.mark.browser

AGE, STAGE = "=1+1 <b>年龄</b>", "**stage** ≥ :red[I]"
MARKUP = {"age": AGE, "stage": STAGE, "marker": "$m$ ![x](/fetched.png)"}
WITHOUT_WEBGL = """{
    const context = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...options) {
        return kind.includes("webgl") ? null : context.call(this, kind, ...options);
    };
}"""
DRAWN = """() => [...document.querySelectorAll(".st-key-clouds-deep .js-plotly-plot")]
    .filter(plot => plot._fullLayout?.scene._scene?.glplot?.objects.some(dots => dots.pointCount > 0)).length === 2"""


def open_menu(tab, place):
    button = place.locator("[class*=st-key-menu-] button").first
    button.evaluate("button => button.scrollIntoView({block: 'center'})")  # at the edge, its menu may open off screen
    button.click()
    expect(tab.page.get_by_test_id("stPopoverBody")).to_be_visible()


def test_one_click_leads_from_a_demo_to_a_curve_whose_downloads_follow_its_sliders(tab):
    tab.visit()
    tab.click("Try it")
    expect(tab.answer).to_contain_text("free of recurrence or death at 5 years", timeout=FOR_A_JOB)
    tab.settle()
    stage = tab.page.locator(".st-key-stage")
    stage.get_by_role("slider").last.press("End")
    expect(tab.page.locator(".sentence")).to_contain_text("instead of")
    expect(tab.live_chart).to_be_in_viewport(ratio=1)
    headline, what_if = tab.answer.inner_text(), tab.page.locator(".sentence").inner_text()
    (page,) = pdf_pages(tab.download("Download PDF"))
    assert headline in page
    assert what_if in page
    open_menu(tab, stage)
    assert "What if</text>" in tab.download("Figure (SVG)").decode()

    tab.page.reload()
    expect(tab.page.locator(".sentence")).to_have_text(what_if)
    assert re.fullmatch(r"/patient\?study=[0-9a-f]{16}", tab.page.url.removeprefix(tab.address))
    tab.expand("Chances over time")
    tab.click("Reset")
    expect(tab.page.get_by_role("columnheader", name="What if")).to_have_count(0)
    stage.get_by_role("slider").last.press("End")
    expect(tab.page.get_by_role("columnheader", name="What if")).to_be_visible()


def test_a_cold_deep_link_is_guarded_and_training_outlives_a_refresh_and_a_restart(browser, home):
    confirmed().save(pending=vars(Request({"epochs": 100_000, "patience": 100_000})))

    def response(**headers):
        connection = HTTPConnection(address.removeprefix("http://"))
        connection.request("GET", "/", headers=headers)
        return connection.getresponse()

    for restarted in (False, True):
        with serving(home) as address:
            tab = Tab(browser, address)
            for _ in range(1 if restarted else 2):
                tab.page.goto(f"{address}/train")
                expect(tab.page.locator(".js-plotly-plot").get_by_text("Patients held out").first).to_be_visible()
            if restarted:
                tab.page.get_by_role("button", name="Cancel").click()
                expect(tab.page.get_by_text("Cancelled. Nothing was changed.")).to_be_visible()
                expect(tab.page.get_by_role("button", name="Train models")).to_be_visible()
                expect(tab.page.get_by_text("not a medical device")).to_be_visible()
                assert response().getheader("Content-Security-Policy").startswith("default-src 'self'")
                assert response(Host="elsewhere.invalid").status == 403
                assert response(Origin="http://elsewhere.invalid").status == 403
            tab.page.context.close()


def test_markup_in_names_stays_text_in_pages_and_downloads_and_fetches_nothing(tab):
    study = trained(export().rename(columns=MARKUP)).save(model="cox")
    tab.visit(f"/train?study={study.id}")
    tab.expand("Cox's hazard ratios hold")
    open_menu(tab, tab.page.get_by_test_id("stExpanderDetails"))
    assert f"'{AGE}," in tab.download("CSV").decode("utf-8-sig")
    sheet = openpyxl.load_workbook(io.BytesIO(tab.download("Excel"))).active
    assert [cell.data_type for cell in sheet["A"] if cell.value == AGE] == ["s"]
    chart = tab.page.locator(".js-plotly-plot").first
    chart.hover()
    with tab.page.expect_download() as started:
        chart.locator(".modebar-btn").click()
    assert started.value.suggested_filename == "ranking.svg"
    assert "Spline Cox</text>" in Path(started.value.path()).read_text()

    tab.go("Patient")
    (page,) = pdf_pages(tab.download("Download PDF"))
    for name in MARKUP.values():
        assert name in tab.text
        assert name.replace(" ", "") in page.replace(" ", "")
    tab.expand("Why this outlook?")
    expect(tab.page.locator(".st-key-waterfall img")).to_be_visible()
    tab.page.locator(".st-key-menu-waterfall button").first.click()
    with tab.page.expect_download() as started:
        tab.page.locator(".st-key-download-waterfall-svg button").first.click()
    assert STAGE in "".join(ElementTree.parse(started.value.path()).getroot().itertext())
    tab.go("Causal features")
    tab.click("Find the features")
    expect(tab.page.locator(".st-key-heatmap .js-plotly-plot")).to_contain_text(STAGE)
    expect(tab.answer).to_contain_text(AGE)

    # The fixture fails the journey if any page asks another address for anything.
    for title in ("Studies", "Data", "Fusion", "Validate", "Treatment", "Missing values"):
        tab.go(title)
        expect(tab.page.get_by_role("progressbar")).to_have_count(0)
        assert tab.errors == []
    assert f"{tab.address}/_stcore/stream" in tab.requests
    assert f"{tab.address}/fetched.png" not in tab.requests


def test_fills_are_drawn_with_and_without_webgl_and_downloaded(tab):
    study = confirmed()
    deep, flat = tab.page.locator(".st-key-clouds-deep"), tab.page.locator(".st-key-clouds-flat")
    tab.visit(f"/missing?study={study.id}")
    expect(tab.answer).to_contain_text("12 missing values")
    tab.expand("Download the completed table")
    assert pd.read_csv(io.BytesIO(tab.download("CSV")))["marker (filled)"].sum() == 12
    tab.expand("in 3-D")
    tab.page.wait_for_function(DRAWN)
    expect(deep).to_be_visible()
    expect(flat).to_be_hidden()

    tab.page.add_init_script(WITHOUT_WEBGL)
    tab.page.reload()
    tab.expand("in 3-D")
    expect(flat).to_be_visible()
    expect(flat.locator(".scatterlayer .point")).to_have_count(2 * 240)
    expect(deep).to_be_hidden()

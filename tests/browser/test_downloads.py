import io
from pathlib import Path

import openpyxl
from playwright.sync_api import expect

from tests.browser.journeys import pdf_pages
from tests.simulated import export
from tests.studies import trained

NAME = "=1+1 <b>年龄</b>"


def open_menu(tab, place):
    place.locator("[class*=st-key-menu-] button").first.click()
    expect(tab.page.get_by_test_id("stPopoverBody")).to_be_visible()


def test_tables_figures_and_the_report_download_as_they_are_shown(tab):
    trained(export().fillna(3.0).rename(columns={"age": NAME})).save(model="cox")
    tab.visit("/train")
    tab.expand("Cox's hazard ratios hold")
    open_menu(tab, tab.page.get_by_test_id("stExpanderDetails"))
    assert f"'{NAME}," in tab.download("CSV").decode("utf-8-sig")
    sheet = openpyxl.load_workbook(io.BytesIO(tab.download("Excel"))).active
    assert [cell.data_type for cell in sheet["A"] if cell.value == NAME] == ["s"]

    chart = tab.page.locator(".js-plotly-plot").first
    chart.hover()
    with tab.page.expect_download() as started:
        chart.locator(".modebar-btn").click()
    assert started.value.suggested_filename == "ranking.svg"
    assert "Spline Cox</text>" in Path(started.value.path()).read_text()

    tab.click("Model report")
    assert "The Cox model predicts death" in pdf_pages(tab.download("Download the report"))[0]

    tab.visit("/patient")
    tab.page.locator(".st-key-stage").get_by_role("slider").last.press("End")
    expect(tab.page.locator(".key")).to_contain_text("What if")
    open_menu(tab, tab.page.locator(".st-key-stage"))
    assert "What if</text>" in tab.download("Figure (SVG)").decode()

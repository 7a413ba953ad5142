import io

import pandas as pd
from playwright.sync_api import expect

from tests.studies import confirmed

WITHOUT_WEBGL = """{
    const context = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...options) {
        return kind.includes("webgl") ? null : context.call(this, kind, ...options);
    };
}"""
DRAWN = """() => [...document.querySelectorAll(".st-key-clouds-deep .js-plotly-plot")]
    .filter(plot => plot._fullLayout?.scene._scene?.glplot?.objects.some(dots => dots.pointCount > 0)).length === 2"""


def test_fills_are_drawn_with_and_without_webgl_and_downloaded(tab):
    confirmed()
    deep, flat = tab.page.locator(".st-key-clouds-deep"), tab.page.locator(".st-key-clouds-flat")
    tab.visit("/missing")
    expect(tab.answer).to_contain_text("12 missing values")
    tab.expand("in 3-D")
    tab.page.wait_for_function(DRAWN)
    expect(deep).to_be_visible()
    expect(flat).to_be_hidden()
    tab.expand("Download the completed table")
    assert pd.read_csv(io.BytesIO(tab.download("CSV")))["marker (filled)"].sum() == 12

    tab.page.add_init_script(WITHOUT_WEBGL)
    tab.visit("/missing")
    tab.expand("in 3-D")
    expect(flat).to_be_visible()
    expect(flat.locator(".scatterlayer .point")).to_have_count(2 * 240)
    expect(deep).to_be_hidden()

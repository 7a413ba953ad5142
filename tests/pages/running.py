"""Running the dashboard without a browser, and reading what it shows."""

import html
import json
import re
import time

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from pages.parts import live
from pages.parts.session import page
from survcore.figures.inline import as_html
from survcore.study.jobs import find_job

_inline = {}  # the figure behind each piece of HTML that was drawn from one


def _remembered(figure):
    _inline[markup := as_html(figure)] = figure
    return markup


live.as_html = _remembered
# Each AppTest would search every installed package for custom components, of which the dashboard has none.
BidiComponentManager.discover_and_register_components = lambda *_, **__: None


def _dashboard():
    from app import main

    main()


def show(name):
    app = run(AppTest.from_function(_dashboard, default_timeout=120))
    return app if name == "studies" else run(app.switch_page(page(name)))


def run(changed):
    app = changed.run()
    assert not app.exception, app.exception[0].message
    if not app.select_slider and any('class="above"' in each.proto.body for each in app.get("html")):
        # Only a slider's results were drawn. The whole page must say the same.
        quick = answer(app), charts(app)[:1]
        assert (answer(app.run()), charts(app)[:1]) == quick
    return app


def settled(app):
    """Progress bars poll in a browser, and here the page is run until they are gone."""
    while app.get("progress"):
        time.sleep(0.1)
        run(app)
    return app


def opened(app):
    for _ in ("outer", "inner"):
        for each in app.expander:
            app.session_state[each.label] = True
        run(app)
    return app


def wait_for(study, job):
    assert find_job(study.id, job).finished.wait(120)


def widget(widgets, label):
    return next(each for each in widgets if plain(each.label).startswith(label))


def plain(markdown):
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u2060", "")


def answer(app):
    found = re.search('class="answer">(.*?)</div>', " ".join(each.proto.body for each in app.get("html")))
    return found and html.unescape(found[1].replace('<div class="beneath">', " "))


def words(app):
    """Everything written on the page."""
    kinds = (app.markdown, app.caption, app.subheader, app.warning, app.error, app.info, app.success)
    tables = [html.unescape(re.sub("<.*?>", " ", each.proto.body)) for each in app.get("html")]
    return " ".join([*(plain(each.value) for kind in kinds for each in kind), *tables])


def charts(app):
    """The page's figures, a slider's first."""
    page = "".join(each.proto.body for each in app.get("html"))
    inline = [figure.to_dict() for markup, figure in _inline.items() if markup in page]
    return inline + [json.loads(each.proto.spec) for each in app.get("plotly_chart")]


def traces(app, chart=0):
    """A chart's named traces."""
    return {trace["name"]: trace for trace in charts(app)[chart]["data"] if "name" in trace}

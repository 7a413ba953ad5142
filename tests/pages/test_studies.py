import re
from pathlib import Path

import pytest
import streamlit as st

from app import SECTIONS
from survcore.study.cohort.demos import DEMOS
from survcore.study.cohort.intake import start_demo
from survcore.study.study import list_studies
from tests.pages.running import run, show, widget, words
from tests.studies import confirmed, uploaded

NEED_A_STUDY = [name for section in list(SECTIONS.values())[1:] for name, *_ in section if name != "data"]


def test_the_first_start_offers_the_demos():
    app = show("studies")
    assert app.title[0].value == "Welcome to Survcore"
    assert [button.key for button in app.button] == ["demo-gbsg2", "demo-actg175", "demo-simulated"]


def test_the_first_page_has_the_browser_load_the_script_that_holds_plotly():
    page = " ".join(each.proto.body for each in show("studies").sidebar.get("html"))
    (address,) = re.findall(r'"\./(static/js/.+?)"', page)
    assert b"js-plotly-plot" in (Path(st.__file__).parent / "static" / address).read_bytes()


@pytest.mark.parametrize(
    ("key", "sizes"), [("gbsg2", "686 patients, 299 events"), ("actg175", "2,139 patients, 521 events")]
)
def test_each_demo_is_the_published_trial(key, sizes):
    assert start_demo(DEMOS[key]).choice("size") == sizes


def test_a_study_is_renamed_reopened_and_deleted():
    first, second = confirmed(), uploaded(name="*second*.csv")
    app = show("studies")
    assert "240 patients" in words(app)
    assert "*second*" in words(app)
    run(app.text_input(f"name-{first.id}").set_value("Renamed"))
    run(app.button(f"delete-{second.id}").click())
    assert [study.name for study in list_studies()[0]] == ["Renamed"]
    assert not second.folder.exists()
    assert run(widget(app.button, "Open").click()).title[0].value == "Train"


@pytest.mark.parametrize("name", NEED_A_STUDY)
def test_a_page_that_lacks_something_says_what(name):
    assert "No study is open" in words(show(name))
    uploaded()
    assert "not confirmed yet" in words(show(name))

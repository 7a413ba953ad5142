from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from survcore.data.schema import Column
from survcore.figures.outlook import headline, outlook_figure
from survcore.report.patient import patient_report, value_list
from survcore.store.model_file import fingerprint
from survcore.study.patient.consulting import Desk
from tests.browser.journeys import pdf_pages
from tests.simulated import export
from tests.studies import trained

AWKWARD = {"age": "年龄（岁）", "marker": '#panic("x") $a$ <b>', "stage": "Stade à l’entrée -> *II*"}


@pytest.fixture
def desk():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(240, 35))).add_prefix("a rather long name for gene ")
    return Desk(trained(export().rename(columns=AWKWARD).join(noise)))


def test_a_crowded_report_is_one_page_with_everything_literal(desk):
    for name in desk.reference.order[-4:]:
        desk.edit(name, 1e4)
    desk.suppose(AWKWARD["age"], 80.0)
    outlook = desk.outlook()
    go.Figure(outlook_figure(outlook).to_dict())
    reference = replace(desk.reference, order=(*AWKWARD.values(), *desk.reference.order))
    (page,) = pdf_pages(patient_report(outlook, reference, "= 张伟 \U0010fffd", "`study`"))
    expected = [
        headline(outlook),
        fingerprint(desk.model),
        f"{date.today():%B %Y}",
        "outside the range",
        "not listed here",
    ]
    for words in [*expected, *AWKWARD.values(), "= 张伟 [U+10FFFD]", "`study`", "Similar patients", "80 instead of 63"]:
        assert words.replace(" ", "") in page.replace(" ", "")


def test_only_known_values_are_said_to_be_used_but_not_listed():
    columns = [Column(name, name) for name in "abcd"]
    assert "1 other value," in value_list(columns, {"a": 1.0, "b": 2.0, "c": None}, ["a"], None)["values_note"]
    assert value_list(columns, {"a": 1.0, "c": None}, ["a"], None)["values_note"] == ""


def test_many_long_values_are_cut_to_the_first_known_ones_two_across():
    columns = [Column(f"c{place}", f"A label as long as cBioPortal's are, {place}") for place in range(40)]
    order = [each.name for each in reversed(columns)]
    listed = value_list(columns, dict.fromkeys(order[1:], 1.0), order, None)
    assert [label for label, _ in listed["values"]] == [each.label for each in columns[25:39]]
    assert listed["values_across"] == 2
    assert "25 other values" in listed["values_note"]


def test_a_wide_cohorts_report_warns_of_overfitting_in_plain_words():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 70))).add_prefix("gene")
    desk = Desk(trained(export(60).fillna(3.0).join(noise)).save(model="cox"))
    assert any("ridge" in notice.text for notice in desk.model.notices)
    (page,) = pdf_pages(patient_report(desk.outlook(), desk.reference, "P1", "wide"))
    assert "may be too extreme" in page
    assert not any(word in page for word in ("ridge", "held-out", "hazard", "p-value"))

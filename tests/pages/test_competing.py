import re

import numpy as np
import plotly.graph_objects as go
import pytest

from survcore.figures import outlook as told
from survcore.study.patient.consulting import Desk
from tests.pages.running import answer, show, traces, words
from tests.simulated import competing_export, late_export
from tests.studies import trained


def test_every_page_leads_with_the_events_own_chance():
    study = trained(competing_export(), event_value=("progression",), censored=("censored",))
    assert list(traces(show("data"))) == ["Progression", "Death"]

    app, desk = show("patient"), Desk(study)
    told_as = r"about (\d+) have had progression by 5 years .* (\d+) have died first, and about (\d+) are alive without"
    people = [int(number) for number in re.search(told_as, answer(app)).groups()]
    patient = desk.cohort.features[:1]
    assert sum(people) == 100
    assert people[0] == round(100 * desk.model.incidence(patient, 1826).iloc[0, 0])
    layers = [
        traces(app)[name]["customdata"] for name in ("Had progression", "Died first", "Alive without progression")
    ]
    assert np.sum(layers, axis=0) == pytest.approx(1, abs=1e-3)

    desk.update(given=731.0)
    outlook, later = desk.outlook(), desk.cohort.time > 731
    go.Figure(told.outlook_figure(outlook).to_dict())
    assert outlook.whole.at(1826)[0] == pytest.approx(
        type(outlook.whole).estimate(desk.cohort.time[later], desk.cohort.event[later]).at(1826)[0]
    )
    assert "who are alive without progression at 2 years" in told.headline(outlook)
    assert next(iter(told.milestone_table(outlook))) == "Had progression by"


def test_a_cohort_that_entered_late_is_trained_and_told_from_when_it_can_be():
    table = late_export()
    table[["entry_days", "time_days"]] += 365
    trained(table, entry="entry_days")
    assert "the curves are for those still alive then" in words(show("data"))
    assert "C-index" in answer(show("train"))
    app = show("patient")
    assert answer(app).startswith("Of 100 patients like this who are alive at 1 year, ")
    assert "Similar patients" in traces(app)
    assert {round(trace["x"][0], 3) for trace in traces(app).values()} == {round(365 / 365.25, 3)}


def test_similar_patients_wait_until_enough_of_them_had_entered():
    table = late_export(400)
    table.loc[table["age"] > 60, "entry_days"] = 200
    table = table[table["entry_days"] < table["time_days"]]
    desk = Desk(trained(table, entry="entry_days"))
    start = desk.reference.groups[0].start
    assert (desk.outlook().given, desk.outlook().similar) == (0, None)
    assert "Too few similar patients had entered" in told.similar_note(desk.outlook())
    desk.update(given=start)
    assert desk.outlook().similar.start == start > 0

import numpy as np
import pytest

import survcore as sc
from survcore.consult import reference
from survcore.consult.outlook import offered_horizons, outlook
from survcore.consult.patient import values_of
from survcore.consult.reference import Reference
from survcore.evaluate.predictions import percentiles
from survcore.figures.outlook import headline, milestone_table
from survcore.stats.influence import Score
from tests.simulated import competing_export, export

QUICK = {"members": 5, "epochs": 2}


def read(table, time="time_days", event="death", **choices):
    return sc.read_cohort(table.dropna(), time=time, event=event, id="patient_id", **choices)


def reference_of(model, cohort):
    return Reference.of(model, cohort, percentiles(model.risk(cohort).to_numpy()), Score())


def outlooks(model, cohort, patients=1):
    found, schema = reference_of(model, cohort), model.encoder.schema
    return [outlook(model, found, values_of(cohort, row, schema), found.horizon) for row in range(patients)]


@pytest.mark.parametrize(("column", "size", "step"), [("time_years", 1, 1), ("time_days", 365, 365)])
def test_coarse_times_are_not_read_between(column, size, step):
    table = export()
    table[column] = np.ceil(table.pop("time_days") / 365) * size
    model = sc.train(cohort := read(table, column), "cox")
    horizons = offered_horizons(model, reference_of(model, cohort))
    assert np.allclose(horizons, step * np.arange(1, len(horizons) + 1), rtol=0.002)
    assert "18 months" not in milestone_table(outlooks(model, cohort)[0])["Alive at"]


def test_the_table_has_the_usual_times_and_the_sentence_s_figures():
    cohort = read(competing_export(), event="status", event_value="progression", censored="censored")
    for each in outlooks(sc.train(cohort, "cox"), cohort, 12):
        times, *_, others = milestone_table(each).values()
        assert {"1 year", "2 years", "3 years", "5 years"} <= set(times)
        assert f"About {others[times.index('5 years')].rstrip('%')} have died first" in headline(each)


def test_every_model_s_curve_is_drawn_finely():
    blend = sc.train(cohort := read(export()), **QUICK)
    for model in (sc.train(cohort, "cox", exact=False), blend, *blend.parts.values()):
        curve = outlooks(model, cohort)[0].curve
        assert np.diff(curve.times).max() < curve.times[-1] / 90


def test_groups_cut_on_a_sample_hold_everyone_in_near_fifths(monkeypatch):
    model = sc.train(cohort := read(export(6000).sort_values("age")), "cox")
    monkeypatch.setattr(reference, "MOST_RISKS", 2000)
    found = reference_of(model, cohort)
    by_risk = np.bincount(np.searchsorted(found.cuts, model.risk(cohort)))
    assert sum(group.patients for group in found.groups) == len(cohort)
    assert by_risk / len(cohort) == pytest.approx([0.2] * 5, abs=0.02)

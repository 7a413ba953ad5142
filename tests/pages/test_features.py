import json
from functools import partial

import numpy as np
import plotly.graph_objects as go
import pytest

from survcore.drivers.reduced import train_on_stable
from survcore.drivers.select import select_features
from survcore.models.training import train
from survcore.store.model_file import to_bytes
from survcore.study.cohort import intake
from survcore.study.modelling import selecting
from survcore.study.modelling.selecting import REDUCTION, SELECTION, job_name
from survcore.study.modelling.trained import Trained
from survcore.study.reporting import findings
from survcore.study.sharing import receive
from survcore.study.study import open_study
from tests.drivers.gates import hurry
from tests.pages.running import answer, run, show, wait_for, widget, words
from tests.simulated import export
from tests.studies import confirmed

AGE = "年龄 <b>![x](y)"


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    hurry(monkeypatch)
    monkeypatch.setattr(selecting, "FOLDS", 2)
    monkeypatch.setattr(selecting, "train", partial(train, kind="cox"))
    monkeypatch.setattr(selecting, "train_on_stable", partial(train_on_stable, kind="cox"))


def figures(app):
    return [go.Figure(json.loads(each.proto.spec)) for each in app.get("plotly_chart")]


def test_from_one_click_to_a_model_whose_folds_select_for_themselves(monkeypatch):
    study, seen = confirmed(export(400).rename(columns={"age": AGE})), []

    def watched(cohort, **options):
        seen.append(set(cohort.features.index))
        return select_features(cohort, **options)

    monkeypatch.setattr(selecting, "select_features", watched)
    assert selecting.selected_of(study) is None
    app = run(widget(show("features").button, "Find the features").click())
    wait_for(study, job_name(study, SELECTION))
    assert AGE in answer(run(app))
    assert "causes only if" in words(app)

    run(widget(app.button, "Train on the stable features").click())
    assert "Download the results" in [each.label for each in app.expander]  # a job does not hide the rest
    wait_for(study, job_name(study, REDUCTION))
    for title in ("Why believe it?", "Is it the same in every subgroup?", "One patient's features"):
        app.session_state[title] = True
    app.session_state["selected-by"] = "stage"
    heatmap, _, bars, _, by_stage, _ = figures(run(app))
    assert heatmap.layout.yaxis.ticktext[0] == "<b>年龄 &lt;b&gt;![x](y)</b>"
    assert "Planted noise" in {trace.name for trace in bars.data}
    assert len(by_stage.data[0].x) == 3
    assert "repeated inside each of 2 rounds" in words(app)

    trained = Trained.in_use(open_study(study.id))
    names, fold = trained.cohort.features.index, trained.held_out.fold
    assert seen == [set(names), set(names[fold != 0]), set(names[fold != 1])]
    assert "marker" not in [column.name for column in trained.model.encoder.schema.columns]
    assert answer(show("validate"))

    study = intake.confirm(intake.change(trained.study, labels={AGE: "Years"}))
    selected, model = selecting.selected_of(study), Trained.in_use(study).model
    assert selected.patterns.labels[0] == selected.selection.features[0].label == "Years"
    assert "Years" in selecting.reduction_of(study).folds[0]
    assert "Years" in model.notices[0].text
    assert model.risk(trained.cohort).equals(trained.model.risk(trained.cohort))
    # The report knows such a model whatever its file calls it.
    assert findings(receive("model.survmodel", to_bytes(model))).on_stable


def test_noise_gets_no_heatmap_and_no_model():
    table = export(120)
    table["time_days"] = np.random.default_rng(0).permutation(table["time_days"])
    table["death"] = np.arange(120) % 2
    study = confirmed(table)
    study.save(selecting=job_name(study, SELECTION))  # as a restart would leave it
    app = show("features")
    wait_for(study, job_name(study, SELECTION))
    run(app)
    assert answer(app).startswith("No feature beats the planted noise")
    assert "heatmap" not in {trace.type for figure in figures(app) for trace in figure.data}
    assert not app.button

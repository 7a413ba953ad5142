import survcore as sc
from survcore.study import preparing
from survcore.study.kept import Kept
from survcore.study.modelling.trained import Trained, Training, models_of
from survcore.study.study import open_study
from tests.pages.running import answer, run, show, traces, wait_for, widget, words
from tests.simulated import export
from tests.studies import confirmed, trained


def test_one_button_trains_reports_held_out_scores_and_gets_the_other_pages_ready(monkeypatch):
    study = confirmed()
    monkeypatch.setattr(preparing, "FEWEST_VALUES", 0)
    app = show("train")
    assert answer(app).startswith("Ready to train on 240 patients")
    assert "Riley" in words(app)
    run(widget(app.number_input, "Rounds").set_value(2))
    run(widget(app.button, "Train models").click())
    wait_for(study, preparing.PREPARING)
    study = open_study(study.id)
    training = study.load("training", Training)
    assert training.request.folds == 2
    assert list(models_of(study)) == ["cox", "spline", "deepsurv", "discrete", "blend"]
    app = show("train")
    assert answer(app) == training.leaderboard.verdict
    assert "Brier" not in words(app)
    app.session_state["Every model's scores, for the statistician"] = True
    run(app)
    assert all(entry.harrell_c.text(".3f") in words(app) for entry in training.leaderboard.entries)
    cohort = study.load("cohort", sc.Cohort)
    apparent = sc.concordance(cohort.time, cohort.event, Trained(study, "cox").model.risk(cohort))
    assert 0.6 < training.leaderboard["cox"].harrell_c.estimate < apparent
    monkeypatch.setattr(Kept, "start", None)
    assert all(answer(show(page)) for page in ("data", "missing", "validate", "treatment"))


def test_the_details_open_and_another_model_can_be_put_to_use():
    study = trained()
    app = run(widget(show("train").selectbox, "Model in use").select("deepsurv"))
    assert Trained.in_use(open_study(study.id)).model.kind == "deepsurv"
    for expander in app.expander:
        app.session_state[expander.label] = True
    run(app)
    groups = traces(app, 1)
    assert groups["Highest third"]["y"][20] < groups["Lowest third"]["y"][20]
    assert "stage: III vs I" in app.get("plotly_chart")[2].proto.spec
    assert "change over time" in words(app)


def test_a_cohort_too_small_to_test_says_so_and_can_try_again():
    study = confirmed(export(14))
    run(widget(show("train").button, "Train models").click())
    wait_for(study, "training")
    app = show("train")
    assert "too few" in app.error[0].value
    assert widget(app.button, "Train models")

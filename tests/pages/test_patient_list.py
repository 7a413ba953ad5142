import re

from pages.parts.patient_list import TITLE
from survcore.study import sharing
from survcore.study.lists import list_files
from survcore.study.modelling.trained import Trained
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from survcore.words import percent
from tests.pages.running import run, show, wait_for, widget, words
from tests.simulated import export
from tests.studies import trained


def step(app):
    app.session_state[TITLE] = True
    return run(app)


def test_a_list_is_refused_scored_and_removed_with_only_a_model_file():
    study = sharing.receive("colon.survmodel", sharing.model_file(trained()))
    patients = export(6, seed=3).drop(columns=["time_days", "death"]).assign(patient_id=[f"00{n}" for n in range(6)])
    patients.loc[1, "age"] = 720

    def upload(table):
        widget(app.file_uploader, "List of patients").upload("*new*.csv", table.to_csv(index=False).encode())
        step(app)

    def chances():
        wait_for(study, list_files.scores(Desk(open_study(study.id))).part)
        return dict(re.findall(r"(00\d) +(not\sscored|\S+)", words(step(app))))

    app = step(show("patient"))
    upload(patients.rename(columns={"age": "age at surgery"}))
    assert '"age at surgery" may be "age"' in words(app)
    upload(patients)
    expected = Trained.in_use(study).model.survival(patients, [1826]).iloc[0, 0]
    assert chances()["000"].startswith(percent(expected))
    assert chances()["001"] == "not\u00a0scored"
    assert "Scored 5 of 6 patients" in words(app)
    widget(app.checkbox, "I have checked").check()
    step(app)
    assert "%" in chances()["001"]
    widget(app.button, "Remove this list").click()
    assert "Scored" not in words(step(app))
    assert not [path for path in study.folder.iterdir() if "list" in path.name]

"""A model file, from its author's Train page to a colleague's Patient, Treatment and Validate pages."""

import shutil

import pytest

import survcore as sc
from survcore.store.model_file import dossier_of, from_bytes, to_bytes
from survcore.study import recommending
from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling.hospital import HOSPITAL, Hospital, add_hospital
from survcore.study.modelling.recalibrating import run_recalibration
from survcore.study.modelling.trained import Trained
from survcore.study.patient.consulting import Desk
from survcore.study.patient.pdf import patient_pdf
from survcore.study.patient.treating import TreatmentDesk
from survcore.study.sharing import model_file, receive
from survcore.study.study import list_studies, open_study
from tests.browser.journeys import pdf_pages
from tests.pages.running import answer, opened, run, show, widget, words
from tests.simulated import export
from tests.store.make_samples import SAMPLES, visit
from tests.studies import trained

PATIENT = {"age": 71.0, "marker": None, "stage": "III", "treatment": "drug"}
CONSULT = ("patient", "treatment", "validate")


def with_patient(study):
    Desk(study).update(patient=None, values=PATIENT)
    return open_study(study.id)


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """The file, and what its author's pages say."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVCORE_HOME", str(tmp_path_factory.mktemp("author")))
        study = with_patient(trained(treatment="treatment").save(model="cox"))
        said = {page: answer(visit(page)) for page in CONSULT}
        assert "ready to hand on" in words(run(widget(show("train").button, "Model file").click()))
        with_trial = recommending.use_trial(open_study(study.id), sc.Trial(0.7, 0.6, 0.82, "A trial", "new"), "placebo")
        return model_file(study), said, model_file(with_trial)


def test_a_colleague_sees_what_the_author_saw(author):
    app = run(widget(show("studies").file_uploader, "Model file").upload("colon.survmodel", author[0]))
    assert app.title[0].value == "Patient"
    study = with_patient(list_studies()[0][0])
    assert {page: answer(visit(page)) for page in CONSULT} == author[1]
    for page in ("data", "missing", "train", "fusion", "features"):
        assert "holds no patients" in words(show(page)), page
    app = show("treatment")
    assert "Worked out at" in words(opened(app))
    fitted = recommending.own_fit(study := open_study(study.id)).result()
    desk = TreatmentDesk(study, fitted.recommender, fitted.drawn)
    assert patient_pdf(Desk(study), fitted, "New patient").startswith(b"%PDF")
    assert desk.handout(desk.title).startswith(b"%PDF")
    assert model_file(study) == author[0]


def test_loading_and_saving_again_loses_nothing(author, tmp_path):
    (path := tmp_path / "a.survmodel").write_bytes(author[2])
    sc.load_model(path).save(path)
    assert path.read_bytes() == author[2]
    with_patient(receive("a", author[2]))
    assert "published hazard ratio of 0.7" in words(visit("treatment"))


def test_a_colleague_tests_and_recalibrates_it_and_hands_it_on(author):
    theirs = export(seed=3).to_csv(index=False).encode()
    study = intake.confirm(add_hospital(receive("a", author[0]), "Zebediah.csv", theirs), HOSPITAL)
    (hospital := Hospital(study)).confirm()
    study = (matched := hospital.matched()).saved().save(elsewhere=True)
    assert "in 240 patients it had not seen" in answer(visit("validate"))
    study = run_recalibration(Trained.in_use(open_study(study.id)), matched.part, 1826.0, Job())
    data = model_file(study.save(model="recalibrated-received"))
    dossier = dossier_of(from_bytes(data, "b"))
    assert dossier.external.nearest(1826).patients == 240
    assert dossier.recommender.arms == ("drug", "placebo")
    assert b"Zebediah" not in data
    receive("b", data)
    assert "recalibrated to a second hospital" in words(visit("patient"))


@pytest.mark.parametrize("released", [False, True])
def test_a_bare_model_opens_as_far_as_it_can(released, tmp_path):
    shutil.unpack_archive(SAMPLES / "version-1.zip", tmp_path / "old")
    cohort = sc.read_cohort(export(), time="time_days", event="death", treatment="treatment")
    data = (tmp_path / "old/sample.survmodel").read_bytes() if released else to_bytes(sc.train(cohort, "cox"))
    study = with_patient(receive("a", data))
    app = visit("patient")
    assert "changing it does not show its effect" in words(app)
    assert answer(app).startswith("Of 100 patients like this")
    assert "came without its cohort's curves or any test" in words(app)
    assert "nan" not in words(app).lower().split()
    (page,) = pdf_pages(patient_pdf(Desk(study), recommending.own_fit(study).result(), "New patient"))
    assert "Of 100 patients like this" in page
    assert "no comparison of treatments" in answer(visit("treatment"))
    assert "holds no test" in answer(visit("validate"))


def test_a_damaged_file_makes_no_study(author):
    app = run(widget(show("studies").file_uploader, "Model file").upload("a.survmodel", author[0][:-9]))
    assert "is damaged" in words(app)
    assert list_studies() == ([], {})

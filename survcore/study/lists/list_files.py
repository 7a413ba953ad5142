"""The list of patients that was uploaded to a study, with its further tables and its scores."""

from dataclasses import dataclass
from pathlib import PureWindowsPath

from survcore.data.recipe import Question
from survcore.errors import InputError
from survcore.study import recommending
from survcore.study.cohort.allocation import randomised
from survcore.study.cohort.tables import Upload, Uploads, files_of, new_upload, uploads
from survcore.study.kept import Kept
from survcore.study.lists.list_reading import ListReader
from survcore.study.lists.list_scoring import Scored, Scorer
from survcore.study.patient.consulting import Desk
from survcore.study.study import Study
from survcore.work.monitor import Monitor

FILE, ABOUT, ITS_TABLES = "patient-list", "patient-list.about", "patient-list.tables"
SAVE_AGAIN = "Saving the list as an Excel workbook, with the column names in its first row, settles it."


@dataclass(frozen=True)
class About:
    file_name: str
    extrapolate: bool = False


def about(study: Study) -> About | None:
    return study.load(ABOUT, About) if ABOUT in study and FILE in study else None


def tables_of(study: Study) -> dict[str, Upload]:
    return {each.name: each for each in uploads(study, ITS_TABLES)}


def give_list(study: Study, file_name: str, content: bytes) -> Study:
    """It takes the place of an earlier list and its tables. One that cannot be read changes nothing."""
    _read(study, content, {})
    study = study.save({FILE: content})
    return study.save({ABOUT: About(PureWindowsPath(file_name).name), ITS_TABLES: Uploads()}, basis=[FILE])


def give_table(study: Study, name: str, file_name: str, content: bytes) -> Study:
    _read(study, study.path(FILE).read_bytes(), {name: content})
    upload, earlier = new_upload(name, file_name), tables_of(study)
    gone = {earlier[name].part: None} if name in earlier else {}
    listed = Uploads(tuple((earlier | {name: upload}).values()))
    return study.save({ITS_TABLES: listed, upload.part: content, **gone}, basis=[FILE])


def allow_extrapolation(study: Study, allowed: bool) -> Study:
    return study.save({ABOUT: About(study.load(ABOUT, About).file_name, allowed)}, basis=[FILE])


def remove_list(study: Study) -> Study:
    """Its tables and scores go with it."""
    return study.save({FILE: None})


def scores(desk: Desk) -> Kept[Scored]:
    """At the horizon on screen, with the Treatment page's smallest worthwhile benefit."""
    study, horizon, worthwhile = desk.study, desk.state.horizon, desk.study.choice("worthwhile", 0) / 100

    def make(monitor: Monitor) -> Scored:
        scorer = Scorer(study)
        tables = {name: path for name, path in files_of(study, ITS_TABLES).items() if name in scorer.tables}
        patients = scorer.read(study.path(FILE), tables, extrapolate=study.load(ABOUT, About).extrapolate)
        return scorer.score(patients, [horizon], worthwhile=worthwhile, monitor=monitor)

    trial = [recommending.TRIAL] * (recommending.TRIAL in study)
    basis = (ABOUT, ITS_TABLES, f"model.{desk.trained.name}", *trial)
    asked = horizon, worthwhile, bool(randomised(study))
    return Kept(study, "list-scores", Scored, basis, make, "Scoring the list", asked, monitored=True)


def _read(study: Study, content: bytes, tables: dict[str, bytes]) -> None:
    """The page has no settings for a list, so a question is answered by changing the file."""
    try:
        ListReader(study).read(content, tables)
    except Question as question:
        remedy = {"column": "", "id": 'Call its column "patient_id".'}.get(question.field, SAVE_AGAIN)
        raise InputError(f"{question.plain} {remedy}".strip()) from None

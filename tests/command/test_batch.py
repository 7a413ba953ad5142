import io
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.command import cohorts, main, scratch
from survcore.command.horizons import horizons
from survcore.command.parser import COMMANDS, parse
from survcore.store.model_file import dossier_of
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import Trained
from tests import studies
from tests.simulated import export

QUICK = "--members 5 --epochs 6 --folds 3"


def run(line):
    try:
        return main(shlex.split(line))
    except SystemExit as stop:
        return stop.code


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    export().to_csv(folder / "cohort.csv", index=False)
    assert run(f"train {folder}/cohort.csv --randomised {QUICK} -o {folder}") == 0
    return (folder / "cohort.survmodel").read_bytes()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model_file, home):
    """Afterwards nothing may be left in the temporary folder or among the user's studies."""
    for name in ("work", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setenv("SURVCORE_SIGN_IN", str(tmp_path / "no-such-file.toml"))
    export().to_csv("cohort.csv", index=False)
    export(300, seed=1).to_csv("other-hospital.csv", index=False)
    export(20, seed=2).drop(columns=["time_days", "death"]).to_csv("patients.csv", index=False)
    Path("colon.survmodel").write_bytes(model_file)
    yield tmp_path / "work"
    assert not list((tmp_path / "temporary").iterdir())
    assert not home.exists()
    assert os.environ["SURVCORE_HOME"] == str(home)


def test_train_gives_the_dashboards_model_and_scores(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("SURVCORE_HOME", str(tmp_path / "dashboard"))
        on_page = Trained.in_use(studies.trained())
        model, panel = on_page.model, Scoring.held_out(on_page).panel(1826.0).make()
    loaded = sc.load_model("colon.survmodel")
    pd.testing.assert_frame_equal(loaded.survival(export(), [1826]), model.survival(export(), [1826]))
    assert dossier_of(loaded).recommender.basis.randomised
    assert run("validate colon.survmodel --horizon 5y -o carried.csv") == 0
    assert run(f"validate cohort.csv --horizon 5 years {QUICK} -o again.csv") == 0
    for name in ("carried.csv", "again.csv"):
        assert pd.read_csv(name)["estimate"].tolist() == pytest.approx(panel.scores["estimate"].tolist())


def test_validate_reads_other_names_and_units_and_refuses_the_training_patients(capsys):
    theirs = export(300, seed=1)
    cohort = sc.read_cohort(theirs, time="time_days", event="death")
    expected = sc.validate(sc.load_model("colon.survmodel"), cohort, 1826).scores["estimate"]
    theirs["time_days"] /= 7
    theirs.rename(columns={"time_days": "os_weeks", "age": "age_at_dx", "stage": "STAGE"}).to_csv("a.csv", index=False)
    assert run("validate a.csv colon.survmodel") == 1
    assert '"age_at_dx" may be "age"' in capsys.readouterr().err
    assert run("validate a.csv colon.survmodel --column age=age_at_dx --horizon 1826 -o s.csv") == 0
    assert pd.read_csv("s.csv")["estimate"].tolist() == pytest.approx(expected.tolist(), abs=2e-3)
    assert run("validate colon.survmodel cohort.csv") == 1
    assert "trained on" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line", ["colon.survmodel p.csv --horizon 5y", "--at 1826 p.csv -m colon.survmodel", "p.csv --times 60 months bare"]
)
def test_predict_prints_the_models_own_figures_with_ids_as_typed(line, capsys):
    patients = pd.read_csv("patients.csv").assign(patient_id=[f"{number:03}" for number in range(20)])
    patients.to_csv("p.csv", index=False)
    Path("bare").write_bytes(Path("colon.survmodel").read_bytes())
    assert run(f"predict {line}") == 0
    scores = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"patient_id": str})
    assert scores["patient_id"].tolist() == patients["patient_id"].tolist()
    expected = sc.load_model("colon.survmodel").survival(patients, [1826])[1826]
    assert scores["survival_5_years"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("predict colon.survmodel patients.csv -o ../work/patients.csv", 1, "is an input"),
        ("inspect cohort.csv --save-recipe cohort.csv", 1, "is an input"),
        ("train cohort.csv -o nowhere/m.survmodel", 1, "cannot be written"),
        ("train cohort.csv -o patients.csv", 1, "Name a .survmodel file"),
        ("train cohort.csv -o m --report m", 1, "two outputs"),
        ("train cohort.csv --horizon 40y", 1, "longest horizon"),
        ("train cohort.csv --time days_alive", 1, "--time"),
        ("train absent.csv", 1, "no file"),
        ("predict colon.survmodel --template -o patients.csv", 1, "exists"),
        ("predict cohort.csv patients.csv", 1, "damaged"),
        ("predict colon.survmodel patients.csv --horizon 40y", 1, "no later than"),
        ("predict colon.survmodel patients.csv --table cohort.csv", 1, "no further tables"),
        ("report colon.survmodel patients.csv --patient P9", 1, "not in the column"),
        ("report colon.survmodel patients.csv", 1, "--patient"),
        ("report colon.survmodel --set age=720", 1, "Far outside"),
        ("report colon.survmodel --set aeg=72", 1, 'no column "aeg"'),
        ("report colon.survmodel --set age=72 treatment=aspirin", 1, "cannot say"),
        ("predict colon.survmodel", 2, "a list of patients"),
        ("predict colon.survmodel patients.csv --horizon soon", 2, "no horizon"),
        ("predict colon.survmodel patients.csv --horizon 1,826", 2, "one horizon or two"),
        ("train cohort.csv --model forest", 2, "cox"),
        ("validate colon.survmodel cohort.csv --seed 0", 2, "trained already"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training_and_changes_no_file(
    line, code, words, folder, capsys, monkeypatch
):
    monkeypatch.setattr(cohorts, "run_training", None)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(line) == code
    (said,) = (each for each in capsys.readouterr().err.splitlines() if not each.startswith(("Note:", "Warning:")))
    assert words in said
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_command_leaves_the_earlier_file(stop, code, model_file, monkeypatch):
    monkeypatch.setattr(cohorts, "run_training", lambda *_: signal.raise_signal(stop))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run("train cohort.csv -o colon.survmodel") == code
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert Path("colon.survmodel").read_bytes() == model_file


def test_a_killed_commands_folder_is_removed_and_a_running_ones_is_not(monkeypatch):
    monkeypatch.setattr(scratch, "JUST_MADE", -1)
    with scratch.scratch_home():
        running, killed = Path(os.environ["SURVCORE_HOME"]), Path(tempfile.mkdtemp(prefix=scratch.PREFIX))
        (killed / scratch.LOCK).touch()
        assert run("predict colon.survmodel --template") == 0
        assert (running.exists(), killed.exists()) == (True, False)


def test_a_model_saved_from_python_scores_every_patient(capsys):
    model = sc.train(sc.read_cohort("cohort.csv", time="time_days", event="death", treatment="treatment"), "cox")
    model.save("bare.survmodel")
    assert run("predict bare.survmodel patients.csv --horizon 1826") == 0
    scores, patients = pd.read_csv(io.StringIO(capsys.readouterr().out)), pd.read_csv("patients.csv")
    expected = sc.load_model("bare.survmodel").survival(patients, [1826])[1826]
    assert scores["survival_5_years"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert scores["note"].str.contains("no recommender").all()


def test_a_bar_is_drawn_only_on_a_terminal(capsys, monkeypatch):
    for terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda terminal=terminal: terminal)
        assert run("predict colon.survmodel patients.csv -o s.csv") == 0
        assert ("% |" in capsys.readouterr().err) == terminal


def test_horizons_are_converted():
    assert [each.in_unit("days") for each in horizons("365,2y 5 Years 18m 12w")] == [365, 730, 1826, 548, 84]
    assert [each.in_unit("months") for each in horizons("5y, 0.5yr, 1461d")] == pytest.approx([60, 6, 48])
    with pytest.raises(sc.InputError, match="--unit"):
        horizons("5y")[0].in_unit(None)


def test_help_loads_no_heavy_library_and_its_examples_can_be_typed():
    script = "import sys; sys.modules.update(torch=None, pandas=None); from survcore.command import main; main()"
    shown = subprocess.run([sys.executable, "-c", script, "report", "--help"], capture_output=True, check=True)
    assert b"examples:" in shown.stdout
    for name, (*_, examples) in COMMANDS.items():
        assert [parse([name, *shlex.split(each.partition(">")[0])]).command for each in examples] == [name] * len(
            examples
        )


def test_the_manuals_examples_run():
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 12)).round(2)).add_prefix("GENE")
    genes.set_index(export()["patient_id"]).to_csv("expression.csv")
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    lines = re.findall(r"^survcore (.+)", "".join(re.findall("```sh(.*?)```", manual, re.DOTALL)), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        trains = re.match(r"(train|validate) cohort", line)
        assert run(f"{line} {'--members 5 --epochs 2 --folds 2' if trains else ''}") == 0, line
        for name in re.findall(r"(?:-o|--report|--predictions) (\S+)", line):
            assert Path(name).read_bytes().startswith({".pdf": b"%PDF", ".xlsx": b"PK"}.get(Path(name).suffix, b""))

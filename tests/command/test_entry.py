import socket
import subprocess
import sys

import pytest

from survcore.command import main
from tests.simulated import export


@pytest.fixture
def file(tmp_path):
    export().to_csv(tmp_path / "trial.csv", index=False)
    return str(tmp_path / "trial.csv")


def test_inspect_saves_a_recipe_that_replays_on_a_later_export(file, tmp_path, capsys):
    recipe = str(tmp_path / "recipe.json")
    assert main(["inspect", file, "--exclude", "stage", "--save-recipe", recipe]) == 0
    assert "Of 240 patients" in capsys.readouterr().out
    export(300).to_csv(file, index=False)
    assert main(["inspect", file, "--recipe", recipe]) == 0
    printed = capsys.readouterr().out
    assert "Of 300 patients" in printed
    assert "stage: category, kept out" in printed


def test_a_question_names_the_option_that_settles_it(file, capsys):
    export().rename(columns={"death": "censor"}).to_csv(file, index=False)
    assert main(["inspect", file]) == 1
    assert "--event-value" in capsys.readouterr().err
    assert main(["inspect", file, "--event-value", "1"]) == 0


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", port := str(taken.getsockname()[1])]) == 1
    assert f"Port {port} is in use" in capsys.readouterr().err


def test_the_engine_runs_without_the_libraries_of_the_dashboard():
    script = """
import sys
sys.modules.update(dict.fromkeys(["streamlit", "plotly", "lifelines", "shap", "matplotlib", "typst", "pyarrow"]))
import survcore as sc
from tests.simulated import export
cohort = sc.read_cohort(export(), time="time_days", event="death")
assert "torch" not in sys.modules
print(sc.validate(sc.train(cohort, epochs=2), cohort, horizon=1826).scores.loc["harrell_c", "estimate"])
"""
    assert float(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) > 0.6

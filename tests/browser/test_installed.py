import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import Tab, serving
from tests.browser.journeys import pdf_pages, upload_and_train
from tests.simulated import export

ROOT = Path(__file__).resolve().parents[2]

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")]


def test_a_wheel_built_from_the_git_url_does_the_main_job_from_any_folder(browser, tmp_path, home):
    def call(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path).stdout

    pip, environment = (sys.executable, "-m", "pip"), tmp_path / "environment"
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", f"git+{ROOT.as_uri()}")
    venv.create(environment)
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python, survcore = (Path(paths["scripts"]) / name for name in ("python", "survcore"))
    call(*pip, "--python", python, "install", "--no-deps", "--no-compile", "--no-index", next(tmp_path.glob("*.whl")))
    # It borrows this environment's libraries, but not its link to the checkout.
    (Path(paths["purelib"]) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(environment) in call(python, "-c", "from survcore.locations import ASSETS; print(ASSETS)")

    export().to_csv(tmp_path / "trial.csv", index=False)
    with serving(home, (survcore, "--no-browser", "--port")) as address:
        tab = Tab(browser, address)
        tab.visit()
        upload_and_train(tab, tmp_path / "trial.csv")
        tab.go("Patient")
        expect(tab.answer).to_contain_text("alive at 5 years")
        assert tab.answer.inner_text() in pdf_pages(tab.download("Download PDF"))[0]
        tab.page.context.close()

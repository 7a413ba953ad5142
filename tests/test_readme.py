import re
import shutil
from pathlib import Path

import pytest

import survcore as sc
from tests.public_data import public

ROOT = Path(__file__).resolve().parents[1]


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    shutil.copy(public("cohorts/colon.csv"), tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], {})
    assert re.search(r"harrell_c +0\.6[5-8]", capsys.readouterr().out)
    assert sc.load_model("colon.survmodel").kind == "blend"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_links_every_page():
    linked = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(linked) == sorted(page.name for page in ROOT.glob("docs/*.md"))

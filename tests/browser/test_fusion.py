from playwright.sync_api import expect

from survcore.figures.fusion import verdict
from survcore.study.fusing import fusion_of
from survcore.study.simulated_demo import simulated_tables
from survcore.study.study import open_study
from tests.browser.journeys import pdf_pages
from tests.studies import confirmed


def test_three_tables_become_a_fused_model_and_a_patients_report(tab, tmp_path):
    tables = simulated_tables()
    study = confirmed(tables["clinical"][:160].drop(columns="Treatment"), id="Patient")
    tables["genes"].set_index("Patient").iloc[:, :30].T.to_csv(tmp_path / "genes.csv")
    tables["scans"].to_csv(tmp_path / "scans.csv", index=False)
    tab.visit("/fusion")
    tab.upload([tmp_path / "genes.csv", tmp_path / "scans.csv"])
    expect(tab.answer).to_contain_text("are in both tables")
    tab.click("Fuse")
    expect(tab.page.get_by_text("How much each table counts")).to_be_visible()
    fusion = fusion_of(open_study(study.id))
    assert list(fusion.model.weights.index) == ["clinical", "genes", "scans"]
    expect(tab.answer).to_have_text(verdict(fusion.comparison))
    tab.click("Go to Patient")
    expect(tab.answer).to_contain_text("Of 100 patients like this")
    with_genes = tab.answer.inner_text()
    tab.page.get_by_text("Use genes").click()
    expect(tab.answer).not_to_have_text(with_genes)
    tab.settle()
    (report,) = pdf_pages(tab.download("Download PDF"))
    assert tab.answer.inner_text() in report
    assert 'without "genes"' in report

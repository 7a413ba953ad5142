from playwright.sync_api import expect

from survcore.study.simulated_demo import simulated_tables
from tests.browser.journeys import pdf_pages
from tests.studies import confirmed


def test_three_tables_become_a_fused_model_and_a_patients_report(tab, tmp_path):
    tables = simulated_tables()
    confirmed(tables["clinical"][:200].drop(columns="Treatment"), id="Patient")
    tables["genes"].set_index("Patient").iloc[:, :30].T.to_csv(tmp_path / "genes.csv")
    tables["scans"].to_csv(tmp_path / "scans.csv", index=False)
    tab.visit("/fusion")
    tab.upload([tmp_path / "genes.csv", tmp_path / "scans.csv"])
    expect(tab.answer).to_contain_text("are in both tables")
    tab.click("Fuse")
    expect(tab.answer).to_contain_text('"genes" adds to the clinical data')
    tab.click("Go to Patient")
    expect(tab.answer).to_contain_text("Of 100 patients like this")
    with_genes = tab.answer.inner_text()
    tab.page.get_by_text("Use genes").click()
    expect(tab.answer).not_to_have_text(with_genes)
    tab.settle()
    (report,) = pdf_pages(tab.download("Download PDF"))
    assert tab.answer.inner_text() in report
    assert 'without "genes"' in report

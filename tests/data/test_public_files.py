"""Real exports and the awkward files, against the answers listed beside them."""

import json

import pytest

import survcore as sc
from survcore.data.baseline import LATER
from survcore.data.build import build_cohort
from survcore.data.propose import propose
from survcore.data.table import read_table
from tests.data.samples import said
from tests.public_data import FOLDER, public

LISTED = FOLDER / "messy" / "expected.json"
MESSY = json.loads(LISTED.read_text(encoding="utf-8")) if LISTED.exists() else []
NSCLC = "NSCLCR01Radiogenomic_DATA_LABELS_2018-05-22_1500-shifted.csv"
EXPORTS = {
    "cbioportal_paad_data_clinical_patient.txt": (185, 100, 19.94, "DFS_STATUS DFS_MONTHS PATIENT_DEATH_REASON", "AGE"),
    "cbioportal_metabric_data_clinical_patient.txt": (1980, 1143, 155.73, "VITAL_STATUS", "NPI"),
    "nationwidechildrens.org_clinical_patient_luad.txt": (503, 123, 1288, "tumor_status patient_id", "gender"),
    NSCLC: (211, 63, None, "Recurrence", "Histology"),
    "TCGA-CDR-SupplementalTableS1.xlsx": (11094, 3592, 2421, "vital_status DSS PFI.time death_days_to", "type"),
    "whas500.sav": (500, 215, 1627, "dstat los fdate", "sho"),
    "whas500.sas7bdat": (500, 215, 1627, "DSTAT LOS", "SHO"),
    "anderson.dta": (42, 30, 12, "", "logwbc"),
    "support2_full.csv": (9105, 6201, 233, "hospdead slos sfdm2 dnrday charges sno", "aps"),
}
# The columns that date from after baseline: those that clearly do, and those that may.
AFTER_BASELINE = {
    "cbioportal_paad_data_clinical_patient.txt": (
        ["RADIATION_TREATMENT_ADJUVANT", "TARGETED_MOLECULAR_THERAPY"],
        ["DIABETES_DIAGNOSIS_DAYS_TO"],
    ),
    "cbioportal_metabric_data_clinical_patient.txt": ([], ["CHEMOTHERAPY", "HORMONE_THERAPY", "RADIO_THERAPY"]),
    "nationwidechildrens.org_clinical_patient_luad.txt": (
        ["radiation_treatment_adjuvant", "targeted_molecular_therapy"],
        ["karnofsky_score", "ecog_score", "performance_status_timing"],
    ),
    NSCLC: (["Days between CT and surgery"], ["Chemotherapy", "Radiation"]),
    "support2_full.csv": ([], []),
}


def figures(cohort):
    return {"patients": len(cohort), "events": cohort.events, "median_survival": sc.kaplan_meier(cohort).median}


def read_case(case, **more):
    choices = {
        key: case[key] for key in ("time", "start", "end", "event", "event_value", "id", "censored") if key in case
    }
    return sc.read_cohort(public(f"messy/{case['file']}"), **choices, **more)


@pytest.mark.parametrize("case", MESSY, ids=lambda case: case["file"])
def test_messy_file(case):
    if case["outcome"] == "refuse":
        with pytest.raises(sc.InputError) as refusal:
            read_case(case)
        message = str(refusal.value)
    else:
        cohort = read_case(case)
        message = said(cohort)
        assert figures(cohort).items() <= case.items()
        assert cohort.features.isna().sum().sum() == case.get("missing_cells", cohort.features.isna().sum().sum())
    assert all(word in message for word in case.get("must_mention", []))
    for key, day_first in (("if_day_first", True), ("if_month_first", False)):
        if key in case:
            assert figures(read_case(case, day_first=day_first)) == case[key]


@pytest.mark.parametrize("name", EXPORTS)
def test_export_needs_only_the_proposal(name):
    patients, events, median, leaks, honest = EXPORTS[name]
    table = read_table(public(f"exports/{name}"))
    build = build_cohort(table, propose(table))
    cohort = build.cohort
    assert tuple(figures(cohort).values()) == (patients, events, pytest.approx(median, abs=0.005))
    assert set(leaks.split()) <= set(cohort.kept_out)
    assert honest in cohort.features
    warned = " ".join(notice.text for notice in cohort.notices if notice.warning and "immortal" in notice.text)
    later = [use.name for use in build.columns if use.reason == LATER]
    assert (later, [each for each in cohort.features if f'"{each}"' in warned]) == AFTER_BASELINE.get(name, ([], []))


def test_genes_in_rows_match_their_patients():
    genes, clinical = (read_table(public(f"exports/{name}")) for name in ("nsclc_expression_genes_in_rows.csv", NSCLC))
    assert (len(genes), len(genes.columns)) == (130, 1001)
    assert set(genes.columns["id"].spellings) <= set(clinical.columns["Case ID"].spellings)


@pytest.mark.parametrize(
    ("name", "time", "event", "kept_out"),
    [
        *((f"deepsurv/{name}.csv", "time", "event", "split") for name in ("gaussian", "gbsg", "linear", "metabric")),
        *((f"deepsurv/{name}.csv", "time", "event", "split") for name in ("support", "treatment", "whas")),
        ("cohorts/colon.csv", "time_days", "death", "patient_id"),
        ("cohorts/actg175.csv", "time_days", "event", "patient_id"),
        ("cohorts/rotterdam.csv", "rfs_days", "rfs_event", "patient_id"),
        ("cohorts/gbsg.csv", "rfs_days", "rfs_event", "patient_id"),
        ("cohorts/pbc.csv", "time_days", "status", "patient_id"),
        ("cohorts/mgus2.csv", "first_event_months", "first_event", "patient_id os_months death"),
        ("cohorts/prostate_seer_simulated.csv", "time_months", "status", ""),
        ("cohorts/seer_breast.csv", "survival_months", "status", "grade"),
        ("cohorts/support2.csv.gz", "time_days", "death", "patient_id"),
        ("cohorts/physionet2012_icu.csv.gz", "hospital_days", "hospital_death", "patient_id"),
        ("cohorts/heart_failure.csv", "time_days", "death", ""),
        ("multimodal/metabric/clinical.csv", "os_months", "death", "patient_id cause oncotree_code"),
        (
            "multimodal/nsclc_radiogenomics/clinical.csv",
            "os_days",
            "death",
            "patient_id adjuvant_treatment chemotherapy",
        ),
        ("multimodal/tcga_luad/clinical.csv", "os_days", "death", "patient_id"),
    ],
)
def test_honest_predictors_stay_untouched(name, time, event, kept_out):
    """`grade`, `oncotree_code` and `chemotherapy` are exact copies of other columns in their files."""
    competing = {"pbc": "dead", "mgus2": "death", "prostate_seer_simulated": "prostate cancer death"}
    event_value = competing.get(public(name).stem)
    censored = "censored" if event_value else None
    cohort = sc.read_cohort(public(name), time=time, event=event, event_value=event_value, censored=censored)
    assert set(cohort.kept_out) == set(kept_out.split())
    assert len(cohort) == len(read_table(public(name)))
    assert "code for missing" not in said(cohort)

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.data.modalities.join import join_patients
from tests.public_data import public

N = 60
PLAIN = [f"P-{number:03}" for number in range(1, N + 1)]
TCGA = [f"TCGA-05-{4000 + number}" for number in range(N)]
GENES = ["TP53", "EGFR", "EFS", "TTR", "NHS", "HLA-A"]
VALUES = np.random.default_rng(0).normal(size=(N, len(GENES))).round(3)


def clinical(ids=PLAIN):
    random = np.random.default_rng(1)
    outcome = {"time_days": random.integers(20, 2000, N), "death": random.integers(0, 2, N)}
    return pd.DataFrame({"patient_id": ids, "age": random.integers(40, 80, N), **outcome})


def read(table, ids=PLAIN, **more):
    return sc.read_cohort(clinical(ids), "time_days", "death", id="patient_id", modalities={"genes": table, **more})


def joined(table, ids=PLAIN):
    cohort = read(table, ids)
    return cohort.features[list(cohort.modalities["genes"])].rename(columns=lambda name: name.removeprefix("genes:"))


def matrix(ids=PLAIN):
    return pd.DataFrame(VALUES, ids, GENES)[::-1]


def csv(table, **options):
    return table.to_csv(**options).encode()


def cbioportal(table):
    turned = table.T.rename_axis("Hugo_Symbol").reset_index()
    turned.insert(1, "Entrez_Gene_Id", range(1, len(turned) + 1))
    return csv(turned, sep="\t", index=False)


LAYOUTS = {
    "index": lambda table: table,
    "index, turned": lambda table: table.T,
    "last column": lambda table: table.assign(Sample=table.index).reset_index(drop=True),
    "blank heading": csv,
    "blank heading, turned": lambda table: csv(table.T),
    "R's short header": lambda table: csv(table.T, sep="\t", index_label=False),
    "R's row numbers": lambda table: csv(table.rename_axis("patient_id").reset_index()),
    "decimal commas": lambda table: csv(table.T, sep=";", decimal=","),
    "cBioPortal": cbioportal,
    "long": lambda table: table.rename_axis(index="sample", columns="gene").stack().rename("tpm").reset_index(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ids", [PLAIN, [str(number) for number in range(101, 101 + N)]], ids=["text", "numbers"])
def test_every_layout_gives_each_patient_their_own_values(layout, ids):
    found = joined(LAYOUTS[layout](matrix(ids)), ids)
    assert sorted(found) == sorted(GENES)
    np.testing.assert_allclose(found[GENES], VALUES)


@pytest.mark.parametrize(
    ("ids", "written"),
    [
        (PLAIN, lambda each: each.replace("-", ".").lower()),
        (PLAIN, lambda each: f"{each}_T1"),
        ([each[2:] for each in PLAIN], lambda each: f"X{each}"),
        ([each[2:] for each in PLAIN], lambda each: str(int(each))),
        (TCGA, lambda each: f"{each}-01A-11R-1107-07"),
        (TCGA, lambda each: f"{each}-01".replace("-", ".")),
    ],
)
def test_ids_match_as_r_excel_and_laboratories_rewrite_them(ids, written):
    np.testing.assert_allclose(joined(cbioportal(matrix(list(map(written, ids)))), ids), VALUES)


def test_patients_with_alike_ids_are_never_given_each_others_values():
    ids = ["A-1", "a.01", *PLAIN[2:]]
    found = joined(matrix(["a.01", "A_1", *PLAIN[2:]]), ids)
    assert found.loc["A-1"].isna().all()
    np.testing.assert_allclose(found.loc["a.01"], VALUES[0])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("with_patient_column", [False, True])
def test_normal_tissue_is_never_tumour_and_several_samples_follow_the_rule(order, with_patient_column):
    samples = {"4000-11A": 9, "4000-01A": 1, "4001-11A": 9, "4002-06A": 9, "4002-01B": 8, "4002-01A": 2}
    samples |= {"4003-06A": 3, "4004-01A-11R": 3, "4004-01A-21R": 5, "4005-02A": 9, "4006-10A": 9}
    table = pd.DataFrame({"sample": [f"TCGA-05-{each}" for each in samples], "TP53": samples.values()})[::order]
    table = table.assign(patient_id=table["sample"].str[:12]) if with_patient_column else table
    cohort = read(table, TCGA)
    np.testing.assert_array_equal(cohort.features["genes:TP53"][:7], [1, np.nan, 2, 3, 4, np.nan, np.nan])
    said = " ".join(map(str, cohort.notices))
    assert "Left out 4 samples of normal tissue" in said
    assert "several samples for 2 patients" in said


@pytest.mark.parametrize(
    "tissue",
    [
        {"sample_type": ["Solid Tissue Normal", "Primary Tumor", "Solid Tissue Normal"]},
        {"group": ["Normal", "Tumor", "Normal"]},
        {"sample_type": [11, 1, 11]},
        {"sample_id": ["P-001-N", "P-001-T", "P-002-N"]},
        {"sample_id": ["S7_normal", "S8_tumour", "S9_normal"]},
    ],
)
def test_a_column_may_tell_the_tissue(tissue):
    found = joined(pd.DataFrame({"patient_id": ["P-001", "P-001", "P-002"], **tissue, "TP53": [9.5, 1.5, 9.5]}))
    assert found.dropna().to_dict() == {"TP53": {"P-001": 1.5}}


def test_the_overlap_is_reported_and_patients_without_a_table_are_kept():
    cohort = read(matrix().iloc[:40].rename({PLAIN[-1]: "Q-9"}), copies=matrix())
    assert len(cohort) == N
    assert cohort.modalities == {name: tuple(f"{name}:{gene}" for gene in GENES) for name in ("genes", "copies")}
    assert cohort.features["genes:TP53"].notna().sum() == 39
    said = " ".join(map(str, cohort.notices))
    assert "6 features for 39 of the 60 patients" in said
    assert "No patient matches 1 ID in it: Q-9" in said


def test_repeated_and_blank_gene_names_are_all_kept():
    table = matrix().set_axis(["TP53", "TP53", "", "TTR", "NHS", "EFS"], axis=1)
    found = joined(cbioportal(table))
    assert list(found) == ["TP53", "TP53 (2)", "3", "TTR", "NHS", "EFS"]
    np.testing.assert_allclose(found, VALUES)


def test_remarks_are_no_measurements_and_unread_numbers_are_named():
    assert list(joined(matrix().assign(Remarks="checked"))) == GENES
    cohort = read(csv(matrix().T.assign(Remarks="checked")))
    assert "checked" not in " ".join(map(str, cohort.notices))
    with pytest.raises(sc.InputError, match=r'"TP53" was not read as numbers, since it has cells such as "\('):
        read(csv(matrix().map(lambda value: f"({-value})" if value < 0 else value)))


MAF = """#version 2.4
Hugo_Symbol	Entrez_Gene_Id	Chrom	Start	Variant_Classification	Tumor_Sample_Barcode	Matched_Norm_Sample_Barcode
TP53	7157	17	7577120	Missense_Mutation	TCGA-05-4000-01A	TCGA-05-4000-10A
TP53	7157	17	7577121	Nonsense_Mutation	TCGA-05-4000-01A	TCGA-05-4000-10A
KRAS	3845	12	2539828	Missense_Mutation	TCGA-05-4001-01A	TCGA-05-4001-11A
TP53	7157	17	7577125	Silent	TCGA-05-4001-01A	TCGA-05-4001-11A
ATRX	546	X	7677125	3'UTR	TCGA-05-4002-01A	TCGA-05-4002-10A
"""


@pytest.mark.parametrize("sequenced", [0, 200])
def test_a_list_of_mutations_becomes_a_matrix(sequenced):
    found = joined(f"#sequenced_samples: {' '.join(TCGA * sequenced)}\n{MAF}".encode(), TCGA).dropna()
    assert found.to_dict("list") == {"ATRX": [0, 0, 0], "KRAS": [0, 1, 0], "TP53": [1, 0, 0]}
    assert list(found.index) == TCGA[:3]


def test_a_category_becomes_a_column_for_each_level():
    kinds = np.resize(["Basal", "LumA", "LumB"], N)
    fate = np.where(clinical()["death"], "Died of disease", "Living")
    cohort = read(pd.DataFrame({"subtype": kinds, "project": "BRCA", "x": fate}, PLAIN))
    assert cohort.modalities["genes"] == ("genes:subtype=Basal", "genes:subtype=LumA", "genes:subtype=LumB")
    np.testing.assert_array_equal(cohort.features.filter(like="genes:")[:3], np.eye(3))
    new = pd.DataFrame({"subtype": ["LumB", "Her2"]}, PLAIN[:2])
    rows, (match,) = join_patients(clinical().set_index("patient_id")[:2], {"genes": new}, cohort.modalities)
    np.testing.assert_array_equal(rows.filter(like="genes:"), [[0, 0, 1], [np.nan] * 3])
    assert "training never saw for 1 patient" in match.notices[-1].text


def test_bookkeeping_is_no_feature():
    assert list(joined(matrix().assign(DIAGNOSTICS_VOXELNUM=np.arange(N)))) == GENES
    assert list(joined(matrix().assign(__no_feature=1.0, N_ambiguous=2.0).T)) == GENES


def test_calls_in_words_become_0_and_1():
    calls = {"BRAF": ["V600E", "WT", "NA"], "KRAS": ["0", "G12D", "0"], "MET": ["yes", "no", "no"], "note": list("abc")}
    found = joined(csv(pd.DataFrame(calls, PLAIN[:3])))[:3]
    np.testing.assert_array_equal(found, [[1, 0, 1], [0, 1, 0], [np.nan, 0, 0]])


@pytest.mark.parametrize(
    ("ids", "path"),
    [
        (PLAIN, "/data/2024/{}/ct_1.nii.gz"),
        (PLAIN, r"D:\scans\{}_image.nrrd"),
        ([str(number) for number in range(1, N + 1)], "/data/12/case_{}_T1.nii"),
        (TCGA, "scans/{}/ct.nii"),
    ],
)
def test_pyradiomics_is_matched_by_its_paths_without_its_diagnostics(ids, path):
    paths = [path.format(each) for each in ids]
    table = pd.DataFrame({"Image": paths, "Mask": [each + ".mask.nii" for each in paths], "Label": 1})
    table["diagnostics_Versions_PyRadiomics"], table["diagnostics_Mask-original_VoxelNum"] = "v3.0.1", range(N)
    table["diagnostics_Image-original_Spacing"] = "(0.7, 0.7, 1.0)"
    table["original_shape_Sphericity"], table["wavelet-LLH_glcm_Id"] = VALUES[:, 0], VALUES[:, 1]
    found = joined(csv(table[::-1], index=False), ids)
    assert list(found) == ["original_shape_Sphericity", "wavelet-LLH_glcm_Id"]
    np.testing.assert_allclose(found, VALUES[:, :2])


@pytest.mark.parametrize("turned", [False, True])
def test_outcomes_repeated_in_a_table_stay_out(turned):
    time, death = clinical()["time_days"].to_numpy(), clinical()["death"].to_numpy()
    leaks = {"time_days": time, "death": death, "y": 2 - death, "t2": time / 30.44, "logged": np.log(time)}
    leaks |= {"PFI.time": VALUES[:, 0] ** 2, "when": np.where(death, VALUES[:, 1], np.nan)}
    table = matrix()[::-1].assign(**leaks)
    assert list(joined(csv(table.T if turned else table))) == GENES


NUMBERS = [str(number) for number in range(1, N + 1)]


@pytest.mark.parametrize(
    ("table", "ids", "cause"),
    [
        (matrix(TCGA), PLAIN, 'None of its IDs matches.*"P-001".*"TCGA-05-4059"'),
        (matrix([f"{each}-11A" for each in TCGA]), TCGA, "normal tissue"),
        (pd.DataFrame(np.eye(N), PLAIN, PLAIN), PLAIN, "its rows or its columns"),
        (csv(pd.DataFrame(VALUES, columns=GENES)), NUMBERS, "only counts the rows"),
        (matrix().assign(first=PLAIN, second=PLAIN[::-1]).reset_index(drop=True), PLAIN, "disagree"),
        (pd.DataFrame({"ID": PLAIN * 20, "chrom": 1, "seg.mean": 0.5}), PLAIN, "20 rows for each patient"),
        (clinical()[["patient_id", "death"]], PLAIN, "other than their outcome"),
        (b"patient_id,TP53\n", PLAIN, "no rows"),
        ("absent.csv", PLAIN, "no file"),
    ],
    ids=range(9),
)
def test_a_table_that_cannot_be_joined_is_refused_with_the_cause(table, ids, cause):
    with pytest.raises(sc.InputError, match=f'The table "genes".*{cause}'):
        read(table, ids)


def test_tables_need_an_id_and_a_name_of_their_own():
    with pytest.raises(sc.InputError, match="`id=`"):
        sc.read_cohort(clinical(), "time_days", "death", modalities={"genes": matrix()})
    with pytest.raises(sc.InputError, match="cannot be the name"):
        read(matrix(), Clinical=matrix())


def test_new_patients_get_the_columns_that_the_model_reads():
    reads = {"genes": ("genes:HLA-A", "genes:TP53", "genes:MYC"), "maf": ("maf:TP53", "maf:MYC"), "ct": ("ct:size",)}
    patients = clinical(TCGA).set_index("patient_id")[:4]
    tables = {"genes": matrix(TCGA).rename(columns={"HLA-A": "HLA.A"}), "maf": MAF.encode()}
    found, (genes, maf) = join_patients(patients, tables, reads)
    np.testing.assert_allclose(found[["genes:HLA-A", "genes:TP53"]], VALUES[:4, [5, 0]])
    np.testing.assert_array_equal(found[list(reads["maf"])], [[1, 0], [0, 0], [0, 0], [np.nan, np.nan]])
    assert found[["genes:MYC", "ct:size"]].isna().all(axis=None)
    assert maf.has.tolist() == [True, True, True, False]
    assert "lacks 1 of the 3" in next(notice.text for notice in genes.notices if notice.warning)
    with pytest.raises(sc.InputError, match="lacks 1 of the 1"):
        join_patients(patients, {"ct": matrix(TCGA)}, reads)


def test_a_real_matrix_with_genes_in_rows_joins_a_real_export():
    export = public("exports/NSCLCR01Radiogenomic_DATA_LABELS_2018-05-22_1500-shifted.csv")
    genes = public("exports/nsclc_expression_genes_in_rows.csv")
    outcome = {"start": "CT Date", "end": "Date of Last Known Alive", "event": "Survival Status"}
    cohort = sc.read_cohort(export, **outcome, id="Case ID", modalities={"genes": genes})
    expected = pd.read_csv(genes, index_col=0).T.add_prefix("genes:").reindex(cohort.features.index)
    assert len(cohort) == 211
    pd.testing.assert_frame_equal(cohort.features[list(cohort.modalities["genes"])], expected)

import pandas as pd

from survcore.data.display_names import column_labels, distinct_labels
from survcore.data.recipe import Recipe
from survcore.data.table import read_table

IN_WORDS = {
    "DIABETES_DIAGNOSIS_DAYS_TO": "Days to diabetes diagnosis",
    "DIABETES_DIAGNOSIS_INDICATOR": "Diabetes diagnosis",
    "HISTORY_CHRONIC_PANCREATITIS_DAYS_TO": "Days to chronic pancreatitis",
    "HISTORY_NEOADJUVANT_TRTYN": "History of neoadjuvant treatment",
    "RADIATION_TREATMENT_ADJUVANT": "Adjuvant radiation treatment",
    "LYMPH_NODES_EXAMINED_HE_COUNT": "Positive lymph nodes by H&E",
    "AJCC_NODES_PATHOLOGIC_PN": "AJCC nodes pathologic pN",
    "CLIN_M_STAGE": "Clinical M stage",
    "ICD_O_3_HISTOLOGY": "ICD-O-3 histology",
    "PRIMARY_TUMOR_OTHER": "Primary tumor (other)",
}


def test_codes_whose_display_names_are_definitions_are_put_into_words():
    rows = (["#A definition, far too long to be the name of anything"] * len(IN_WORDS), IN_WORDS, *[["1"] * 10] * 3)
    table = read_table("\n".join(map("\t".join, rows)).encode(), Recipe(separator="\t"))
    assert column_labels(table, Recipe()) == IN_WORDS


def test_columns_that_would_look_alike_are_chosen_by_their_names():
    table = read_table(pd.DataFrame([range(5)], columns=list("abcde")))
    recipe = Recipe(labels={"a": "Size", "b": "Size", "c": "d", "e": "Age"})
    assert distinct_labels(table, recipe) == {"a": "a", "b": "b", "c": "c", "d": "d", "e": "Age"}

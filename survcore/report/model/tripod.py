"""The items of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), in our own words, and where each is answered."""

from collections.abc import Collection, Iterator

from survcore.report.model.blocks import Block, paragraph, section
from survcore.report.model.findings import Findings

# The item, its subject, the sections that bear on it, and what is still the authors' when one of those is there.
ITEMS = (
    ("1", "Title", "", ""),
    ("2", "Abstract", "", ""),
    ("3a", "Clinical context, and existing models", "", ""),
    ("3b", "Who the model is for, and who will use it", "", ""),
    ("3c", "Known inequalities in health", "", ""),
    ("4", "Objectives", "", ""),
    ("5a", "Where the data came from", "", ""),
    ("5b", "Dates of recruitment and follow-up", "", ""),
    ("6a", "Setting and centres", "", ""),
    ("6b", "Eligibility", "characteristics definitions", "How patients came to be in the file"),
    ("6c", "Treatments, and how they were handled", "treatment", "What each treatment was"),
    ("7", "Preparing and checking the data", "characteristics", "Whatever was done before the export"),
    ("8a", "Outcome and horizon", "definitions", "How it was ascertained, and why this horizon"),
    ("8b", "Who assessed the outcome", "", ""),
    ("8c", "Blinding of the outcome's assessment", "", ""),
    ("9a", "Choice of candidate predictors", "definitions", "Why these columns were collected"),
    ("9b", "Definitions of the predictors", "definitions", "How and when each was measured"),
    ("9c", "Who assessed the predictors", "", ""),
    ("10", "Study size", "size", "How the size came about, for each cohort"),
    ("11", "Missing data", "missing filling", "Why values are missing"),
    ("12a", "Use and division of the data", "testing", ""),
    ("12b", "Form of the predictors", "definitions model", ""),
    ("12c", "Type of model, building and internal validation", "model testing", "Any analyses tried before this one"),
    ("12d", "Methods for differences between centres", "", ""),
    ("12e", "Measures of performance", "testing", ""),
    ("12f", "Methods of updating", "retested", ""),
    ("12g", "How predictions were worked out for testing", "testing", ""),
    ("13", "Class imbalance", "model", ""),
    ("14", "Fairness", "", ""),
    ("15", "What the model gives", "model", "Any threshold for acting"),
    ("16", "Differences between training and testing data", "mix", "Differences in setting and definitions"),
    ("17", "Ethical approval and consent", "", ""),
    ("18a", "Funding", "", ""),
    ("18b", "Conflicts of interest", "", ""),
    ("18c", "Protocol", "", ""),
    ("18d", "Registration", "", ""),
    ("18e", "Availability of the data", "", ""),
    ("18f", "Availability of the code", "software", "Where the recipe and the software can be had"),
    ("19", "Involvement of patients and the public", "", ""),
    ("20a", "Flow of patients, events and follow-up", "patients", ""),
    ("20b", "Characteristics of the patients", "characteristics missing", "Key dates, and demographic differences"),
    ("20c", "Testing patients beside training patients", "mix", ""),
    ("21", "Patients and events in each analysis", "patients own external", ""),
    ("22", "The full model", "equation software", "Where the model file can be had, and on what terms"),
    ("23a", "Performance, with intervals", "own external", "Key subgroups that are not shown"),
    ("23b", "Differences in performance between centres", "", ""),
    ("24", "Results of updating", "retested", ""),
    ("25", "Interpretation", "", ""),
    ("26", "Limitations", "limitations", "Those of the design and the data's source"),
    ("27a", "Poor or missing values in use", "filling", "How the values will be checked"),
    ("27b", "What users must do and know", "", ""),
    ("27c", "Next steps", "", ""),
)
IF_DONE = {"6c", "12d", "12f", "16", "20c", "23b", "24"}  # items that apply only to some studies
NEED_PATIENTS = {"6b", "20a"}  # which a model file cannot answer


def checklist(found: Findings, sections: Collection[str]) -> Iterator[Block]:
    """`sections` are the keys of those that the report has."""
    yield section("TRIPOD+AI items", "tripod")
    yield paragraph(
        "This table shows where the report has material for each item of the TRIPOD+AI statement (Collins and others, "
        "BMJ 2024;385:e078378), and what is left to the authors. The subjects are paraphrased. It is an aid to "
        "writing, and does not show that a paper complies: complete the official checklist for that."
    )
    rows = []
    for item, subject, keys, left in ITEMS:
        answered = found.cohort is not None or item not in NEED_PATIENTS
        places = [key for key in keys.split() if key in sections and answered]
        rows.append([item, subject, places, left if places else "All of it" + ", if it applies" * (item in IF_DONE)])
    yield {"kind": "checklist", "rows": rows}

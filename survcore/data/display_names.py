"""What columns are called on screen: by the user's labels, the file's own, or a cBioPortal export's display names."""

import re
from collections import Counter

from survcore.data.recipe import Recipe
from survcore.data.table import Table
from survcore.words import capitalised

LONGEST = 32  # letters of a display name that the figures show whole
# TCGA's codes put the qualifier last, and abbreviate. These are applied in turn, once a code is in words.
REWORDINGS = (
    (r"^lymph nodes examined (HE|IHC) count$", r"positive lymph nodes by \1"),
    (r"^(?:history )?(.+) days to$", r"days to \1"),
    (r"^history (?!of )", "history of "),
    (r"^(.+) adjuvant$", r"adjuvant \1"),
    (r" indicator$", ""),
    (r" other$", " (other)"),
    (r"(?<=pathologic )P([TNM])$", r"p\1"),
    (r"^ICD O 3\b", "ICD-O-3"),
    (r"^CLIN\b", "clinical"),
    (r"\bby HE$", "by H&E"),
    (r"\bDX\b", "diagnosis"),
    (r"\bTRTYN\b", "treatment"),
)


def column_labels(table: Table, recipe: Recipe) -> dict[str, str]:
    """For the columns that have one."""
    return {**_display_names(table), **table.labels, **recipe.labels}


def distinct_labels(table: Table, recipe: Recipe) -> dict[str, str]:
    """For every column, to choose it by. Columns that would look alike keep their names."""
    labels = column_labels(table, recipe)
    uses = Counter([*table.columns, *labels.values()])
    return {name: labels[name] if name in labels and uses[labels[name]] == 1 else name for name in table.columns}


def _display_names(table: Table) -> dict[str, str]:
    """cBioPortal's columns are codes, with display names in a `#` line above them.

    Many of TCGA's are whole definitions, and some serve two columns. The code is then put into words.
    """
    headings = {name: column.cells.heading.lstrip("# ") for name, column in table.columns.items()}
    uses = Counter(headings.values())
    spelt = {word.upper() for word in re.findall(r"\b[A-Za-z][a-z]+\b", " ".join(uses))}

    def in_words(part: str) -> str:
        """Initials keep their capitals."""
        is_word = {part, part.removesuffix("S")} & spelt or re.fullmatch("DAYS|TO|OF|(?=.*[AEIOU])[A-Z]{5,}", part)
        return part.lower() if is_word else part

    def label(code: str, heading: str) -> str:
        if len(heading) <= max(LONGEST, len(code)) and "_" not in heading and uses[heading] == 1:
            return heading
        text = " ".join(map(in_words, code.split("_")))
        for pattern, wording in REWORDINGS:
            text = re.sub(pattern, wording, text, flags=re.IGNORECASE)
        return capitalised(text)

    # A row of comments above ordinary names is not a row of display names.
    return {code: label(code, heading) for code, heading in headings.items() if heading and code.isupper()}

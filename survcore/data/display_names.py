"""Readable labels for a cBioPortal export, whose columns are codes with display names in a `#` line above them."""

import re
from collections import Counter

from survcore.data.table import Table
from survcore.words import capitalised

LONGEST = 32  # letters of a display name that the figures show whole


def display_names(table: Table) -> dict[str, str]:
    """By code. Many of TCGA's are whole definitions, and some serve two columns. The code is then put into words."""
    headings = {name: column.cells.heading.lstrip("# ") for name, column in table.columns.items()}
    uses = Counter(headings.values())
    spelt = {word.upper() for word in re.findall(r"\b[A-Za-z][a-z]+\b", " ".join(uses))}

    def in_words(part: str) -> str:
        """Initials keep their capitals."""
        is_word = {part, part.removesuffix("S")} & spelt or re.fullmatch("(?=.*[AEIOU])[A-Z]{5,}", part)
        return part.lower() if is_word else part

    def label(code: str, heading: str) -> str:
        if len(heading) <= max(LONGEST, len(code)) and "_" not in heading and uses[heading] == 1:
            return heading
        return capitalised(" ".join(map(in_words, code.split("_"))))

    # A row of comments above ordinary names is not a row of display names.
    return {code: label(code, heading) for code, heading in headings.items() if heading and code.isupper()}

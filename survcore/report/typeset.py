"""Turning a template and its content into a PDF."""

import json
from functools import cache
from typing import Any

import typst
from matplotlib.ft2font import FT2Font

from survcore.locations import ASSETS

FONTS = ASSETS / "fonts"


def typeset(template: str, content: dict[str, Any]) -> bytes:
    """The content reaches the template as JSON, so no text of the user's can be read as markup.

    The PDF is PDF/A, which refuses a character that no font has. Such a character is printed as its code point.
    """
    text = json.dumps(content, ensure_ascii=False)
    try:
        return _compile(template, text)
    except typst.TypstError:
        unprintable = {ord(letter): f"[U+{ord(letter):04X}]" for letter in set(text) if ord(letter) not in _printable()}
        return _compile(template, text.translate(unprintable))


def _compile(template: str, content: str) -> bytes:
    source = ASSETS / "reports" / f"{template}.typ"
    return typst.compile(
        source, root=ASSETS, font_paths=_fonts(), sys_inputs={"content": content}, pdf_standards=["a-2b"]
    )


@cache
def _fonts() -> typst.Fonts:
    """Ours, and the computer's own for other scripts."""
    return typst.Fonts(font_paths=[FONTS])


@cache
def _printable() -> frozenset[int]:
    files = (FONTS / "Inter-Regular.otf", FONTS / "wqy-microhei.ttc")
    codes = (code for file in files for code in FT2Font(str(file)).get_charmap())
    return frozenset(code for code in codes if chr(code).isprintable())

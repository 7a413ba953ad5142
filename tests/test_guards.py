import logging

import pytest

from pages.parts.text import escape
from survcore.guards import _without_exception_text


def test_a_logged_exception_does_not_quote_values(caplog):
    usual, value = logging.getLogRecordFactory(), "P0042"
    logging.setLogRecordFactory(_without_exception_text)
    try:
        raise KeyError(value)
    except KeyError:
        logging.getLogger("streamlit-like").exception("Uncaught")
    finally:
        logging.setLogRecordFactory(usual)
    assert "KeyError" in caplog.text
    assert "test_guards.py" in caplog.text
    assert value not in caplog.text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("![x](u)", r"\!\[x\]\(u\)"),
        ("$a$ *b*", r"\$a\$ \*b\*"),
        (":smile:", "\\:\u2060smile\\:"),
        ("a\n# b", r"a \# b"),
    ],
)
def test_markdown_is_escaped(text, escaped):
    assert escape(text) == escaped

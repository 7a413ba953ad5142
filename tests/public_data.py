"""The public research data, which is kept beside the checkout and not in it."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"


def public(name):
    if not (FOLDER / name).exists():
        pytest.skip("needs the public data in ../shared/data")
    return FOLDER / name

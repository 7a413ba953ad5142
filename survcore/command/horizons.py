"""Horizons as they are typed: `1826` in the cohort's own unit, or `5y`, `18 months` and `90d` in any."""

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass

from survcore.errors import InputError
from survcore.words import DAYS_IN

UNITS = {
    **{spelling: unit for unit in DAYS_IN for spelling in (unit, unit[:-1], unit[0])},
    **{"yr": "years", "yrs": "years", "mo": "months", "mos": "months", "wk": "weeks", "wks": "weeks"},
}
_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_ONE = re.compile(rf"(\d+\.?\d*|\.\d+)[ -]?({_UNIT})?", re.IGNORECASE | re.ASCII)
# What may follow a first horizon without being taken for a file: `--horizon 1y 5y`, or `--horizon 5 years`.
FURTHER = re.compile(rf"(?:[\d.]+|{_UNIT}|[ ,])+", re.IGNORECASE)


@dataclass(frozen=True)
class Horizon:
    amount: float
    unit: str | None

    def in_unit(self, unit: str | None) -> float:
        """Five years are 1,826 days, as on the pages."""
        if self.unit in (None, unit):
            return self.amount
        if unit is None:
            raise InputError(
                f"The unit of the cohort's times is not known, so {self.amount:g} {self.unit} cannot be converted. "
                "Give the horizon as a bare number, or train with --unit."
            )
        ratio = DAYS_IN[self.unit or unit] / DAYS_IN[unit]
        return float(round(self.amount * ratio)) if ratio > 1 and self.amount * ratio > 20 else self.amount * ratio


def horizons(text: str) -> list[Horizon]:
    if re.fullmatch(r"\d{1,2},\d00|1,\d{3}|\d,\d[^,\d]+", text.strip()):
        raise ArgumentTypeError(f'"{text}" may be one horizon or two; write 1826 or 1.5y, or put a space between two')
    found = [_ONE.fullmatch(each) for each in re.split(r"\s*,\s*|\s+(?=[\d.])", text.strip(" ,"))]
    if not all(each and float(each[1]) > 0 for each in found):
        raise ArgumentTypeError(f'"{text}" is no horizon; write a time after 0, such as 1826, 5y or 18m')
    return [Horizon(float(each[1]), UNITS.get((each[2] or "").lower())) for each in found if each]

"""Numbers as a clinician would say them."""

import math
from collections.abc import Iterable, Mapping

RESEARCH_ONLY = "Survcore is a research tool, not a medical device."
DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "quarters": 365.25 / 4, "years": 365.25}


def count(number: int, noun: str) -> str:
    """`1 patient`, `1,204 patients`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def listing(items: Iterable[object], most: int = 6, joiner: str = "and") -> str:
    """`a, b and c`; a long list ends in `and 4 more`."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def joined(*sentences: str | None) -> str:
    """Those that are not empty, as one text."""
    return " ".join(filter(None, sentences))


def quoted(names: Iterable[object]) -> list[str]:
    """Users' names, as a message gives them."""
    return [f'"{name}"' for name in names]


def labelled(message: object, labels: Mapping[str, str]) -> str:
    """The message with the columns that it quotes called by their labels, also in a term such as `"stage=II"`."""

    def renamed(part: str) -> str:
        name, equals, level = (part, "", "") if part in labels else part.partition("=")
        return labels.get(name, name) + equals + level

    return '"'.join(map(renamed, str(message).split('"')))


def number(value: float, digits: int = 4) -> str:
    """A value to `digits` significant digits, with its whole part in full."""
    if value != 0 and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))
    # Four digits take no separator, so that a year stays a year.
    text = f"{value:,.{decimals}f}" if abs(value) >= 10_000 else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def number_range(low: float, high: float, digits: int = 4) -> str:
    return f"{number(low, digits)} to {number(high, digits)}"


def percent(probability: float) -> str:
    """A whole percentage. An estimate is never certain, so the ends read `<1%` and `>99%`."""
    whole = round(100 * probability)
    return "<1%" if whole < 1 else ">99%" if whole > 99 else f"{whole}%"


def share(part: float) -> str:
    """A counted share, which unlike an estimate can be none or all."""
    return f"{part:.0%}" if part in (0, 1) else percent(part)


def of_hundred(people: int) -> str:
    """An icon array's count. Like `percent`, it is never none or all."""
    return percent(people / 100).removesuffix("%")


def roughly(people: int, one: str = "", several: str = "") -> str:
    """A count out of 100 in a sentence, with its verb if one is given: `about 9 have`, `fewer than 1 has`."""
    amount = {0: "fewer than 1", 100: "more than 99"}.get(people, f"about {people}")
    return f"{amount} {one if people < 2 else several}".rstrip()


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {number(p, 2)}"


def percent_range(low: float, high: float) -> str:
    return f"{percent(low)} to {percent(high)}"


def reading_unit(span: float, unit: str | None) -> tuple[str, float]:
    """The unit in which a span of follow-up reads best, and how many of the cohort's units make one of it."""
    if unit is None:
        return "time units", 1.0
    days = span * DAYS_IN[unit]
    for name, least in (("years", 3), ("months", 4), ("days", 3)):
        if days >= least * DAYS_IN[name]:
            break
    else:
        name = "hours" if unit == "hours" else "days"
    if unit == "weeks" and name != "years":
        name = "weeks"
    return name, DAYS_IN[name] / DAYS_IN[unit]


def duration(time: float, unit: str | None) -> str:
    """A time in the cohort's unit as people say it: 1,826 days is `5 years`."""
    name, size = reading_unit(time, unit)
    if unit is not None:
        years = time * DAYS_IN[unit] / DAYS_IN["years"]
        if round(years) >= 1 and abs(years - round(years)) < 0.005:
            return count(round(years), "year")
        if DAYS_IN[unit] > 30 and 1 <= round(12 * years) < 4 and abs(12 * years - round(12 * years)) < 0.005:
            return count(round(12 * years), "month")
    amount = number(round(time / size, 1) if time / size >= 1 else time / size, 3)
    return f"{amount} {name.removesuffix('s') if amount == '1' else name}"

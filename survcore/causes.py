"""Events and competing events, as they are said in a sentence."""

import re
from collections.abc import Sequence

from survcore.words import listing

_DEATH = re.compile(r"\b(?:deaths?|dead|died|deceased)\b|死", re.IGNORECASE)
_ANY_DEATH = re.compile(r"death|dead|died|deceased", re.IGNORECASE)
_DEATH_FROM = re.compile(
    r"(?:death|dead|died) (?:of|from|due to) (.+)|(other|.*(?:cancer|disease)) death", re.IGNORECASE
)


def is_death(cause: str) -> bool:
    return _DEATH.search(cause) is not None and " or " not in cause


def free_of(causes: Sequence[str]) -> str:
    """What a patient who has had none of them is: `alive`, `free of recurrence`, or `alive without progression`."""
    others = [cause for cause in causes if not is_death(cause)]
    # One named cause of death leaves the other deaths unaccounted for.
    if len(causes) - len(others) > 1 or any(map(_ANY_DEATH.fullmatch, causes)):
        return "alive" + f" without {listing(others, 3, 'or')}" * bool(others)
    return f"free of {causes[0] if len(causes) == 1 else 'any event'}"


def had(cause: str) -> str:
    """`died`, `died of other causes`, or `had progression`."""
    if _ANY_DEATH.fullmatch(cause):
        return "died"
    if found := _DEATH_FROM.fullmatch(cause):
        what = found[1] or found[2]
        return f"died of {'other causes' if what.lower() == 'other' else what}"
    return f"had {'a ' * (cause.lower() == 'transplant')}{cause}"


def had_instead(causes: Sequence[str]) -> str:
    """What befell those with a competing event: `died first`. Of two kinds of death, neither is first."""
    phrase = listing(map(had, causes[1:]), joiner="or") if len(causes) < 4 else "had another event"
    return phrase + " first" * (not all(map(is_death, causes)))

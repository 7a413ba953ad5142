"""How a file became a cohort, in words that name no patient, so that they can go into a paper."""

from dataclasses import dataclass, replace

from survcore.data.build import Build
from survcore.data.features import ColumnUse
from survcore.data.flow import Step
from survcore.data.recipe import Filter
from survcore.words import count, duration


@dataclass(frozen=True)
class Account:
    """`set_aside` are the columns that are kept out of the predictors, or would be had the user not included them."""

    sentence: str
    flow: tuple[Step, ...]
    conditions: tuple[str, ...]  # of eligibility
    landmark: str
    set_aside: tuple[ColumnUse, ...]

    @classmethod
    def of(cls, build: Build) -> "Account":
        recipe, uses = build.recipe, {use.name: use for use in build.columns}
        conditions = {str(rule): _condition(rule, uses.get(rule.column)) for rule in recipe.filters}
        flow = build.flow
        for own, general in conditions.items():
            flow = tuple(replace(step, reason=step.reason.replace(own, general)) for step in flow)
        landmark = duration(recipe.landmark, build.cohort.unit) if recipe.landmark else ""
        set_aside = tuple(use for use in build.columns if use.reason)
        return cls(build.sentence, flow, tuple(conditions.values()), landmark, set_aside)


def _condition(rule: Filter, use: ColumnUse | None) -> str:
    """The values of a column that tells patients apart are not listed."""
    if use is None or use.role == "id" or use.kind == "text" or "identifier" in (use.reason or ""):
        chosen = f"one of {count(len(rule.values), 'chosen value')}" if rule.values else "within chosen limits"
        return f'"{rule.column}" is {chosen}' if rule.values or rule.low or rule.high else str(rule)
    return str(rule)

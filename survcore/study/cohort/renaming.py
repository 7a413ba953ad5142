"""Giving the event another name. No number depends on it, so the study keeps its models."""

from dataclasses import replace
from typing import Any

from survcore.data.build import Build
from survcore.data.cohort import Cohort
from survcore.data.recipe import Recipe
from survcore.store.model_file import AnyModel
from survcore.study.modelling.selecting import SELECTION, WITH_TABLES, Selected
from survcore.study.modelling.trained import JOINED
from survcore.study.study import Study


def only_renames(study: Study, build: Build) -> bool:
    """Whether the build differs from the confirmed cohort in nothing but the event's name."""
    if "cohort" not in study:
        return False
    confirmed = Recipe.from_json(study.choice("recipe"))
    return replace(confirmed, event_name=build.recipe.event_name).to_json() == build.recipe.to_json()


def renamed_parts(study: Study, name: str) -> dict[str, Any]:
    """The parts that hold the event's name. Results that pages ask for are made again from these."""
    parts: dict[str, Any] = {}
    for part in study.manifest.parts:
        if part in ("cohort", JOINED):
            cohort = study.load(part, Cohort)
            parts[part] = replace(cohort, causes=(name, *cohort.causes[1:]))
        elif part.startswith("model."):
            model = study.load(part, AnyModel)
            parts[part] = replace(model, record=replace(model.record, causes=(name, *model.record.causes[1:])))
        elif part in (SELECTION, WITH_TABLES):
            selected = study.load(part, Selected)
            parts[part] = replace(selected, selection=replace(selected.selection, outcome=name))
    return parts

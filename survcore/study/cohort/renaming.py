"""Giving the event or a column another name. No number depends on one, so the study keeps its models."""

import re
from dataclasses import replace
from typing import Any

from survcore.data.build import Build
from survcore.data.cohort import Cohort
from survcore.data.recipe import Recipe
from survcore.data.schema import Column
from survcore.drivers.reduced import Reduction
from survcore.drivers.stability import Feature
from survcore.evaluate.proportionality import Trend
from survcore.models.model import Model, Record
from survcore.store.disclosure import Rules, rewritten
from survcore.store.model_file import AnyModel
from survcore.study.modelling.selecting import REDUCTION, SELECTION, STABLE, WITH_TABLES, Selected
from survcore.study.modelling.trained import JOINED, Training
from survcore.study.study import Study


def only_renames(study: Study, build: Build) -> bool:
    """Whether the build differs from the confirmed cohort in nothing but the event's name and the columns' labels."""
    if "cohort" not in study:
        return False
    confirmed, recipe = Recipe.from_json(study.choice("recipe")), build.recipe
    return replace(confirmed, event_name=recipe.event_name, labels=recipe.labels).to_json() == recipe.to_json()


def renamed_parts(study: Study, cohort: Cohort) -> dict[str, Any]:
    """The parts that hold a name, now with this cohort's. Results that pages ask for are made again from these."""
    names, parts = _Names(study.load("cohort", Cohort), cohort), dict[str, Any]()
    for part in study.manifest.parts:
        if part in ("cohort", JOINED):
            parts[part] = replace(study.load(part, Cohort), causes=cohort.causes, labels=cohort.labels)
        elif part.startswith("model."):
            parts[part] = names.model(study.load(part, AnyModel), lists_features=part.endswith(STABLE))
        elif part in (SELECTION, WITH_TABLES):
            parts[part] = names.selected(study.load(part, Selected))
        elif part == "training" and names.by_column:
            parts[part] = names.training(study.load(part, Training))
        elif part == REDUCTION:
            reduction = study.load(part, Reduction)
            parts[part] = replace(reduction, folds=tuple(map(names.labels, reduction.folds)))
    return parts


class _Names:
    """The labels that have changed, by their column's name and by their old label."""

    def __init__(self, before: Cohort, after: Cohort) -> None:
        self.event, self.by_column, self.by_label = after.causes[0], dict[str, str](), dict[str, str]()
        for name in before.labels.keys() | after.labels.keys():
            if (old := before.labels.get(name, name)) != (new := after.labels.get(name, name)):
                self.by_column[name] = self.by_label[old] = new
        self.rules: Rules = {
            Record: lambda each: replace(each, causes=(self.event, *each.causes[1:])),
            Column: lambda each: replace(each, label=self.by_column.get(each.name, each.label)),
            Trend: lambda each: replace(each, label=self.by_column.get(each.column, each.label)),
            Feature: lambda each: replace(
                each, label=self.by_column.get(each.name, each.label), stand_ins=self.labels(each.stand_ins)
            ),
        }

    def labels(self, old: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.by_label.get(label, label) for label in old)

    def model(self, model: Model, lists_features: bool) -> Model:
        """The first notice of a model on stable features lists their labels."""
        if lists_features and self.by_label:
            first, *others = model.notices
            listed = "|".join(map(re.escape, sorted(self.by_label, key=len, reverse=True)))
            pattern = rf"(?:(?<=[:,] )|(?<= and )|(?<=it reads ))(?:{listed})(?=[,.]| and )"
            text = re.sub(pattern, lambda found: self.by_label[found[0]], first.text)
            model = replace(model, notices=(replace(first, text=text), *others))
        return rewritten(model, self.rules)

    def selected(self, selected: Selected) -> Selected:
        selection = rewritten(replace(selected.selection, outcome=self.event), self.rules)
        return Selected(selection, replace(selected.patterns, labels=self.labels(selected.patterns.labels)))

    def training(self, training: Training) -> Training:
        if (trends := rewritten(training.proportionality, self.rules)) is None:
            return training
        return replace(training, proportionality=trends, proportionality_note=trends.sentence)

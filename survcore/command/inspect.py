"""`survcore inspect`."""

from argparse import Namespace
from pathlib import Path

from survcore.command.files import RECIPE, Outputs, stem_of, write
from survcore.command.options import choices
from survcore.data.build import build_cohort
from survcore.data.propose import propose
from survcore.data.recipe import Recipe
from survcore.data.summary import summary
from survcore.data.table import read_table


def run(options: Namespace) -> None:
    recipe = given_recipe(options)
    saved = recipe_output(options, Outputs(options))
    table = read_table(options.file, recipe)
    build = build_cohort(table, recipe if options.recipe else propose(table, recipe))
    print(summary(table, build))
    if saved:
        write({saved: f"{build.recipe.to_json()}\n".encode()})


def given_recipe(options: Namespace) -> Recipe:
    return (Recipe.load(options.recipe) if options.recipe else Recipe()).changed(**choices(options))


def recipe_output(options: Namespace, outputs: Outputs) -> Path | None:
    return outputs.optional(options.save_recipe, RECIPE, f"{stem_of(options.file)}.json")

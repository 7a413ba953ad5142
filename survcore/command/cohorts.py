"""A file's way through the study's steps, as the Data, Train, Fusion and Validate pages take it."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from survcore.command.console import Console
from survcore.command.files import tables_for, tables_given
from survcore.command.inspect import given_recipe
from survcore.command.options import choices
from survcore.consult.list_columns import find_columns
from survcore.data.build import Build
from survcore.data.cohort import Cohort, Notice
from survcore.data.files.limits import check_bytes
from survcore.data.propose import propose
from survcore.data.recipe import Question
from survcore.errors import InputError
from survcore.evaluate.horizons import check_horizon
from survcore.figures import fusion as fusion_told
from survcore.figures.training import leaderboard_table
from survcore.models.training import settings_for
from survcore.nets.device import pick_device
from survcore.study import sharing
from survcore.study.cohort import intake
from survcore.study.cohort.allocation import say_randomised
from survcore.study.cohort.tables import add_table, joining, rename_table, uploads
from survcore.study.lists.list_reading import recipe_of
from survcore.study.modelling import fusing, hospital
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import Request, Trained, Training, models_of
from survcore.study.modelling.training import run_training
from survcore.study.study import Study
from survcore.words import capitalised, count, duration, listing, quoted


def contents(file: str | Path) -> tuple[str, bytes]:
    path = Path(file).expanduser()
    check_bytes(path.stat().st_size)
    return path.name, path.read_bytes()


def received(options: Namespace) -> Study:
    return sharing.receive(*contents(options.model_file))


def horizons_of(options: Namespace, unit: str | None) -> list[float]:
    return sorted({each.in_unit(unit) for each in options.horizon})


def confirmed(options: Namespace, console: Console) -> Study:
    """A study of the cohort with its further tables. Whatever would stop the training is found here."""
    settings_for("blend", _request(options).settings)
    pick_device(options.device or "auto")
    recipe = given_recipe(options)
    study = intake.start_study(*contents(options.file), recipe)
    study = intake.replay(study, recipe if options.recipe else propose(intake.table_of(study), recipe))
    build = intake.build_of(study)
    _tell(build, console, with_columns=True)
    study = intake.confirm(study)
    if options.randomised and not build.cohort.treatment:
        raise Question("No column is taken as the treatment, so none can have been randomised.", "treatment")
    study = say_randomised(study, True) if options.randomised else study
    if times := [check_horizon(build.cohort, each) for each in horizons_of(options, build.cohort.unit)]:
        study = study.save(horizon=times[-1])
    for name, path in tables_given(options):
        study = add_table(study, *contents(path))
        study = rename_table(study, uploads(study)[-1], name) if name else study
        kept = joining(study, uploads(study)[-1])
        if match := (kept.stored or kept.make()).match:
            console.notices(replace(match, name=uploads(study)[-1].name).named_notices)
    return study


def trained(study: Study, options: Namespace, console: Console) -> Study:
    """With the model that was asked for in use."""
    request, unit = _request(options), study.load("cohort", Cohort).unit
    if not options.table or options.kind == "best":
        with console.job("Training") as job:
            study = run_training(study, request, job)
        board = study.load("training", Training).leaderboard
        console.table(leaderboard_table(board, unit))
        console.say(board.verdict)
    if options.table:
        members, folds = options.members or fusing.Request.members, options.folds or fusing.Request.folds
        with console.job("Fusing") as job:
            study = fusing.run_fusion(study, fusing.Request(None, members, folds, request.seed, request.device), job)
        if fusion := fusing.fusion_of(study):
            console.table(fusion_told.comparison_table(fusion.comparison, unit))
            console.say(fusion_told.verdict(fusion.comparison))
    if options.kind not in (None, "best"):
        if options.kind not in models_of(study):
            others = listing(models_of(study), joiner="or")
            raise InputError(f"There are too few events to train {options.kind}. Choose {others}.")
        study = study.save(model=options.kind)
    console.notices(Trained.in_use(study).model.notices)
    return study


def tested_elsewhere(study: Study, options: Namespace, console: Console) -> Scoring:
    """The model in use on the file's patients."""
    study, source = hospital.add_hospital(study, *contents(options.file)), hospital.HOSPITAL
    recipe = given_recipe(options) if options.recipe else intake.draft(study, source).changed(**choices(options))
    table = intake.table_of(study := intake.replay(study, recipe, source), source)
    study = intake.replay(study, recipe if options.recipe else propose(table, recipe), source)
    build, own = intake.build_of(study, source), recipe_of(study)
    if own.landmark and build.recipe.landmark is None:
        when = duration(own.landmark, Trained.in_use(study).model.record.unit)
        raise Question(f"The model's clock starts at a landmark of {when}. Give it in this file's unit.", "landmark")
    _tell(build, console, with_columns=False)

    theirs = hospital.Hospital(intake.confirm(study, source))
    for name, column in find_columns(table, theirs.model, list(theirs.columns.values()), dict(options.column)).items():
        if column is not None and column not in theirs.frame:
            raise Question(f'"{column}" is read as the outcome or the ID, so it cannot be "{name}".', "column")
        if theirs.draft.columns[name] != column:
            theirs.match(name, column)
    theirs.confirm()
    for name, path in tables_for(options, list(theirs.reads)).items():
        theirs.give_table(name, *contents(path))

    with console.job("Predicting"):
        study = (wanted := theirs.matched()).saved()
        matched, in_use = study.load(wanted.part, hospital.Matched), Trained.in_use(study)
        if matched.mix.seen:
            raise InputError(
                "These are the patients that the model was trained on, so scores from them would flatter it. Give a "
                "file of other patients, or the model file alone to see its cross-validation."
            )
        return hospital.scoring_of(in_use, wanted, matched.mix.notices)


def _request(options: Namespace) -> Request:
    def given(*names: str) -> dict[str, object]:
        return {name: value for name in names if (value := getattr(options, name)) is not None}

    return Request(given("members", "epochs", "search"), **given("folds", "seed", "device"))  # type: ignore[arg-type]


def _tell(build: Build, console: Console, with_columns: bool) -> None:
    """How the file was read, since nobody was asked to confirm it."""
    recipe, cohort = build.recipe, build.cohort
    console.say(build.sentence)
    if with_columns:
        roles = [f'{role} "{name}"' for role, name in (("ID", recipe.id), ("treatment", recipe.treatment)) if name]
        names = listing(quoted(cohort.features), 30)
        console.say(
            f"{''.join(f'{capitalised(role)}. ' for role in roles)}"
            f"{count(cohort.features.shape[1], 'predictor')}: {names}."
        )
    unknown = "The unit of the times is not known, so they are reported as bare numbers. Give it with --unit."
    console.notices([*cohort.notices, *[Notice(unknown)] * (cohort.unit is None)])

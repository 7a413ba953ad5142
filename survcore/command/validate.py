"""`survcore validate`."""

from argparse import Namespace
from collections.abc import Sequence

import pandas as pd

from survcore.command import cohorts
from survcore.command.console import Console
from survcore.command.files import STANDARD_OUTPUT, TABLE, Outputs, check_fits, stem_of, table_bytes
from survcore.command.scratch import scratch_home
from survcore.errors import InputError
from survcore.evaluate.horizons import spelt
from survcore.evaluate.panel import LABELS, Panel
from survcore.figures.validation import score_text
from survcore.study import sharing
from survcore.study.modelling.scoring import HELD_OUT, UNCHANGED, Scoring, shared_horizon
from survcore.study.modelling.trained import Trained
from survcore.study.study import Study
from survcore.words import duration, listing

Tests = dict[str, tuple[str, list[Panel]]]  # by the kind of test: how it was made, and a panel for each horizon


def run(options: Namespace) -> None:
    outputs, stem = Outputs(options), stem_of(options.file or options.model_file)
    scores = outputs.optional(options.output, TABLE, f"{stem}-scores.csv")
    predictions = outputs.optional(options.predictions, TABLE, f"{stem}-predictions.csv")
    console, contents = Console(options.quiet, aside=STANDARD_OUTPUT in (scores, predictions)), {}
    with scratch_home():
        if options.file is None:
            tests = _carried(cohorts.received(options), options)
        else:
            kind, method, scoring = _test(options, console)
            if predictions:
                check_fits(predictions, len(scoring.cohort))
            with console.job("Scoring"):
                panels = [scoring.panel(each).make() for each in _horizons(scoring, options)]
            tests = {kind: (method, panels)}
            if predictions:
                contents[predictions] = table_bytes(scoring.table(panels[-1].horizon), predictions)
    for kind, (method, panels) in tests.items():
        _show(f"{kind.capitalize()}. {method}", panels, console)
    if scores:
        contents[scores] = table_bytes(_table(tests), scores)
    console.write(contents)


def _test(options: Namespace, console: Console) -> tuple[str, str, Scoring]:
    if options.model_file:
        study = cohorts.received(options)
        cohorts.horizons_of(options, Trained.in_use(study).model.record.unit)
        return "other patients", UNCHANGED, cohorts.tested_elsewhere(study, options, console)
    in_use = Trained.in_use(cohorts.trained(cohorts.confirmed(options, console), options, console))
    method = f"{HELD_OUT.format(folds=len(in_use.held_out.probe))} The model is {in_use.title}."
    return "cross-validation", method, Scoring.held_out(in_use)


def _horizons(scoring: Scoring, options: Namespace) -> list[float]:
    """Those asked for; or else the model's usual one, or the nearest that these patients can be scored at."""
    if asked := cohorts.horizons_of(options, scoring.cohort.unit):
        return [scoring.check(each) for each in asked]
    return [scoring.at_or_near(shared_horizon(scoring.study))]


def _carried(study: Study, options: Namespace) -> Tests:
    dossier, unit = sharing.received_dossier(study), Trained.in_use(study).model.record.unit
    carried = {"cross-validation": dossier and dossier.held_out, "other patients": dossier and dossier.external}
    asked, tests = cohorts.horizons_of(options, unit), {}
    for kind, tested in carried.items():
        if tested:
            nearest = [tested.nearest(each) for each in asked or [shared_horizon(study)]]
            if any(abs(panel.horizon / each - 1) > 0.005 for panel, each in zip(nearest, asked, strict=False)):
                held = listing((spelt(panel.horizon, unit) for panel in tested.panels), 12)
                raise InputError(f"The file carries scores only at {held}. Choose among them, or give a cohort.")
            tests[kind] = tested.method, nearest
    if not tests:
        raise InputError("This model file carries no test. Give a cohort's file after it, to test it on.")
    return tests


def _show(title: str, panels: Sequence[Panel], console: Console) -> None:
    console.say(f"\n{title}", *(panel.headline for panel in panels))
    console.notices(notice for panel in panels for notice in panel.notices)
    columns = {"Score (95% interval)": list(LABELS.values())}
    for panel in panels:
        when = duration(panel.horizon, panel.unit)
        when = spelt(panel.horizon, panel.unit) if when in columns else when
        columns[when] = [score_text(name, panel.results.get(name)) for name in LABELS]
    console.table(columns)


def _table(tests: Tests) -> pd.DataFrame:
    return pd.concat(
        panel.scores.reset_index().assign(test=kind, horizon=panel.horizon, unit=panel.unit, patients=panel.patients)
        for kind, (_, panels) in tests.items()
        for panel in panels
    )

"""Handing a study's model in use to a colleague, and making a study from the file that was handed over."""

from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from survcore.consult.reference import Reference
from survcore.data.cohort import Cohort, Notice
from survcore.data.recipe import Filter, Recipe
from survcore.errors import InputError
from survcore.evaluate.panel import Panel, panel
from survcore.stats.rounding import FEWEST_PATIENTS
from survcore.store.disclosure import check_size, is_discreet
from survcore.store.dossier import Dossier, Tested
from survcore.store.model_file import dossier_of, from_bytes, to_bytes
from survcore.study import recommending
from survcore.study.cohort.tables import read_by
from survcore.study.kept import Kept
from survcore.study.modelling.external import External
from survcore.study.modelling.scoring import HELD_OUT, RETESTED, UNCHANGED, Scoring, scored_horizons
from survcore.study.modelling.trained import Trained, Training
from survcore.study.patient.consulting import Consultation
from survcore.study.recommending import Fitted, Published
from survcore.study.study import DOSSIER, RECEIVED, Study, create_study
from survcore.words import count, listing, quoted
from survcore.work.monitor import Monitor

LOCAL = ("title", "reference", "external", "discreet")  # what recalibrating a received model changes


def model_file(study: Study, monitor: Monitor | None = None) -> bytes:
    """The `.survmodel` file of the model in use. A recommender or scores that the study lacks are worked out now."""
    trained, monitor = Trained.in_use(study), monitor or Monitor()
    if not is_discreet(trained.model.encoder):
        raise InputError(
            "This model was trained by Survcore 0.1.0, which kept some patients' exact values in it. "
            "Train it again to make a model file."
        )
    check_size(trained.model)
    if RECEIVED not in study:
        return to_bytes(trained.model, _dossier(trained, monitor))
    dossier = received_dossier(study)
    if trained.is_recalibrated:
        local = Dossier(trained.title, _reference(trained), external=_external(trained, monitor))
        dossier = replace(dossier or local, **{name: getattr(local, name) for name in LOCAL})
    return to_bytes(trained.model, dossier)


def receive(file_name: str, content: bytes) -> Study:
    """A new study that holds the file's model. Its cohort has the model's columns and no patients."""
    model = from_bytes(content, file_name)
    dossier, record = dossier_of(model), model.record
    reference = dossier.reference if dossier else Reference.unobserved(model)
    names, trial = [column.name for column in model.encoder.schema.columns], dossier and dossier.published
    nobody = Cohort(pd.DataFrame(np.zeros((0, len(names))), columns=names), np.zeros(0), np.zeros(0, np.int64))
    recipe = dossier.recipe.to_json() if dossier and dossier.recipe else None
    parts = {
        RECEIVED: b"",
        DOSSIER: dossier,
        "cohort": replace(
            nobody, unit=record.unit, causes=record.causes, treatment=record.treatment, modalities=read_by(model)
        ),
        recommending.TRIAL: Published(trial.trial, trial.arms[0]) if trial and trial.trial else None,
        f"model.{RECEIVED}": model,
        f"reference.{RECEIVED}": reference,
    }
    return create_study(
        Path(file_name).stem or "Model file",
        parts,
        model=RECEIVED,
        titles={RECEIVED: dossier.title if dossier else model.title},
        consult=asdict(Consultation(reference.horizon)),
        recipe=recipe,
        draft=recipe,
        size=f"trained on {record.patients:,} patients",
    )


def received_dossier(study: Study) -> Dossier | None:
    return study.find(DOSSIER, Dossier)


def _dossier(trained: Trained, monitor: Monitor) -> Dossier:
    study, base = trained.study, trained.base
    own = _fitted(recommending.own_fit(study), monitor.part(0.0, 0.4)) if trained.cohort.treatment else Fitted(None)
    trial = _fitted(recommending.fit_in_use(study), monitor.part(0.4, 0.6)) if recommending.published(study) else None
    method = HELD_OUT.format(folds=len(base.held_out.probe))
    return Dossier(
        title=trained.title,
        reference=_reference(trained),
        held_out=_tested(Scoring.held_out(base), method, monitor),
        external=_external(trained, monitor),
        leaderboard=study.load("training", Training).leaderboard if "training" in study else None,
        recommender=own.recommender,
        published=trial.recommender if trial else None,
        no_recommender="" if own.recommender or not own.problem else "Its cohort's treatments could not be compared.",
        drawn=tuple(arm for arm in own.drawn if own.recommender and arm in own.recommender.arms),
        recipe=_recipe(study, trained.cohort),
    )


def _reference(trained: Trained) -> Reference:
    """A recalibrated model's says whose its curves are, without the name of their file."""
    plain = Reference(**{field.name: getattr(trained.reference, field.name) for field in fields(Reference)})
    caution = (
        'This model was recalibrated to a second hospital. The observed curves and "the cohort" are that '
        f"hospital's {count(plain.whole.patients, 'patient')}."
    )
    return replace(plain, caution=caution) if trained.is_recalibrated else plain


def _fitted(wanted: Kept[Fitted], monitor: Monitor) -> Fitted:
    """One that Survcore 0.1.0 fitted holds exact values, so it is fitted again."""
    fitted = wanted.result(monitor)
    if fitted.recommender is None or is_discreet(fitted.recommender.covariates.encoder):
        return fitted
    return wanted.make(monitor=monitor)


def _tested(scoring: Scoring, method: str, monitor: Monitor) -> Tested | None:
    panels: list[Panel] = []
    for horizon in scored_horizons(scoring.study):
        monitor.check()
        try:
            panels.append(panel(scoring.cohort, scoring.predictions, horizon, notices=scoring.notices))
        except InputError:
            continue
    return Tested(method, tuple(panels)) if panels else None


def _external(trained: Trained, monitor: Monitor) -> Tested | None:
    """The test that the Validate page shows at another hospital, once its columns are confirmed."""
    if (external := External.of(trained)) is None or not external.hospital.confirmed or external.mix.seen:
        return None
    theirs, texts = external.hospital, []
    if lacking := quoted(name for name in theirs.reads if name not in theirs.tables):
        texts.append(f"This test was without {listing(lacking, joiner='or')}.")
    if warnings := sum(notice.warning for notice in external.mix.notices):
        texts.append(
            f"The hospital's file raised {count(warnings, 'warning')}, left out here because warnings can quote "
            "patients' values. Ask the model's author about them."
        )
    notices = tuple(Notice(text, warning=True) for text in texts)
    if trained.is_recalibrated:
        return _tested(external.retested(notices), RETESTED, monitor)
    return _tested(external.unchanged(notices), UNCHANGED, monitor)


def _recipe(study: Study, cohort: Cohort) -> Recipe | None:
    """Without what was peculiar to the file, or an eligibility rule that could name patients."""
    if not study.choice("recipe"):
        return None
    recipe = Recipe.from_json(study.choice("recipe"))

    def is_general(rule: Filter) -> bool:
        frames = [frame for frame in (cohort.features, cohort.kept_out) if frame is not None and rule.column in frame]
        if not frames or not rule.values:
            return rule.column != recipe.id and not rule.values
        sizes = frames[0][rule.column].value_counts()
        sizes = sizes[sizes > 0]
        return len(sizes) >= len(rule.values) and bool((sizes >= FEWEST_PATIENTS).all())

    return replace(recipe, sheet=None, header_row=None, filters=tuple(filter(is_general, recipe.filters)))

"""The methods, in prose. Every setting is read from the fitted model, and only what was done is described."""

from collections.abc import Iterator

from survcore.data.account import Account
from survcore.data.schema import Schema
from survcore.drivers.stability import AGREED, ALIKE, UNLUCKY
from survcore.evaluate.leaderboard import LEAST_BRIER_GAIN, LEAST_C_GAIN
from survcore.evaluate.sample_size import EXPLAINED, OPTIMISM, SHRINKAGE, SampleSize
from survcore.fusion.encoder import JoinedEncoder
from survcore.models.baseline import FEWEST_IN_BLOCK
from survcore.models.blend import Blend
from survcore.models.proportional import Proportional
from survcore.models.recalibrated import Recalibrated
from survcore.report.model.blocks import Block, paragraph, section, subsection
from survcore.report.model.findings import Findings
from survcore.report.model.kinds import described
from survcore.store.model_file import fingerprint
from survcore.words import count, duration, joined, listing, number

MOST_NAMED = 30


def methods(found: Findings, size: SampleSize | None) -> Iterator[Block]:
    yield section("Methods", "methods")
    yield subsection("Outcome and predictors", "definitions")
    yield paragraph(*_outcome(found), *(_eligibility(found.account) if found.account else ()))
    yield paragraph(*_predictors(found))
    if size is not None:
        yield subsection("Sample size", "size")
        yield paragraph(
            "Every eligible patient in the file was used. The size was checked afterwards against two criteria of "
            f"Riley and others (2019): a shrinkage of at least {SHRINKAGE} and an optimism of at most {OPTIMISM}, "
            f"assuming a Nagelkerke R² of {EXPLAINED}.",
            f"Here, {size.sentence}",
            "The criteria are for a regression on the clinical terms; a more flexible model can need more."
            * (found.base.kind != "cox"),
        )
    yield subsection("Handling of missing values", "filling")
    yield paragraph(*_filling(found))
    yield subsection("The model", "model")
    yield from (paragraph(each) for each in described(found.base))
    yield paragraph(*_output(found))
    if found.tests or found.leaderboard:
        yield subsection("Testing", "testing")
        yield from (paragraph(each) for each in _testing(found))
    if further := list(_further(found)):
        yield subsection("Further analyses", "further")
        yield from further
    record = found.model.record
    yield subsection("Software", "software")
    yield paragraph(
        f"The model was trained on {record.date} with Survcore {record.version}, on the {record.device.upper()}, with "
        f"the random seed {record.seed}. Its fingerprint is {fingerprint(found.model)}, which is also printed on each "
        "patient's report. Unless stated, intervals are 95% confidence intervals. P-values are two-sided, and are "
        "not adjusted for multiple testing."
    )


def _outcome(found: Findings) -> Iterator[str]:
    event, *competing = found.causes
    yield f"The outcome was the time to {event}, in {found.unit or 'a unit that was not stated'}."
    if competing:
        yield (
            f"Competing events ({listing(competing)}) were not treated as censoring: each cause had its own hazard, "
            "and risks are cumulative incidences."
        )
    yield "Patients without an event were censored at the end of their follow-up."
    if found.cohort is not None and found.cohort.entry is not None:
        yield "Patients who entered late were at risk only from their entry (left truncation)."
    if start := found.model.record.start:
        yield f"Predictions are for patients who are free of any event at {duration(start, found.unit)}."


def _eligibility(account: Account) -> Iterator[str]:
    if account.conditions:
        yield f"Patients were eligible if {listing(account.conditions, most=20)}."
    if account.landmark:
        yield f"Time was counted from a landmark at {account.landmark}, among patients still followed then."


def _predictors(found: Findings) -> Iterator[str]:
    encoder = found.base.encoder
    schema = encoder.clinical.schema if isinstance(encoder, JoinedEncoder) else encoder.schema
    if schema.columns:
        yield f"The model reads {count(len(schema.columns), 'clinical predictor')}: {_named(schema)}."
    if isinstance(encoder, JoinedEncoder):
        tables = (f'"{each.name}" ({count(len(each.scaling.schema.columns), "column")})' for each in encoder.tables)
        yield f"It also reads {listing(tables, most=20)}, joined on the patient's ID."
    if found.on_stable:
        yield "They were chosen by the feature selection below, which was repeated inside each fold of the testing."
    else:
        yield "No clinical predictor was chosen or dropped by a test of its significance."
    if treatment := found.model.record.treatment:
        label = next((each.label for each in found.model.encoder.schema.columns if each.name == treatment), treatment)
        yield f'The treatment ("{label}") is one of the predictors.'
    yield "Measurements were standardised and never cut into groups, and categories entered as indicators."


def _named(schema: Schema) -> str:
    return listing((column.label for column in schema.columns), most=MOST_NAMED)


def _filling(found: Findings) -> Iterator[str]:
    encoder = found.base.encoder
    clinical = encoder.clinical if isinstance(encoder, JoinedEncoder) else encoder
    imputer = clinical.imputer
    if (clinical.had_gaps & ~imputer.treatment).any():
        refined = (
            ", with corrections from neural networks and from similar patients (deep embedded clustering) wherever "
            "those filled hidden values better"
        )
        yield (
            "For prediction, a missing value was replaced by its expected value given the patient's other predictors, "
            f"from a multivariate normal model{refined * (imputer.refinement is not None)}. This never used the "
            "outcome, was learnt afresh inside each fold, and assumes that values are missing at random."
        )
        if found.cox is not None and found.cox.pooled is not None:
            yield (
                f"Cox's hazard ratios were pooled by Rubin's rules over {found.cox.pooled.tables} imputations, which "
                "did use the outcome."
            )
    else:
        yield "No clinical predictor of this model needed filling in training."
    if (clinical.had_gaps & imputer.treatment).any():
        yield "An unknown treatment was never imputed."
    if isinstance(encoder, JoinedEncoder):
        yield "A patient who lacks a further table is predicted from the tables that they have."
    yield "A new patient's unknown values are estimated from their others, and widen the interval of the prediction."


def _output(found: Findings) -> Iterator[str]:
    parts = found.base.parts.values() if isinstance(found.base, Blend) else [found.base]
    if any(isinstance(each, Proportional) and each.baseline.pooled_steps for each in parts):
        yield (
            f"The baseline hazard is Efron's, with its steps pooled over blocks of at least {FEWEST_IN_BLOCK} events, "
            "so that none tells a patient's risk. It is exact at the end of each block."
        )
    yield (
        f"The model gives a patient's chance of {found.causes[0]} by any time up to "
        f"{duration(found.reference.end, found.unit)}, with an interval. It sets no threshold, and the events were "
        "neither oversampled nor reweighted."
    )
    if isinstance(model := found.model, Recalibrated):
        slope = f", and the log cumulative hazard was given a slope of {model.slope:.2f}" * (model.slope != 1)
        yield (
            f"It was then recalibrated to another hospital's {count(model.outcomes[0], 'patient')} with "
            f"{count(model.outcomes[1], 'event')}: the hazards were rescaled so that the mean predicted risk by "
            f"{duration(model.horizon, found.unit)} equals the observed one{slope}."
        )


def _testing(found: Findings) -> Iterator[str]:
    folds = "" if found.held_out is None else f"{len(found.held_out.probe)}-fold "
    inside = (
        f"The model was tested by {folds}cross-validation, with the folds balanced for the outcome. Every step that "
        "learns from patients was repeated inside each fold, and the final model was then fitted to all of them."
    )
    yield joined(
        inside * bool(found.own or found.leaderboard),
        "It was tested, unchanged, on another hospital's patients." * bool(found.external),
        "The recalibration was cross-validated among the other hospital's patients." * bool(found.retested),
    )
    if board := found.leaderboard:
        yield (
            f"The {len(board.entries)} models of the clinical data shared the same folds and were each compared "
            f"with Cox's. By a fixed rule, Cox's model is recommended unless another gains clearly, by at "
            f"least {LEAST_C_GAIN} in C or {number(100 * LEAST_BRIER_GAIN)}% of the integrated Brier score, and is not "
            "clearly worse on the other, or unless Cox's model overfits or does no better than chance."
        )
    if found.tests:
        competing = " With competing events, C is Wolbers' and the observed risk is Aalen-Johansen's."
        yield (
            "Discrimination was measured by Harrell's and Uno's C and the time-dependent AUC; overall accuracy by the "
            "Brier score; calibration by the ratio of observed to expected risk, the calibration slope, the integrated "
            "calibration index and a smoothed curve; and clinical value by decision curves. Censoring was allowed for "
            f"by inverse probability weights from a reverse Kaplan-Meier curve.{competing * (len(found.causes) > 1)} "
            "Intervals come from each patient's influence on the score. In cross-validation, patients were ranked "
            "only against their own fold, and the intervals of C, the AUC, the slope and paired differences were "
            "widened for the dependence between folds."
        )


def _further(found: Findings) -> Iterator[Block]:
    if found.proportionality:
        yield paragraph(
            "Cox's assumption of proportional hazards was checked by Grambsch and Therneau's test, overall and for "
            "each column, with Bonferroni's correction for naming a column.",
            lead="Hazard ratios.",
        )
    if (recommender := found.recommender) is not None:
        allocation = "randomised" if recommender.basis.randomised else "not randomised"
        averages = (
            "Each arm's average outcome was estimated by cross-fitted, doubly robust means, weighted for censoring, "
            "among the patients who could have had any of the compared arms."
        )
        yield paragraph(
            f"The arms were taken as {allocation}. They were compared by a model apart from the one above: a piecewise "
            "constant hazard with penalised splines of the patient's values, adjusted for the chance of each arm. One "
            "relative effect was assumed for everybody unless held-out patients supported more. A variation that was "
            "likely but not confirmed widens a patient's interval, often on one side.",
            averages * bool(recommender.evidence and recommender.evidence.free),
            lead="Treatment.",
        )
    if selection := found.selection:
        yield paragraph(
            "A gate network chose, for each patient, the clinical features that suffice to predict their outcome, and "
            "shuffled copies of the features were planted among them. A feature was called stable if at least "
            f"{AGREED:.0%} of {count(selection.refits, 'refit')} selected it, or in its place one that correlates with "
            f"it at {ALIKE} or more; if it was worth more than every copy; and if it either went with the outcome by "
            "itself (Westfall and Young's permutation test) or was worth more than the chi-squared bar of "
            f"{UNLUCKY:.0%} shared among all the features. None was called stable unless the data held a clear signal, "
            "by a held-out C or a permutation test. Beside real effects, this rule sets no error rate.",
            lead="Feature selection.",
        )
    if explained := found.explanation:
        yield paragraph(
            f"The model's risk by {duration(explained.horizon, found.unit)} was divided among its features by Shapley "
            f"values (SHAP), for {count(len(explained.values), 'patient')}.",
            lead="Explanation.",
        )
    if fusion := found.fusion:
        yield paragraph(
            f"Each further table was judged by the paired gain in C when it joined the clinical data, in {fusion.folds}"
            "-fold cross-validation among the patients who have it.",
            lead="Fusion.",
        )

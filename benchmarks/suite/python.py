"""Each feature as a call in Python, and its peers. A function here prepares the call and returns it untimed."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv
from xgboost import DMatrix

import survcore as sc
from benchmarks import peers
from benchmarks.explaining import TIMES, survshap
from benchmarks.imputation import peer_fill
from benchmarks.reports import patient_pdf
from benchmarks.scale import HORIZON
from benchmarks.selection import boosted
from benchmarks.suite import in_r
from benchmarks.suite.cells import Side, Task, warm
from benchmarks.suite.command import python
from benchmarks.suite.inputs import ROLES, Inputs
from survcore.stats.folds import assign_folds
from survcore.study.reporting import model_report

Call = Callable[[], object]
CURVE, MEMBERS, REFITS, BACKGROUND = np.linspace(100, HORIZON, 10), 10, 5, 16
OVER_TIME = np.linspace(100, HORIZON, TIMES)


def reading(read: Callable[..., object], **options: object) -> Side:
    return warm(lambda inputs: partial(read, inputs.file(), **options))


def filling(fill: Callable[[pd.DataFrame], object]) -> Side:
    return warm(lambda inputs: partial(fill, inputs.cohort().features.select_dtypes("number")))


def fitting(fit: Callable[..., object], *arguments: object) -> Side:
    return warm(lambda inputs: partial(fit, inputs.complete(), *arguments))


def lifelines_cox(inputs: Inputs) -> Call:
    return partial(CoxPHFitter().fit, in_r.outcomes_and_features(inputs), "time", "event")


def ridge_cox(cohort: sc.Cohort) -> CoxnetSurvivalAnalysis:
    """One penalty, which it is told, and no intervals."""
    model = CoxnetSurvivalAnalysis(alphas=[10.0], l1_ratio=0.001, normalize=True, fit_baseline_model=True)
    return model.fit(cohort.features.to_numpy(), Surv.from_arrays(cohort.event > 0, cohort.time))


def pycox_networks(cohort: sc.Cohort) -> object:
    """The blend's twenty networks, without its spline Cox or its weights."""
    return [fit(cohort, seed) for fit in (peers.pycox_cox, peers.logistic_hazard) for seed in range(MEMBERS)]


def validation(inputs: Inputs) -> Call:
    return partial(sc.validate, inputs.model("cox"), inputs.complete(), HORIZON)


def cox_curves(inputs: Inputs) -> Call:
    return partial(inputs.model("cox").survival, inputs.complete().features, CURVE)


def lifelines_curves(inputs: Inputs) -> Call:
    """Its time to predict does not depend on how many patients it learnt from."""
    model = CoxPHFitter().fit(in_r.outcomes_and_features(inputs)[:2000], "time", "event")
    return partial(model.predict_survival_function, inputs.complete().features, CURVE)


def ridge_curves(inputs: Inputs) -> Call:
    model, x = ridge_cox(cohort := inputs.complete()), cohort.features.to_numpy()
    return lambda: [curve(CURVE) for curve in model.predict_survival_function(x)]


def blend_curves(inputs: Inputs) -> Call:
    model, patients = inputs.model("blend"), inputs.complete().features
    return lambda: (model.survival(patients, CURVE), model.survival_interval(patients, CURVE))


def advice(inputs: Inputs) -> Call:
    cohort = inputs.treated()
    return lambda: sc.fit_recommender(cohort, HORIZON).recommend(cohort)


def gate(inputs: Inputs) -> Call:
    cohort = inputs.complete()
    table = cohort.features.assign(death=cohort.event)
    return lambda: sc.select_features(table, "death", refits=REFITS).probabilities(table)


def tree_shapley(inputs: Inputs) -> Call:
    """As the gate does, it refits on each four fifths, and every refit weighs each patient's features."""
    cohort = inputs.complete()
    x, fold = cohort.features.to_numpy(), assign_folds(cohort.event, REFITS, 0)

    def refit(kept: np.ndarray) -> np.ndarray:
        trees = boosted(x[kept], cohort.event[kept]).get_booster()
        return trees.predict(DMatrix(x), pred_contribs=True, iteration_range=(0, trees.best_iteration + 1))

    return lambda: sum(refit(fold != each) for each in range(REFITS))


def explanation(inputs: Inputs) -> Call:
    return partial(sc.explain_over_time, inputs.model("blend"), inputs.complete().features[:1], OVER_TIME)


def survshap_explanation(inputs: Inputs) -> Call:
    """Of our model, against a background as small as ours."""
    rows = inputs.complete().features
    return partial(survshap, inputs.model("blend"), rows[1 : BACKGROUND + 1], rows[:1], OVER_TIME)


def saving(inputs: Inputs) -> Call:
    model = inputs.model("blend")
    return lambda: (model.save("blend.survmodel"), sc.load_model("blend.survmodel"))


def pickling(inputs: Inputs) -> Call:
    """How the other libraries save a model. It checks nothing, and opening a file can run its code."""
    model, file = inputs.model("blend"), Path("blend.pickle")
    return lambda: (file.write_bytes(pickle.dumps(model)), pickle.loads(file.read_bytes()))


COX_PEERS = {"R coxph": in_r.cox, "lifelines": warm(lifelines_cox)}
TASKS = (
    Task(
        "start",
        "Import what training needs",
        python("import survcore; survcore.train"),
        {"lifelines": python("import lifelines"), "pycox": python("import pycox.models")},
        sized=False,
    ),
    Task(
        "read",
        "Read a CSV as a cohort",
        reading(sc.read_cohort, **ROLES),
        {"pandas, pyarrow": reading(pd.read_csv, engine="pyarrow"), "pandas": reading(pd.read_csv)},
    ),
    Task(
        "impute",
        "Fill the numbers' gaps",
        filling(lambda table: sc.DECImputer().fit_transform(table)),
        {f"scikit-learn, {name}": filling(partial(peer_fill, name)) for name in ("KNN", "Chained ridge")},
    ),
    Task(
        "cox",
        "Fit Cox",
        fitting(sc.train, "cox"),
        COX_PEERS,
        {"scikit-survival, Coxnet": fitting(ridge_cox)} | COX_PEERS,
    ),
    Task("blend", "Fit the blend", fitting(sc.train, "blend"), {"pycox, 20 networks": fitting(pycox_networks)}),
    Task("validate", "Validate Cox", warm(validation), {"R survival and riskRegression": in_r.scores}),
    Task(
        "predict",
        "Everyone's Cox curve",
        warm(cox_curves),
        {"lifelines": warm(lifelines_curves)},
        {"scikit-survival, Coxnet": warm(ridge_curves)},
    ),
    Task("predict", "Everyone's blend curve and interval", warm(blend_curves)),
    Task("recommend", "Compare treatments for everyone", warm(advice), {"R riskRegression, ate": in_r.benefit}),
    Task("select", "Select features for everyone", warm(gate), {"XGBoost, tree Shapley": warm(tree_shapley)}),
    Task("explain", "Explain a patient over time", warm(explanation), {"SurvSHAP(t)": warm(survshap_explanation)}),
    Task("fuse", "Fuse a table of genes", warm(lambda inputs: partial(sc.fuse, inputs.joined()))),
    Task("save", "Save and open the blend", warm(saving), {"pickle": warm(pickling)}),
    Task("reports", "Model report", warm(lambda inputs: partial(model_report, inputs.trained()))),
    Task("reports", "Patient PDF", warm(lambda inputs: partial(patient_pdf, inputs.trained(), 50))),
)

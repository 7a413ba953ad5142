"""Other libraries' models, untuned, on standardised features. Each fits and returns a function that forecasts."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
import torchtuples
import xgboost
from pycox.models import CoxPH, LogisticHazard
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.util import Surv

import survcore as sc
from benchmarks.scoring import Forecast, brier_times
from survcore.stats.arrays import Floats
from survcore.stats.folds import assign_folds

Forecaster = Callable[[sc.Cohort], Forecast]


def forest(training: sc.Cohort, seed: int) -> Forecaster:
    model = RandomSurvivalForest(100, min_samples_leaf=15, random_state=seed)
    model.fit(_matrix(training, training), Surv.from_arrays(training.event > 0, training.time))

    def forecast(test: sc.Cohort) -> Forecast:
        x = _matrix(test, training)
        return model.predict(x), _steps(model.unique_times_, model.predict_survival_function(x, True), test)

    return forecast


def boosting(training: sc.Cohort, seed: int) -> Forecaster:
    x, held = _matrix(training, training), assign_folds(training.event, 5, seed) == 0
    label = np.where(training.event > 0, 1, -1) * (training.time + 1e-6)
    model = xgboost.XGBRegressor(
        objective="survival:cox", n_estimators=1000, learning_rate=0.05, max_depth=3, subsample=0.8,
        early_stopping_rounds=20, random_state=seed, n_jobs=torch.get_num_threads(),
    )  # fmt: skip
    model.fit(x[~held], label[~held], eval_set=[(x[held], label[held])], verbose=False)
    return _proportional(lambda x: model.predict(x, output_margin=True), training)


def pycox_cox(training: sc.Cohort, seed: int) -> Forecaster:
    model = _pycox(CoxPH, 1, training, (training.time.astype("float32"), training.event.astype("float32")), seed)
    return _proportional(lambda x: model.predict(x)[:, 0], training)


def logistic_hazard(training: sc.Cohort, seed: int) -> Forecaster:
    cuts = LogisticHazard.label_transform(20, scheme="quantiles")
    labels = cuts.fit_transform(training.time, training.event)
    model = _pycox(LogisticHazard, cuts.out_features, training, labels, seed)

    def forecast(test: sc.Cohort) -> Forecast:
        curves = model.predict_surv(_matrix(test, training))
        return -curves.mean(axis=1), np.array([np.interp(brier_times(test), cuts.cuts, curve) for curve in curves])

    return forecast


def _pycox(kind: type, outputs: int, training: sc.Cohort, labels: tuple[np.ndarray, ...], seed: int) -> CoxPH:
    """As in pycox's own examples: two layers of 32 with batch normalisation and dropout, stopped on a fifth."""
    torch.manual_seed(seed)
    x, held = _matrix(training, training), assign_folds(training.event, 5, seed) == 0
    network = torchtuples.practical.MLPVanilla(x.shape[1], [32, 32], outputs, batch_norm=True, dropout=0.1)
    model = kind(network, torchtuples.optim.Adam(0.01), device="cpu")
    fitting, stopping = ((x[rows], tuple(label[rows] for label in labels)) for rows in (~held, held))
    model.fit(*fitting, 256, 512, [torchtuples.callbacks.EarlyStopping()], verbose=False, val_data=stopping)
    return model


def _proportional(log_hazard: Callable[[Floats], Floats], training: sc.Cohort) -> Forecaster:
    def forecast(test: sc.Cohort) -> Forecast:
        fitted = log_hazard(_matrix(training, training))
        baseline = BreslowEstimator().fit(fitted, training.event > 0, training.time).cum_baseline_hazard_
        risk = log_hazard(_matrix(test, training)).astype(float)
        return risk, _steps(baseline.x, np.exp(-np.exp(risk)[:, None] * baseline.y), test)

    return forecast


def _matrix(cohort: sc.Cohort, training: sc.Cohort) -> np.ndarray:
    values, known = (pd.get_dummies(each.features).to_numpy(float) for each in (cohort, training))
    return ((values - known.mean(axis=0)) / np.where(known.std(axis=0) > 0, known.std(axis=0), 1)).astype("float32")


def _steps(times: Floats, curves: Floats, test: sc.Cohort) -> Floats:
    return np.pad(curves, ((0, 0), (1, 0)), constant_values=1)[:, np.searchsorted(times, brier_times(test), "right")]

"""Survival models for clinicians. Names load on first use, so that reading a file does not wait for torch."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from survcore.data.cohort import Cohort as Cohort
    from survcore.data.cohort import aalen_johansen as aalen_johansen
    from survcore.data.cohort import kaplan_meier as kaplan_meier
    from survcore.data.read import read_cohort as read_cohort
    from survcore.drivers.reduced import train_on_stable as train_on_stable
    from survcore.drivers.select import select_features as select_features
    from survcore.drivers.shapley import explain as explain
    from survcore.drivers.shapley import explain_over_time as explain_over_time
    from survcore.errors import Cancelled as Cancelled
    from survcore.errors import InputError as InputError
    from survcore.evaluate.concordance import concordance as concordance
    from survcore.evaluate.recalibration import recalibrate as recalibrate
    from survcore.evaluate.validation import cross_validate as cross_validate
    from survcore.evaluate.validation import validate as validate
    from survcore.fusion.comparison import compare_fusion as compare_fusion
    from survcore.fusion.fitting import fuse as fuse
    from survcore.impute.transformer import DECImputer as DECImputer
    from survcore.models.model import Model as Model
    from survcore.models.training import train as train
    from survcore.store.model_file import load_model as load_model
    from survcore.treatment.fitting import fit_recommender as fit_recommender
    from survcore.treatment.trial import Trial as Trial

__version__ = "0.4.0"

# torch and NumPy read these as they load. By default their idle threads spin, and on a computer that has other work to
# do, they then keep the cores from the thread that they are waiting for: training takes ten times as long.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

_HOMES = {
    "Cancelled": "errors",
    "Cohort": "data.cohort",
    "DECImputer": "impute.transformer",
    "InputError": "errors",
    "Model": "models.model",
    "aalen_johansen": "data.cohort",
    "Trial": "treatment.trial",
    "compare_fusion": "fusion.comparison",
    "concordance": "evaluate.concordance",
    "cross_validate": "evaluate.validation",
    "explain": "drivers.shapley",
    "explain_over_time": "drivers.shapley",
    "fit_recommender": "treatment.fitting",
    "fuse": "fusion.fitting",
    "kaplan_meier": "data.cohort",
    "load_model": "store.model_file",
    "read_cohort": "data.read",
    "recalibrate": "evaluate.recalibration",
    "select_features": "drivers.select",
    "train": "models.training",
    "train_on_stable": "drivers.reduced",
    "validate": "evaluate.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'survcore' has no attribute {name!r}")
    return getattr(import_module(f"survcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

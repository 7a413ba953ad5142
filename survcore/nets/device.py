"""Choosing where to train."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch

from survcore.data.cohort import Notice
from survcore.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Patients x members, below which a step is too small to repay starting its kernels. An estimate, not a measurement.
WORTH_A_GPU = 200_000
OUT_OF_MEMORY = re.compile("(CUDA|MPS).* out of memory|CU[A-Z]+_STATUS_ALLOC_FAILED")
FELL_BACK = "The GPU ran out of memory, so this was fitted on the CPU."


def pick_device(name: str | torch.device = "auto", patients: int = 0, members: int = 10) -> torch.device:
    """`auto` is a CUDA GPU for a large job, and otherwise the CPU. Apple's GPU is used only when asked for as `mps`."""
    if name == "auto":
        return torch.device("cuda" if patients * members >= WORTH_A_GPU and torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        raise InputError(f'There is no device "{name}". Use "auto", "cpu", "cuda" or "mps".') from None
    present = {
        "cpu": True,
        "cuda": (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not present.get(device.type):
        raise InputError(f'This machine has no "{name}" device that torch can use. Use device="auto".')
    return device


def falls_back(fit: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A fit with a `device` argument starts again on the CPU if the GPU runs out of memory.

    It says so in a warning, and among the result's notices if that has any.
    """

    @wraps(fit)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return fit(*args, **kwargs)
        except RuntimeError as error:
            call = inspect.signature(fit).bind(*args, **kwargs)
            full = isinstance(error, torch.OutOfMemoryError) or OUT_OF_MEMORY.search(str(error))
            if not full or str(call.arguments.get("device")) == "cpu":
                raise
        # Only here has the traceback let go of the failed fit's tensors.
        torch.cuda.empty_cache()
        warnings.warn(FELL_BACK, RuntimeWarning, stacklevel=2)
        call.arguments["device"] = torch.device("cpu")
        result: Any = fit(*call.args, **call.kwargs)
        if "notices" in getattr(result, "__dataclass_fields__", ()):
            return replace(result, notices=(*result.notices, Notice(FELL_BACK)))
        return result

    return guarded


def with_float64(device: torch.device) -> torch.device:
    """The device itself, unless it lacks double precision, as Apple's does."""
    return torch.device("cpu") if device.type == "mps" else device


def seeded(seed: int, device: torch.device | str = "cpu") -> torch.Generator:
    """A private stream of random numbers, so that jobs on other threads cannot disturb it."""
    return torch.Generator(device).manual_seed(seed)

"""Choosing where to train."""

import torch

from survcore.errors import InputError


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is a CUDA GPU when there is one, else the CPU. Apple's GPU is used only when asked for as `mps`."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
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


def with_float64(device: torch.device) -> torch.device:
    """The device itself, unless it lacks double precision, as Apple's does."""
    return torch.device("cpu") if device.type == "mps" else device


def seeded(seed: int, device: torch.device | str = "cpu") -> torch.Generator:
    """A private stream of random numbers, so that jobs on other threads cannot disturb it."""
    return torch.Generator(device).manual_seed(seed)

"""Trained networks as plain arrays, which a model file can hold, and back."""

from typing import TypeVar

import numpy as np
import torch
from torch import nn

from survcore.stats.arrays import Floats

Network = TypeVar("Network", bound=nn.Module)


def arrays_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def restored(network: Network, arrays: dict[str, np.ndarray]) -> Network:
    """On the CPU in double precision, so that a patient's result does not depend on who is in their batch."""
    tensors = {name: torch.from_numpy(array.astype(float, order="C")) for name, array in arrays.items()}
    network.load_state_dict(tensors, assign=True)
    return network.double().eval().requires_grad_(False)


@torch.no_grad()
def run(network: nn.Module, inputs: Floats) -> Floats:
    """(members x) patients x inputs -> members x patients x outputs"""
    return torch.cat([network(block) for block in torch.from_numpy(inputs).split(512, dim=-2)], dim=1).numpy()

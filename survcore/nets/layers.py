"""Layers that hold a whole ensemble. Every parameter and activation has the members on its first axis."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "silu": nn.SiLU,
    "relu": nn.ReLU,
    "selu": nn.SELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
FEW_OUTPUTS, MANY_INPUTS = 9, 64


def plus_product(start: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """start + x @ weight. Predicting, and training from many inputs to few, are quicker with the patients last."""
    if x.dtype == torch.float64 or (weight.shape[1] > MANY_INPUTS and weight.shape[2] <= FEW_OUTPUTS):
        return torch.baddbmm(start.mT, weight.mT.contiguous(), x.mT).mT
    return torch.baddbmm(start, x, weight)


class Linear(nn.Module):
    """members x patients x inputs -> members x patients x outputs. Without a generator the weights start at zero."""

    def __init__(self, members: int, inputs: int, outputs: int, generator: torch.Generator | None) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))
        if generator is not None:
            bound = max(inputs, 1) ** -0.5
            for parameter in (self.weight, self.bias):
                nn.init.uniform_(parameter, -bound, bound, generator)

    def forward(self, x: Tensor) -> Tensor:
        return plus_product(self.bias, x, self.weight)


class BatchNorm(nn.Module):
    """Batch normalisation with separate statistics for each member."""

    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(members, 1, width))
        self.shift = nn.Parameter(torch.zeros(members, 1, width))
        self.register_buffer("mean", torch.zeros(members, 1, width))
        self.register_buffer("variance", torch.ones(members, 1, width))

    def forward(self, x: Tensor) -> Tensor:
        mean, variance = self.mean, self.variance
        if self.training:
            variance, mean = torch.var_mean(x, dim=1, keepdim=True, correction=0)
            self.mean.lerp_(mean.detach(), 0.1)
            self.variance.lerp_(variance.detach(), 0.1)
        return torch.addcmul(self.shift, x - mean, self.scale * torch.rsqrt(variance + 1e-5))


class Dropout(nn.Module):
    """Dropout that draws from the fit's own generator, which must be on the training device."""

    def __init__(self, rate: float, noise: torch.Generator | None) -> None:
        super().__init__()
        self.rate, self.noise = rate, noise

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        kept = torch.rand(x.shape, generator=self.noise, device=x.device) >= self.rate
        return x * kept / (1 - self.rate)


class Perceptron(nn.Module):
    """Hidden layers and a linear output, with an optional linear path straight from the inputs.

    `generator` is on the CPU, so that a seed gives the same starting weights on every device.
    """

    def __init__(
        self,
        members: int,
        sizes: Sequence[int],
        generator: torch.Generator | None,
        *,
        activation: str = "silu",
        skip: bool = False,
        batch_norm: bool = False,
        dropout: float = 0.0,
        noise: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.members = members
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise(sizes[:-1]):
            self.layers.append(Linear(members, inputs, outputs, generator))
            if batch_norm:
                self.layers.append(BatchNorm(members, outputs))
            self.layers.append(ACTIVATIONS[activation]())
            if dropout:
                self.layers.append(Dropout(dropout, noise))
        self.layers.append(Linear(members, sizes[-2], sizes[-1], generator))
        self.skip = nn.Parameter(torch.zeros(members, sizes[0], sizes[-1])) if skip else None

    def forward(self, x: Tensor) -> Tensor:
        """x: members x patients x inputs, or patients x inputs when all members see the same patients."""
        x = x.expand(self.members, -1, -1)
        return self.layers(x) if self.skip is None else plus_product(self.layers(x), x, self.skip)

    def entrance(self) -> Tensor:
        """inputs x any: all members' weights that meet the inputs. One product with it is quicker than one for each."""
        first = self.get_parameter("layers.0.weight")
        parts = [first] if self.skip is None else [first, self.skip]
        return torch.cat([part.transpose(0, 1) for part in parts], dim=-1).flatten(1)

    def after_entrance(self, product: Tensor) -> Tensor:
        """What `forward` gives, from the patients' inputs times the `entrance`."""
        bias, (_, *others) = self.get_parameter("layers.0.bias"), self.layers
        x, skipped = product.unflatten(1, (self.members, -1)).transpose(0, 1).tensor_split([bias.shape[-1]], dim=-1)
        x = x + bias
        for layer in others:
            x = layer(x)
        return x if self.skip is None else x + skipped

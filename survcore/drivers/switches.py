"""A network of gated linear units (Dauphin et al., 2017), for an ensemble.

Each unit is a line that another line switches on, which is the shape of "this matters only in those patients".
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, pad

from survcore.nets.layers import Linear

ENTRANCES = ("lines.0.weight", "switches.0.weight", "skip")


class Switches(nn.Module):
    """The inputs and every hidden layer add straight to the output."""

    def __init__(self, members: int, sizes: Sequence[int], generator: torch.Generator | None) -> None:
        super().__init__()
        self.members, self.sizes, hidden = members, sizes, list(pairwise(sizes[:-1]))
        self.lines = nn.ModuleList(Linear(members, inputs, units, generator) for inputs, units in hidden)
        self.switches = nn.ModuleList(Linear(members, inputs, units, generator) for inputs, units in hidden)
        self.exits = nn.ModuleList(Linear(members, units, sizes[-1], generator) for _, units in hidden)
        self.skip = nn.Parameter(torch.zeros(members, sizes[0], sizes[-1]))

    @property
    def entrances(self) -> list[Tensor]:
        """The weights that read the inputs, each members x inputs x any."""
        return [self.get_parameter(name) for name in ENTRANCES]

    @property
    def inner(self) -> list[Tensor]:
        """The weights through which the hidden units act. Without them the network is a line."""
        return [layer.get_parameter("weight") for layer in (*self.lines[1:], *self.exits)]

    def resized(self, inputs: int, members: Tensor | slice = slice(None)) -> "Switches":
        """A copy of some members, without their last inputs, or with further ones that they ignore."""
        state = {name: weights[members] for name, weights in self.state_dict().items()}
        for name in ENTRANCES:
            state[name] = pad(state[name], (0, 0, 0, inputs - self.sizes[0]))
        copy = Switches(len(state["skip"]), (inputs, *self.sizes[1:]), None).to(self.skip.device)
        copy.load_state_dict(state)
        return copy

    def forward(self, x: Tensor) -> Tensor:
        """x: members x patients x inputs, or patients x inputs when all members see the same patients."""
        x = x.expand(self.members, -1, -1).mT  # the layers are narrow, and so quicker with the patients last
        output = self.skip.mT @ x
        layers = zip(self.lines, self.switches, self.exits, strict=True)
        for line, switch, leave in cast(Iterable[Sequence[Linear]], layers):
            bias, weight = torch.cat([line.bias, switch.bias], -1), torch.cat([line.weight, switch.weight], -1)
            x = glu(torch.baddbmm(bias.mT, weight.mT, x), 1)
            output = torch.baddbmm(output + leave.bias.mT, leave.weight.mT, x)
        return output.mT

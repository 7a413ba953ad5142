"""A network of gated linear units (Dauphin et al., 2017), for an ensemble.

Each unit is a line that another line switches on, which is the shape of "this matters only in those patients".
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from survcore.nets.layers import Linear


class Switches(nn.Module):
    """The inputs and every hidden layer add straight to the output."""

    def __init__(self, members: int, sizes: Sequence[int], generator: torch.Generator | None) -> None:
        super().__init__()
        self.members, hidden = members, list(pairwise(sizes[:-1]))
        self.lines = nn.ModuleList(Linear(members, inputs, units, generator) for inputs, units in hidden)
        self.switches = nn.ModuleList(Linear(members, inputs, units, generator) for inputs, units in hidden)
        self.exits = nn.ModuleList(Linear(members, units, sizes[-1], generator) for _, units in hidden)
        self.skip = nn.Parameter(torch.zeros(members, sizes[0], sizes[-1]))

    @property
    def entrances(self) -> list[Tensor]:
        """The weights that read the inputs, each members x inputs x any."""
        return [self.get_parameter(name) for name in ("lines.0.weight", "switches.0.weight", "skip")]

    @property
    def inner(self) -> list[Tensor]:
        """The weights through which the hidden units act. Without them the network is a line."""
        return [layer.get_parameter("weight") for layer in (*self.lines[1:], *self.exits)]

    def forward(self, x: Tensor) -> Tensor:
        """x: members x patients x inputs, or patients x inputs when all members see the same patients."""
        x = x.expand(self.members, -1, -1)
        output = x @ self.skip
        for line, switch, leave in zip(self.lines, self.switches, self.exits, strict=True):
            x = line(x) * switch(x).sigmoid()
            output = output + leave(x)
        return output

"""How closely features go with the outcome, alone or in pairs, before any network is trained.

x is patients x inputs, and residuals are patients x outputs, as an `Outcome` has them.
"""

import math

import torch
from torch import Tensor

from survcore.drivers.outcomes import Outcome
from survcore.stats.arrays import Floats
from survcore.work.monitor import Monitor

SHUFFLES, FEWEST_SHUFFLES, SHUFFLED_AT_ONCE = 1000, 200, 50
CURVED = 0.85  # a U must go with the outcome more closely than a line, since it more often does by chance
BLOCK = 2**19  # values worked on at once, which stay in the cache
MOST_PRODUCTS = 2 * 10**9  # of two inputs and a residual, in the search for pairs
FEWEST_SEARCHED = 500  # patients
MARGIN = 0.7  # standard errors, beyond the most that is expected of unrelated pairs


def closest_links(x: Tensor, residuals: Tensor) -> Tensor:
    """Each input's closest correlation with the outcome, as a line or as a U."""
    blocks, residuals = x.split(max(BLOCK // len(x), 64), 1), _unit(residuals)
    return torch.cat([(_shapes(each).T @ residuals).abs().amax(1).view(2, -1).amax(0) for each in blocks])


def joint_links(x: Tensor, residuals: Tensor) -> tuple[Tensor, Tensor]:
    """Each input's closest correlation with the outcome when multiplied by another, and which that is.

    It is 0 if chance could give it among so many pairs, or if they are too many to search.
    """
    products, z = x.shape[1] ** 2 * residuals.shape[1], x.new_zeros(x.shape[1], 1)
    if FEWEST_SEARCHED * products <= MOST_PRODUCTS:
        every = slice(None, None, 1 + len(x) * products // MOST_PRODUCTS)
        x = x[every] - x.mean(0)
        squares = x.square()
        usual = squares.T @ squares / len(x)
        for each in _unit(residuals[every]).T:
            # Either estimate of the variance can be far too small where values or events are rare.
            variance = torch.maximum(usual, (squares.T * each.square()) @ squares)
            z = torch.maximum(z, ((x.T * each) @ x).abs() / variance.sqrt().clamp(min=1e-6))
        z.diagonal().zero_()
    closest, partner = z.max(1)
    return closest * (closest > math.sqrt(2 * math.log(products + 1)) + MARGIN) / math.sqrt(len(x)), partner


def chances_of_links(
    x: Tensor, outcome: Outcome, thorough: bool, generator: torch.Generator, monitor: Monitor
) -> Floats:
    """For each input, the share of shuffles of the outcome in which some input goes as closely with it.

    This is Westfall and Young's p-value, which allows for their number. If `thorough`, shuffling goes on for as long
    as none has matched the closest input.
    """
    shapes, residuals = _shapes(x).T, _unit(torch.from_numpy(outcome.residuals).float())
    # A shuffle treats all patients alike, but those who are followed for longer have larger residuals. An input that
    # varies most among them would beat the shuffles by chance, so its link is scaled down by as much.
    weight = torch.from_numpy(outcome.exposure / outcome.exposure.sum()).float()
    inflation = (
        len(x) * (shapes.square() @ weight - (shapes @ weight).square()) / shapes.square().sum(1).clamp(min=1e-9)
    )
    links = ((shapes @ residuals).abs().amax(1) / inflation.clamp(min=1).sqrt()).view(2, -1).amax(0)
    matched, done = torch.zeros(len(links)), 0
    while done < FEWEST_SHUFFLES or (thorough and done < SHUFFLES and not matched.all()):
        monitor.check()
        shuffled = torch.cat(
            [residuals[torch.randperm(len(x), generator=generator)] for _ in range(SHUFFLED_AT_ONCE)], 1
        )
        by_chance = (shapes @ shuffled).abs().amax(0).view(SHUFFLED_AT_ONCE, -1).amax(1)
        matched, done = matched + (by_chance >= links[:, None] * (1 - 1e-5)).sum(1), done + SHUFFLED_AT_ONCE
    return (matched / done).double().numpy()


def _unit(columns: Tensor) -> Tensor:
    centred = columns - columns.mean(0)
    return centred / centred.square().sum(0).sqrt().clamp(min=1e-3)


def _shapes(x: Tensor) -> Tensor:
    """Each input as a line and then as a U, ready to be correlated."""
    return torch.cat([_unit(x), CURVED * _unit(x.abs())], 1)

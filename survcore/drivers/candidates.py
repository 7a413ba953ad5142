"""The features that a gate chooses among: real ones, shuffled copies planted as noise, and each refit's shortlist."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from survcore.data.schema import Schema
from survcore.drivers.links import closest_links, joint_links
from survcore.impute.scaling import Scaling
from survcore.models.inputs import FULL_WIDTH, Inputs
from survcore.stats.arrays import Flags, Floats, Integers

FEWEST_PLANTED = 10


@dataclass(frozen=True, eq=False)
class Reader:
    """Raw rows as a network's inputs. A gap is left at the mean: a fill would let one feature speak for another."""

    scaling: Scaling
    inputs: Inputs

    @classmethod
    def learn(cls, schema: Schema, features: pd.DataFrame) -> "Reader":
        scaling, terms, _ = Scaling.learn(schema, features)
        return cls(scaling, Inputs.learn(np.nan_to_num(terms, copy=False), schema))

    @cached_property
    def owner(self) -> Integers:
        """For each input, the position of its feature."""
        return self.scaling.schema.owner[self.inputs.network_terms]

    def __call__(self, patients: pd.DataFrame) -> tuple[Tensor, Flags]:
        """patients x inputs, and which values are known, patients x features."""
        terms = self.scaling.standardise(patients)
        known = ~np.isnan(terms[:, self.scaling.schema.starts])
        x = self.inputs.for_network(np.nan_to_num(terms, copy=False))
        x *= known[:, self.owner] * max(len(self.owner) / FULL_WIDTH, 1.0)  # a shortlist needs no scaling down
        return torch.from_numpy(x).float(), known


@dataclass(frozen=True, eq=False)
class Candidates:
    """The real features come first, and then the planted ones."""

    x: Tensor  # patients x inputs
    known: Tensor  # patients x candidates
    owner: Integers
    real: int

    @classmethod
    def planted(cls, x: Tensor, known: Flags, owner: Integers, generator: torch.Generator) -> "Candidates":
        """Every feature gets a copy with its rows shuffled, which keeps its skew, levels and gaps and nothing else."""
        real = known.shape[1]
        copies = 1 + -(-FEWEST_PLANTED // real)
        orders = [torch.arange(len(x)), *(torch.randperm(len(x), generator=generator) for _ in range(copies - 1))]
        owners = np.concatenate([owner + real * copy for copy in range(copies)])
        x, flags = (torch.cat([part[order] for order in orders], 1) for part in (x, torch.from_numpy(known)))
        return cls(x, flags, owners, real)

    def shortlist(self, training: Tensor, residuals: Floats, most: int) -> "Shortlist":
        """Each refit's `most` candidates that go most closely with the outcome, in its own training rows."""
        count, lists = self.known.shape[1], []
        owners, firsts = np.unique(self.owner, return_index=True)
        for rows in training:
            strength = np.zeros(count)
            if count > most:
                x, outcome = self.x[rows], torch.from_numpy(residuals).float()[rows]
                np.maximum.at(strength, self.owner, closest_links(x, outcome).numpy())
                np.maximum.at(strength, owners, joint_links(x[:, firsts], outcome)[0].numpy())
            lists.append(np.sort(np.argsort(-strength, kind="stable")[:most]))
        columns = [np.flatnonzero(np.isin(self.owner, each)) for each in lists]
        width = max(map(len, columns))
        places, spread = np.zeros((len(lists), width), np.int64), np.zeros((len(lists), len(lists[0]), width), bool)
        for refit, (features, own) in enumerate(zip(lists, columns, strict=True)):
            places[refit, : len(own)], spread[refit, :, : len(own)] = own, features[:, None] == self.owner[own]
        return Shortlist(np.stack(lists), places, spread)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Each refit has as many slots, and a slot holds a feature with all its inputs, such as a category's levels."""

    features: Integers  # refits x slots
    columns: Integers  # refits x inputs, padded with any input
    spread: Flags  # refits x slots x inputs: which inputs are each slot's

    def take(self, x: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """What each refit sees: refits x patients x inputs, and which are known, refits x patients x slots.

        New patients come without the planted columns, which are then 0.
        """

        def picked(values: Tensor, places: Integers, used: Flags | bool) -> Tensor:
            present = torch.tensor(used & (places < values.shape[1]))
            return torch.stack([values[:, own] for own in torch.tensor(places % values.shape[1])]) * present[:, None]

        return picked(x, self.columns, np.asarray(self.spread.any(1))), picked(known, self.features, True).float()

    def scattered(self, values: Floats, candidates: int) -> Floats:
        """From refits x slots to refits x candidates, with 0 for those left off."""
        result = np.zeros((len(values), candidates))
        np.put_along_axis(result, self.features, values, 1)
        return result

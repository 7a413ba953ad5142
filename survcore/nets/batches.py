"""Which patients each member trains on, stops on, and sees in each step."""

import math

import torch
from torch import Tensor

FOLDS = 5
MOST_STEPS = 32  # in an epoch; on a larger cohort an epoch is a sample, so that stopping is checked as often
MOST_HELD_OUT = 8192


def member_split(
    strata: Tensor, members: int, generator: torch.Generator, twins: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Training and held-out row numbers, each members x patients, from at least five patients on the CPU.

    Each member holds out its own fifth, with its share of every stratum, and five members in a row cover the cohort.
    Rows with the same number in `twins` stay on one side, unless they lie just where a fifth ends.
    """
    rows = len(strata)
    spacing, sizes = max(FOLDS, rows // MOST_HELD_OUT), strata.unique(return_counts=True)[1]
    # Through each stratum in turn, this rises evenly from 0 to 1.
    by_place = torch.cat([(torch.arange(size) + 0.5) / size for size in sizes.tolist()]).argsort(stable=True)
    held = torch.zeros(members, rows, dtype=torch.bool)
    for first in range(0, members, FOLDS):
        shuffled = torch.randperm(rows, generator=generator)
        if twins is not None:
            shuffled = shuffled[twins].argsort(stable=True)
        dealt = shuffled[strata[shuffled].argsort(stable=True)][by_place][rows % spacing :].view(spacing, -1)
        block = held[first : first + FOLDS]
        block.scatter_(1, dealt[: len(block)], True)
    numbers = torch.arange(rows).expand(members, -1)
    return numbers[~held].view(members, -1), numbers[held].view(members, -1)


def epoch_batches(rows: Tensor, size: int, generator: torch.Generator) -> Tensor:
    """One epoch's row numbers, steps x members x patients, from each member's rows (members x patients).

    Batches are equal and at most `size`. The shuffle is drawn on the CPU, so it is the same on every device.
    """
    members, patients = rows.shape
    steps = math.ceil(patients / size)
    if steps > MOST_STEPS:
        steps, picks = MOST_STEPS, torch.randint(patients, (MOST_STEPS * size,), generator=generator)
    else:
        picks = torch.randperm(patients, generator=generator)[: patients - patients % steps]
    # Sorted picks keep a batch in the order of `rows`, which risk sets rely on.
    picks = picks.view(steps, -1).sort().values.to(rows.device, non_blocking=True)
    return rows[:, picks.flatten()].view(members, steps, -1).transpose(0, 1)

import pytest
import torch

from survcore.errors import InputError
from survcore.nets.batches import epoch_batches, member_split
from survcore.nets.device import seeded
from survcore.nets.layers import Linear
from survcore.nets.loop import Schedule, fit
from survcore.work.monitor import Monitor

X = torch.randn(2, 20, 3, generator=seeded(1))


def squares(layer, target=1.0):
    return ((layer(X) - target) ** 2).mean((1, 2))


@pytest.mark.parametrize(
    ("schedule", "optimiser"),
    [
        ({"weight_decay": 0.3}, lambda weights: torch.optim.AdamW(weights, 0.01, weight_decay=0.3)),
        ({"optimiser": "sgd", "l2": 0.2}, lambda weights: torch.optim.SGD(weights, 0.01, 0.9, 0, 0.2, True)),
    ],
)
def test_it_descends_as_torchs_optimisers_do(schedule, optimiser):
    ours, theirs = Linear(2, 3, 1, seeded(0)), Linear(2, 3, 1, seeded(0))
    fit(ours, lambda: [squares(ours)], None, Schedule(epochs=9, rate_drop=0.8, drop_every=4, **schedule), Monitor())
    descent = optimiser(theirs.parameters())
    drops = torch.optim.lr_scheduler.StepLR(descent, 4, 0.8)
    for _ in range(9):
        descent.zero_grad()
        squares(theirs).sum().backward()
        descent.step()
        drops.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_each_member_keeps_its_own_best_epoch():
    """Both are pulled towards 1, but their held-out patients are best served at 0.2 and at 0.6."""
    layer, best, seen = Linear(2, 3, 1, None), torch.tensor([0.2, 0.6]), []
    fit(layer, lambda: [squares(layer)], lambda: (layer.bias.flatten() - best).abs(), Schedule(), Monitor(seen.append))
    torch.testing.assert_close(layer.bias.flatten(), best, atol=0.01, rtol=0)
    assert len(seen) < Schedule().epochs


def test_divergence_is_refused():
    layer = Linear(2, 3, 1, None)
    with pytest.raises(InputError, match="learning rate"):
        fit(layer, lambda: [squares(layer)], lambda: squares(layer), Schedule(optimiser="sgd", rate=1e30), Monitor())


def test_five_members_hold_out_everyone_once_with_their_share_of_events():
    strata = (torch.arange(100) < 20).long()
    training, held = member_split(strata, 10, seeded(0))
    assert (torch.cat([training, held], 1).sort().values == torch.arange(100)).all()
    assert (held[:5].flatten().sort().values == torch.arange(100)).all()
    assert (strata[held].sum(1) == 4).all()
    assert not torch.equal(held[:5], held[5:])


def test_an_epoch_meets_each_row_once_and_in_order():
    rows = torch.arange(180).view(2, 90)
    batches = epoch_batches(rows, 32, seeded(0))
    assert (batches.diff() > 0).all()
    assert torch.equal(batches.transpose(0, 1).flatten(1).sort().values, rows)

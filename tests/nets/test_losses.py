from math import exp, log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck

from survcore.nets.device import seeded
from survcore.nets.intervals import IntervalOutcomes, hazards_from_probabilities, interval_loss
from survcore.nets.risk_sets import RiskSets, cox_loss

outcomes = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=6)


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


def random(*shape):
    return torch.randn(shape, generator=seeded(0), dtype=torch.float64).requires_grad_()


def test_cox_loss_by_hand():
    """Weights 1 to 4 at times 9, 5 (censored), 2 and 2. The second of the tied pair meets half of their weight."""
    sets = RiskSets.of(doubles([[9, 5, 2, 2]]), torch.tensor([[1, 0, 1, 1]]), 1, torch.float64)
    likelihood = (1 / 1) * (3 / 10) * (4 / (10 - 7 / 2))
    assert cox_loss(doubles([[[1, 2, 3, 4]]]).log(), sets).item() == pytest.approx(-log(likelihood) / 3)


def test_interval_loss_by_hand():
    """One is censored halfway through the second interval, one has cause 2 in it, and one has cause 1 in the first."""
    hazards = doubles([[0.1, 0.2], [0.3, 0.6]]).expand(1, 3, 2, 2)
    seen = IntervalOutcomes.of(doubles([[1.5, 1, 0]]), torch.tensor([[0, 2, 1]]), 2, 2)
    likelihood = exp(-0.4 - 0.8 / 2) * (exp(-0.4) * (1 - exp(-0.8)) * 0.6 / 0.8) * ((1 - exp(-0.4)) * 0.1 / 0.4)
    assert interval_loss(hazards.log(), seen).item() == pytest.approx(-log(likelihood) / 2)


def test_the_probability_head_gives_each_outcome_its_own_probability():
    logits = random(2, 3).detach()
    chances = torch.cat([logits.flatten(), doubles([0])]).softmax(0)
    log_hazard = hazards_from_probabilities(logits)[None, None]
    for chance, (code, place) in zip(chances, [(1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (0, 3)], strict=True):
        seen = IntervalOutcomes.of(doubles([[place]]), torch.tensor([[code]]), 3, 2)
        assert interval_loss(log_hazard, seen).item() == pytest.approx(-log(chance))


@given(outcomes)
def test_cox_gradient_is_the_slope_of_the_loss(patients):
    time, code = torch.tensor(sorted(patients, reverse=True)).T.expand(2, -1, -1).unbind(1)
    sets = RiskSets.of(time, code, 2, torch.float64)
    assert gradcheck(lambda score: cox_loss(score, sets), random(2, 2, len(patients)), fast_mode=True)


@given(outcomes, st.sampled_from([0.0, -7.0, 2.0]))
def test_interval_gradient_is_autograds(patients, level):
    interval, code = torch.tensor(patients).T[:, None]
    seen = IntervalOutcomes.of(interval + 0.4 * (code == 0).double(), code, 4, 2)
    log_hazard = random(1, len(patients), 2, 4) + level
    hazard = log_hazard[0].exp()
    total = hazard.sum(1)
    plain = (total * seen.survived[0]).sum()
    for row, (place, cause) in enumerate(patients):
        if cause:
            plain = plain - (-(-total[row, place]).expm1() * hazard[row, cause - 1, place] / total[row, place]).log()
    (expected,) = torch.autograd.grad(plain / (code > 0).sum().clamp(min=1), log_hazard)
    torch.testing.assert_close(torch.autograd.grad(interval_loss(log_hazard, seen).sum(), log_hazard)[0], expected)


@pytest.mark.parametrize("code", [[0, 0, 0], [1, 0, 1]])
def test_losses_stay_finite_at_extremes_and_without_events(code):
    score, code = torch.tensor([[[1e4, -1e4, -1e4]]], requires_grad=True), torch.tensor([code])
    by_interval = score.transpose(1, 2)[..., None].expand(-1, -1, -1, 3)
    seen = IntervalOutcomes.of(torch.tensor([[2.0, 1, 0]]), code, 3, 1)
    for loss in (
        cox_loss(score, RiskSets.of(torch.tensor([[3, 2, 1]]), code, 1, torch.float32)),
        interval_loss(by_interval, seen),
        interval_loss(hazards_from_probabilities(by_interval), seen),
    ):
        assert loss.isfinite().all()
        assert torch.autograd.grad(loss.sum(), score)[0].isfinite().all()

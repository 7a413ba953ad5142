import torch
from torch.nn.functional import one_hot, pad
from torch.testing import assert_close

from survcore.drivers.gate import masked
from survcore.drivers.switches import Switches
from survcore.nets.device import seeded


def test_each_unit_is_its_line_times_its_switch():
    network, x = Switches(3, (5, 4, 4, 2), seeded(0)), torch.randn(3, 7, 5, generator=seeded(1))
    network.skip.data.normal_(generator=seeded(2))
    expected, units = x @ network.skip, x
    for line, switch, leave in zip(network.lines, network.switches, network.exits, strict=True):
        units = line(units) * switch(units).sigmoid()
        expected = expected + leave(units)
    assert_close(network(x), expected)
    assert_close(network.resized(8, torch.tensor([2, 0]))(pad(x[[2, 0]], (0, 3), value=9.0)), expected[[2, 0]])


def test_a_mask_hides_all_of_a_features_inputs_in_each_run_through_the_patients():
    spread = one_hot(torch.tensor([[0, 1, 1, 2, 0], [2, 2, 0, 1, 1]])).mT.float()
    x, mask = torch.randn(2, 4, 5, generator=seeded(0)), torch.rand(2, 12, 3, generator=seeded(1)).round()
    assert_close(masked(x, mask, spread), torch.cat([x.repeat(1, 3, 1) * (mask @ spread), 1 - mask], -1))

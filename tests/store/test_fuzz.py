import pytest

from tests.store.mutating import TARGETS, attempt, read_file


@pytest.mark.parametrize("target", TARGETS)
def test_a_mutated_file_is_read_or_refused(target, tmp_path):
    rounds = 12 if target is read_file else 30  # some formats are read in a process of their own
    assert {attempt(target, seed, tmp_path) for seed in range(rounds)} == {True, False}

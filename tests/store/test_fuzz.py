import pytest

from tests.store.mutating import TARGETS, attempt


@pytest.mark.parametrize("target", TARGETS)
def test_a_mutated_file_is_read_or_refused(target, tmp_path):
    assert {attempt(target, seed, tmp_path) for seed in range(40)} == {True, False}

from hypothesis import given
from hypothesis import strategies as st

from survcore.stats.round_times import round_times
from survcore.words import DAYS_IN


@given(st.floats(0.01, 1e5), st.sampled_from([None, *DAYS_IN]), st.integers(4, 24))
def test_round_times_rise_within_the_follow_up(end, unit, most):
    times = round_times(end, unit, most)
    assert 1 <= len(times) <= most
    assert times == sorted(set(times))
    assert 0 < times[0] <= times[-1] <= end

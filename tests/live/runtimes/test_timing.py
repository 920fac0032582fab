"""The comparison of times that HotSpot's and Node's tests use can fail."""
import pytest

from support.timing import Pair, assert_times_agree

MS = 10**6
EXACT = [Pair("young", 10 * MS, 10 * MS)] * 20


def test_an_outlier_needs_time_off_the_cpu():
    pairs = [*EXACT, Pair("young", 14 * MS, 10 * MS)]
    assert_times_agree(pairs, 4 * MS, 0)
    with pytest.raises(AssertionError, match="do not explain"):
        assert_times_agree(pairs, 3 * MS, 0)


@pytest.mark.parametrize("wrong, complaint", [
    (Pair("full", 1.1 * MS, MS), "most pauses differ"),
    (Pair("full", 60_000, 50_000, 5_000), "sums differ")])
def test_one_generations_bias_cannot_hide(wrong, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_times_agree(EXACT + [wrong] * 5, 1000 * MS, 30_000)

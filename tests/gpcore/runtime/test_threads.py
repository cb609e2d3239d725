import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore.runtime.threads import Threads, batches


@given(st.integers(0, 300), st.integers(1, 50), st.integers(1, 8))
def test_batches_cover_the_range_once(count, largest, n_threads):
    parts = [range(count)[part] for part in batches(count, largest, n_threads)]
    assert [index for part in parts for index in part] == list(range(count))
    assert all(0 < len(part) <= largest for part in parts)


@pytest.mark.parametrize("n_jobs", [None, 3, -1])
def test_results_keep_their_order_and_errors_are_raised(n_jobs):
    with Threads(n_jobs) as threads:
        assert threads.map(lambda task: -task, range(100)) == list(range(0, -100, -1))
        with pytest.raises(ZeroDivisionError):
            threads.map(lambda task: 1 / task, range(-50, 50))

"""Search a sorted array for many values at once."""

import numpy as np

from gpcore import inner_kernel, pointer, row_sums
from laser.learners.arrays import Floats, Integers

_WINDOW = 16  # entries that two vector comparisons cover, in the time of two steps of a binary search

_count_less = row_sums(lambda entry, value: (np.where(entry < value, 1.0, 0.0),))


@inner_kernel
def count_below(ascending: Floats, values: Floats, counts: Integers) -> None:
    """Count the entries below each value. The searches go abreast, so none waits on its own last step."""
    for i in range(len(values)):
        counts[i] = 0
    candidates = len(ascending) + 1
    while candidates > 1:
        half = candidates >> 1
        for i in range(len(values)):
            # The sign bit says which is less; a comparison would become an unpredictable branch.
            excess = ascending[np.uint64(counts[i] + half - 1)] - values[i]
            counts[i] += half & (np.float64(excess).view(np.int64) >> 63)
        candidates -= half


@inner_kernel
def recount_below(ascending: Floats, values: Floats, counts: Integers) -> None:
    """Do the same from earlier `counts`, which is several times as quick if the values have moved little."""
    last = len(ascending) - _WINDOW
    if last < 0:
        count_below(ascending, values, counts)
        return
    for i in range(len(values)):
        start = min(max(counts[i] - _WINDOW // 2, 0), last)
        inside = _count_in_window(ascending, start, values[i])
        while (inside == 0) & (start > 0):
            start = max(start - _WINDOW, 0)
            inside = _count_in_window(ascending, start, values[i])
        while (inside == _WINDOW) & (start < last):
            start = min(start + _WINDOW, last)
            inside = _count_in_window(ascending, start, values[i])
        counts[i] = start + inside


@inner_kernel
def _count_in_window(ascending: Floats, start: int, value: float) -> int:
    return int(_count_less(_WINDOW, pointer(ascending, start), value)[0])

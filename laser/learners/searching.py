"""Binary search for many values at once."""

import numpy as np

from gpcore import inner_kernel
from laser.learners.arrays import Floats, Integers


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

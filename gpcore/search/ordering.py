"""A stable sort for kernels."""

import numpy as np
from numpy import uint64

from gpcore.runtime.jit import choose, kernel

_RUN = 8  # indices that insertion sorts faster than merging does


@kernel
def sort_by(keys: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    """Rearrange the indices in `order` so that their keys rise; equal keys stay in their order."""
    count = len(order)
    for at in range(1, count):
        index, place = order[at], at
        while place % _RUN and keys[uint64(order[place - 1])] > keys[uint64(index)]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    width = _RUN
    while width < count:
        for start in range(0, count - width, 2 * width):
            right, stop = start + width, min(start + 2 * width, count)
            for offset in range(width):
                spare[offset] = order[start + offset]
            left, at = 0, start
            while left < width and right < stop:
                first, second = spare[uint64(left)], order[uint64(right)]
                takes_second = keys[uint64(second)] < keys[uint64(first)]
                order[uint64(at)] = choose(takes_second, second, first)
                left, right, at = left + 1 - takes_second, right + takes_second, at + 1
            for offset in range(width - left):
                order[at + offset] = spare[left + offset]
        width *= 2

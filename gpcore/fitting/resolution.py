"""What the values of y say of how they were recorded: their rounding, and whether rows were copied."""

import numpy as np

from gpcore.fitting.data import Data

_MOST_DIGITS = 9  # a finer step than this many digits of a typical value is no rounding
_FINE_STEPS = 50  # across the middle half of y; with as many, two measurements seldom agree by chance


def resolution(y: np.ndarray) -> float:
    """Return the largest power of ten of which all values are multiples, or 0 if they were not rounded."""
    sizes = abs(y[y != 0][:1000])
    if not len(sizes) or sizes.min() < 1e-290:
        return 0.0
    first = np.floor(np.log10(sizes.min()) + 1e-9)
    steps = 10.0 ** (first - np.arange(_MOST_DIGITS))
    multiples = np.minimum(sizes / steps[:, None], 1e15)
    whole = (abs(multiples - np.round(multiples)) <= 1e-15 * multiples + 1e-9).all(axis=1)
    return float(steps[whole.argmax()]) if whole.any() else 0.0


def fresh_rows(data: Data, step: float) -> int:
    """Count the rows that are evidence. An exact repeat is a copy, unless y is a count, class or rating."""
    values = np.unique(data.y)
    if (
        len(values) == len(data)
        or step >= 1
        or np.ptp(np.quantile(data.y, [0.25, 0.75])) <= _FINE_STEPS * step
    ):
        return len(data)
    return len(np.unique(np.column_stack([data.y, data.X]), axis=0))


def is_rounding(errors: np.ndarray, y: np.ndarray) -> bool:
    """Say whether errors are only those of arithmetic, on small values of y as well as large ones."""
    size = np.sqrt(y @ y / len(y))
    if np.sqrt(errors @ errors / len(y)) > 2e-13 * size:
        return False
    is_small = np.sqrt(errors @ errors / len(y)) <= 1e-13 * min(y.std() or size, size) + 1e-15 * size
    return bool(is_small and np.mean((abs(errors) <= 1e-8 * abs(y) + 1e-100 * size) | (y == 0)) >= 0.8)

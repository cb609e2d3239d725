"""A user's function on a few plain numbers, against which any other way of running it is checked."""

import contextlib
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

Samples = dict[tuple[float, ...], np.ndarray]
_NUMBERS = -30.0, -1.0, -0.25, 0.0, 0.75, 1.0, 30.0


def sampled(function: Callable[..., Any], arity: int) -> Samples:
    """Return its value, or values, wherever it gives real ones."""
    samples = {}
    with np.errstate(all="ignore"):
        for point in product(_NUMBERS, repeat=arity):
            with contextlib.suppress(Exception):
                samples[point] = np.ravel(function(*point)).astype(float, casting="safe")
    return samples


def agrees(on_arrays: Callable[..., Any], samples: Samples) -> bool:
    """Say whether a function of arrays gives the samples' values."""
    if not samples:
        return True
    with np.errstate(all="ignore"):
        values = on_arrays(*np.array([*samples]).T)
    parts = values if isinstance(values, list | tuple) else [values]
    table = np.column_stack([np.broadcast_to(part, len(samples)) for part in parts])
    return are_close(table, [*samples.values()])


def are_close(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True)

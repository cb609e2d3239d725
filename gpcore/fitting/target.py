"""What a readout is fitted to, as kernels read it."""

from typing import NamedTuple

import numpy as np

from gpcore.runtime.jit import inner_kernel

Y, WEIGHTS, CARRIER, FIXED = range(4)  # the rows of a target; the fixed columns start at FIXED


class Target(NamedTuple):
    """The model is y ~ slope*g*carrier + (a sum of fixed columns); under another loss, only a line."""

    rows: np.ndarray
    n_rows: int
    slope: float  # NaN if it is to be fitted
    logarithmic: bool = False  # log|g| takes the place of g*carrier
    error_loop: int = 0  # the addresses of the loss and of its derivative, or 0 for the squared error
    gradient_loop: int = 0
    spread: float = np.inf  # of the bulk of y; a larger residual is an outlier's, which must set no tolerance
    precise: bool = False  # a line under that loss is refined to the end


@inner_kernel
def is_flat(spread: float, level: float, like: np.ndarray) -> bool:
    """Say whether an output varies so little about its level that a slope would fit rounding error."""
    return spread <= (5e-9 if like.itemsize == 4 else 2e-19) * level

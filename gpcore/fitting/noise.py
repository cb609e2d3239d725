"""The noise that a fit found: how far the rows scatter about the curve."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Family = Literal["normal", "log-normal", "poisson", "bernoulli", "loss"]


@dataclass(frozen=True)
class Noise:
    """A row of average weight has the standard deviation sqrt(constant**2 + (relative*mean)**2).

    For log-normal noise, `relative` is that of log(y), and the mean is `shift` above the median in log(y).
    `excess` is the scatter over what a given sigma, or the mean of a count or a class, accounts for; it is
    None if the scatter was free. The family "loss" stands for a loss that names no noise.
    """

    family: Family = "normal"
    constant: float = 0.0
    relative: float = 0.0
    shift: float = 0.0
    excess: float | None = None
    n_outliers: int = 0

    @property
    def is_none(self) -> bool:
        """Whether the rows, but for any outliers, are on the curve to rounding."""
        return not (self.constant or self.relative or self.excess)

    def shape(self, curve: np.ndarray) -> np.ndarray:
        """Return the spread at each value of the curve, up to a factor."""
        if self.family == "poisson":
            return np.sqrt(np.maximum(curve, _LEAST_MEAN))
        if self.family == "bernoulli":  # of the log-odds that one row suggests
            return 2 * np.cosh(np.minimum(abs(curve), -math.log(_LEAST_MEAN)) / 2)
        if not self.relative:
            return np.ones(len(curve))
        return np.maximum(np.hypot(self.constant / self.relative, curve), np.finfo(float).tiny)

    def weigh(self, curve: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weights of the residuals y - curve, with a mean of 1, given the rows' own."""
        shape = self.shape(curve)
        weights = weights / (weights.max() or 1) * np.square(np.maximum(shape.min() / shape, 1e-100))
        return weights / (weights.mean() or 1)

    def __str__(self) -> str:
        outliers = f"; {self.n_outliers} outlier{'s' * (self.n_outliers > 1)}" if self.n_outliers else ""
        return self._scatter() + outliers

    def _scatter(self) -> str:
        if self.is_none:
            return "none"
        if self.excess is not None:
            name = {"normal": "the given sigma", "poisson": "Poisson", "bernoulli": "Bernoulli"}[self.family]
            return name if self.excess < NOTABLE_EXCESS else f"{self.excess:.2g} times {name}"
        if self.family == "log-normal":
            return f"log-normal, {self.relative:.2g} in log(y)"
        parts = [f"sd {self.constant:.3g}"] * (self.constant > 0)
        return " and ".join(parts + [f"{100 * self.relative:.2g}% of the value"] * (self.relative > 0))


_LEAST_MEAN = 1e-4  # of a count or a class; a smaller one would give its row all the weight, or none
NOTABLE_EXCESS = 1.2  # what a few dozen rows show by chance

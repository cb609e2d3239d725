"""Weighted means and standard deviations of values of any size."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from gpcore import inner_kernel, kernel, row_sums
from laser.learners.arrays import Floats

_ROUNDING = 8 * np.finfo(np.float64).eps
_SMALLEST = np.finfo(np.float64).smallest_normal
_FAR = 1e150  # standard deviations; keeps later arithmetic on a wild value finite

_sum_sizes = row_sums(lambda x, share: (share * x, share * abs(x)))
_sum_offsets = row_sums(
    lambda x, share, centre, unit: (share * ((x - centre) * unit), share * ((x - centre) * unit) ** 2)
)


class Scaling(NamedTuple):
    """The mean and the standard deviation of each row of a matrix, as columns."""

    mean: Floats
    deviation: Floats  # 0 for a constant, which is then standardised to 0

    @classmethod
    def of(cls, values: Floats, shares: Floats) -> Self:
        mean, deviation = np.empty((2, len(values), 1))
        _measure(values, shares, mean, deviation)
        return cls(mean, deviation)

    def standardise(self, values: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            scores = (values - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)
        return np.clip(scores, -_FAR, _FAR, out=scores)

    def restore(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return scores * self.deviation + self.mean


def standardising(estimator: BaseEstimator, raw: bool) -> BaseEstimator:
    """Put a step named "scaler" before the estimator, as the step "learner", unless `raw`."""
    return estimator if raw else Pipeline([("scaler", StandardScaler()), ("learner", estimator)])


@kernel
def _measure(values: Floats, shares: Floats, means: Floats, deviations: Floats) -> None:
    for row in range(len(values)):
        means[row, 0], deviations[row, 0] = mean_and_deviation(values[row], shares)


@inner_kernel
def mean_and_deviation(values: Floats, shares: Floats) -> tuple[float, float]:
    """Weigh values by shares that add up to 1. A spread that is only rounding counts as none."""
    centre, size = _sum_sizes(len(values), values, shares)
    size = max(size, _SMALLEST)  # squares are taken in this unit, so that they stay in range
    offset, square = _sum_offsets(len(values), values, shares, centre, 1 / size)
    deviation = size * np.sqrt(max(square - offset * offset, 0.0))
    return centre + size * offset, deviation if deviation > max(_ROUNDING * size, _SMALLEST) else 0.0

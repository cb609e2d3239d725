"""What trees, forests and boosting share: on one feature, each is a step function."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpcore import inner_kernel, kernel
from laser.learners.arrays import Floats, Integers
from laser.learners.learner import Learner
from laser.learners.searching import count_below

# scikit-learn's trees see values in float32, and never split two that are this close.
_RAW_RESOLUTION = np.float32(1e-7)
# Thresholds lean upwards, so that a value halfway between two levels goes down whatever the rounding.
_NUDGE = 2.0**-32


@dataclass(frozen=True, eq=False)
class Steps:
    """A step function: `heights[i]` holds up to and including `thresholds[i]`."""

    thresholds: Floats
    heights: Floats
    raw: bool

    def predict(self, output: ArrayLike) -> Floats:
        values = _as_seen(np.asarray(output, np.float64), self.raw)
        return np.where(np.isnan(values), np.nan, self.heights[np.searchsorted(self.thresholds, values)])


class Ranked(NamedTuple):
    """The outputs of programs on the training rows, with the order that sorts each."""

    outputs: Floats
    orders: Integers
    raw: bool


class Levels(NamedTuple):
    """Room for the levels of one output: its runs of sorted values that no tree can split."""

    start: Integers  # in sorted order; one more entry ends the last level
    low: Floats
    high: Floats
    threshold: Floats  # between this level and the next
    weight: Floats
    mean: Floats  # of y
    nearest: Integers  # to each query


class StepLearner(Learner):
    """A learner that needs only the order of an output, and the midpoints between its values."""

    memorises = True

    def _predict(self, training: Floats, queries: Floats) -> Floats:
        training, queries = _as_seen(training, self.raw), _as_seen(queries, self.raw)
        predictions = np.empty(queries.shape)
        self._predict_ranked(
            self._rank(training), self._room_for_levels(queries.shape[1]), queries, predictions
        )
        # With `raw`, this takes in what float32 cannot hold, which scikit-learn refuses.
        predictions[~(np.isfinite(training).all(axis=1) & np.isfinite(queries).all(axis=1))] = np.nan
        return predictions

    def _fit(self, training: Floats) -> Steps:
        ranked, levels = self._rank(_as_seen(training, self.raw)), self._room_for_levels(0)
        if np.isinf(ranked.outputs).any():
            raise ValueError("With raw=True, trees need an output that float32 can hold.")
        count = find_levels(ranked, 0, self._y, self._weights, levels)
        thresholds = self._thresholds(ranked.orders[0], levels, count)
        heights = np.empty(len(thresholds) + 1)
        queries = np.append(thresholds, np.inf)
        self._predict_ranked(ranked, self._room_for_levels(len(queries)), queries[None], heights[None])
        changes = heights[1:] != heights[:-1]
        return Steps(thresholds[changes], heights[np.append(changes, True)], self.raw)

    @abstractmethod
    def _predict_ranked(self, ranked: Ranked, levels: Levels, queries: Floats, out: Floats) -> None:
        """Fit each ranked output, and write the predictions for its row of `queries`."""

    def _thresholds(self, order: Integers, levels: Levels, count: int) -> Floats:
        """List, in order, every value at which the prediction may change."""
        return levels.threshold[: count - 1].copy()

    def _rank(self, training: Floats) -> Ranked:
        return Ranked(training, np.argsort(training, axis=1), self.raw)

    def _room_for_levels(self, queries: int) -> Levels:
        rows = len(self._y)
        low, high, threshold, weight, mean = np.empty((5, rows))
        return Levels(
            np.empty(rows + 1, np.int64), low, high, threshold, weight, mean, np.empty(queries, np.int64)
        )


def _as_seen(values: Floats, raw: bool) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64) if raw else values


@kernel
def find_levels(ranked: Ranked, program: int, y: Floats, weights: Floats, levels: Levels) -> int:
    """Fill in the levels of one program's output, and count them."""
    output, order = ranked.outputs[program], ranked.orders[program]
    count = end = 0
    while end < len(order):
        first = order[end]
        levels.start[count] = end
        high, weight, excess = output[first], weights[first], 0.0
        end += 1
        while end < len(order) and _is_tied(high, output[order[end]], ranked.raw):
            row = order[end]
            high = output[row]
            weight += weights[row]
            excess += weights[row] * (y[row] - y[first])  # so that equal targets stay exact
            end += 1
        levels.low[count], levels.high[count] = output[first], high
        levels.weight[count], levels.mean[count] = weight, y[first] + excess / weight
        count += 1
    levels.start[count] = end
    for level in range(count - 1):
        levels.threshold[level] = midpoint(levels.high[level], levels.low[level + 1])
    return count


@inner_kernel
def _is_tied(lower: float, upper: float, raw: bool) -> bool:
    return bool(upper <= (np.float32(lower) + _RAW_RESOLUTION if raw else lower))


@inner_kernel
def midpoint(lower: float, upper: float) -> float:
    """Place a threshold so that `lower <= threshold < upper`, even between adjacent floats."""
    middle = lower * (0.5 - _NUDGE) + upper * (0.5 + _NUDGE)
    return middle if lower <= middle < upper else lower


@inner_kernel
def look_up_means(levels: Levels, count: int, queries: Floats, out: Floats) -> None:
    count_below(levels.threshold[: count - 1], queries, levels.nearest)
    for row in range(len(queries)):
        out[row] = levels.mean[levels.nearest[row]]

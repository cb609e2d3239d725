"""The data of a search, with what every stage needs to know about them."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gpcore import Costs, Critic, Data, Probes, Program, RegressionObjective, evaluate

JUDGED_ROWS = 10_000  # formulas are compared on at most this many rows, and confirmed on all at the end
NOISY, VERY_NOISY = 0.5, 0.3  # levels of `structure`
_NEIGHBOUR_ROWS = 512
_SURVEYED_ROWS = 2000


class Problem(RegressionObjective):
    """The loss of a whole formula on all rows, with the smaller samples on which the search works."""

    def __init__(self, data: Data, loss: Any = "squared", costs: Costs = Costs()) -> None:
        super().__init__(data, loss=loss, linear_scaling=False)
        self.costs = costs
        self.judged = data.sample(JUDGED_ROWS)
        self.critic = Critic(self.judged, self.loss, costs)
        self.small_critic = self.critic.on(self.judged.sample(256))
        self.probes = Probes(self.judged)
        self.is_robust = self.loss.error is not None
        X = self.judged.sample(_SURVEYED_ROWS).X
        self.varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        self.typical = dict(enumerate(map(Program.constant, np.median(X, axis=0).tolist())))
        self._neighbours = lru_cache(64)(self._find_neighbours)

    @cached_property
    def _survey(self) -> tuple[Data, np.ndarray]:
        """A sample, and each column's rank and squared rank in it, standardised."""
        sample = self.judged.sample(_SURVEYED_ROWS)
        ranks = _standardised(_ranks(sample.X))
        return sample, np.stack([ranks, _standardised(ranks**2)])

    def dependence(self, formula: Program) -> np.ndarray:
        """Say, for each column, how strongly the formula's errors or their sizes follow it."""
        sample, features = self._survey
        errors = np.nan_to_num(sample.y - formula(sample.X))
        ranks = _standardised(_ranks(np.column_stack([errors, abs(errors)])))
        return np.square(ranks.T @ features / len(sample)).sum(axis=(0, 1))

    def coordinates(self, inputs: list[Program]) -> np.ndarray:
        """Return the judged rows as points for finding neighbours."""
        values = np.nan_to_num(evaluate(inputs, self.judged.X))
        # A logarithm spreads out an input that spans decades.
        values = [np.log(row) if row.max() > 30 * row.min() > 0 else row for row in values]
        return _standardised(np.transpose(values)).astype(np.float32)

    def structure(self, formula: Program, loss: float) -> float:
        """Return the rank correlation of neighbouring rows' errors: near 0 for noise, near 1 for misfit."""
        # Few rows have no near neighbours, but then a close fit speaks for itself.
        if self.critic.is_exact(loss) or (len(self.judged) < 200 and self.critic.description.gain(loss) > 3):
            return 1.0
        columns = self.varying.tolist()
        columns = columns if len(columns) <= 6 else formula.columns or columns[:6]
        pairs = self._neighbours(tuple(columns) or (0,))
        rows = self.judged[pairs.ravel()]
        errors = np.nan_to_num(rows.y - formula(rows.X)).reshape(pairs.shape)
        return float(_standardised(errors.argsort(axis=0).argsort(axis=0)).prod(axis=1).mean())

    def _find_neighbours(self, columns: tuple[int, ...]) -> np.ndarray:
        """Return pairs of a row and the row nearest to it."""
        stride = 1 + len(self.judged) // 5000
        points = self.coordinates([*map(Program.variable, columns)])[::stride]
        rows = np.arange(len(points))[:: max(len(points) // _NEIGHBOUR_ROWS, 1)]
        distances = np.square(points).sum(axis=1) - 2 * points[rows] @ points.T
        distances[np.arange(len(rows)), rows] = np.inf
        return stride * np.column_stack([rows, distances.argmin(axis=1)])

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets only the rows that stages see."""
        return Problem, (self.judged, self.loss, self.costs)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column, with ties alike. Importing scipy.stats would double a worker's time to start."""
    groups = (np.unique(column, return_inverse=True, return_counts=True)[1:] for column in values.T)
    return np.column_stack([(counts.cumsum() - counts / 2)[members] for members, counts in groups])


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    centred = centred / (abs(centred).max(axis=0) + 1e-300)
    return centred / (centred.std(axis=0) + 1e-300)

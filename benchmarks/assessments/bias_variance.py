"""How much of a method's error is the same for every training set, and how much comes with the rows?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.records import Record
from benchmarks.runs import Fit

POINTS = 100
_POINTS_SEED = 2**31  # far from any run's seed, so that no run was trained on these points


class Decomposition(NamedTuple):
    """At each point, as shares of the variance of y. The two add up to the mean squared error."""

    squared_bias: np.ndarray
    variance: np.ndarray


def assess_predictions(fit: Fit) -> dict[str, Any]:
    """The errors at points that all runs on a problem share, against y without noise, in its deviations."""
    problem = fit.run.problem
    if not problem.is_generated:
        raise ValueError(f"Bias and variance need fresh rows from a law, but {problem.name} has fixed rows")
    _, _, X, y = problem.split(_POINTS_SEED, 0.0, None, fit.data)
    return {"point_errors": (fit.model.predict(X[:POINTS]) - y[:POINTS]) / y.std()}


def decompose(runs: Sequence[Record]) -> Decomposition:
    """Take two runs or more of one method on one problem.

    The mean of few runs is itself scattered, and that part is taken off its square, which can so be negative.
    """
    errors = np.array([run["point_errors"] for run in runs], float)
    with np.errstate(all="ignore"):
        variance = errors.var(axis=0, ddof=1)
        return Decomposition(errors.mean(axis=0) ** 2 - variance / len(runs), variance)

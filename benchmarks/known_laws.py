"""A law whose constants are to be fitted, and the likelihood of a curve under normal noise."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from benchmarks.formulas import Formula

# The solver needs finite errors, so an undefined row gets this many times the largest y.
WORST_ERROR = 1e6


class KnownLaw(NamedTuple):
    """`form` is written in the `inputs` and in constants, which `start` names and gives rough values."""

    form: str
    inputs: Sequence[str]
    start: Mapping[str, float]

    def fit(self, X: np.ndarray, y: np.ndarray, proportional: bool = False) -> Formula:
        """The law at its greatest likelihood, under noise of constant or proportional spread."""
        formula = Formula(self.form, [*self.inputs, *self.start])
        start = np.array(list(self.start.values()))
        worst = WORST_ERROR * np.abs(y).max()

        # In multiples of the start, so that one difference step suits both 1e-11 and 1e8.
        def errors(multiples: np.ndarray) -> np.ndarray:
            predicted = formula(np.hstack([X, np.tile(multiples * start, (len(X), 1))]))
            return np.nan_to_num(_weighted_errors(y, predicted, proportional), nan=worst).clip(-worst, worst)

        with np.errstate(all="ignore"):
            solution = least_squares(errors, np.ones(len(start)), ftol=1e-14, xtol=1e-14, gtol=None)
        return self._filled(solution.x * start)

    def _filled(self, constants: Iterable[float]) -> Formula:
        values = {name: f"({value})" for name, value in zip(self.start, constants, strict=True)}
        return Formula(re.sub(r"\w+", lambda word: values.get(word[0], word[0]), self.form), self.inputs)


def log_likelihood(y: np.ndarray, predicted: np.ndarray) -> float:
    """Under the better of constant and proportional spread, but for a term that all curves share."""
    with np.errstate(all="ignore"):
        variances = [np.mean(_weighted_errors(y, predicted, kind) ** 2) for kind in (False, True)]
    least = min((variance for variance in variances if not np.isnan(variance)), default=np.inf)
    return float(-len(y) / 2 * np.log(max(least, np.finfo(float).tiny)))


def _weighted_errors(y: np.ndarray, predicted: np.ndarray, proportional: bool) -> np.ndarray:
    if not proportional:
        return y - predicted
    # Spreads with a geometric mean of 1 drop out of the likelihood, and leave a sum of squares.
    log_spread = np.log(np.abs(predicted))
    return (y - predicted) / np.exp(log_spread - log_spread.mean())

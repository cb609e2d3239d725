"""Any scikit-learn estimator or pipeline as a learner."""

import contextlib
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from laser.learners.arrays import Floats

# What a learner raises when it cannot use an output. Anything else, such as a time-out, ends the search.
_REFUSALS = (ValueError, ArithmeticError, LookupError, RuntimeError, AssertionError)
_PATIENCE = 100  # failures without one success, after which the learner itself is taken to be at fault
# Where a learner is asked for predictions, to see if it is a line: in and beyond an output from -1 to 1.
_PROBES = np.array([-1.0, 1.0, -3.1, -0.61, -0.17, 0.29, 0.73, 2.3])
_STRAIGHTNESS = 1e-6  # the largest bend of a line, as a share of its rise; float32 rounds by a tenth of this


class External:
    """Does for an estimator what `Learner` does for a compiled one, with a fresh clone for each fit."""

    cost = 2000  # scikit-learn's checks of its input alone take about this long

    def __init__(
        self, estimator: Any, y: Floats, weights: Floats, *, held_out: NDArray[np.bool_] | None, seed: int
    ) -> None:
        self._template, self._classifies = seeded(estimator, seed), is_classifier(estimator)
        self._scored = slice(None) if held_out is None else held_out
        self._training = slice(None) if held_out is None else ~held_out
        self._y, self._weights = y.astype(np.int64) if self._classifies else y, weights
        self._fit_arguments = _weight_arguments(estimator, weights[self._training])
        self._failures, self._has_worked = 0, False
        self.failure: Exception | None = None  # the latest

    def fit(self, features: Floats) -> Any:
        """Fit one output, or a matrix of rows by features."""
        inputs = features.reshape(len(features), -1)[self._training]
        rows = inputs.copy(), self._y[self._training].copy()  # an estimator may write to what it is given
        with config_context(enable_metadata_routing=False):  # the weights name the step that they are for
            return clone(self._template).fit(*rows, **self._fit_arguments)

    def predictions(self, outputs: Floats) -> Floats:
        """Predict the scored rows from each output: y, or the chance of the true class. A failure is NaN."""
        predictions = np.full((len(outputs), len(self._y[self._scored])), np.nan)
        for index, output in enumerate(outputs):
            try:
                with np.errstate(all="ignore"):
                    predictions[index] = self.predict(self.fit(output), output)
                self._has_worked = True
            except _REFUSALS as error:
                error.add_note("The learner failed on every program that it was given.")
                self.failure, self._failures = error, self._failures + 1
                if self._failures >= _PATIENCE and not self._has_worked:
                    raise
        return predictions

    def predict(self, model: Any, features: Floats) -> Floats:
        """Do the same with a fitted model, from one output or a matrix of rows by features."""
        inputs = features.reshape(len(features), -1)[self._scored].copy()
        if not self._classifies:
            return np.ravel(model.predict(inputs))
        labels = self._y[self._scored]
        if not hasattr(model, "predict_proba"):
            return (model.predict(inputs) == labels).astype(float)
        return np.sum(model.predict_proba(inputs), axis=1, where=model.classes_ == labels[:, None])

    def row_errors(self, predictions: Floats) -> Floats:
        """Return the absolute error, the log loss, or 1 for the wrong class if there are no probabilities."""
        if not self._classifies:
            return abs(predictions - self._y[self._scored])
        if hasattr(self._template, "predict_proba"):
            return -np.log(np.maximum(predictions, np.finfo(float).eps))
        return 1 - predictions

    def losses(self, outputs: Floats) -> Floats:
        return self.losses_of(self.predictions(outputs))

    def losses_of(self, predictions: Floats) -> Floats:
        """Return the mean of each program's `row_errors`, squared if they are a regressor's."""
        with np.errstate(all="ignore"):
            errors = self.row_errors(predictions) ** (1 if self._classifies else 2)
            return np.fmin(np.average(errors, axis=1, weights=self._weights[self._scored]), np.inf)

    def lines(self, outputs: Floats) -> Floats:
        """Return the slope and the intercept that are fitted to each output; NaN if there is no such line."""
        lines = np.full((len(outputs), 2), np.nan)
        for index, output in enumerate(outputs if self._is_line else ()):
            with contextlib.suppress(*_REFUSALS), np.errstate(all="ignore"):
                reach = abs(output).max() or 1.0
                intercept, further = np.ravel(self.fit(output).predict(np.array([[0.0], [reach]])))
                lines[index] = (further - intercept) / reach, intercept
        return lines

    @cached_property
    def _is_line(self) -> bool:
        """Judged by what the estimator predicts, since a pipeline or a kernel may hide its coefficients."""
        if self._classifies:
            return False
        ranks = np.argsort(np.argsort(self._y))
        try:
            model = self.fit(np.linspace(-1, 1, len(ranks))[ranks])
            low, high, *_ = heights = np.ravel(model.predict(_PROBES[:, None].copy()))
        except _REFUSALS:
            return False
        bends = heights - (low + (high - low) * (_PROBES + 1) / 2)
        return bool(abs(bends).max() <= _STRAIGHTNESS * abs(high - low) + 16 * np.spacing(abs(high)))


@contextlib.contextmanager
def quiet_learners() -> Iterator[None]:
    """Thousands of fits to poor programs would bury the user in warnings."""
    with warnings.catch_warnings():
        for category in ConvergenceWarning, RuntimeWarning:
            warnings.filterwarnings("ignore", category=category, module="sklearn|scipy|numpy")
        yield


def seeded(estimator: Any, seed: int) -> Any:
    """Return a clone in which every `random_state` that was left open is the seed."""
    parameters = estimator.get_params()
    open_seeds = [n for n, value in parameters.items() if n.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, seed))


def _weight_arguments(estimator: Any, weights: Floats, prefix: str = "") -> dict[str, Floats]:
    if (weights == 1).all():
        return {}
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return _weight_arguments(last_step, weights, f"{prefix}{name}__")
    if isinstance(estimator, TransformedTargetRegressor):
        return _weight_arguments(estimator.regressor, weights, prefix)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"sample_weight was given, but the learner {type(estimator).__name__} takes none")
    return {f"{prefix}sample_weight": weights}

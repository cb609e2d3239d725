"""Prediction for every model that is a formula."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from gpcore.fitting.front import FrontEntry
from gpcore.interface.validation import checked_inputs
from gpcore.programs.program import Program


class FormulaMixin(RegressorMixin):
    """A regressor whose whole model is `formula_`, one of the entries of `front_`."""

    formula_: Program
    front_: list[FrontEntry]

    def predict(self, X: Any) -> np.ndarray:
        """Return the formula's value on each row; where it is undefined that is NaN, with a warning."""
        X = checked_inputs(self, X)
        return warn_of_gaps(self.formula_(X))

    def __str__(self) -> str:
        return str(self.formula_) if hasattr(self, "formula_") else repr(self)


def warn_of_gaps(predictions: np.ndarray) -> np.ndarray:
    if gaps := len(predictions) - np.count_nonzero(np.isfinite(predictions)):
        warnings.warn(
            f"the model is not finite on {gaps} of {len(predictions)} rows", RuntimeWarning, stacklevel=3
        )
    return predictions

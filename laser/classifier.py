"""LaSER for classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from gpcore import ClassesMixin, Data, Operator, checked_inputs, warn_of_gaps
from laser.choice import gives_chances
from laser.estimator import FEATURE_OPERATORS, LaSEREstimator


@dataclass(kw_only=True, repr=False, eq=False)
class LaSERClassifier(ClassesMixin, LaSEREstimator):
    """Predict a class from evolved programs, for two or more classes with any labels.

    It takes the parameters of `LaSEREstimator`. `learner` is "logistic", a scikit-learn classifier or a
    list of them. By default up to four programs join the columns in a logistic regression. A row on which a
    program is undefined gets the classes' shares in the training data, with a warning.
    """

    learner: Any = "logistic"
    n_programs: int | str = 4
    passthrough: bool = True
    operators: Sequence[str | Operator] = FEATURE_OPERATORS
    loss: Any = "log"

    def _has_chances(self) -> bool:
        return gives_chances(self.learner)

    def predict(self, X: Any) -> np.ndarray:
        X = checked_inputs(self, X)
        numbers = np.nan_to_num(warn_of_gaps(self._model(X)), nan=int(self.class_prior_.argmax()))
        return self.classes_[numbers.astype(np.intp)]

    @available_if(_has_chances)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_` on each row."""
        X = checked_inputs(self, X)
        chances = self._model.chances(X, len(self.classes_))
        chances[~np.isfinite(warn_of_gaps(chances.sum(axis=1)))] = self.class_prior_
        return chances

    def _training_data(self, X: Any, y: Any, sample_weight: Any, sigma: Any) -> Data:
        if not self._classifies:
            raise ValueError(f"learner must be 'logistic' or a scikit-learn classifier, not {self.learner!r}")
        return super()._training_data(X, y, sample_weight, sigma)

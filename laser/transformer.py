"""Evolved programs as named features for any pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpcore import Operator, checked_outputs, checked_targets, warn_of_gaps
from laser.estimator import FEATURE_OPERATORS, LaSEREstimator

_MOST_CLASSES = 10  # whole numbers with more values than this are taken for amounts


@dataclass(kw_only=True, repr=False, eq=False)
class LaSERTransformer(TransformerMixin, LaSEREstimator):
    """Make `n_programs` features that complement one another in predicting y, best first.

    It takes the parameters of `LaSEREstimator`. The `learner` "auto" is "logistic" if y holds text, truth
    values or integers with at most 10 values, and otherwise "linear". With `passthrough` the columns of X
    follow the features. Data that allow fewer distinct features than were asked for give fewer.
    """

    learner: Any = "auto"
    n_programs: int | str = 8
    operators: Sequence[str | Operator] = FEATURE_OPERATORS

    _fills_every_place = True

    def transform(self, X: Any) -> np.ndarray:
        """Return a column for each feature; where one is undefined that is NaN, with a warning."""
        check_is_fitted(self)
        return warn_of_gaps(checked_outputs(self, self._with_columns(self.programs_, None), X).T)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the formula of each feature, as text."""
        names = [*OneToOneFeatureMixin.get_feature_names_out(self, input_features)]
        features = self._with_columns(self.programs_, None)
        return np.array([str(feature.with_names(names)) for feature in features], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @property
    def _learner(self) -> Any:
        return self._automatic_learner if self.learner == "auto" else self.learner

    def _targets(self, y: Any) -> np.ndarray:
        self._automatic_learner = "logistic" if _are_labels(checked_targets(self, y, None)) else "linear"
        return super()._targets(y)


def _are_labels(y: np.ndarray) -> bool:
    if y.dtype.kind in "iub":
        return 1 < len(np.unique(y)) <= _MOST_CLASSES
    return y.dtype.kind != "f" and not all(isinstance(value, Real) for value in y)

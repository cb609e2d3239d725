"""A fitted model f(g(x)) whose learner f cannot be written as a formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpcore import Program, evaluate


@dataclass(frozen=True, eq=False)
class LearnedModel:
    """Programs and the learner that was fitted to their outputs. Call it on X, as you would a program."""

    programs: Sequence[Program]
    learner: Any

    @property
    def program(self) -> Program:
        """The first program, which is the only one unless several feed the learner."""
        return self.programs[0]

    def __call__(self, X: Any) -> np.ndarray:
        """Predict each row: a value or a class's number, and NaN where a program is not finite."""
        return self._where_defined(self.learner.predict, X, ())

    def chances(self, X: Any, n_classes: int) -> np.ndarray:
        """Return the probability of each class on each row, and NaN where a program is not finite."""

        def of_every_class(inputs: np.ndarray) -> np.ndarray:
            known, chances = self.learner.predict_proba(inputs), np.zeros((len(inputs), n_classes))
            chances[:, getattr(self.learner, "classes_", np.arange(known.shape[1]))] = known
            return chances

        return self._where_defined(of_every_class, X, (n_classes,))

    def _where_defined(self, predict: Callable[[np.ndarray], Any], X: Any, shape: tuple[int, ...]) -> Any:
        features = evaluate(self.programs, X).T
        defined = np.isfinite(features).all(axis=1)
        predictions = np.full((len(features), *shape), np.nan)
        if defined.any():
            # scikit-learn's estimators take a matrix, and compiled models one output.
            inputs = features[defined] if hasattr(self.learner, "fit") else features[defined, 0]
            predictions[defined] = np.reshape(predict(inputs), (-1, *shape))
        return predictions

    def __str__(self) -> str:
        return f"{type(self.learner).__name__}({', '.join(map(str, self.programs))})"

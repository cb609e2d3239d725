"""RGP as a scikit-learn classifier of two classes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpcore import Data, LogOddsMixin, Objective, checked_classes
from gpcore.choosing import Finish, Finished, Scorer
from gpcore.fitting import LossLike
from rgp.estimator import RGPEstimator
from rgp.logistic import unbeaten_line


@dataclass(kw_only=True, repr=False, eq=False)
class RGPClassifier(LogOddsMixin, RGPEstimator):
    """Find a formula for the log-odds of two classes, which may have any labels.

    It takes the parameters of `RGPRegressor`, but for `loss`, `objective` and `by`. Each method that
    predicts takes an `entry` of `front_`, or its index, to use in place of the model.

    Attributes
    ----------
    formula_ : the log-odds of `classes_[1]`
    front_ : the most accurate formula at each size; a loss is the mean deviance, or twice the log loss
    classes_, class_prior_ : the two labels in order, and their shares of the training rows' weight
    parameters_, standard_errors_, covariance_, rivals_ : as for `RGPRegressor`
    history_, n_evaluations_, n_candidates_, stop_reason_ : as for `RGPRegressor`
    """

    loss: LossLike = field(default="bernoulli", init=False)
    objective: Callable[[Data], Objective] | None = field(default=None, init=False)

    def _reconsidered(self, finished: Finished) -> Finished:
        problem, strategy = self._run.objective, self._run.planner.strategy
        if not (strategy.tuner and self.n_features_in_ > 1):
            return finished
        costs, constraints, allowed = problem.costs, problem.constraints, strategy.grammar.permits
        formulas = [entry.formula.with_names(None) for entry in finished.front]
        scorer, is_flat = Scorer(problem.judged, self.loss, costs, constraints), not finished.formula.columns
        if (line := unbeaten_line(scorer, formulas, allowed, is_favoured=not is_flat)) is None:
            return finished
        if not problem.keeps_constraints(line):
            return finished
        linear = Finish(
            problem.data, self.loss, costs, tidies=False, allowed=allowed, constraints=constraints
        )([line])
        [own] = linear.front
        smaller = [entry for entry in finished.front if entry.size < own.size and entry.loss > own.loss]
        larger = [entry for entry in finished.front if entry.size > own.size and entry.loss < own.loss]
        return linear._replace(
            front=[*smaller, own, *larger], others=[finished.fit.formula, *finished.others]
        )

    def _targets(self, y: Any) -> np.ndarray:
        self.classes_, numbers = checked_classes(self, y)
        if len(self.classes_) > 2:  # scikit-learn's checks ask for the first sentence
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes: use "
                "sklearn.multiclass.OneVsRestClassifier(RGPClassifier()) for a formula for each, "
                "or laser.LaSERClassifier"
            )
        return numbers

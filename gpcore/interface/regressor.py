"""Standard genetic programming as a scikit-learn regressor."""

import math
from dataclasses import dataclass, replace

from gpcore.fitting.data import Data
from gpcore.fitting.front import Finisher
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.estimator import SearchEstimator
from gpcore.interface.formula_model import FormulaMixin
from gpcore.programs.jit import clock
from gpcore.programs.nodes import MAX_SIZE


@dataclass(kw_only=True, repr=False, eq=False)
class SymbolicRegressor(FormulaMixin, SearchEstimator):
    """Find a formula for y by genetic programming.

    It takes the parameters of `SearchEstimator`, and `linear_scaling`: whether each program g is judged
    by the best line a*g + b through it.

    Attributes
    ----------
    formula_ : the model, readout included
    front_ : the most accurate formula at each size, as entries with `formula`, `size` and `loss`
    history_ : a record for each generation
    n_evaluations_, stop_reason_ : the work done, and why it ended
    """

    linear_scaling: bool = True

    def _objective(self, data: Data) -> RegressionObjective:
        return RegressionObjective(data, loss=self.loss, linear_scaling=self.linear_scaling, dtype=self.dtype)

    def _finish(self) -> None:
        finisher, grammar = Finisher(self._run.objective), self._run.strategy.grammar
        formulas = finisher.formulas([elite.program for elite in self._run.front], self.constant_steps > 0)
        front = finisher.front(formulas)
        chosen = finisher.choose(front)
        if self.linear_scaling and (self.constant_steps or self.stop_reason_ == "exact"):
            deadline = (
                math.inf if self.max_time is None and self.stop_reason_ != "interrupted" else clock() + 0.2
            )
            tidy = finisher.tidied(
                chosen.formula, replace(grammar, max_size=min(self.max_size + 4, MAX_SIZE)).permits, deadline
            )
            front = finisher.front(
                tidy + [formula for formula in formulas if not tidy or formula.size != tidy[0].size]
            )
            chosen = finisher.choose(front)
        self.front_, self.formula_ = front, chosen.formula

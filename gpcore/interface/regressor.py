"""Standard genetic programming as a scikit-learn regressor."""

from dataclasses import dataclass, replace

from gpcore.fitting.data import Data
from gpcore.fitting.front import Finisher
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.estimator import SearchEstimator
from gpcore.interface.formula_model import FormulaMixin
from gpcore.search.run import Strategy
from gpcore.search.selection import Tournament

_FEW_ROWS, _PARSIMONY = 200, 0.3


@dataclass(kw_only=True, repr=False, eq=False)
class SymbolicRegressor(FormulaMixin, SearchEstimator):
    """Find a formula for y by genetic programming.

    It takes the `SearchParameters`, and `linear_scaling`: whether each program g is judged
    by the best line a*g + b through it. Under 200 rows, its tournaments favour smaller programs.

    Attributes
    ----------
    formula_ : the model, readout included
    front_ : the most accurate formula at each size, as entries with `formula`, `size` and `loss`
    history_ : a record for each generation
    n_evaluations_, stop_reason_ : the work done, and why it ended
    """

    max_size: int = 100
    linear_scaling: bool = True

    def _objective(self, data: Data) -> RegressionObjective:
        return RegressionObjective(data, loss=self.loss, linear_scaling=self.linear_scaling, dtype=self.dtype)

    def _strategy(self, data: Data) -> Strategy:
        strategy = super()._strategy(data)
        # On a few rows, the last nodes of a program only fit their noise.
        if len(data) < _FEW_ROWS and isinstance(self.loss, str) and "selection" not in (self.strategy or {}):
            return replace(strategy, selection=Tournament(self.tournament_size, _PARSIMONY / len(data)))
        return strategy

    def _finish(self) -> None:
        grammar, polish = self._run.strategy.grammar, self.constant_steps > 0
        finisher = Finisher(self._run.objective, grammar.costs)
        front = finisher.front(finisher.formulas([elite.program for elite in self._run.front], polish))
        if self.linear_scaling and (polish or self.stop_reason_ == "exact"):
            front = finisher.tidied_front(
                front, grammar.with_room_for_a_line().permits, self._tidying_deadline
            )
        self.front_, self.formula_ = front, finisher.choose(front).formula

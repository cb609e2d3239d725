"""LaSER for regression, by default and as published."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gpcore import (
    Budget,
    Data,
    FormulaMixin,
    LevenbergMarquardt,
    Mutations,
    Objective,
    Observer,
    Program,
    RampedHalfAndHalf,
    Run,
    TreeVariation,
)
from laser.baldwin import BaldwinHistory
from laser.choice import is_choice
from laser.estimator import LaSEREstimator
from laser.inheritance import Baldwinian
from laser.team import WHOLE_POPULATION

_PAPER_SETTINGS = {
    "operators": ("add", "sub", "mul", "pdiv", "sin", "cos", "pexp", "plog"),
    "population_size": 100,
    "generations": 100,
    "tournament_size": 3,
    "max_depth": 17,
    "max_size": 2000,  # the paper limits only the depth, and its trees stay far below this
    "constants": (-1.0, 1.0),
    "constant_steps": 0,
    "folds": 1,
    "standardise": False,
    "parsimony": False,
    "stop_when_exact": False,
}
_PAPER_STRATEGY = {
    "initializer": RampedHalfAndHalf(1, 5),
    "variation": TreeVariation(
        crossover=0.8,
        mutation=0.05,
        mutations=Mutations(subtree=1, node=0, insert=0, shrink=0, constant=0),
        inner_bias=0,
        attempts=1,
    ),
    "elites": 1,
}


@dataclass(kw_only=True, repr=False, eq=False)
class LaSERRegressor(FormulaMixin, LaSEREstimator):
    """Predict y as f(g(x)), where g is an evolved program, or several, and f is a learner.

    It takes the parameters of `LaSEREstimator`. `learner` is "linear", "ridge", "tree", "forest",
    "boosting", "mlp", a scikit-learn regressor, or a list of those; a name in `gpcore.READOUTS`; or None
    for standard genetic programming.

    Parameters
    ----------
    baldwin : keep a `BaldwinHistory` in `baldwin_`
    inheritance : "lamarckian" writes fitted constants into the programs, and "baldwinian" only scores the
        programs with them. "auto" is "baldwinian" with `baldwin=True`, and otherwise "lamarckian"
    """

    baldwin: bool = False
    inheritance: str = "auto"

    _search_state = (*LaSEREstimator._search_state, "baldwin_")

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the published algorithm, with any parameter overridden."""
        strategy = _PAPER_STRATEGY | dict(overrides.get("strategy") or {})
        if is_choice(overrides.get("learner")) or overrides.get("n_programs") == WHOLE_POPULATION:
            overrides = {"folds": None} | overrides  # these need held-out rows
        return cls(**_PAPER_SETTINGS | overrides | {"strategy": strategy})  # type: ignore[arg-type]

    @property
    def _predictor(self) -> Any:
        return getattr(self, "formula_", self._model)

    def _adopt(self, formula: Program) -> None:
        self.formula_ = self._model = formula
        self.programs_, self.learner_ = self._parts_of(formula)

    def _targets(self, y: Any) -> np.ndarray:
        if self._classifies:
            raise ValueError(f"the learner {self.learner!r} predicts classes: use LaSERClassifier")
        return super()._targets(y)

    def _objective(self, data: Data) -> Objective:
        if self.baldwin and (self.n_programs != 1 or self.loss != "squared"):
            raise ValueError("baldwin=True needs n_programs=1 and the squared loss")
        if self.inheritance not in ("auto", "baldwinian", "lamarckian"):
            raise ValueError(
                f"inheritance must be 'auto', 'baldwinian' or 'lamarckian', not {self.inheritance!r}"
            )
        objective, tuner = super()._objective(data), self._strategy(data).tuner
        if tuner is None and self.inheritance == "lamarckian":
            raise ValueError(
                "inheritance='lamarckian' passes on fitted constants, and this search fits none: "
                "it needs constant_steps above 0, and a learner with a gradient, such as 'linear'"
            )
        is_baldwinian = self.baldwin if self.inheritance == "auto" else self.inheritance == "baldwinian"
        if tuner is None or not is_baldwinian:
            return objective
        if self.n_programs != 1 or not isinstance(tuner, LevenbergMarquardt):
            raise ValueError(
                "Baldwinian inheritance needs n_programs=1 and no tuner but LevenbergMarquardt: "
                "set inheritance='lamarckian', or fit no constants"
            )
        return Baldwinian(objective, tuner)

    def _new_run(self, objective: Objective, guesses: Sequence[Program]) -> Run:
        self.baldwin_ = BaldwinHistory() if self.baldwin else None
        return super()._new_run(objective, guesses)

    def _search(self, budget: Budget, observers: Sequence[Observer], between: Callable[[], None]) -> str:
        observers = observers if self.baldwin_ is None else [self.baldwin_, *observers]
        return super()._search(budget, observers, between)

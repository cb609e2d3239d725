"""A formula that the user types, fitted or scored with no search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from gpcore.fitting.data import Data
from gpcore.fitting.front import FrontEntry
from gpcore.fitting.losses import LossLike
from gpcore.fitting.parametrised import Parametrised
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.formula_model import FormulaMixin
from gpcore.interface.pickling import PicklesFunctions
from gpcore.interface.validation import checked_inputs, checked_targets, names_of
from gpcore.programs.operators import Operator
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.text.parsing import parse


@dataclass(repr=False, eq=False)
class FormulaRegressor(FormulaMixin, PicklesFunctions, BaseEstimator):
    """Fit the constants of a given formula, or only score it.

    Parameters
    ----------
    formula : text in the names of the columns, or a program
    parameters : the names in the formula that are fitted, with their starting values; its numbers then
        stay as they are. With None, each of its numbers is fitted
    fit_constants : False fits nothing
    loss : as in `SearchParameters`
    operators : any custom operators that the text calls

    Attributes
    ----------
    formula_, front_ : the fitted formula, and a front of that one entry
    parameters_ : the value of each of `parameters`
    loss_ : the loss on the training rows
    """

    formula: str | Program
    parameters: Mapping[str, float] | None = None
    _: KW_ONLY
    fit_constants: bool = True
    loss: LossLike = "squared"
    operators: Sequence[str | Operator] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.__dict__.pop("formula_", None)  # a refused fit must not leave an old formula under new columns
        X = checked_inputs(self, X, fitting=True)
        data = Data.checked(X, checked_targets(self, y), sample_weight, names_of(self))
        objective = RegressionObjective(data, loss=self.loss, linear_scaling=False)
        family, values = self._parametrised(data)
        if gaps := np.count_nonzero(~np.isfinite(family.at(values)(data.X))):
            raise ValueError(
                f"{self.formula} is not finite on {gaps} of {len(data)} rows at its given values"
            )
        if self.fit_constants and len(values):
            values = family.fitted(objective, values)
        formula = family.at(values).with_names(data.names)
        self.formula_ = formula.simplify() if self.parameters else formula  # -k becomes one number
        self.parameters_ = dict(zip(self.parameters or (), values.tolist(), strict=False))
        self.loss_ = float(objective.losses(Population([self.formula_]))[0])
        self.front_ = [FrontEntry(self.formula_, self.formula_.size, self.loss_)]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def _parametrised(self, data: Data) -> tuple[Parametrised, np.ndarray]:
        """Return the formula as a function of what is fitted, and the starting values."""
        columns = data.names or [f"x{column}" for column in range(data.X.shape[1])]
        starts = self._starts(columns)
        given = self.formula
        text, operators = (
            (str(given), given.custom) if isinstance(given, Program) else (given, self.operators)
        )
        formula = parse(text, [*columns, *starts], operators=operators).with_names(None)
        if self.parameters is None:
            return Parametrised.by_constants(formula), formula.constants
        family = Parametrised.by_columns(formula, range(len(columns), len(columns) + len(starts)))
        if unused := [name for name, uses in zip(starts, family.uses.T, strict=True) if not uses.any()]:
            raise ValueError(f"the parameter {unused[0]!r} is not in the formula")
        return family, np.array([*starts.values()], float)

    def _starts(self, columns: Sequence[str]) -> Mapping[str, float]:
        starts = {} if self.parameters is None else self.parameters
        if not isinstance(starts, Mapping) or not all(
            isinstance(value, Real) and math.isfinite(value) for value in starts.values()
        ):
            raise ValueError(
                f"parameters must give finite starting values, as {{'k': 1}} does, not {starts!r}"
            )
        if clashes := [name for name in starts if name in columns]:
            raise ValueError(f"{clashes[0]!r} names both a parameter and a column")
        return starts

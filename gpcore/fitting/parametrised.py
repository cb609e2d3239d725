"""A formula whose constants are set by a few parameters, and the fit of those."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares, minimize

from gpcore.fitting.jacobian import jacobian
from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.nodes import CONSTANT, VARIABLE
from gpcore.programs.population import Population
from gpcore.programs.program import Program

_TOLERANCE = 1e-15


@dataclass(frozen=True, eq=False)
class Parametrised:
    """`uses[i, j]` says whether constant i of the formula is parameter j. Other constants are fixed."""

    formula: Program
    uses: np.ndarray

    @classmethod
    def by_constants(cls, formula: Program) -> Parametrised:
        """Make each constant a parameter of its own."""
        return cls(formula, np.eye(len(formula.constants), dtype=bool))

    @classmethod
    def by_columns(cls, formula: Program, columns: range) -> Parametrised:
        """Make a parameter of each of these columns, wherever it is read."""
        nodes = formula.nodes
        reads = (nodes["code"] == VARIABLE)[:, None] & (nodes["column"][:, None] == np.array(columns))
        uses = reads[(nodes["code"] == CONSTANT) | reads.any(axis=1)]
        return cls(formula.substitute(dict.fromkeys(columns, Program.constant(0))), uses)

    def at(self, values: np.ndarray) -> Program:
        constants = np.where(self.uses.any(axis=1), self.uses @ values, self.formula.constants)
        return self.formula.with_constants(constants)

    def fitted(self, objective: RegressionObjective, start: np.ndarray) -> np.ndarray:
        """Return the values at a minimum of the loss, found downhill from `start`."""

        def loss(values: np.ndarray) -> float:
            return float(objective.losses(Population([self.at(values)]))[0])

        with np.errstate(all="ignore"):
            values = self._least_squares(objective, start)
            if objective.loss.error is None:
                return values
            # Other losses may have corners, which a simplex does not mind.
            values = min(values, start, key=loss)
            units = np.where(values == 0, 1, abs(values))
            options = {"xatol": 1e-10, "fatol": np.inf, "adaptive": len(values) > 2}
            options["maxfev"] = 1000 * len(values)
            found = minimize(lambda x: loss(x * units), values / units, method="Nelder-Mead", options=options)
        return found.x * units

    def _least_squares(self, objective: RegressionObjective, start: np.ndarray) -> np.ndarray:
        X, y = objective.data.X, objective.data.y
        scales = np.sqrt(objective.data.shares) / objective.unit

        def errors(values: np.ndarray) -> np.ndarray:
            return scales * (self.at(values)(X) - y)

        def slopes(values: np.ndarray) -> np.ndarray:
            by_constant = np.nan_to_num(jacobian(self.at(values), X), posinf=0, neginf=0)
            return scales[:, None] * (by_constant @ self.uses)

        limits = {"ftol": _TOLERANCE, "xtol": _TOLERANCE, "gtol": _TOLERANCE, "max_nfev": 500 * len(start)}
        return least_squares(errors, start, slopes, x_scale="jac", **limits).x

"""Description length: the nats that it takes to state a formula and then its errors."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.algebra.simple_numbers import COSTS
from gpcore.programs.costs import Costs
from gpcore.programs.nodes import CONSTANT, PACKED_NODE, VARIABLE, operator_of
from gpcore.programs.population import Population
from gpcore.programs.program import Program

_OPERATORS = {
    "add": 1.0,
    "sub": 1.0,
    "neg": 0.7,
    "mul": 1.3,
    "div": 1.6,
    "square": 1.8,
    "cube": 2.4,
    "sqrt": 2.4,
    "pow": 2.6,
}
_FUNCTION = 3.5
_EXTRA_NODE = 2.0  # for each further node that the user counts an operator as
_CONSTANT = 0.8  # to say that a leaf is one
_COEFFICIENT = 1.6  # less for a constant that multiplies, since every term may be expected to have one


@dataclass(frozen=True)
class Description:
    """The scale on which formulas are compared.

    Losses are measured up from `least`, and grow as the error to the power `degree`. A constant model has
    the loss `baseline`, and nothing under `exact` can be told from zero. A loss over `knee` is ruled by
    outliers, so there its differences count and not its ratios.
    """

    n_rows: float
    n_columns: int
    baseline: float
    exact: float
    degree: int = 2
    least: float = 0.0
    price: float = 1.0  # of a nat of formula, in nats of error
    costs: Costs = Costs()
    knee: float = math.inf

    def length(self, formula: Program, loss: float) -> float:
        structure, free = complexity(formula, self.n_columns)
        if len(free) >= self.n_rows or not loss < math.inf:
            return math.inf
        if self.costs.by_name:
            structure += _EXTRA_NODE * (self.costs.size(formula) - formula.size)
        full, is_exact = self.free_constant(loss), loss - self.least <= self.exact
        constants = sum(min(full, 3 + 2.3 * _digits(value)) if is_exact else full for value in free)
        # Fitted constants flatter the loss, the more so the fewer the rows.
        flattery = (
            0.0 if is_exact else self.n_rows / 2 * -math.log1p(-len(free) / self.n_rows) - len(free) / 2
        )
        return self.price * (structure + constants) + flattery - self.n_rows * self.gain(loss)

    def priced_for(self, loss: float) -> "Description":
        """Return the scale for data on which the best loss is this.

        Few and noisy rows hold no law to single out, and predict best with more terms than brevity allows.
        """
        return replace(self, price=min(max(self.gain(loss) / 2.5, self.n_rows / 8000, 0.7), 1.0))

    def gain(self, loss: float) -> float:
        """Return the nats saved on each row, beside the constant model."""
        floor = max(self.exact, 1e-300)
        before, after = max(self.baseline - self.least, floor), max(loss - self.least, floor)
        if max(before, after) <= self.knee:
            return math.log(before / after) / self.degree
        under = math.log(min(before, self.knee) / min(after, self.knee))
        return (under + (max(before, self.knee) - max(after, self.knee)) / self.knee) / self.degree

    def free_constant(self, loss: float) -> float:
        """Return the cost of a fitted constant, which must be stated as precisely as the data fix it."""
        return math.log(self.n_rows) / 2 + max(self.gain(loss), 0.0)


def describe(objective: RegressionObjective, costs: Costs = Costs()) -> Description | None:
    """Return the scale for an objective that has no readout, unless its loss is no measure of distance."""
    data, degree, constant = objective.data, objective.loss.degree, objective.best_constant
    baseline = float(objective.losses(Population([constant]))[0])
    least, exact, knee = 0.0, objective.exact_loss, math.inf
    if degree is None:  # a user's loss is measured from what a perfect prediction would score
        least = _loss_of(objective, data.y)
        if not least <= baseline < math.inf:
            return None
        exact = 1e-12 * (baseline - least) + 1e-14 * abs(least)
    if objective.loss.error is not None:
        # What a formula could gain if it were right but for the outer tenths of y.
        bulk = np.clip(data.y, data.quantile(data.y, 0.1), data.quantile(data.y, 0.9))
        usual = baseline - _loss_of(objective, bulk)
        knee = 2 * usual if usual > 1e-14 * baseline else math.inf
    return Description(
        len(data), data.X.shape[1], baseline, exact, degree or 2, least, costs=costs, knee=knee
    )


def _loss_of(objective: RegressionObjective, predictions: np.ndarray) -> float:
    data = Data(predictions[:, None], objective.data.y, objective.data.weights)
    return float(objective.on(data).losses(Population([Program.variable(0)]))[0])


@lru_cache(maxsize=4096)
def complexity(formula: Program, n_columns: int) -> tuple[float, frozenset[float]]:
    """Return the nats for the structure and the simple numbers, and the sizes of the other constants."""
    nats, free, after_product = 0.0, set(), False
    for code, _, _, _, value in PACKED_NODE.iter_unpack(formula.data):
        name = operator_of(code, formula.custom).name if code > VARIABLE else ""
        if code == CONSTANT:
            nats += _CONSTANT + COSTS.get(value, 0.0) - _COEFFICIENT * after_product
            if value not in COSTS:
                free.add(abs(value))
        else:
            nats += _OPERATORS.get(name, _FUNCTION) if name else 0.3 + math.log(n_columns)
        after_product = name == "mul"
    return nats, frozenset(free)


def n_free_constants(formula: Program, digits: int = 0) -> int:
    """Count the constants that are not simple numbers, and have more than so many digits."""
    return sum(_digits(value) > digits for value in complexity(formula, 1)[1])


def _digits(value: float) -> int:
    return len(f"{value:.14e}".partition("e")[0].replace(".", "").rstrip("0"))

"""Description length: the nats that it takes to state a formula and then its errors."""

import math
from dataclasses import dataclass
from functools import lru_cache

from gpcore.programs.nodes import CONSTANT, PACKED_NODE, VARIABLE, operator_of
from gpcore.programs.program import Program
from gpcore.programs.simple_numbers import COSTS

_CHEAP = {
    "add": 1.6,
    "sub": 1.6,
    "mul": 1.2,
    "div": 1.4,
    "neg": 0.7,
    "square": 1.6,
    "cube": 2.2,
    "sqrt": 2.2,
    "pow": 2.2,
}
_FUNCTION = 3.2
_CONSTANT = 0.8  # to say that a leaf is one


@dataclass(frozen=True)
class Description:
    """The scale on which formulas are compared.

    Losses are measured up from `least`, and grow as the error to the power `degree`. A constant model has
    the loss `baseline`, and nothing under `exact` can be told from zero.
    """

    n_rows: float
    n_columns: int
    baseline: float
    exact: float
    degree: int = 2
    least: float = 0.0

    def length(self, formula: Program, loss: float) -> float:
        structure, free = complexity(formula, self.n_columns)
        if len(free) >= self.n_rows or not loss < math.inf:
            return math.inf
        price, is_exact = self.free_constant(loss), loss - self.least <= self.exact
        constants = sum(min(price, 3 + 2.3 * _digits(value)) if is_exact else price for value in free)
        # Fitted constants flatter the loss, the more so the fewer the rows.
        flattery = (
            0.0 if is_exact else self.n_rows / 2 * -math.log1p(-len(free) / self.n_rows) - len(free) / 2
        )
        return structure + constants + flattery - self.n_rows * self.gain(loss)

    def gain(self, loss: float) -> float:
        """Return the nats saved on each row, beside the constant model."""
        floor = max(self.exact, 1e-300)
        return math.log(max(self.baseline - self.least, floor) / max(loss - self.least, floor)) / self.degree

    def free_constant(self, loss: float) -> float:
        """Return the cost of a fitted constant, which must be stated as precisely as the data fix it."""
        return 1.0 + math.log(self.n_rows) / 2 + max(self.gain(loss), 0.0)


@lru_cache(maxsize=4096)
def complexity(formula: Program, n_columns: int) -> tuple[float, frozenset[float]]:
    """Return the nats for the structure and the simple numbers, and the sizes of the other constants."""
    nats, free = 0.0, set()
    for code, _, _, _, value in PACKED_NODE.iter_unpack(formula.data):
        if code == CONSTANT:
            nats += _CONSTANT + COSTS.get(value, 0.0)
            if value not in COSTS:
                free.add(abs(value))
        else:
            nats += (
                0.4 + math.log(n_columns)
                if code == VARIABLE
                else _CHEAP.get(operator_of(code, formula.custom).name, _FUNCTION)
            )
    return nats, frozenset(free)


def n_long_constants(formula: Program) -> int:
    """Count the constants that are neither simple nor short decimals."""
    return sum(_digits(value) > 6 for value in complexity(formula, 1)[1])


def _digits(value: float) -> int:
    return len(f"{value:.14e}".partition("e")[0].replace(".", "").rstrip("0"))

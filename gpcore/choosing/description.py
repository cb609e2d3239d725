"""Description length: the nats that it takes to state a formula, its constants and then its errors."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpcore.choosing.coincidences import n_coincidences
from gpcore.choosing.straightness import is_straight
from gpcore.programs.algebra.simple_numbers import COSTS
from gpcore.programs.costs import Costs
from gpcore.programs.nodes import CONSTANT, PACKED_NODE, VARIABLE, code_of, operator_of
from gpcore.programs.operators import builtin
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
_POWER = code_of(builtin("pow"))
_FUNCTION = 3.5
_NESTED = 1.5  # more for a function inside another, which laws seldom have and approximations often
_COLUMN, _REUSE = 0.3, 0.7  # to say that a leaf is a column, and that it has been read before
_EXTRA_NODE = 2.0  # for each further node that the user counts an operator as
_CONSTANT = 0.8  # to say that a leaf is one
_COEFFICIENT = 1.6  # less for a constant that multiplies, since every term may be expected to have one
MAGNITUDE = 2.0  # a fitted constant's sign and order of magnitude, which its standard error does not tell
# Measured data are seldom in units that make a coefficient simple; but if one is, others may well be.
_FIRST_COINCIDENCE, _FURTHER_COINCIDENCE = 3.0, 1.5
_LUCKY_NUMBER = 0.8  # of a simple number's cost again: there are so many that one is always near
_NATURAL_UNITS = 6.0  # the most that these come to: the data may simply be in a law's own units
# Small biases bend a measured line, so a formula that is straight on no axes needs odds of 400 to 1.
_BENT = 6.0
_SHORT_DECIMAL = 3.0  # to say that an exact constant has few digits, and where they start


class Candidate(NamedTuple):
    """A formula with the parts of its description, which was measured on `n_rows` of evidence."""

    formula: Program
    n_rows: float
    misfit: float  # nats a row
    structure: float  # with its simple numbers
    n_fitted: int
    information: float  # what the rows tell of the fitted constants
    is_exact: bool  # on the rows that are no outliers
    bend: float = 0.0
    hazard: float = 0.0
    loss: float = math.nan  # its error, in a `Comparison`

    @property
    def length(self) -> float:
        return self.length_on(self.n_rows)

    def length_on(self, n_rows: float) -> float:
        """Return the length if the same fit had been seen on so many rows. Fewer favour shorter formulas."""
        count, share = self.n_fitted, n_rows / self.n_rows
        if count >= self.n_rows or not self.misfit + self.hazard < math.inf:
            return math.inf
        length = n_rows * self.misfit + share * self.hazard + self.structure + self.bend
        if self.is_exact:
            return length + self.information
        # Fitted constants flatter the residuals, the more so the fewer the rows.
        flattery = self.n_rows / 2 * -math.log1p(-count / self.n_rows) - count / 2
        return length + count * MAGNITUDE + max(self.information + count / 2 * math.log(share), 0) + flattery


def described(
    formula: Program,
    n_columns: int,
    costs: Costs,
    n_rows: float,
    misfit: float,
    information: float,
    is_exact: bool,
) -> Candidate:
    structure, fitted = structure_nats(formula, n_columns, costs), _complexity(formula, n_columns)[1]
    if is_exact:  # its digits are all there is to know of a constant, and a repeat needs none
        fitted = tuple(set(fitted))
        information = sum(_SHORT_DECIMAL + math.log(10) * _digits(value) for value in fitted)
        bend = 0.0
    else:
        structure, bend = structure + _luck(formula), _BENT * (not is_straight(formula))
    return Candidate(formula, n_rows, misfit, structure, len(fitted), information, is_exact, bend)


def structure_nats(formula: Program, n_columns: int, costs: Costs) -> float:
    """Return the nats for a formula's operators, columns and simple numbers."""
    return _complexity(formula, n_columns)[0] + _EXTRA_NODE * (costs.size(formula) - formula.size)


@lru_cache(maxsize=4096)
def _complexity(formula: Program, n_columns: int) -> tuple[float, tuple[float, ...]]:
    """Return the nats for the structure and the simple numbers, and the sizes of the other constants."""
    nats, fitted, columns, after_product = 0.0, [], [], False
    call_end = 0  # of the outermost function that the node is in
    for at, (code, _, size, column, value) in enumerate(PACKED_NODE.iter_unpack(formula.data)):
        name = operator_of(code, formula.custom).name if code > VARIABLE else ""
        if code == CONSTANT:
            nats += _CONSTANT + COSTS.get(value, 0.0) - _COEFFICIENT * after_product
            if value not in COSTS:
                fitted.append(abs(value))
        elif code == VARIABLE:
            columns.append(column)
        elif name in _OPERATORS:
            nats += _OPERATORS[name]
        else:
            nats, call_end = nats + _FUNCTION + _NESTED * (at < call_end), max(call_end, at + size)
        after_product = name == "mul"
    # The columns are picked once, so that idle ones do not make each further use dearer.
    if count := len(set(columns)):
        nats += math.log(math.comb(max(n_columns, count), count)) + _REUSE * (len(columns) - count)
        nats += len(columns) * (_COLUMN + math.log(count))
    return nats, tuple(fitted)


@lru_cache(maxsize=4096)
def _luck(formula: Program) -> float:
    """Return the nats for relying on simple numbers, which noisy rows may favour by chance."""
    nodes, count = formula.nodes, n_coincidences(formula)
    powers = np.flatnonzero(nodes["code"] == _POWER)
    is_charged, exponents = nodes["code"] == CONSTANT, powers + 1 + nodes["size"][powers + 1]
    is_charged[exponents] &= nodes["value"][exponents] % 0.5 != 0  # whole and half powers are no luck
    costs = [
        COSTS[value] for value in nodes["value"][is_charged].tolist() if value in COSTS and abs(value) != 1
    ]
    implied = count and _FIRST_COINCIDENCE + _FURTHER_COINCIDENCE * (count - 1)
    return min(_LUCKY_NUMBER * sum(costs) + implied, _NATURAL_UNITS)


def n_long_constants(formula: Program, digits: int) -> int:
    """Count the distinct constants that are not simple numbers, and have more than so many digits."""
    return sum(_digits(value) > digits for value in set(_complexity(formula, 1)[1]))


def _digits(value: float) -> int:
    return len(f"{value:.14e}".partition("e")[0].replace(".", "").rstrip("0"))

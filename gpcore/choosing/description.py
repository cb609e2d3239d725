"""Description length: the nats that it takes to state a formula, its constants and then its errors."""

import math
from typing import NamedTuple

from gpcore.choosing.outlines import Outline, outlines
from gpcore.programs.algebra.simple_numbers import COSTS
from gpcore.programs.costs import Costs
from gpcore.programs.population import Population
from gpcore.programs.program import Program

_EXTRA_NODE = 2.0  # for each further node that the user counts an operator as
MAGNITUDE = 2.0  # a fitted constant's sign and order of magnitude, which its standard error does not tell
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
    outline: Outline,
    costs: Costs,
    n_rows: float,
    misfit: float,
    information: float,
    is_exact: bool,
) -> Candidate:
    unit_nats = costs.unit_nats(formula) if costs.unit_nats else None
    structure = outline.structure + _EXTRA_NODE * (costs.size(formula) - formula.size) + (unit_nats or 0)
    if not is_exact:
        luck, count = outline.luck_with_units if unit_nats == 0 else outline.luck, int(outline.n_fitted)
        return Candidate(formula, n_rows, misfit, structure + luck, count, information, False, outline.bend)
    # Its digits are all there is to know of a constant, and a repeat needs none.
    fitted = _fitted_sizes(formula)
    information = sum(_SHORT_DECIMAL + math.log(10) * _digits(value) for value in fitted)
    return Candidate(formula, n_rows, misfit, structure, len(fitted), information, True)


def structure_nats(formula: Program, n_columns: int, costs: Costs) -> float:
    """Return the nats for a formula's operators, columns and simple numbers."""
    [outline] = outlines(Population([formula]), n_columns)
    return outline.structure + _EXTRA_NODE * (costs.size(formula) - formula.size)


def n_long_constants(formula: Program, digits: int) -> int:
    """Count the distinct constants that are not simple numbers, and have more than so many digits."""
    return sum(_digits(value) > digits for value in _fitted_sizes(formula))


def _fitted_sizes(formula: Program) -> list[float]:
    return sorted({abs(value) for value in formula.constants.tolist() if value not in COSTS})


def _digits(value: float) -> int:
    return len(f"{value:.14e}".partition("e")[0].replace(".", "").rstrip("0"))

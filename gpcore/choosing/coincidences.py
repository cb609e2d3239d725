"""Where a formula relies on the units that the data happen to be in.

`x + 1` and `sin(x)` each imply a coefficient of exactly 1, which in other units would have to be fitted.
They are found by dimensional analysis, in which every column and y has a unit of its own, and a fitted
constant has whatever unit suits.
"""

import math
from typing import NamedTuple

from gpcore.programs.algebra.simple_numbers import COSTS
from gpcore.programs.operators import Operator
from gpcore.programs.program import Program

_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5, "neg": 1.0, "abs": 1.0}


class _Part(NamedTuple):
    unit: float | None  # a sum of powers times an irrational number for each column; None for any unit
    coincidences: int = 0
    value: float | None = None  # of a constant
    logarithms: int = 0  # of quantities with units, which an added constant makes up for


def n_coincidences(formula: Program) -> int:
    """Count the coefficients that would have to be fitted if the columns and y had other units."""
    whole = formula.fold(
        lambda value: _Part(0.0 if value in COSTS else None, value=value),
        lambda column: _Part(math.log(column + math.pi)),
        _combine,
    )
    return whole.coincidences + (whole.logarithms > 0) + (whole.unit is not None and whole.value is None)


def _combine(operator: Operator, a: _Part, b: _Part = _Part(0.0)) -> _Part:
    name, count, logarithms = operator.name, a.coincidences + b.coincidences, a.logarithms + b.logarithms
    if name in ("mul", "div", "pdiv"):
        sign = 1 if name == "mul" else -1
        unit = None if a.unit is None or b.unit is None else a.unit + sign * b.unit
        return _Part(unit, count, None, logarithms)
    if name in ("add", "sub", "min", "max"):
        has_offset = any(part.unit is None and part.value is not None for part in (a, b))
        clashes = a.unit is not None and b.unit is not None and abs(a.unit - b.unit) > 1e-9
        return _Part(
            b.unit if a.unit is None else a.unit, count + clashes, None, logarithms * (not has_offset)
        )
    if (power := _POWERS.get(name, b.value if name == "pow" else None)) is not None:
        return _Part(None if a.unit is None else a.unit * power, count, None, logarithms)
    with_units = sum(abs(part.unit or 0) > 1e-9 for part in (a, b))
    if name in ("log", "plog"):
        return _Part(0.0, count, None, logarithms + with_units)
    return _Part(0.0, count + with_units, None, logarithms)

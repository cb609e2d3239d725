"""Is a formula a straight line, or a plane, on linear or logarithmic axes? Most measured laws are.

An exponential with a baseline counts too: its slope is a straight line in its value.
"""

from typing import NamedTuple

import numpy as np

from gpcore.programs.nodes import VARIABLE
from gpcore.programs.operators import Operator
from gpcore.programs.program import Program


class _Axes(NamedTuple):
    """Whether a part, and whether its logarithm, is linear in the columns and their logarithms."""

    linear: bool
    logarithmic: bool
    is_constant: bool = False
    is_exponential: bool = False  # a*exp(line) + b


_CONSTANT = _Axes(True, True, True)


def is_straight(formula: Program) -> bool:
    if np.count_nonzero(formula.nodes["code"] == VARIABLE) > len(formula.columns):
        return False  # a column has one axis
    axes = formula.fold(lambda value: _CONSTANT, lambda column: _Axes(True, True), _combine)
    return axes.linear or axes.logarithmic or axes.is_exponential


def _combine(operator: Operator, a: _Axes, b: _Axes = _CONSTANT) -> _Axes:
    if a.is_constant and b.is_constant:
        return _CONSTANT
    is_exponential = (a.is_exponential and b.is_constant) or (a.is_constant and b.is_exponential)
    match operator.name:
        case "add" | "sub":
            return _Axes(a.linear and b.linear, False, is_exponential=is_exponential)
        case "mul" | "div" | "neg":
            is_scaled = b.is_constant or (a.is_constant and operator.name == "mul")
            linear, logarithmic = a.linear and b.linear and is_scaled, a.logarithmic and b.logarithmic
            return _Axes(linear, logarithmic, is_exponential=is_exponential and is_scaled)
        case "square" | "cube" | "sqrt" | "pow":
            return _Axes(False, (a.logarithmic and b.is_constant) or (a.is_constant and b.linear))
        case "exp":
            return _Axes(False, a.linear, is_exponential=a.linear)
        case "log":
            return _Axes(a.logarithmic, False)
    return _Axes(False, False)

"""Programs as SymPy expressions, made by running each operator's own function on symbols."""

from __future__ import annotations

import operator as python
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from numpy.lib.mixins import NDArrayOperatorsMixin

from gpcore.programs.operators import Operator
from gpcore.programs.tree import Tree

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: python.add,
    np.subtract: python.sub,
    np.multiply: python.mul,
    np.divide: python.truediv,
    np.negative: python.neg,
    np.power: python.pow,
    np.square: lambda x: x**2,
    np.less: python.lt,
    np.less_equal: python.le,
    np.greater: python.gt,
    np.greater_equal: python.ge,
    np.equal: sympy.Eq,
    np.not_equal: sympy.Ne,
    np.absolute: sympy.Abs,
    np.arcsin: sympy.asin,
    np.arctan: sympy.atan,
    np.minimum: sympy.Min,
    np.maximum: sympy.Max,
    np.where: lambda condition, yes, no: sympy.Piecewise((yes, condition), (no, True)),
} | {
    getattr(np, name): getattr(sympy, name)
    for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "sign")
}


class _Symbolic(NDArrayOperatorsMixin):
    def __init__(self, expression: Any) -> None:
        self.expression = expression

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> Any:
        return self.__array_function__(ufunc, (), inputs, {})

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _Symbolic(_FUNCTIONS[function](*map(_expression, args)))

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no truth value")


def to_sympy(tree: Tree) -> Any:
    return tree.fold(_expression, lambda column: sympy.Symbol(tree.name_of(column), real=True), _operation)


def _expression(value: Any) -> Any:
    if isinstance(value, _Symbolic):
        return value.expression
    whole = float(value).is_integer() and abs(value) < 1e6
    return sympy.Integer(int(value)) if whole else sympy.Float(float(value), 17)


def _operation(operator: Operator, *children: Any) -> Any:
    if all(child.is_Number for child in children):
        # In floats, as the program does: SymPy would work out exp(exp(exp(exp(3)))) in full.
        with np.errstate(all="ignore"):
            return _expression(operator.function(*np.array(children, float)))
    try:
        return _expression(operator.function(*map(_Symbolic, children)))
    except Exception:  # it branches, or calls something that SymPy lacks
        implementation = staticmethod(np.vectorize(operator.function, otypes=[float]))
        return sympy.Function(operator.name, _imp_=implementation)(*children)

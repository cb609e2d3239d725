"""Programs as SymPy expressions.

SymPy tidies as it builds, which can hide a NaN (`sqrt(x)**2` becomes `x`) or take for ever. Wherever it
might do either, that part of the formula and all above it are held as they are written.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Add, Mul, Pow, S

from gpcore.programs.operators import Binding, Operator
from gpcore.programs.tracing import trace
from gpcore.programs.tree import Tree

_MOST_EFFORT = 40
_FUNCTION_EFFORT = 8  # SymPy's time grows exponentially as functions are nested
_LARGEST_IN_A_POWER = 1000  # it works out powers of whole numbers in full
_UNREAL = S.ImaginaryUnit, S.ComplexInfinity, sympy.re, sympy.im, sympy.arg


def _product(a: Any, b: Any, evaluate: bool) -> Any:
    if not evaluate and a.is_Number and a.is_negative:  # a printer tidies all that follows such a number
        return Mul(-1, Mul(-a, b, evaluate=False), evaluate=False)
    return Mul(a, b, evaluate=evaluate)


# Each takes SymPy's `evaluate` keyword.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: Add,
    np.subtract: lambda a, b, **how: Add(a, -b if b.is_Atom else Mul(-1, b, **how), **how),
    np.multiply: _product,
    np.divide: lambda a, b, **how: _product(a, Pow(b, -1, **how), **how),
    np.negative: lambda a, **how: Mul(-1, a, **how),
    np.power: Pow,
    np.square: lambda a, **how: Pow(a, 2, **how),
    np.less: sympy.Lt,
    np.less_equal: sympy.Le,
    np.greater: sympy.Gt,
    np.greater_equal: sympy.Ge,
    np.equal: sympy.Eq,
    np.not_equal: sympy.Ne,
    np.absolute: sympy.Abs,
    np.arcsin: sympy.asin,
    np.arctan: sympy.atan,
    np.minimum: sympy.Min,
    np.maximum: sympy.Max,
    np.where: lambda condition, yes, no, **how: sympy.Piecewise((yes, condition), (no, True), **how),
} | {
    getattr(np, name): getattr(sympy, name)
    for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "sign")
}


class _Part(NamedTuple):
    expression: Any
    effort: int = 0  # a measure of its depth; from `_MOST_EFFORT` on, it is held


def to_sympy(tree: Tree) -> Any:
    return tree.fold(
        lambda value: _Part(_number(value)),
        lambda column: _Part(sympy.Symbol(tree.name_of(column), real=True)),
        _operation,
    ).expression


def _number(value: float) -> Any:
    if value.is_integer() and abs(value) < 1e6:
        return sympy.Integer(int(value))
    as_printed = sympy.Float(repr(value), 17)  # 1.562, and not 1.5620000000000001
    return as_printed if float(as_printed) == value else sympy.Float(value, 17)


def _operation(operator: Operator, *parts: _Part) -> _Part:
    children = [part.expression for part in parts]
    if all(child.is_Number for child in children):
        # In floats, as the program does: SymPy would work out exp(exp(exp(exp(3)))) in full.
        with np.errstate(all="ignore"):
            return _Part(_number(float(operator.function(*np.array(children, float)))))
    effort = max(part.effort for part in parts) + (
        _FUNCTION_EFFORT if operator.binding == Binding.ATOM else 1
    )
    # A definition may repeat its arguments, so that nested ones would double in length at each level.
    is_defined = not (operator.is_builtin and (operator.text or isinstance(operator.function, np.ufunc)))
    if is_defined and (effort >= _MOST_EFFORT or any(child.has(sympy.Piecewise) for child in children)):
        return _Part(_named(operator)(*children), _MOST_EFFORT)
    held = _built(operator, children, evaluate=False)
    if effort < _MOST_EFFORT and not (operator.binding == Binding.POWER and _has_large_numbers(held)):
        tidied = _built(operator, children, evaluate=True)
        if not tidied.has(*_UNREAL) and _has_the_gaps_of(held, tidied):
            return _Part(_number(float(tidied)) if tidied.is_number else tidied, effort)
    return _Part(held, _MOST_EFFORT)


def _built(operator: Operator, children: list[Any], evaluate: bool) -> Any:
    def call(function: Any, *arguments: Any) -> Any:
        if S.NaN in arguments and function is not np.where:
            return S.NaN
        return _FUNCTIONS[function](*arguments, evaluate=evaluate)

    try:
        return trace(operator.function, children, _number, call)
    except Exception:  # it loops, or calls something that SymPy lacks
        return _named(operator)(*children)


@lru_cache(maxsize=256)  # `lambdify` refuses two functions of one name
def _named(operator: Operator) -> Any:
    """Return a function that SymPy knows only by its name, and `lambdify` by its values."""
    implementation = staticmethod(np.vectorize(operator.function, otypes=[float]))
    return sympy.Function(operator.name, _imp_=implementation)


def _has_large_numbers(expression: Any) -> bool:
    return any(max(abs(n.p), n.q) > _LARGEST_IN_A_POWER for n in expression.atoms(sympy.Rational))


def _has_the_gaps_of(held: Any, tidied: Any) -> bool:
    """Parts with gaps must not merge either: at 0, x/x**2 is NaN but 1/x is infinite."""
    gaps = _gaps(held)
    return gaps == _gaps(tidied) and (not gaps or held.count(sympy.Symbol) == tidied.count(sympy.Symbol))


def _gaps(expression: Any) -> set[Any]:
    """Return what makes an expression undefined for some real inputs."""
    gaps: set[Any] = expression.atoms(sympy.log, sympy.asin)
    for base, exponent in (power.args for power in expression.atoms(Pow)):
        if not exponent.is_Integer and base.free_symbols:
            gaps.add(("root", base, None if exponent.is_Number else exponent))
        if exponent.is_Number and exponent.is_negative:
            factors = (factor for factor in Mul.make_args(base) if factor.free_symbols)
            gaps |= {("pole", factor.base if factor.is_Pow else factor) for factor in factors}
    return gaps

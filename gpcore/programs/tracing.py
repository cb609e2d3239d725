"""Runs a user's function on stand-ins for numbers, and so writes it in terms of NumPy's functions.

Vector code and every export come from this. A function that branches is run once for each way through it.
"""

import dis
import math
import operator
from collections.abc import Callable, Sequence
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gpcore.programs.samples import agrees, sampled

_MOST_RUNS = 32
_LOGIC: set[Any] = {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}
_CONDITIONS = _LOGIC | {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_CONDITIONS |= {np.isfinite, np.isnan}
_SHARED_NAMES = (
    "sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh asin acos atan pow fabs floor ceil"
)
_FROM_MATH = {name: getattr(np, name) for name in [*_SHARED_NAMES.split(), "copysign", "isfinite", "isnan"]}


def trace(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    number: Callable[[float], Any] = float,
    call: Callable[..., Any] = operator.call,
) -> Any:
    """Return the function's value or values, as `number(value)` and `call(NumPy's, *arguments)` write them.

    It raises an exception if the function loops on its argument, calls what NumPy lacks, or in any other way
    treats a stand-in differently from a number.
    """
    converted = _with_numpy_for_math(function)
    forms = _traced(converted, arguments, number, call)
    samples = {} if isinstance(function, np.ufunc) else sampled(function, len(arguments))
    if not agrees(lambda *arrays: _traced(converted, arrays, float, operator.call), samples):
        raise TypeError("it gives other values on arrays than on numbers")
    return forms if len(forms) > 1 else forms[0]


def _traced(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    number: Callable[[float], Any],
    call: Callable[..., Any],
) -> list[Any]:
    runs = iter(range(_MOST_RUNS))

    def follow(answers: list[bool]) -> Any:
        if next(runs, None) is None:
            raise TypeError("it branches on its argument too often")
        run = _Run(number, call, answers)
        try:
            result = function(*(_StandIn(argument, run) for argument in arguments))
        except _Fork as fork:
            yes, no = follow([*answers, True]), follow([*answers, False])
            return [call(np.where, fork.args[0], *pair) for pair in zip(yes, no, strict=True)]
        return [*map(run.as_number, result if isinstance(result, tuple | list) else [result])]

    return follow([])


def catches_errors(function: Any) -> bool:
    """Say whether a plain function's own body has a `try`: a handler that no `with` accounts for."""
    if not isinstance(function, FunctionType):
        return False
    steps = [instruction.opname for instruction in dis.get_instructions(function)]
    return steps.count("PUSH_EXC_INFO") > steps.count("WITH_EXCEPT_START")


class _Fork(BaseException):
    """The function asks about a condition that this run has no answer for."""


class _Run:
    def __init__(self, number: Callable[[float], Any], call: Callable[..., Any], answers: list[bool]) -> None:
        self.number, self.call, self.answers = number, call, iter(answers)

    def as_number(self, value: Any) -> Any:
        if not isinstance(value, _StandIn):
            return self.number(float(value))
        if value.is_condition:
            return self.call(np.where, value.form, self.number(1.0), self.number(0.0))
        return value.form

    def as_condition(self, value: Any) -> Any:
        if not isinstance(value, _StandIn):
            raise TypeError("it mixes a fixed condition with one on its argument")
        return value.form if value.is_condition else (value != 0).form


class _StandIn(NDArrayOperatorsMixin):
    def __init__(self, form: Any, run: _Run, is_condition: bool = False) -> None:
        self.form, self._run, self.is_condition = form, run, is_condition

    # A number is never changed in place.
    __iadd__, __isub__ = NDArrayOperatorsMixin.__add__, NDArrayOperatorsMixin.__sub__
    __imul__, __itruediv__ = NDArrayOperatorsMixin.__mul__, NDArrayOperatorsMixin.__truediv__

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> Any:
        return self.__array_function__(ufunc, (), inputs, {}) if method == "__call__" else NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if kwargs:
            return NotImplemented
        run, n_conditions = self._run, len(args) if function in _LOGIC else function is np.where
        forms = *map(run.as_condition, args[:n_conditions]), *map(run.as_number, args[n_conditions:])
        return _StandIn(run.call(function, *forms), run, function in _CONDITIONS)

    def __bool__(self) -> bool:
        if (answer := next(self._run.answers, None)) is None:
            raise _Fork(self._run.as_condition(self))
        return answer


def _with_numpy_for_math(function: Any) -> Any:
    """Return a copy that calls NumPy in place of `math`, as do its helpers. Numba's wrappers come off."""
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        return _counterpart(function)
    if catches_errors(function):
        raise TypeError("it catches errors, which NumPy would not raise")

    def converted(value: Any) -> Any:
        is_helper = getattr(getattr(value, "py_func", value), "__globals__", None) is function.__globals__
        return _with_numpy_for_math(value) if is_helper else _counterpart(value)

    names = function.__globals__.keys() & function.__code__.co_names
    module = function.__globals__ | {name: converted(function.__globals__[name]) for name in names}
    cells = tuple(CellType(converted(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, module, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _counterpart(value: Any) -> Any:
    if value is math:
        return SimpleNamespace(**vars(math) | _FROM_MATH)
    return next((ours for name, ours in _FROM_MATH.items() if value is getattr(math, name)), value)

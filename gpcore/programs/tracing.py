"""Runs an operator's own function on stand-ins for numbers, so that no export defines it a second time."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

from gpcore.programs.operators import Operator


def trace(
    operator: Operator, arguments: Sequence[Any], number: Callable[[float], Any], call: Callable[..., Any]
) -> Any:
    """Return the operator's value as `number(value)` and `call(NumPy function, *arguments)` write it.

    It raises an exception if the function branches, or calls anything but NumPy.
    """
    return _form(operator.function(*(_StandIn(argument, number, call) for argument in arguments)), number)


class _StandIn(NDArrayOperatorsMixin):
    def __init__(self, form: Any, number: Callable[[float], Any], call: Callable[..., Any]) -> None:
        self.form, self._number, self._call = form, number, call

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> Any:
        return self.__array_function__(ufunc, (), inputs, {}) if method == "__call__" else NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if kwargs:
            return NotImplemented
        form = self._call(function, *(_form(argument, self._number) for argument in args))
        return _StandIn(form, self._number, self._call)

    def __bool__(self) -> bool:
        raise TypeError("it branches on its argument, where np.where would not")


def _form(value: Any, number: Callable[[float], Any]) -> Any:
    return value.form if isinstance(value, _StandIn) else number(float(value))

"""What SRBench's harness asks of a method: a regressor `est`, and its formula as text."""

import keyword
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from benchmarks.formulas import column_names
from rgp import RGPRegressor

est = RGPRegressor()


def model(est: RGPRegressor, X: Any = None) -> str:
    """The fitted formula in the column names of the frame `X`, as `sympy.sympify` reads it."""
    expression = est.formula_.to_sympy()
    fitted = getattr(est, "feature_names_in_", column_names(est.n_features_in_))
    names = dict(zip(fitted, map(str, getattr(X, "columns", fitted)), strict=True))
    return _Printer(names).doprint(expression)


class _Printer(StrPrinter):
    def __init__(self, names: dict[str, str]) -> None:
        super().__init__()
        self._names = names

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        # Written bare, a column I would be read as the imaginary unit, and gamma as a function.
        name = self._names[symbol.name]
        return name if _reads_as_symbol(name) else f"Symbol({name!r})"

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"  # the harness may bind E to a column


def _reads_as_symbol(name: str) -> bool:
    is_python_name = name.isidentifier() and not keyword.iskeyword(name)
    return is_python_name and isinstance(sympy.sympify(name), sympy.Symbol)

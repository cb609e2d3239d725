"""The pieces that a graft may add: the grammar's functions of simple arguments, at several rates."""

import numpy as np

from gpcore import Grammar, Program, evaluate

_ARGUMENTS, _COLUMNS, _PAIRS = 10, 6, 2  # in all; of which at most so many are columns, and pairs of them
_LARGEST_ARGUMENT = 12  # nodes
_RATES = 5
_GENTLEST, _SHARPEST = 0.3, 4.5  # the rate times an argument's largest value, and times a small one
_FREE_HALF = 0.51  # an exponent that is no simple number, and so is fitted


class Pieces:
    """`values` has a row for each piece, and `sizes` its nodes. Those of one form differ only in rate."""

    def __init__(self, formula: Program, X: np.ndarray, grammar: Grammar, rng: np.random.Generator) -> None:
        self._arguments = _arguments(formula, X.shape[1], rng)
        inputs = evaluate(self._arguments, X)
        small, large = np.quantile(abs(inputs), [0.2, 1], axis=1)[:, :, None]
        span = _SHARPEST / _GENTLEST * large / np.maximum(small, 1e-4 * large)
        rates = _GENTLEST / large * span ** ((np.arange(_RATES) + rng.random()) / _RATES)
        powers, functions = _shapes(grammar)
        self._shapes, blocks = powers + functions, []
        for shapes, own, first in (powers, np.ones((len(inputs), 1)), 0), (functions, rates, len(powers)):
            values = evaluate(shapes, (own[:, :, None] * inputs[:, None]).reshape(-1, 1))
            shape, argument, rate = np.indices((len(shapes), *own.shape)).reshape(3, -1)
            blocks.append((values.reshape(-1, len(X)), first + shape, argument, own[argument, rate]))
        values, shape, argument, rate = map(np.concatenate, zip(*blocks, strict=True))
        usable = np.isfinite(values.sum(axis=1) + rate)
        self.values, self._shape, self._argument, self._rate = (
            each[usable] for each in (values, shape, argument, rate)
        )
        self.forms = self._shape * len(inputs) + self._argument
        sizes = [np.array([each.size for each in group], int) for group in (self._shapes, self._arguments)]
        self.sizes = sizes[0][self._shape] + sizes[1][self._argument] + 3 * (self._rate != 1)

    def __getitem__(self, index: int) -> Program:
        argument, rate = self._arguments[self._argument[index]], self._rate[index]
        return self._shapes[self._shape[index]].substitute({0: argument if rate == 1 else rate * argument})


def _arguments(formula: Program, n_columns: int, rng: np.random.Generator) -> list[Program]:
    """Draw some columns, some parts of the formula, and products or ratios of two columns."""
    columns = [*map(Program.variable, rng.permutation(n_columns)[:_COLUMNS].tolist())]
    others = [part for part in formula.subtrees() if 1 < part.size <= _LARGEST_ARGUMENT and part.columns]
    for _ in range(_PAIRS if n_columns > 1 else 0):
        a, b = (columns[at] for at in rng.permutation(len(columns))[:2])
        others.append(a * b if rng.random() < 0.5 else a / b)
    return columns + [others[at] for at in rng.permutation(len(others))[: _ARGUMENTS - len(columns)]]


def _shapes(grammar: Grammar) -> tuple[list[Program], list[Program]]:
    """Return the powers of x0, which need no rate, and then the functions of it."""
    x = Program.variable(0)
    powers = [Program.constant(1), x, 1 / x, x**2, x**_FREE_HALF, x**-_FREE_HALF, Program.apply("log", x)]
    functions = [1 / (1 + x), 1 / (1 - x), x / (1 + x), (1 + x) ** _FREE_HALF, 1 / (1 + x**2)]
    for operator in grammar.members:
        if operator.name == "exp":
            functions += [Program.apply(operator, u) for u in (x, -x, -1 / x, -(x**2))]
            functions.append(1 - Program.apply(operator, -x))
        elif operator.name in ("log", "sqrt"):
            functions += [Program.apply(operator, u) for u in (1 + x, 1 - x, 1 + x**2)]
        elif operator.arity == 1 and operator.name not in ("square", "cube", "neg"):
            functions.append(Program.apply(operator, x))
    return [*filter(grammar.permits, powers)], [*filter(grammar.permits, functions)]

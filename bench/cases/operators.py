"""Each operator beside NumPy, and users' operators and losses beside the built-in ones."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.comparison import Comparison, Trial, timed
from bench.options import Options
from bench.searches import ARITHMETIC, friedman, our_search
from gpcore import OPERATORS, Operator, Population, Program, evaluate


def operators(options: Options) -> Iterator[Comparison]:
    """One program's time among 100 that apply the operator to different columns of 10,000 rows."""
    count, n_rows = options.pick((100, 10_000), (2, 20))
    for dtype in "float64", "float32":
        for operator in OPERATORS:
            low, high = (-1, 1) if operator.name == "arcsin" else (0.1, 3)
            X = np.random.default_rng(0).uniform(low, high, (n_rows, count))
            yield _beside_numpy(operator, np.asfortranarray(X, dtype))


def _beside_numpy(operator: Operator, X: np.ndarray) -> Comparison:
    count = X.shape[1]
    operands = [[(first + at) % count for at in range(operator.arity)] for first in range(count)]
    population = Population(Program.apply(operator, *map(Program.variable, own)) for own in operands)
    out, function = np.empty(X.T.shape, X.dtype), operator.function
    calls = [(row, [X[:, column] for column in own]) for row, own in zip(out, operands, strict=True)]

    def in_numpy() -> None:
        for row, columns in calls:
            if isinstance(function, np.ufunc):
                function(*columns, out=row)
            else:
                row[:] = function(*columns)

    return Comparison(
        f"{operator.name}, {X.dtype}",
        {"gpcore": timed(partial(evaluate, population, X, out), count)},
        {"NumPy": timed(in_numpy, count)},
        repeats=9,
    )


def _branching_absolute(y: float, prediction: float) -> float:
    return y - prediction if y > prediction else prediction - y


# Each stands for a built-in one, in two styles.
_SINES = {
    "NumPy": Operator("wave", lambda x: np.sin(x)),
    "math": Operator("wave", lambda x: math.sin(x)),
}
_LOSSES = {
    "squared": {"NumPy": lambda y, p: (y - p) ** 2, "math": lambda y, p: math.pow(y - p, 2)},
    "absolute": {"NumPy": lambda y, p: np.abs(y - p), "if": _branching_absolute},
}


def custom(options: Options) -> Iterator[Comparison]:
    """Default searches of 15 generations, with the user's own version of a built-in operator or loss."""
    for n_rows in options.pick((100, 1000, 10_000), (20,)):

        def search(n_rows: int = n_rows, **settings: Any) -> Trial:
            return our_search(friedman(n_rows), generations=options.pick(15, 1), **settings)

        yield Comparison(
            f"sin, {n_rows:,} rows",
            {f"with {style}": search(operators=[*ARITHMETIC, sine]) for style, sine in _SINES.items()},
            {"built in": search(operators=[*ARITHMETIC, "sin"])},
        )
        for name, versions in _LOSSES.items():
            yield Comparison(
                f"{name} error, {n_rows:,} rows",
                {f"with {style}": search(loss=loss) for style, loss in versions.items()},
                {"built in": search(loss=name)},
            )

"""Brief fits of each estimator, and of each option, on data of many shapes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.comparison import Comparison, Trial, timed
from bench.options import Options
from bench.searches import friedman
from gpcore import OPERATORS, EpsilonLexicase, SymbolicRegressor
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer
from rgp import RGPRegressor

# Each does a fixed and small amount of search, so that setting up and finishing show too.
BRIEF: dict[str, Callable[..., Any]] = {
    "Symbolic": partial(SymbolicRegressor, generations=5),
    "RGP": partial(RGPRegressor, stages=12),
    "RGP, paper": partial(RGPRegressor.paper, stages=2, generations=5),
    "LaSER, ridge": partial(LaSERRegressor, learner="ridge", generations=1),
    "LaSER, tree": partial(LaSERRegressor, learner="tree", generations=1, population_size=50),
    "LaSER, classes": partial(LaSERClassifier, generations=5),
    "LaSER, features": partial(LaSERTransformer, generations=5),
}


def brief_fit(name: str, n_rows: int, n_columns: int, **settings: Any) -> Callable[[], object]:
    X, _, y, _ = friedman(n_rows, max(n_columns, 5))(0)
    model = BRIEF[name](random_state=0, **settings)
    return partial(model.fit, X[:, :n_columns], y > np.median(y) if isinstance(model, LaSERClassifier) else y)


def fits(options: Options) -> Iterator[Comparison]:
    """Each estimator, from 10 to 1,000,000 rows and from 1 to 500 columns."""
    shapes = [(10, 1), (300, 500), (20_000, 500), (30_000, 8), (1_000_000, 8)]
    for name in BRIEF:
        brief_fit(name, 30, 2)()
    for n_rows, n_columns in options.pick(shapes, [(10, 1)]):
        trials = {name: timed(brief_fit(name, n_rows, n_columns), warm_up=False) for name in BRIEF}
        yield Comparison(f"{n_rows:,} rows, {n_columns} columns", trials, repeats=1)


def settings(options: Options) -> Iterator[Comparison]:
    """Ten generations of `SymbolicRegressor` with one setting changed, beside the defaults."""
    for n_rows in options.pick((60, 3000, 50_000), (20,)):
        X, _, y, _ = friedman(n_rows, 8)(0)

        def fit(X: Any = X, y: Any = y, sample_weight: Any = None, **changes: Any) -> Trial:
            model = SymbolicRegressor(generations=options.pick(10, 1), random_state=0, **changes)
            return timed(partial(model.fit, X, y, sample_weight))

        changed = {
            "absolute": fit(loss="absolute"),
            "huber": fit(loss="huber"),
            "weights": fit(sample_weight=1 + X[:, 7]),
            "lexicase": fit(strategy={"selection": EpsilonLexicase()}),
            "all operators": fit(operators=OPERATORS),
            "float32": fit(dtype="float32"),
            "no scaling": fit(linear_scaling=False),
        }
        yield Comparison(f"{n_rows:,} rows", changed, {"defaults": fit()}, repeats=1)

"""Fitted models on new rows."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from bench.comparison import Comparison, Trial, timed
from bench.options import Options
from bench.searches import friedman
from gpcore import FormulaRegressor, SymbolicRegressor
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer
from rgp import RGPRegressor

# Each has 20 nodes.
_FORMULAS = {
    "arithmetic": "(x0*x1 - 2.5*x2)/(x3**2 + 1.5) + x4*x0*x1 - 0.3",
    "functions": "2.5*x0*sin(x1) + exp(-x2)/(x3 + 1.5) - log(x4)**2 + 0.3",
}


def predict(options: Options) -> Iterator[Comparison]:
    """A formula of 20 nodes on 5 columns, validation included; also scikit-learn's validation alone."""
    for label, text in _FORMULAS.items():
        for n_rows in options.pick((1, 1000, 1_000_000), (20,)):
            for layout, X in _layouts(n_rows).items():
                yield _beside_numpy(f"{label}, {n_rows:,} rows, {layout}", text, X)


def _layouts(n_rows: int) -> dict[str, Any]:
    X = np.random.default_rng(0).uniform(0.2, 3, (n_rows, 5))
    layouts = {"C": X, "Fortran": np.asfortranarray(X)}
    if find_spec("pandas"):
        import pandas

        layouts["frame"] = pandas.DataFrame(X, columns=[f"x{column}" for column in range(5)])
    return layouts


def _beside_numpy(setting: str, text: str, X: Any) -> Comparison:
    model = FormulaRegressor(text, fit_constants=False).fit(X[:10], np.ones(len(X[:10])))
    columns = {f"x{at}": column for at, column in enumerate(np.asarray(X).T)}
    in_numpy = timed(partial(eval, compile(text, "formula", "eval"), vars(np) | columns))
    validation = timed(partial(validate_data, model, X, reset=False))
    ours = {"gpcore": timed(partial(model.predict, X))}
    return Comparison(setting, ours, {"NumPy": in_numpy, "validate_data": validation}, repeats=9)


def models(options: Options) -> Iterator[Comparison]:
    """`predict` or `transform` of each estimator on 10 columns, beside one copy of X."""
    X, _, y, _ = friedman(options.pick(1000, 30), 10)(0)
    brief: dict[str, Any] = {"generations": options.pick(20, 1), "random_state": 0}
    classifier = LaSERClassifier(**brief).fit(X, y > np.median(y))
    calls = {
        "SymbolicRegressor": SymbolicRegressor(**brief).fit(X, y).predict,
        "RGPRegressor": RGPRegressor(stages=options.pick(20, 1), **brief).fit(X, y).predict,
        **{
            f"LaSER, {learner}": LaSERRegressor(learner=learner, population_size=20, **brief)
            .fit(X, y)
            .predict
            for learner in ("boosting", "forest", "mlp")
        },
        "LaSER, classes": classifier.predict,
        "LaSER, chances": classifier.predict_proba,
        "LaSER, features": LaSERTransformer(**brief).fit(X, y).transform,
    }
    for n_rows in options.pick((10, 1_000_000), (10,)):
        new = np.random.default_rng(1).random((n_rows, 10))
        trials: dict[str, Trial] = {name: timed(partial(call, new)) for name, call in calls.items()}
        yield Comparison(f"{n_rows:,} rows", trials, {"a copy": timed(new.copy)})

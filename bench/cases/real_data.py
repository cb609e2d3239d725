"""Accuracy in a fixed time, on measured data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from bench.comparison import Comparison, Figures
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import Split, last_generation, our_search
from gpcore import SymbolicRegressor


def real_data(options: Options) -> Iterator[Comparison]:
    """Test R2 after --seconds of search on PMLB's concrete and airfoil, split 75/25."""
    for name in "concrete", "airfoil":
        yield _comparison(name, options)


def _comparison(name: str, options: Options) -> Comparison:
    table = np.genfromtxt(Path(options.data or "", name, f"{name}.tsv.gz"), delimiter="\t", names=True)
    X = np.column_stack([table[column] for column in table.dtype.names or () if column != "target"])
    seconds, defaults = options.pick(options.seconds, 1), SymbolicRegressor()

    def problem(seed: int) -> Split:
        train, test, y, y_test = train_test_split(X, table["target"], test_size=0.25, random_state=seed)
        if options.standardise:
            train, test = map(StandardScaler().fit(train).transform, (train, test))
        return Split(train, test, y, y_test)

    return Comparison(
        name,
        {"gpcore": our_search(problem, describe=_describe, max_time=seconds)},
        peer_trials(
            pyoperon=lambda operon: operon.best_search(
                problem, defaults.operators, defaults.max_size, seconds
            )
        ),
        repeats=options.splits,
    )


def _describe(model: Any, data: Split) -> Figures:
    columns = {f"x{index}": column for index, column in enumerate(data.X_test.T)}
    printed = eval(str(model.formula_), vars(np) | columns)  # by NumPy, as a reader of the formula would
    agrees = np.allclose(printed, model.predict(data.X_test), rtol=1e-6, atol=0, equal_nan=True)
    return last_generation(model, data) | {"formula size": model.formula_.size, "text predicts alike": agrees}

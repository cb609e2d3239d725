"""SRBench's harness can read the formula, whatever the columns are called."""

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone

from benchmarks import srbench


@pytest.mark.parametrize("fit_on_frame", [True, False])
def test_the_text_predicts_what_the_regressor_does(fit_on_frame):
    names = ["I", "E", "gamma", "mass"]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 4)), columns=names)
    X = frame if fit_on_frame else frame.to_numpy()
    est = clone(srbench.est).set_params(max_evaluations=500, population_size=50, random_state=0)
    est.fit(X, frame.prod(axis=1))
    expression = sympy.sympify(srbench.model(est, frame))
    assert expression.free_symbols == set(sympy.symbols(names))
    function = sympy.lambdify(sympy.symbols(names), expression)
    assert function(*frame.to_numpy().T) == pytest.approx(est.predict(X))

"""A small data set and a small search, for the estimator's tests."""

import numpy as np
import pandas as pd

from gpcore import SymbolicRegressor

_rng = np.random.default_rng(0)
X = _rng.uniform(1, 2, (200, 2))
A, B = X.T
FRAME = pd.DataFrame(X, columns=["a", "b"])
NOISY = A * np.sin(2 * B) + _rng.normal(0, 0.1, len(X))


def regressor(**settings):
    return SymbolicRegressor(**{"population_size": 200, "generations": 10, "random_state": 0} | settings)

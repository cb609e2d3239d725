import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpcore import RegressionObjective, parse
from gpcore.choosing import Finish, whole_formulas

generator = np.random.default_rng(0)
X = generator.uniform(1, 2, (200, 2))
LAW, NOISE = 3 * X[:, 0] / (X[:, 1] + 0.82), generator.normal(0, 0.01, 200)
TEXTS = ["x0", "x0/x1", "log(-x0)", "x0/(x1 + 1)", "x0/(x1 + 1) + 0.1*sin(9*x0) + 0.1*cos(7*x1)"]


@pytest.mark.parametrize("noise", [0, NOISE], ids=["exact", "noisy"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_law_is_chosen_over_smaller_and_larger_formulas(noise, dtype):
    objective = RegressionObjective(X, LAW + noise, dtype=dtype)
    chosen, front, *_ = Finish(objective.data)(whole_formulas(objective, map(parse, TEXTS), polish=True))
    assert front[0].formula.value == pytest.approx(np.mean(LAW + noise))
    assert chosen.size <= 9
    assert_allclose(chosen(X), LAW, atol=np.max(noise) + 1e-10)

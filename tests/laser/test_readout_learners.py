import numpy as np
import pytest

from gpcore import READOUTS, parse
from laser import LaSERRegressor

X, FRESH = np.random.default_rng(0).uniform(1, 2, (2, 300, 2))
LAWS = {
    "affine": "3*sin(x0) + 1",
    "power": "x0**1.3/sqrt(x0 + x1)",
    "exponential": "x1*exp(-0.7*x0*x1)",
    "reciprocal": "1/(x0*x1 + 0.82)",
    "square": "sqrt(2*x0/x1 + 5)",
    "sparse": "x0*x1**2 - 3*x0/x1 + 2",
    "ratio": "x0/(x1 + 0.4*x0*x1 + 1)",
}


@pytest.mark.parametrize("learner", READOUTS)
def test_each_readout_recovers_a_law_of_its_own_shape(learner):
    law = parse(LAWS[learner])
    model = LaSERRegressor(learner=learner, population_size=100, generations=5, random_state=0).fit(X, law(X))
    assert np.allclose(model.predict(FRESH), law(FRESH), 1e-8)
    assert model.formula_.size <= law.size + 6 and len(model.programs_) == 1


def test_a_readout_refuses_what_it_cannot_honour():
    with pytest.raises(ValueError, match="needs n_programs=1"):
        LaSERRegressor(learner="power", n_programs=3).fit(X, X[:, 0])

import math

import numpy as np
import pytest

from gpcore import Data, Rewriter, parse
from gpcore.choosing import Scorer, Tidier

X = np.random.default_rng(0).uniform(1, 2, (500, 3))
NOISE = np.random.default_rng(1).normal(size=500)


def tidied(text, y):
    scorer = Scorer(Data.checked(X, y))
    return Tidier(scorer.near(scorer.fitter.constant), Rewriter(X)).tidy(parse(text))[-1].formula


@pytest.mark.parametrize(
    "rough, law",
    [
        ("0.49*x0**1.01*x1**1.98*x2**0.01", "0.5*x0*x1**2"),
        ("2.4*x0/(0.99*x1 + 0.8) + 0.01*sin(x2)", "2.5*x0/(x1 + 0.82)"),
        ("0.5/tanh(0.35*x0) - 0.5", "1/(exp(0.7*x0) - 1)"),
        ("x0*exp(-x1) + x2 - x2*cos(0.01*x0)", "x0*exp(-1.3*x1)"),
    ],
)
def test_a_near_miss_becomes_the_law(rough, law):
    assert str(tidied(rough, parse(law)(X))) == law


def test_under_noise_constants_snap_only_where_the_data_allow():
    formula = tidied(
        "1.1*x0**2.1*sin(3*x1) + 0.7*x2 + 0.1", parse("x0**2*sin(pi*x1) + 0.73*x2")(X) + 0.01 * NOISE
    )
    assert sorted(formula.constants) == [pytest.approx(0.73, abs=0.002), math.pi]

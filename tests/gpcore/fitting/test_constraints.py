import math

import numpy as np
import pytest
from hypothesis import given
from scipy.optimize import minimize

from gpcore import Data, Rewriter, parse
from gpcore.fitting import Constraints, Fitter
from tests.strategies import program_of, trees

FROM_ZERO = np.array([[0.0, 0.0], [10.0, 10.0]])


@pytest.mark.parametrize(
    "text",
    [
        "x0/(2 + x0)",
        "x0**2.7/(7 + x0**2.7)",
        "1/(1 + 3/x0**2)",
        "1 - exp(-sqrt(x0))",
        "x0/(1 + x0 + x1)",
        "0.5",
    ],
)
def test_saturating_laws_are_proved_to_rise_from_zero_and_stay_a_share(text):
    assert Constraints(FROM_ZERO, {0: 1, 1: -1}, (0, 1)).are_proved(parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "log(x0)",
        "x0/x0",
        "x0 + 1e-9/(x0 - 3.3333)",
        "x0 + exp(-1e10*(x0 - 3.3333)**2)",
        "sqrt(9.999 - x1) + x0",
    ],
)
def test_a_pole_a_hole_or_a_bump_between_the_probes_is_not_proved(text):
    assert not Constraints(FROM_ZERO, {0: 1}).are_proved(parse(text))


@given(trees(n_columns=2, max_size=9))
def test_what_is_proved_holds_at_every_point(tree):
    formula, rng = program_of(tree), np.random.default_rng(0)
    for trend in 1, -1:
        constraints = Constraints(np.array([[0.0, -1.0], [3.0, 2.0]]), {0: trend}, (-20, 20))
        if constraints.are_proved(formula):
            points = np.clip(rng.uniform([-0.2, -1.2], [3.2, 2.2], (4000, 2)), *constraints.domain)
            values = formula(points)
            points[:, 0] = rng.uniform(points[:, 0], 3)
            assert (abs(values) <= 20).all() and (trend * (formula(points) - values) > -1e-12).all()


def test_a_fit_that_would_break_a_bound_is_the_best_one_at_its_edge(rng):
    x = np.linspace(0, 3, 20)
    data = Data.checked(x[:, None], 5 * np.exp(-x) - 0.2 + rng.normal(0, 0.05, 20))
    constraints = Constraints(np.array([[0.0], [9.0]]), {}, (0, math.inf))
    fit = Fitter(data, constraints=constraints).fit_fully(parse("4.1*exp(-0.91*x0) + 0.11"))

    def error(c):
        return np.mean((c[0] * np.exp(c[1] * x) + c[2] - data.y) ** 2)

    edge = {"type": "ineq", "fun": lambda c: c[0] * np.exp(9 * c[1]) + c[2]}
    assert constraints.are_proved(fit.formula)
    assert fit.loss == pytest.approx(minimize(error, [5, -1, 0], constraints=edge, tol=1e-12).fun, rel=0.05)


def test_rewriting_uses_only_the_signs_of_the_domain():
    rows, root = np.array([[1.0], [2.0]]), parse("sqrt(x0**2)")
    assert str(Rewriter(rows).plain(root)) == str(Rewriter(rows, rows - 1).plain(root)) == "x0"
    assert Rewriter(rows, np.array([[-1.0], [2.0]])).plain(root)([[-1.0]]) == 1

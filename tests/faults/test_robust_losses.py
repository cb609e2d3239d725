"""Losses other than the squared one, on the data that they are chosen for."""

import math

import numpy as np
import pytest

from gpcore import Population, RegressionObjective, parse
from tests.faults.estimators import each, fitted

X = np.random.default_rng(0).uniform(0, 4, (500, 2))
LINE = 2 * X[:, 0] + 1
Y = LINE + np.random.default_rng(1).normal(0, 0.1, 500)


def with_outliers(size):
    return np.where(np.arange(500) % 50, Y, size)


def pinball(y, prediction):
    return np.where(y > prediction, 0.9 * (y - prediction), 0.1 * (prediction - y))


@each(["symbolic", "rgp", "laser"])
@pytest.mark.parametrize("loss", ["absolute", "huber", lambda y, p: abs(y - p)])
@pytest.mark.parametrize("size", [100, 9999, -999999])
def test_outliers_of_any_size_leave_the_model_alone(form, loss, size):
    model = fitted(form, X, with_outliers(size), loss=loss, operators=["add", "mul"])
    assert abs(model.predict(X) - LINE).mean() < 0.1


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_outliers_of_any_size_leave_a_line_alone(loss):
    line = RegressionObjective(X, with_outliers(1e9), loss=loss, precise=True).line(parse("x0"))
    assert line == pytest.approx((2, 1), abs=0.05)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_quantile_is_found_at_any_offset(offset):
    model = fitted("symbolic", X, Y + offset, loss=pinball)
    assert (model.predict(X) > Y + offset).mean() == pytest.approx(0.9, abs=0.03)


def test_a_loss_may_catch_its_own_errors():
    def relative(y, prediction):
        try:
            return math.log(prediction / y) ** 2
        except Exception:
            return 100.0

    losses = RegressionObjective(X, Y, loss=relative, linear_scaling=False).losses(
        Population(map(parse, ["-1", "1"]))
    )
    assert losses == pytest.approx([100, np.mean(np.log(Y) ** 2)])

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpcore import parse
from rgp import RGPClassifier, RGPRegressor
from rgp.templates.reading import read_template
from rgp.templates.template import Filling

X = np.random.default_rng(0).uniform(0.5, 2, (200, 3))
A, B, C = X.T


def fitted(template, y, X=X, stages=6):
    return RGPRegressor(template=template, stages=stages, random_state=0).fit(X, y)


def test_a_function_that_is_used_twice_is_one_function():
    model = fitted("sin(f(x0, x1))/g(x2) + f(x0, x1)", np.sin(A**2 + B) / (1 + C**2) + A**2 + B)
    assert model.stop_reason_ == "exact" and [*model.parts_] == ["f", "g"]
    assert_allclose(model.parts_["f"](X[:, :2]), A**2 + B)
    assert_allclose(model.parts_["g"](X[:, 2:]), 1 + C**2)


def test_a_function_may_have_other_arguments_in_each_call_and_its_numbers_are_tied(rng):
    def f(u):
        return u / (0.37 + u)

    model = fitted("f(x0)*x2 - f(x1*x2)", f(A) * C - f(B * C) + rng.normal(0, 1e-3, 200), stages=3)
    part = model.parts_["f"]
    assert_allclose(part(X[:, :1]) * C - part((B * C)[:, None]), model.predict(X))
    assert_allclose(part(X[:, :1]), f(A), atol=1e-3)
    assert len(model.parameters_) < len(model.formula_.constants)


def test_named_parameters_have_errors_and_no_part_takes_their_place(rng):
    frame = pd.DataFrame({"T (K)": 100 * A + 200, "c": B, "t": C})
    y = 310 * np.exp(-1.37 * C) * B**2 * np.sqrt(frame["T (K)"]) * rng.normal(1, 0.01, 200)
    model = fitted("y = A*exp(-k*t)*g(c, `T (K)`)", y, frame, stages=3)
    assert [*model.parameters_] == ["A", "k"] and model.parts_["g"].names == ("c", "T (K)")
    for name, true in {"A": 310, "k": 1.37}.items():
        assert abs(model.parameters_[name] - true) < 4 * model.standard_errors_[name] < 0.02 * true
    assert model.choose(0).parts_["g"].size <= model.choose(-1).parts_["g"].size


def test_a_function_sees_only_its_arguments():
    model = fitted("f(x0) + g(x1)", A * C + B, stages=2)
    assert all(2 not in each.formula.columns for each in (*model.front_, *model.rivals_))


def test_a_template_for_the_log_odds(rng):
    labels = rng.logistic(size=200) < 6 * (A - 1 / B)
    model = RGPClassifier(template="k*x0 + f(x1)", stages=2, random_state=0).fit(X, labels)
    assert abs(model.parameters_["k"] - 6) < 3 * model.standard_errors_["k"] and model.score(X, labels) > 0.8


def test_calls_nest_and_take_parameters():
    template = read_template("f(g(x0) + k, x1)**2 + g(2*x0)*pi", ["x0", "x1"], [])
    parts = {"f": parse("1.7*x0 - x1"), "g": parse("exp(0.37*x0)")}
    filling = Filling(template, (0.9,), tuple(parts[name] for name in template.functions))
    assert_allclose(filling.formula(X), (1.7 * (np.exp(0.37 * A) + 0.9) - B) ** 2 + np.exp(0.74 * A) * np.pi)
    assert sorted(filling.parameters.uses.sum(axis=0)) == [1, 1, 2]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a*x0 + b", "no unknown function"),
        ("f(x0, temp)", "unknown column 'temp'"),
        ("f(x0) + f(x0, x1)", "same number of arguments"),
        ("f*f(x0)", "both a function and a parameter"),
        ("f(x0", "never closed"),
        ("f()", "empty"),
        ("f(x0) + * x1", "character 9"),
        ("x0(x1) + f(x2)", "'x0' is a column"),
        (" + ".join(f"f{n}(x0)" for n in range(999)), "too many"),
        (parse("x0"), "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_template_is_refused_with_its_cause(template, message):
    with pytest.raises(ValueError, match=message):
        fitted(template, A)


@pytest.mark.parametrize("seed", range(3))
def test_a_number_that_a_parameter_can_stand_in_for_is_dropped(seed):
    model = RGPRegressor(template="A*exp(-f(x0))*g(x1)", random_state=seed)
    model.fit(X * 100 + 200, 3e5 * np.exp(-4000 / (100 * A + 200)) / (100 * B + 200))
    assert [*model.parameters_.values()] == pytest.approx([3e5, 4000])

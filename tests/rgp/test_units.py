import sys

import numpy as np
import pandas as pd
import pint
import pytest
from numpy.testing import assert_allclose

import gpcore
from benchmarks.knowledge.units import n_unbalanced
from rgp import Discovery, Kind, RGPClassifier, RGPRegressor


def table(rng, n_rows, **ranges):
    return pd.DataFrame({name: rng.uniform(*ends, n_rows) for name, ends in ranges.items()})


def fitted(X, y, units, target_unit, stages=12, **parameters):
    model = RGPRegressor(units=units, target_unit=target_unit, stages=stages, random_state=0, **parameters)
    texts = [*map(str, units.values())]
    model.fit(X, y)
    if {"°C", "degC", "degF"}.isdisjoint(texts):  # the check would take their zeros for pure numbers
        assert n_unbalanced(model, texts, target_unit) == 0
    assert_allclose(gpcore.parse(str(model.formula_), [*X])(X), model.predict(X))
    return model


def test_units_settle_the_exponents_that_a_few_noisy_rows_cannot(rng):
    X = table(rng, 8, rho=(900, 1100), v=(2, 3), r=(0.1, 0.15))
    y = 0.74 * X.rho * X.v**2 * X.r**2 * rng.normal(1, 0.1, 8)
    model = fitted(X, y, {"rho": "kg/m**3", "v": "m/s", "r": "m"}, "N")
    assert n_unbalanced(model, ["kg/m**3", "m/s", "s"], "N") > 0  # the check itself can fail
    assert np.std(model.predict(X) / (X.rho * X.v**2 * X.r**2)) < 1e-12


def test_unlike_units_of_one_dimension_are_converted_in_the_formula(rng):
    X = table(rng, 40, m=(1, 9), v=(10, 90), h=(100, 900))
    y = 0.5 * X.m * (X.v / 3.6) ** 2 / (X.h / 100)
    model = fitted(X, y, {"m": "kg", "v": pint.Unit("km/h"), "h": "cm"}, "N")
    assert model.stop_reason_ == "exact" and not any(model.parameter_units_.values())
    assert_allclose(model.predict(X), y, rtol=1e-12)


def test_the_law_and_its_errors_are_the_same_in_any_units(rng):
    X = table(rng, 20, T=(0, 100), V=(1, 9))
    y = 8.314 * (X["T"] + 273.15) / X.V * rng.normal(1, 0.01, 20)
    celsius = fitted(X, y, {"T": "°C", "V": "L"}, "kPa")
    other = X.assign(T=X["T"] * 1.8 + 32, V=X.V / 1000)
    fahrenheit = fitted(other, y * 1000, {"T": "degF", "V": "m**3"}, "Pa")
    assert_allclose(fahrenheit.predict(other) / 1000, celsius.predict(X), rtol=1e-3)
    for model in celsius, fahrenheit:
        value, error = (
            each["a"] * pint.Unit(model.parameter_units_["a"])
            for each in (model.parameters_, model.standard_errors_)
        )
        assert abs(value.m_as("J/K") - 8.314) < 3 * error.m_as("J/K") < 0.1
    assert "kPa" in str(celsius.summary())


def test_a_target_in_degrees_celsius(rng):
    X = table(rng, 60, a=(0, 50), b=(50, 99))
    y = np.sqrt((X.a + 273.15) * (X.b + 273.15)) - 273.15 + rng.normal(0, 0.01, 60)
    model = fitted(X, y, {"a": "degC", "b": "degC"}, "degC", output_range=(0, 100))
    assert not model.parameters_ and model.front_on(X, y)[-1].loss == pytest.approx(model.front_[-1].loss)
    low, high = model.predict_interval(X)
    assert np.mean((low < y) & (y < high)) > 0.85 and (high - low).max() < 0.06


def test_a_fitted_power_of_a_group_needs_no_unit(rng):
    X = table(rng, 40, k=(0.1, 1), d=(0.01, 0.1), v=(1, 9), nu=(1e-6, 1e-5))
    y = 0.037 * X.k / X.d * (X.v * X.d / X.nu) ** 0.83 * rng.normal(1, 0.01, 40)
    model = fitted(X, y, {"k": "W/(m*K)", "d": "m", "v": "m/s", "nu": "m**2/s"}, "W/(m**2*K)", stages=25)
    assert [*model.parameter_units_.values()] == ["", ""]
    assert min(abs(abs(value) - 0.83) for value in model.parameters_.values()) < 0.01


def test_a_constant_of_exactly_one_still_shows_its_unit_and_is_saved(rng, tmp_path):
    X = table(rng, 70, a=(0.4, 30))
    gpcore.save(model := fitted(X, X.a**1.5, {"a": "au"}, "year"), tmp_path / "model.json")
    loaded = gpcore.load(tmp_path / "model.json")
    assert loaded.parameters_ == {"b": 1} and pint.Unit(loaded.parameter_units_["b"]) == pint.Unit(
        "year/au**1.5"
    )
    assert str(loaded.summary()) == str(model.summary())


def test_stages_search_pure_groups_in_several_bases(rng):
    X, seen = table(rng, 30, x0=(1, 2), x1=(1, 2), x2=(1, 2)), set()

    def spy(view):
        if len(view.variables) == 1:
            seen.add(str(view.coordinates.carrier.simplify()))
        return []

    levers = Discovery(kinds=[Kind("spy", spy)], reduce=False)
    fitted(X, np.hypot(X.x0, X.x1 * X.x2), {"x0": "m", "x1": "m/s", "x2": "s"}, "m", 20, discovery=levers)
    assert len(seen) > 1


def test_a_guess_is_in_the_users_units(rng):
    X = table(rng, 70, a=(1, 2), b=(100, 200))
    model = fitted(
        X,
        X.a * np.tanh(np.sin(X.b / X.a / 100)),
        {"a": "m", "b": "cm"},
        "m",
        1,
        guesses=["a*tanh(sin(b/a/100))"],
    )
    assert model.stop_reason_ == "exact"


def test_log_odds_are_a_pure_number(rng):
    X = table(rng, 600, load=(1, 9), strength=(1000, 9000))
    fails = rng.logistic(size=600) < 4 * np.log(1000 * X.load / X.strength)
    model = RGPClassifier(units=["kN", "N"], monotonic={"load": 1}, stages=15, random_state=0).fit(X, fails)
    assert_allclose(model.decision_function(X * 3), model.decision_function(X), atol=1e-9)
    assert model.score(X, fails) > 0.8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"units": {"m": "kgs_", "v": "m/s"}}, "unit of 'm'.*kgs_"),
        ({"units": {"m": "kg", "v": "m/"}}, "unit of 'v'"),
        ({"units": {"m": "kg", "v": "2 m"}}, "unit of 'v'"),
        ({"units": {"m": "kg", "v": None}}, "unit of 'v' must be text"),
        ({"units": {"m": "kg", "v": "dB"}}, "logarithmic"),
        ({"units": {"m": "kg", "w": "m/s"}}, "unknown column 'w'"),
        ({"units": {"m": "kg"}}, "lacks the column 'v'"),
        ({"units": {"m": "kg", 0: "g"}}, "'m' twice"),
        ({"units": ["kg"]}, "1 entries"),
        ({"target_unit": "joul"}, "target_unit.*joul"),
        ({"target_unit": None}, "together"),
        ({"target_unit": "degC", "loss": "relative"}, "relative.*degC"),
        ({"by": "m"}, "units cannot be used beside by"),
        ({"discovery": None}, "units cannot be used with stages of standard GP"),
        ({"template": "f(m)*v"}, "units cannot be used beside a template"),
    ],
)
def test_bad_units_are_refused_by_name(parameters, message, rng):
    model = RGPRegressor(**{"units": {"m": "kg", "v": "m/s"}, "target_unit": "J"} | parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(table(rng, 9, m=(1, 2), v=(1, 2)), rng.random(9))


def test_without_pint_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pint", None)
    with pytest.raises(ImportError, match=r"gpcore\[units\]"):
        RGPRegressor(units=["m"], target_unit="m").fit([[1.0], [2.0]], [1.0, 2.0])


def test_a_fitted_correction_becomes_the_binomial_that_needs_no_constant(rng):
    X = table(rng, 200, a=(1, 2), b=(4, 10))
    y = X.a * np.sqrt(1 + X.a / X.b) * rng.normal(1, 0.005, 200)
    levers = Discovery(kinds=[Kind("idle", lambda view: [])])
    model = fitted(X, y, {"a": "m", "b": "m"}, "m", 1, guesses=["a*(1 + 0.46*a/b)"], discovery=levers)
    assert_allclose(model.predict(X), X.a * np.sqrt(1 + X.a / X.b))

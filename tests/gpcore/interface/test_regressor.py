"""What `SymbolicRegressor` finds, and how it reports it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares

from gpcore import EpsilonLexicase, Grammar, Nesting, Operator, TreeVariation, parse
from tests import oracle
from tests.gpcore.interface.problems import FRAME, NOISY, A, B, X, regressor
from tests.strategies import tree_of

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dtype": "float32"},
        {"loss": "absolute"},
        {"loss": "huber"},
        {"strategy": {"selection": EpsilonLexicase(32)}},
    ],
    ids=str,
)
def test_most_seeds_recover_a_law_with_a_constant_inside(settings):
    law, fresh = parse("2.5*x0/(x1 + 0.82)"), 3 * X
    settings = settings | {"operators": ["add", "sub", "mul", "div"], "max_size": 15, "generations": 20}
    models = [regressor(random_state=seed, **settings).fit(X, law(X)) for seed in range(10)]
    assert sum(np.allclose(model.formula_(fresh), law(fresh), rtol=1e-6) for model in models) >= 7


@pytest.mark.parametrize(("factor", "input_scale"), [(1e-5, 1), (1e-30, 1), (1e20, 1), (1, 1e-4)])
def test_scales_do_not_matter_and_the_text_is_the_model(factor, input_scale):
    frame, y = FRAME * input_scale, factor * A / B
    model = regressor().fit(frame, y)
    assert model.stop_reason_ == "exact"
    assert_allclose(model.predict(frame * [7, -3]), y * 7 / -3)
    assert_allclose(eval(str(model), vars(np) | dict(frame)), model.predict(frame), rtol=1e-14)


@pytest.mark.parametrize("names", [["N", "E"], ["lambda", "pi"], ["sin", "flow rate"], ["Δp", 'a"}\\b']])
def test_any_column_names_print_and_parse_back(names):
    frame = FRAME.set_axis(names, axis=1)
    model = regressor().fit(frame, A / B)
    assert parse(str(model.formula_), names) == model.formula_
    assert {symbol.name for symbol in model.formula_.to_sympy().free_symbols} == set(names)
    pd.testing.assert_frame_equal(frame, FRAME.set_axis(names, axis=1))


@pytest.mark.parametrize(("loss", "power"), [("squared", 2), ("absolute", 1)])
@pytest.mark.parametrize("settings", [{}, {"dtype": "float32"}, {"linear_scaling": False}], ids=str)
def test_the_front_reports_true_losses_that_fall_with_size(loss, power, settings):
    model = regressor(loss=loss, generations=4, **settings).fit(X, NOISY, sample_weight=B)
    formulas, sizes, losses = zip(*model.front_, strict=True)
    assert_allclose(losses, [np.average(abs(f(X) - NOISY) ** power, weights=B) for f in formulas], rtol=1e-9)
    assert list(sizes) == sorted({formula.size for formula in formulas})
    assert (np.diff(losses) < 0).all() and model.formula_ in formulas


def test_heavy_mutation_never_loses_the_best_program():
    lowest = []
    strategy = {"variation": TreeVariation(mutation=1), "elites": 0}
    model = regressor(
        strategy=strategy, tournament_size=1, callbacks=[lambda run: lowest.append(run.losses.min())]
    )
    assert model.fit(X, NOISY).front_[-1].loss <= min(lowest) * (1 + 1e-9)


def test_scipy_cannot_improve_the_constants():
    formula = regressor().fit(X, NOISY).formula_
    refit = least_squares(lambda constants: formula.with_constants(constants)(X) - NOISY, formula.constants)
    assert np.sum(refit.fun**2) > 0.999 * np.sum((formula(X) - NOISY) ** 2)


def test_wild_operators_give_a_finite_model_without_warnings():
    wide = 100 * (X - 1)
    assert np.isfinite(regressor(operators=["add", "mul", "exp", "pow"]).fit(wide, NOISY).predict(wide)).all()


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize(("inputs", "level"), [(X, 3.7), (X, 0.0), (0 * X, -1e-20), (X[:1], 5.0)])
def test_a_constant_target_gives_that_constant(inputs, level, loss):
    model = regressor(loss=loss).fit(inputs, np.full(len(inputs), level))
    assert model.formula_.value == pytest.approx(level, rel=1e-12, abs=0)


def test_constant_columns_give_the_mean():
    assert regressor().fit(0 * X + 2, NOISY).formula_.value == pytest.approx(NOISY.mean())


def test_outside_its_domain_a_model_gives_nan_and_one_warning():
    model = regressor().fit(X, np.log(A))
    with pytest.warns(RuntimeWarning, match="on 1 of 2 rows") as caught:
        assert_allclose(model.predict([[-1, 1], [np.e, 1]]), [np.nan, 1])
    assert len(caught) == 1


@pytest.mark.parametrize("inputs", [(70_000 * X).astype(np.int32), X > 1.5], ids=["int32", "bool"])
def test_other_numbers_act_as_float64(inputs):
    y = inputs.prod(axis=1, dtype=float)
    model = regressor().fit(inputs, y)
    assert model.formula_ == regressor().fit(inputs.astype(float), y).formula_
    assert_allclose(model.predict(inputs), y, atol=1e-12)


def test_layouts_give_the_same_numbers():
    expected = regressor(generations=2).fit(X, NOISY).predict(X)
    for layout in np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], np.broadcast_to(X, X.shape):
        assert_array_equal(regressor(generations=2).fit(layout, NOISY).predict(layout), expected)


@pytest.mark.parametrize("shift", [0, 1000, -1000])
def test_a_custom_loss_never_stops_early_by_mistake(shift):
    model = regressor(loss=lambda y, p: (y - p) ** 2 + shift, generations=3).fit(X, NOISY)
    assert model.stop_reason_ == "generations" and model.score(X, NOISY) > 0.5
    for formula, _, loss in model.front_:
        assert loss - shift == pytest.approx(np.mean((formula(X) - NOISY) ** 2))


def test_a_custom_operator_is_found():
    bump = Operator("bump", lambda x: 1 / (1 + x**4))
    model = regressor(operators=["add", "mul", bump]).fit(FRAME, B / (1 + A**4))
    assert model.stop_reason_ == "exact" and "bump(" in str(model)


@pytest.mark.parametrize("seed", range(3))
def test_limits_hold_on_the_whole_front(seed):
    operators = ["add", "mul", "exp", "tanh"]
    limits = {"max_size": 7, "max_depth": 3, "nesting": Nesting({"tanh": ["exp"]})}
    model = regressor(operators=operators, linear_scaling=False, random_state=seed, **limits)
    front = model.fit(X, 2 * np.tanh(np.exp(A - 2)) * B**3).front_
    assert all(
        oracle.keeps_limits(tree_of(entry.formula), Grammar(2, operators, **limits)) for entry in front
    )


def test_a_guess_is_tuned():
    model = regressor(guesses=["sin(7*a*b + 0.3)"], generations=0).fit(FRAME, np.sin(7.1 * A * B + 0.2))
    assert model.score(FRAME, np.sin(7.1 * A * B + 0.2)) > 1 - 1e-12


def test_progress_is_shown_only_on_request(capsys):
    quiet = regressor().fit(FRAME, A / B)
    assert capsys.readouterr() == ("", "")
    assert regressor(verbose=1).fit(FRAME, A / B).front_ == quiet.front_
    assert "100%" in capsys.readouterr().err

"""What `SymbolicRegressor` finds, and how it reports it."""

import numpy as np
import pytest

from gpcore import EpsilonLexicase, Operator, parse
from tests.gpcore.interface.problems import FRAME, A, B, X, regressor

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


def test_a_custom_operator_is_found():
    bump = Operator("bump", lambda x: 1 / (1 + x**4))
    model = regressor(operators=["add", "mul", bump]).fit(FRAME, B / (1 + A**4))
    assert model.stop_reason_ == "exact" and "bump(" in str(model)


def test_a_guess_is_tuned():
    model = regressor(guesses=["sin(7*a*b + 0.3)"], generations=0).fit(FRAME, np.sin(7.1 * A * B + 0.2))
    assert model.score(FRAME, np.sin(7.1 * A * B + 0.2)) > 1 - 1e-12

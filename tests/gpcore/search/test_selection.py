import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpcore import (
    EpsilonLexicase,
    Grammar,
    Population,
    Program,
    RegressionObjective,
    Run,
    Strategy,
    Tournament,
)

pytestmark = pytest.mark.hypothesis


def shares(selection, errors, weights=None):
    """How often each program is chosen, given its errors: a matrix of programs by rows."""
    X = np.transpose(errors)
    objective = RegressionObjective(X, np.zeros(len(X)), weights, linear_scaling=False)
    run = Run(objective, Strategy(Grammar(len(errors))), 0)
    run.population = Population(
        Program.apply("sqrt", Program.variable(column)) ** 2 for column in range(len(errors))
    )
    run.losses = objective.losses(run.population)  # a negative error makes a program undefined
    return np.bincount(selection(run, 20_000), minlength=len(errors)) / 20_000


@pytest.mark.parametrize("size", [1, 2, 5])
def test_tournaments_choose_by_rank(size):
    by_rank = np.diff(np.linspace(0, 1, 5) ** size)[::-1]
    assert_allclose(shares(Tournament(size), [[3], [-1], [1], [2]]), by_rank[[2, 3, 0, 1]], atol=0.015)


def test_lexicase_chooses_specialists_over_a_better_generalist():
    errors = [[0, 9], [9, 0], [5, 5], [9, 9], [9, 9], [-1, 0]]
    assert_allclose(shares(EpsilonLexicase(), errors), [0.5, 0.5, 0, 0, 0, 0], atol=0.015)


def test_lexicase_forgives_errors_within_epsilon():
    assert_allclose(shares(EpsilonLexicase(), [[0], [0.1], [5], [6], [7]]), [0.5, 0.5, 0, 0, 0], atol=0.015)


def test_lexicase_follows_the_weights():
    errors = np.repeat([[0, 9], [9, 0], [9, 9]], 200, axis=1)
    assert_allclose(shares(EpsilonLexicase(), errors, np.repeat([4, 1], 200)), [0.8, 0.2, 0], atol=0.08)


@pytest.mark.parametrize("selection", [Tournament(), EpsilonLexicase()])
def test_when_no_program_is_finite_any_may_be_chosen(selection):
    assert_allclose(shares(selection, [[-1], [-1]]), 0.5, atol=0.015)

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpcore import (
    NSGA2,
    Budget,
    Children,
    Grammar,
    Population,
    RegressionObjective,
    Strategy,
    Tournament,
    evaluate,
    evolve,
    parse,
    resume,
)

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
OBJECTIVE = RegressionObjective(X, np.random.default_rng(1).normal(size=30))
PLAIN = Strategy(Grammar(2), population_size=20)


def search(generations=3, observers=(), **parts):
    budget = Budget(generations=generations)
    return evolve(OBJECTIVE, replace(PLAIN, **parts), budget, observers=observers, random_state=0)


def test_a_variation_sees_its_parents_losses_and_outputs():
    def variation(grammar, parents, mates, rng):
        for each in parents, mates:
            assert_array_equal(each.losses, OBJECTIVE.losses(each))
            assert_array_equal(each.outputs, evaluate(each, each.data.X))
            assert type(each[:2]) is type(pickle.loads(pickle.dumps(each))) is Population
        seen.append(parents.indices)
        return mates

    seen = []
    assert search(variation=variation).brood.parents.tolist() == seen[-1].tolist()


def test_a_variation_may_name_its_operators():
    def variation(grammar, parents, mates, rng):
        return Children(parents, ["odd", "even"] * 9 + ["odd"])

    assert search(variation=variation).brood.operators.tolist() == ["odd", "even"] * 9 + ["odd"]
    with pytest.raises(ValueError, match="as many"):
        Children([parse("x0")], ["one", "two"])


def test_children_that_are_not_one_for_each_parent_have_none():
    brood = search(variation=lambda grammar, parents, mates, rng: parents + mates).brood
    assert len(brood.children) == 38 and {*brood.parents, *brood.mates} == {-1}


def test_negative_indices_name_real_parents():
    brood = search(selection=lambda run, count: Tournament()(run, count) - len(run.losses)).brood
    assert brood.parents.min() >= 0


@pytest.mark.parametrize("survival", [None, NSGA2()])
def test_the_brood_accounts_for_each_survivor(survival):
    def check(run):
        brood = run.brood
        assert list((brood.children + brood.previous)[brood.kept]) == list(run.population)
        assert_array_equal(np.append(brood.losses, brood.previous_losses)[brood.kept], run.losses)
        copies = brood.operators == "copy"
        assert list(brood.children[copies]) == list(brood.previous[brood.parents[copies]])
        assert_array_equal(brood.mates >= 0, np.char.startswith(brood.operators, "crossover"))

    run = search(observers=[check], survival=survival)
    resume(run, Budget(max_candidates=7), observers=[check])
    assert len(run.brood.parents) == len(run.brood.operators) == 7


@pytest.mark.parametrize("survival", [None, NSGA2()])
def test_migrants_are_scored_once_and_take_the_places_of_children(survival):
    run, migrant = search(survival=survival), parse("sin(7*x0*x1)")
    run.migrants = Population([migrant])
    resume(run, Budget(generations=1))
    assert (run.brood.children[-1], run.brood.operators[-1]) == (migrant, "migrant")
    assert run.brood.losses[-1] == OBJECTIVE.losses(Population([migrant]))[0]
    assert len(run.population) == 20 and "migrant" not in resume(run, Budget(generations=1)).brood.operators


@pytest.mark.parametrize("name", ["migrants", "population"])
def test_programs_put_into_a_waiting_run_are_checked(name):
    run = search()
    setattr(run, name, Population([parse("x5")] * 20))
    with pytest.raises(ValueError, match=r"is at fault.*out of range"):
        resume(run, Budget(generations=1))

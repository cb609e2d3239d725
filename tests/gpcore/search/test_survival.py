import pickle

import numpy as np
import pytest

from gpcore import (
    NSGA2,
    BestDistinct,
    Budget,
    Genealogy,
    Generational,
    Grammar,
    MuPlusLambda,
    Population,
    RegressionObjective,
    Run,
    Strategy,
    Tournament,
    evolve,
    parse,
    resume,
)
from gpcore.search.budget import Allowance, Work

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
OBJECTIVE = RegressionObjective(X, np.random.default_rng(1).normal(size=30))


def search(survival, budget=Budget(generations=6), observers=()):
    strategy = Strategy(Grammar(2), population_size=50, survival=survival)
    return evolve(OBJECTIVE, strategy, budget, observers=observers, random_state=0)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_smallest_program_stands_for_each_loss(scale):
    programs = Population(map(parse, ["x0 + x1 - x1", "x0", "x1", "x0*x1", "log(x0)", "log(x1)"]))
    losses = scale * np.array([0.3, 0.3 + 1e-15, 0.3001, -2, np.inf, np.inf])
    assert BestDistinct()(None, programs, losses).tolist() == [3, 1, 2, 4]
    assert BestDistinct(2)(None, programs, losses).tolist() == [3, 1]


def test_parents_compete_with_their_children_and_only_children_are_charged():
    seen = []
    run = search(BestDistinct(10), observers=[lambda run: seen.append(run.losses)])
    assert run.work.candidates == 7 * 50
    assert (np.diff(seen, axis=1) > 0).all() and (np.diff(seen, axis=0) <= 0).all()
    np.testing.assert_allclose(run.losses, OBJECTIVE.losses(run.population))


def test_a_function_can_choose_the_survivors():
    run = search(lambda run, programs, losses: np.argsort(programs.sizes)[:5])
    assert run.population.sizes.tolist() == [1] * 5


@pytest.mark.parametrize("kept", [[], [0.5], [[0]], [50]])
def test_a_bad_choice_of_survivors_is_named(kept):
    with pytest.raises(ValueError, match="the survival"):
        search(lambda *_: kept)


@pytest.mark.parametrize("bests", [[9, 5, 4.9, 4.8, 4.7], [-1, -2, -2.1, -1, -2], [9, 8.5, 8, 8, 9, 8]])
def test_patience_counts_generations_since_the_last_real_gain(bests):
    work = Work()
    allowance, verdicts = Allowance(Budget(patience=3), work), []
    for best in bests:
        verdicts.append(allowance.has_converged(np.array([np.inf, best])))
        work.generations += 1
    assert verdicts == [False] * (len(bests) - 1) + [True]


def test_a_run_says_that_it_converged():
    run = search(None, Budget(generations=100, patience=3))
    assert run.stop_reason == "converged" and 3 <= run.work.generations < 100


def test_mu_plus_lambda_keeps_the_best_of_parents_and_children():
    def check(run):
        assert run.losses.tolist() == sorted([*run.brood.losses, *run.brood.previous_losses])[:50]

    assert search(MuPlusLambda(7), observers=[check]).work.candidates == 50 + 6 * 7


def test_generational_is_what_elites_stands_for_and_a_user_can_wrap_it():
    class Wrapped(Generational):
        pass

    short = evolve(
        OBJECTIVE, Strategy(Grammar(2), population_size=50, elites=3), Budget(generations=6), random_state=0
    )
    assert (
        list(short.population)
        == list(search(Generational(3)).population)
        == list(search(Wrapped(3)).population)
    )


def test_nsga2_keeps_the_whole_front_and_its_tournaments_follow_its_ranking():
    run = search(NSGA2())
    held = {*zip(run.population.sizes, run.losses, strict=True)}
    assert {(program.size, loss) for program, loss in run.front} <= held
    assert len(held) == 50 and run.losses.argmin() > 0
    assert set(Tournament(2000)(run, 20)) == {0}


def test_nsga2_counts_the_costs_of_operators():
    programs, losses = Population(map(parse, ["sin(x0)", "x0*x1"])), np.ones(2)
    run = Run(OBJECTIVE, Strategy(Grammar(2, operator_costs={"sin": 5})))
    assert NSGA2()(run, programs, losses).tolist() == [1, 0]


def test_nsga2_takes_a_users_objectives():
    def uses_x1(run, programs):
        return [1 in program.columns for program in programs]

    assert all(program.columns != [1] for program in search(NSGA2([uses_x1], distinct=False)).population)
    with pytest.raises(ValueError, match="objective '<lambda>' must give a number for each"):
        search(NSGA2(["loss", lambda *_: [1]]))


def test_a_programs_age_is_that_of_its_oldest_ancestor():
    def check(run):
        everyone, births = list(genealogy), []
        for each in everyone:
            births.append(min([each.generation, *(births[id] for id in (each.parent, each.mate) if id >= 0)]))
        assert run.brood.ages[run.brood.kept].tolist() == [
            run.generation - births[id] for id in genealogy.ids
        ]
        assert run.brood.ages[run.brood.kept].min() == 0  # a newcomer cannot be dominated by its elders

    search(NSGA2(["loss", "age"], newcomers=5), observers=[genealogy := Genealogy(), check])


def test_ages_survive_a_pickle_and_an_observer():
    rule, half = NSGA2(["loss", "age"]), Budget(generations=3)
    run = pickle.loads(pickle.dumps(search(rule, half, observers=[lambda run: None])))
    assert list(resume(run, half).population) == list(search(rule).population)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NSGA2("loss"), "objectives must"),
        (lambda: NSGA2(["depth"]), "objectives must"),
        (lambda: NSGA2(newcomers=-1), "newcomers"),
        (lambda: MuPlusLambda(0), "children"),
        (lambda: search(Generational(50)), "leaves room"),
        (lambda: Strategy(Grammar(2), elites=5, survival=NSGA2()), "no effect"),
    ],
)
def test_bad_rules_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()

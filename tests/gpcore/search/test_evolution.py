import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gpcore import (
    NSGA2,
    BestDistinct,
    Budget,
    Data,
    EpsilonLexicase,
    Grammar,
    History,
    LevenbergMarquardt,
    MuPlusLambda,
    OutputObjective,
    Population,
    Program,
    RegressionObjective,
    Strategy,
    Tournament,
    TreeVariation,
    evolve,
    parse,
    resume,
)
from tests import oracle
from tests.strategies import grammars, seeds, tree_of

generator = np.random.default_rng(0)
X = generator.uniform(1, 2, (40, 4))
Y = X[:, 0] * np.sin(3 * X[:, 1]) + generator.normal(0, 0.1, len(X))
OBJECTIVE = RegressionObjective(X, Y)
PLAIN = Strategy(Grammar(4), population_size=50)
TUNED = replace(PLAIN, tuner=LevenbergMarquardt(3))
SURVIVALS = {
    "mu + lambda": MuPlusLambda(5),
    "best distinct": BestDistinct(12),
    "loss and size": NSGA2(),
    "with repeats": NSGA2(distinct=False),
    "loss and age": NSGA2(["loss", "age"], newcomers=2),
    "three objectives": NSGA2(["loss", "size", lambda run, programs: [each.depth for each in programs]]),
    "function": lambda run, programs, losses: run.rng.integers(-len(losses), len(losses), 12),
}
each_strategy = pytest.mark.parametrize("strategy", [PLAIN, TUNED], ids=["plain", "tuned"])


def search(strategy=PLAIN, objective=OBJECTIVE, observers=(), n_jobs=None, **limits):
    return evolve(objective, strategy, Budget(**limits), observers=observers, random_state=0, n_jobs=n_jobs)


def state(run):
    return list(run.population), run.losses.tolist(), list(run.front), list(run.hall_of_fame), run.work


class LargestError(OutputObjective):
    scored = 0

    def output_losses(self, outputs):
        self.scored += len(outputs)
        return abs(outputs - self.data.y).max(axis=1)


@settings(max_examples=25)
@given(
    grammars(),
    st.sampled_from([Tournament(2), EpsilonLexicase(8)]),
    st.sampled_from([None, TUNED.tuner]),
    st.integers(0, 3),
    seeds,
)
def test_every_generation_is_valid_and_truly_scored(grammar, selection, tuner, elites, seed):
    def check(run):
        assert len(run.population) == 20
        assert all(oracle.in_grammar(tree_of(program), grammar) for program in run.population)
        assert_allclose(run.losses, OBJECTIVE.losses(run.population), rtol=1e-12)
        lowest.append(run.losses.min())

    lowest, strategy = (
        [],
        Strategy(grammar, population_size=20, selection=selection, tuner=tuner, elites=elites),
    )
    run = evolve(OBJECTIVE, strategy, Budget(generations=4), observers=[check], random_state=seed)
    assert run.front.best_loss == min(lowest)
    assert not elites or lowest == sorted(lowest, reverse=True)


@pytest.mark.parametrize("survival", SURVIVALS, ids=str)
@settings(max_examples=12)
@given(grammar=grammars(), tuner=st.sampled_from([None, TUNED.tuner]), seed=seeds)
def test_every_survivor_is_valid_and_truly_scored(survival, grammar, tuner, seed):
    def check(run):
        assert 1 <= len(run.population) <= 12
        assert all(oracle.in_grammar(tree_of(program), grammar) for program in run.population)
        assert_allclose(run.losses, OBJECTIVE.losses(run.population), rtol=1e-12)
        assert survival == "function" or run.losses.min() == pytest.approx(run.front.best_loss)

    strategy = Strategy(grammar, population_size=12, tuner=tuner, survival=SURVIVALS[survival])
    evolve(OBJECTIVE, strategy, Budget(generations=4), observers=[check], random_state=seed)


@each_strategy
def test_threads_do_not_change_the_result(strategy):
    assert state(search(strategy, generations=10)) == state(search(strategy, generations=10, n_jobs=3))


@each_strategy
def test_a_resumed_run_equals_an_unbroken_one(strategy):
    assert state(resume(search(strategy, generations=5), Budget(generations=5))) == state(
        search(strategy, generations=10)
    )


@each_strategy
@pytest.mark.parametrize("limit", [7, 50, 333])
def test_evaluations_are_spent_and_never_overspent(strategy, limit):
    run = search(strategy, max_evaluations=limit)
    assert run.stop_reason == "max_evaluations"
    assert limit - 5 < run.work.evaluations <= limit


def test_each_limit_stops_the_run_and_says_so():
    run = search(generations=3)
    assert (run.stop_reason, run.work.generations) == ("generations", 3)
    run = search(max_candidates=123)
    assert (run.stop_reason, run.work.candidates) == ("max_candidates", 123)
    run = search(target_loss=0.05)
    assert run.stop_reason == "target_loss" and run.best.loss <= 0.05
    run = search(max_time=1e-9)
    assert run.stop_reason == "max_time" and run.best.loss < np.inf
    run = search(observers=[lambda run: run.work.generations == 2])
    assert (run.stop_reason, run.work.generations) == ("observer", 2)


def test_an_exact_fit_stops_the_run_unless_told_not_to():
    objective = RegressionObjective(X, 2 * X[:, 0])
    assert search(objective=objective, generations=20).stop_reason == "exact"
    assert search(objective=objective, generations=20, stop_when_exact=False).stop_reason == "generations"


def test_a_grammar_with_few_programs_does_not_hang():
    run = search(replace(PLAIN, grammar=Grammar(2, constants=None, max_size=1)), max_evaluations=100)
    assert (run.stop_reason, run.work.evaluations) == ("exhausted", 2)


def test_history_has_a_record_for_each_generation():
    history = History()
    run = search(observers=[history], generations=3)
    assert [record.generation for record in history] == [0, 1, 2, 3]
    assert history[-1][1:4] == (run.work.evaluations, run.best.loss, run.population.sizes.mean())


def test_every_seam_takes_plain_python():
    def leaves(grammar, count, rng):
        return Population(Program.variable(column % 4) for column in range(count))

    def truncation(run, count):
        return run.rng.choice(np.argsort(run.losses)[:10], count)

    def sums(grammar, parents, mates, rng):
        return Population(parent + Program.variable(rng.integers(4)) for parent in parents)

    objective = LargestError(Data.checked(X, X[:, 0] + X[:, 1] + X[:, 3]))
    run = search(
        replace(PLAIN, initializer=leaves, selection=truncation, variation=sums), objective, generations=4
    )
    assert run.best.loss < 1e-12 and run.best.program.columns == [0, 1, 3]
    assert objective.scored == run.work.evaluations < run.work.candidates


def test_a_tuner_in_python_changes_constants_in_place():
    class Rounding:
        max_passes = 1

        def __call__(self, objective, population):
            population.nodes["value"] = population.nodes["value"].round()
            return len(population)

    run = search(replace(PLAIN, tuner=Rounding()), generations=3)
    constants = np.concatenate([program.constants for program in run.population])
    assert len(constants) and (constants == constants.round()).all()


def test_tuning_leaves_a_plug_ins_own_programs_alone():
    programs = [parse("x0*sin(2.5*x1)"), parse("x0")]
    population = Population(programs)
    run = search(replace(TUNED, initializer=lambda *_: population), generations=0)
    assert run.best.program not in programs
    assert list(population) == programs


def test_nan_from_an_objective_ranks_last():
    class Patchy(LargestError):
        def output_losses(self, outputs):
            return np.where(outputs[:, 0] > 1, np.nan, super().output_losses(outputs))

    run = search(objective=Patchy(OBJECTIVE.data), generations=3)
    assert not np.isnan(run.losses).any() and run.best.program(X)[0] <= 1


def test_after_an_error_the_run_can_go_on():
    def flaky(*arguments):
        if next(calls) == 2:
            raise TimeoutError
        return TreeVariation()(*arguments)

    calls = itertools.count()
    run = search(replace(PLAIN, variation=flaky), generations=0)
    with pytest.raises(TimeoutError):
        resume(run, Budget(generations=5))
    assert resume(run, Budget(generations=3)).work.generations == 5


@pytest.mark.parametrize(
    ("part", "error", "message"),
    [
        ({"initializer": lambda *_: Population()}, ValueError, "no programs"),
        ({"initializer": lambda *_: Population([parse("x9")])}, ValueError, "column"),
        ({"selection": lambda run, count: np.full(count, 999)}, ValueError, "out of range"),
        ({"selection": EpsilonLexicase()}, NotImplementedError, "lexicase"),
        ({"tuner": TUNED.tuner}, NotImplementedError, "cannot fit constants"),
    ],
)
def test_a_part_that_does_not_fit_gets_a_clear_error(part, error, message):
    with pytest.raises(error, match=message):
        search(replace(PLAIN, **part), LargestError(OBJECTIVE.data), generations=1)


@pytest.mark.parametrize("limit", [{"generations": -1}, {"max_evaluations": 0.5}, {"max_time": np.nan}])
def test_a_bad_budget_is_refused(limit):
    with pytest.raises(ValueError, match=next(iter(limit))):
        Budget(**limit)

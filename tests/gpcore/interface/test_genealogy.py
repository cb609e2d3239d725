import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import gpcore
from gpcore import (
    Budget,
    Genealogy,
    Grammar,
    History,
    Population,
    RegressionObjective,
    Strategy,
    evolve,
    parse,
)

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
OBJECTIVE = RegressionObjective(X, np.sinh(X[:, 0] * X[:, 1]))
HALVE = gpcore.Operator("halve", lambda x: x / 2)


def watched(*observers, generations=5, **parts):
    genealogy = Genealogy()
    strategy = Strategy(Grammar(2, ["add", "mul", "sin", HALVE]), population_size=30, **parts)
    budget = Budget(generations=generations)
    return genealogy, evolve(OBJECTIVE, strategy, budget, observers=[genealogy, *observers], random_state=0)


@pytest.mark.parametrize(
    "parts",
    [{}, {"elites": 0}, {"survival": gpcore.NSGA2(["loss", "age"])}, {"tuner": gpcore.LevenbergMarquardt(2)}],
)
def test_it_holds_every_program_and_its_true_descent(parts):
    genealogy, run = watched(**parts)
    everyone = list(genealogy)
    assert [each.id for each in everyone] == list(range(run.work.candidates))
    assert [genealogy[id].program for id in genealogy.ids] == list(run.population)
    losses = OBJECTIVE.losses(Population(each.program for each in everyone))
    np.testing.assert_allclose(genealogy.table()["loss"], losses, rtol=1e-9)
    for child in everyone:
        assert (child.parent == -1) == (child.operator == "initializer")
        if child.operator == "crossover" and not parts.get("tuner"):
            parent, mate = everyone[child.parent].program, everyone[child.mate].program
            pieces = set(mate.subtrees()) & set(child.program.subtrees())
            assert child.program in {
                parent.replace(at, piece) for at in range(parent.size) for piece in pieces
            }
    assert genealogy.winner().loss == pytest.approx(run.best.loss)


def test_success_is_beating_both_parents():
    genealogy, _ = watched()
    everyone, rates = list(genealogy), genealogy.success_rates()
    crossed = [each for each in everyone if each.operator == "crossover"]
    wins = sum(
        each.loss < 0.999999 * min(everyone[each.parent].loss, everyone[each.mate].loss) for each in crossed
    )
    assert rates["crossover"] == (len(crossed), wins, wins / len(crossed)) and wins > 0
    assert rates["copy"].rate == 0 and sum(rate.children for rate in rates.values()) == 5 * 29


def test_the_ancestors_are_all_and_only_the_parents_parents():
    def ancestors(id):
        parents = {everyone[id].parent, everyone[id].mate} - {-1}
        return parents.union(*map(ancestors, parents))

    genealogy, _ = watched()
    everyone, winner = list(genealogy), genealogy.winner()
    assert genealogy.ancestors(winner.id).tolist() == sorted(ancestors(winner.id)) != []
    line = genealogy.plot(axes=Figure().subplots()).lines[0]
    assert line.get_xdata()[0] == 0 and tuple(line.get_xydata()[-1]) == (winner.generation, winner.loss)


def test_it_follows_a_population_that_an_observer_rearranges():
    def meddle(run):
        run.population = Population([parse("x0*1.25")]) + run.population[:0:-1]
        run.losses = OBJECTIVE.losses(run.population)

    genealogy, run = watched(meddle, generations=1)
    strangers = [each.program for each in genealogy if each.operator == "unknown"]
    parents = [genealogy[each.parent].program for each in genealogy if each.generation == 1]
    assert strangers == [parse("x0*1.25")] and parents == list(run.brood.previous[run.brood.parents])


def test_a_pickled_one_goes_on_and_a_new_one_may_join_late():
    genealogy, run = pickle.loads(pickle.dumps(watched(generations=2)))
    gpcore.resume(run, Budget(generations=3), observers=[genealogy, late := Genealogy()])
    assert list(genealogy) == list(watched()[0])
    assert (late.table()["operator"] == "unknown").sum() == 30 and len(late) == 30 + 3 * 29


def test_questions_without_an_answer_are_refused():
    with pytest.raises(ValueError, match="seen no generation"):
        Genealogy().winner()
    with pytest.raises(ValueError, match="stage 3 evolved no"):
        watched()[0].winner(3)
    with pytest.raises(IndexError, match="-1 stands for none"):
        watched()[0][-1]


def test_diversity_counts_distinct_trees_and_distinct_outputs():
    texts = ["x0*x1*x1", "x1*(x0*x1)", "x0*x1*x1", "x0 - x0", "0*(-x1)", "log(-x0)", "log(-x1)", "x0"]
    strategy = Strategy(Grammar(2), population_size=8, initializer=lambda *_: Population(map(parse, texts)))
    evolve(OBJECTIVE, strategy, Budget(generations=0), observers=[history := History()])
    assert (history[0].structural_diversity, history[0].semantic_diversity) == (7 / 8, 4 / 8)

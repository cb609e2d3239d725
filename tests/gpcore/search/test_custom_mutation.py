import pickle

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpcore import Grammar, Mutations, Operator, Population, Program, SymbolicRegressor, TreeVariation, parse
from gpcore.search.mutation import KINDS
from tests import oracle
from tests.strategies import grammars, population_of, seeds, tree_of, trees_in

FAULTS = {
    101: "keep within its arrays",
    102: "not one whole tree",
    103: "code of no operator",
    104: "column that is out of range",
    105: "not finite",
}


@numba.njit
def redraw(nodes, rules, rng):
    """Draw a node's operator or column again. The size limit asks for a fault, so one function serves all."""
    node = nodes[int(rng.random() * len(nodes)) + len(nodes) * (rules.max_size == 101)]
    node.column, node.size = int(rng.random() * rules.n_columns), 999
    if node.arity:
        node.code = rules.codes[node.arity, int(rng.random() * rules.counts[node.arity])]
    if rules.max_size > 102:
        nodes[0].code += 200 * (rules.max_size == 103)
        nodes[1].column = rules.n_columns * (rules.max_size == 104)
        nodes[2].value = np.inf if rules.max_size == 105 else 2.0
    return nodes[: len(nodes) - (rules.max_size == 102)]


def wrap(program, grammar, rng):
    operator, at = grammar.members[rng.integers(len(grammar.members))], rng.integers(program.size)
    return program.replace(at, Program.apply(operator, *[program.subtree(at)] * operator.arity))


def only(custom, **rates):
    mutations = Mutations(**dict.fromkeys(KINDS, 0), custom=custom)
    return TreeVariation(**{"crossover": 0, "mutation": 1} | rates, mutations=mutations)


def children_of(text, variation, grammar=Grammar(2), count=400):
    parents = Population([parse(text)] * count)
    return variation(grammar, parents, parents, np.random.default_rng(0))


@pytest.mark.parametrize(
    "custom", [{redraw: 9}, {wrap: 9}, {redraw: 1, wrap: 1}], ids=["numba", "python", "both"]
)
@settings(max_examples=25)
@given(grammar=grammars(), data=st.data(), seed=seeds)
def test_children_are_valid_and_in_the_grammar(custom, grammar, data, seed):
    trees = data.draw(st.lists(trees_in(grammar), min_size=2, max_size=2)) * 4
    population, rng = population_of(trees), np.random.default_rng(seed)
    variation = TreeVariation(crossover=0.5, mutation=1, mutations=Mutations(custom=custom))
    for _ in range(3):
        children = variation(grammar, population, population[::-1], rng)
        assert list(map(tree_of, population)) == trees
        population, trees = children, list(map(tree_of, children))
        assert len(trees) == 8 and all(oracle.in_grammar(tree, grammar) for tree in trees)


def test_a_compiled_mutation_makes_all_that_it_can():
    children = children_of("x0 + x1", only({redraw: 1}), Grammar(2, ["add", "mul"]))
    assert set(map(str, children)) == {"x0 + x1", "x0*x1", "x1 + x1", "x0 + x0"}


def test_each_mutation_gets_its_share_and_its_name():
    children = children_of(
        "x0*x1", TreeVariation(crossover=0, mutation=1, mutations=Mutations(custom={wrap: 5}))
    )
    codes, names = children.origins
    assert np.mean(np.array(names)[codes] == "wrap") == pytest.approx(0.55, abs=0.08)


def test_a_change_that_breaks_the_limits_is_tried_again_and_then_skipped():
    calls = []

    def doubled(program, grammar, rng):
        calls.append(program)
        return program + program

    children = children_of("x0*x1", only({doubled: 1}, attempts=3), Grammar(2, max_size=5), count=2)
    assert calls == [parse("x0*x1")] * 6 and list(children) == calls[:2]
    assert children.origins.names[children.origins.codes[0]] == "copy"


@pytest.mark.parametrize("size", FAULTS)
def test_a_compiled_mutation_at_fault_is_named(size):
    with pytest.raises(ValueError, match=f"the mutation redraw.*{FAULTS[size]}"):
        children_of("x0*2", only({redraw: 1}), Grammar(2, max_size=size))


@pytest.mark.parametrize(
    ("mutant", "message"),
    [
        (None, "must give a Program"),
        (parse("x2"), "out of range"),
        (Program.apply(Operator("twice", lambda x: 2 * x), parse("x0")), "was not given"),
    ],
)
def test_a_python_mutation_at_fault_is_named(mutant, message):
    with pytest.raises((TypeError, ValueError), match=f"the mutation <lambda>.*{message}"):
        children_of("x0", only({lambda *_: mutant: 1}))


@pytest.mark.parametrize("custom", [[wrap], {"wrap": 1}, {wrap: -1}])
def test_bad_weights_are_refused(custom):
    with pytest.raises(ValueError, match="weights"):
        Mutations(custom=custom)


def test_a_search_with_them_survives_pickling_threads_and_a_checkpoint(tmp_path, rng):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    strategy = {"variation": only({redraw: 1, wrap: 1}, crossover=0.5)}

    def made(generations, **settings):
        return SymbolicRegressor(
            strategy=strategy, population_size=30, generations=generations, random_state=0, **settings
        )

    made(2, checkpoint=tmp_path / "state").fit(X, y)
    others = [
        made(4, checkpoint=tmp_path / "state", n_jobs=2),
        pickle.loads(pickle.dumps(made(2, warm_start=True).fit(X, y))),
    ]
    assert [other.fit(X, y).history_ for other in others] == [made(4).fit(X, y).history_] * 2

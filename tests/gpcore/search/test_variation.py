from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore import Grammar, Mutations, Population, TreeVariation, parse
from gpcore.search.mutation import KINDS
from tests import oracle
from tests.strategies import grammars, population_of, seeds, tree_of, trees_in

NONE = dict.fromkeys(KINDS, 0)
STEPS = {
    kind: TreeVariation(crossover=0, mutation=1, mutations=Mutations(**NONE | {kind: 1})) for kind in NONE
}
STEPS |= {"crossover": TreeVariation(crossover=1, mutation=0), "all": TreeVariation(mutation=1)}
STEPS |= {"no clones": TreeVariation(crossover=0.5, clones=False)}
PARENT, MATE = parse("sin(x0)*(x1 + 1.5)"), parse("x2 - exp(x2)")


def children_by(variation, rng, grammar=Grammar(3)):
    return list(variation(grammar, Population([PARENT] * 500), Population([MATE] * 500), rng))


def grafts(pieces_for):
    """Every program made by putting one of `pieces_for(subtree)` in place of a subtree of the parent."""
    return {
        PARENT.replace(at, piece) for at, old in enumerate(PARENT.subtrees()) for piece in pieces_for(old)
    }


@pytest.mark.parametrize("step", STEPS)
@given(grammar=grammars(), data=st.data(), seed=seeds)
def test_children_are_valid_and_in_the_grammar(step, grammar, data, seed):
    trees = data.draw(st.lists(trees_in(grammar), min_size=2, max_size=2)) * 4
    population, rng = population_of(trees), np.random.default_rng(seed)
    for _ in range(3):
        children = STEPS[step](grammar, population, population[::-1], rng)
        assert list(map(tree_of, population)) == trees
        population, trees = children, list(map(tree_of, children))
        assert len(trees) == 8
        assert all(oracle.in_grammar(tree, grammar) for tree in trees)


def test_crossover_can_put_any_part_of_the_mate_anywhere(rng):
    assert set(children_by(STEPS["crossover"], rng)) == grafts(lambda old: MATE.subtrees())


def test_shrinking_lifts_a_child(rng):
    assert set(children_by(STEPS["shrink"], rng)) == grafts(lambda old: old.children)


def test_insertion_wraps_a_subtree(rng):
    grammar, x = Grammar(1, ["neg", "sub"], constants=None), parse("x0")
    assert set(children_by(STEPS["insert"], rng, grammar)) == grafts(lambda old: [-old, old - x, x - old])


@pytest.mark.parametrize(("step", "fields"), [("node", ["arity"]), ("constant", ["code", "column"])])
def test_point_mutations_change_one_node(step, fields, rng):
    nodes = np.array([child.nodes for child in children_by(STEPS[step], rng)])
    changes = (nodes != PARENT.nodes).sum(axis=1)
    assert (nodes[fields] == PARENT.nodes[fields]).all()
    assert changes.max() == 1 and changes.mean() > 0.7


def test_subtree_mutation_grows_no_deeper_than_asked(rng):
    assert max(child.depth for child in children_by(STEPS["subtree"], rng)) == PARENT.depth + 2


def test_rates_are_kept(rng):
    variation = TreeVariation(crossover=0, mutation=0.3, mutations=STEPS["shrink"].mutations)
    assert np.mean([child != PARENT for child in children_by(variation, rng)]) == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("step", ["crossover", "node", "insert"])
@pytest.mark.parametrize("text", ["sin(x0)*(x0 + x0*x0)", "x0*x1 - x0*x1"])
def test_without_clones_no_child_is_its_parent(step, text, rng):
    parent = parse(text)
    grammar, twins = Grammar(len(parent.columns), constants=None), Population([parent] * 500)
    lazy = replace(STEPS[step], mutation=0)
    assert parent in set(lazy(grammar, twins, twins, rng))
    assert parent not in set(replace(lazy, clones=False)(grammar, twins, twins, rng))


def test_without_clones_crossover_still_makes_every_other_child(rng):
    children = children_by(replace(STEPS["crossover"], clones=False), rng)
    assert set(children) == grafts(lambda old: MATE.subtrees()) - {MATE}


def test_unfit_parents_are_refused(rng):
    with pytest.raises(ValueError, match="more than the grammar's 3 nodes"):
        children_by(TreeVariation(), rng, Grammar(3, max_size=3))
    with pytest.raises(ValueError, match="more than the grammar's 3 nodes"):
        TreeVariation(clones=False)(
            Grammar(3, max_size=3), Population([parse("x0")]), Population([MATE]), rng
        )
    with pytest.raises(ValueError, match="as many mates"):
        TreeVariation()(Grammar(3), Population([PARENT]), Population(), rng)

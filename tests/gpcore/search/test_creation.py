import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore import Grammar, Nesting, RampedHalfAndHalf, SizeTargeted, WithGuesses, parse
from tests import oracle
from tests.strategies import grammars, program_of, seeds, tree_of, trees

initializers = st.builds(RampedHalfAndHalf, st.integers(0, 2), st.integers(2, 8)) | st.builds(
    SizeTargeted, st.integers(1, 10), st.integers(10, 40)
)


@given(grammars(), initializers, st.sampled_from([30, 1, 0]), seeds)
def test_new_trees_are_valid_and_in_the_grammar(grammar, initializer, count, seed):
    population = initializer(grammar, count, np.random.default_rng(seed))
    assert len(population) == count
    assert all(oracle.in_grammar(tree_of(program), grammar) for program in population)


@given(grammars(), st.data())
def test_a_grammar_judges_trees_as_the_oracle_does(grammar, data):
    tree = data.draw(trees(grammar.operators) | trees(max_size=4))
    assert grammar.within_limits([program_of(tree)]) == oracle.keeps_limits(tree, grammar)
    assert grammar.allows(program_of(tree)) == oracle.in_grammar(tree, grammar)


def test_sizes_are_spread_evenly(rng):
    counts = np.bincount(SizeTargeted(5, 14)(Grammar(2), 5000, rng).sizes)
    assert not counts[:5].any()
    assert counts[5:] == pytest.approx([500] * 10, rel=0.2)


def test_leaves_follow_the_grammar(rng):
    leaves = list(
        map(tree_of, SizeTargeted(1, 1)(Grammar(3, constants=(5, 6), constant_share=0.4), 2000, rng))
    )
    constants = [leaf for leaf in leaves if isinstance(leaf, float)]
    assert (min(constants), max(constants)) == pytest.approx((5, 6), abs=0.02)
    assert [len(constants) / 2, *map(leaves.count, range(3))] == pytest.approx([400] * 4, rel=0.2)


def test_ramped_trees_span_the_depths_and_about_half_are_full(rng):
    programs = list(RampedHalfAndHalf(2, 5)(Grammar(4, ["add"], max_size=63), 400, rng))
    assert {program.depth for program in programs} == {2, 3, 4, 5}
    full = [program.size == 2 ** (program.depth + 1) - 1 for program in programs if program.depth > 2]
    assert 0.5 < np.mean(full) < 0.8


def test_guesses_come_first_and_must_keep_the_limits(rng):
    initializer = WithGuesses([parse("x0 + x1")])
    population = initializer(Grammar(2), 10, rng)
    assert (len(population), population[0]) == (10, parse("x0 + x1"))
    with pytest.raises(ValueError, match="breaks the limits"):
        initializer(Grammar(2, max_size=2), 10, rng)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"operators": "add"}, "operators"),
        ({"operators": []}, "operators"),
        ({"operators": ["plus"]}, "unknown operator"),
        ({"max_size": 0}, "max_size"),
        ({"max_size": 10**6}, "max_size"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"constants": (1, 0)}, "constants"),
        ({"constant_share": 2}, "constant_share"),
        ({"nesting": Nesting({"sin": ["sine"]})}, "unknown operator"),
        ({"nesting": {"sin": ["sin"]}}, "Nesting"),
    ],
)
def test_a_bad_grammar_is_refused(setting, message):
    with pytest.raises(ValueError, match=message):
        Grammar(2, **setting)

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore import Population, Program, parse
from gpcore.programs.operators import OPERATORS
from tests import oracle
from tests.strategies import any_constants, population_of, program_of, tree_of, trees

tree_lists = st.lists(trees(max_size=8), max_size=6)


def test_the_oracle_knows_every_operator():
    assert {operator.name: operator.arity for operator in OPERATORS} == oracle.ARITY


@given(trees(constants=any_constants))
def test_a_program_knows_its_shape(tree):
    program = program_of(tree)
    assert tree_of(program) == tree
    assert (program.size, program.depth) == (oracle.size(tree), oracle.depth(tree))
    assert program.constants.tolist() == oracle.leaves(tree, float)
    assert program.columns == sorted(set(oracle.leaves(tree, int)))
    assert tuple(map(tree_of, program.children)) == oracle.children(tree)
    assert list(map(tree_of, program.subtrees())) == oracle.subtrees(tree)


@given(trees(), trees(), st.data())
def test_replacing_a_subtree_can_be_undone(tree, piece, data):
    program, piece = program_of(tree), program_of(piece)
    at = data.draw(st.integers(0, program.size - 1))
    changed = program.replace(at, piece)
    assert oracle.subtrees(tree_of(changed))[at] == tree_of(piece)
    assert changed.contains(piece)
    assert changed.replace(at, program.subtree(at)) == program


@given(tree_lists, tree_lists)
def test_populations_behave_as_lists(first, second):
    population, programs = population_of(first) + population_of(second), [*map(program_of, first + second)]
    assert (
        list(population)
        == list(population.copy())
        == list(pickle.loads(pickle.dumps(population)))
        == programs
    )
    assert list(population[::-2]) == programs[::-2]
    assert list(population[population.sizes > 2]) == [program for program in programs if program.size > 2]
    assert population.n_nodes == sum(program.size for program in programs)


def test_python_arithmetic_builds_programs():
    x, y = Program.variable(0), Program.variable(1)
    assert 1 / (np.float64(2) * x - y / 4) + (5 - -x) ** y == parse("1/(2*x0 - x1/4) + (5 - -x0)**x1")


def test_equal_programs_hash_alike_whatever_their_names():
    assert len({parse("a + 1", ["a"]), parse("x0 + 1"), parse("1 + x0")}) == 2


def test_constants_are_replaced_in_prefix_order():
    assert parse("1*x0 + 4").with_constants([5, 6]) == parse("5*x0 + 6")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Program.constant(np.nan), "finite"),
        (lambda: Program.variable(-1), "out of range"),
        (lambda: Program.apply("sin", 1, 2), "takes 1 argument"),
        (lambda: Program.apply("sine", 1), "unknown operator"),
        (lambda: parse("x0 + 1").with_constants([1, 2]), "expected 1 finite"),
        (lambda: parse("x1").with_names(["a"]), "reads column 1"),
        (lambda: parse("x0 + x1").with_names(["a", "a"]), "distinct"),
        (lambda: parse("a", ["a", "b"]) + parse("b", ["b", "a"]), "name their columns differently"),
        (lambda: parse("-a", ["a"]).replace(1, parse("b", ["b"])), "name their columns differently"),
        (lambda: parse("a", ["a"]) + parse("x3"), "reads column 3"),
        (lambda: Population([parse("a", ["a"]), parse("b", ["b"])]), "name their columns differently"),
        (
            lambda: Population([parse("a", ["a"])]) + Population([parse("b", ["b"])]),
            "name their columns differently",
        ),
    ],
)
def test_malformed_programs_cannot_be_made(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()

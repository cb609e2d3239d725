"""Hypothesis strategies for trees, in the oracle's form, and the way between them and programs."""

import numpy as np
from hypothesis import strategies as st

from gpcore import Grammar, Nesting, Population, Program
from gpcore.programs.nodes import CONSTANT, VARIABLE, operator_of
from tests import oracle

N_COLUMNS = 3
seeds = st.integers(0, 2**32 - 1)
dtypes = st.sampled_from([np.float32, np.float64])
modest_constants = st.sampled_from([0.0, 1.0, -1.0, 2.0, 3.0, 0.5]) | st.integers(-400, 400).map(
    lambda hundredths: hundredths / 100
)
any_constants = modest_constants | st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def trees(draw, operators=oracle.FUNCTIONS, constants=modest_constants, n_columns=N_COLUMNS, max_size=20):
    leaves = st.integers(0, n_columns - 1) | (st.nothing() if constants is None else constants)

    def grow(room):
        if not (fitting := [name for name in operators if oracle.ARITY[name] < room]):
            return draw(leaves)
        name = draw(st.sampled_from(fitting))
        if oracle.ARITY[name] == 1:
            return name, grow(room - 1)
        left = draw(st.integers(1, room - 2))
        return name, grow(left), grow(room - 1 - left)

    return grow(draw(st.integers(1, max_size)))


@st.composite
def grammars(draw):
    operators = draw(st.lists(st.sampled_from(list(oracle.FUNCTIONS)), min_size=1, max_size=6, unique=True))
    names = st.sampled_from(operators)
    bans = st.dictionaries(names, st.lists(names, min_size=1, max_size=2), max_size=2)
    return Grammar(
        draw(st.integers(1, 4)),
        operators,
        constants=draw(st.sampled_from([(-2.0, 2.0), (0.0, 0.0), None])),
        max_size=draw(st.integers(1, 30)),
        max_depth=draw(st.none() | st.integers(0, 6)),
        nesting=draw(st.none() | st.builds(Nesting, bans, bans)),
    )


def trees_in(grammar):
    """Trees that a grammar allows: the largest allowed part of a tree over its operators."""
    constants = any_constants if grammar.constants else None
    return trees(grammar.operators, constants, grammar.n_columns, grammar.max_size).map(
        lambda tree: max(
            (part for part in oracle.subtrees(tree) if oracle.keeps_limits(part, grammar)), key=oracle.size
        )
    )


def program_of(tree):
    if isinstance(tree, tuple):
        return Program.apply(tree[0], *map(program_of, tree[1:]))
    return Program.constant(tree) if isinstance(tree, float) else Program.variable(tree)


def population_of(trees):
    return Population(map(program_of, trees))


def tree_of(program):
    """Read a program's raw nodes, and assert that they are one well-formed tree."""
    nodes = program.nodes.tolist()

    def read():
        before = len(nodes)
        code, arity, size, column, value = nodes.pop(0)
        if code in (CONSTANT, VARIABLE):
            tree = value if code == CONSTANT else column
        else:
            operator = operator_of(code, program.custom)
            tree = (operator.name, *(read() for _ in range(operator.arity)))
        assert (arity, size) == (len(oracle.children(tree)), before - len(nodes))
        # Hashes and equality read whole nodes, so unused fields must be blank.
        assert (column == 0 or code == VARIABLE) and (value == 0 or code == CONSTANT)
        return tree

    tree = read()
    assert not nodes
    return tree

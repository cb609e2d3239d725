"""Slow, plain NumPy that shares no code with the engine.

A tree is a float (a constant), an int (a column), or a tuple of an operator's name and its children.
"""

import numpy as np

# These round correctly, so any evaluator must agree with them to the last bit.
EXACT = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
FUNCTIONS = EXACT | {
    "cube": lambda a: a * a * a,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "arcsin": np.arcsin,
    "arctan": np.arctan,
    "min": np.minimum,
    "max": np.maximum,
    "pdiv": lambda a, b: np.where(np.abs(b) < 1e-6, 1, a / b),
    "plog": lambda a: np.where(np.abs(a) < 1e-6, 0, np.log(np.abs(a))),
    "pexp": lambda a: np.exp(np.where(a > 80, 80, a)),
}
ARITY = {name: 1 + (name in ("add", "sub", "mul", "div", "pow", "min", "max", "pdiv")) for name in FUNCTIONS}


@np.errstate(all="ignore")
def value(tree, X, disturb=lambda result: result):
    if isinstance(tree, float):
        return disturb(np.full(len(X), tree, X.dtype))
    if isinstance(tree, int):
        return disturb(X[:, tree].copy())
    return disturb(FUNCTIONS[tree[0]](*(value(child, X, disturb) for child in tree[1:])))


@np.errstate(all="ignore")
def steady_rows(tree, X):
    """Mark the rows where rounding cannot matter: tiny errors at every node leave the value alone."""
    rng, overflows = np.random.default_rng(0), np.zeros(len(X), bool)

    def disturb(result):
        overflows[np.isinf(result)] = True
        return result * (1 + rng.normal(0, 1e-13, len(X)))

    trials = [value(tree, X, disturb) for _ in range(6)]
    return np.isclose(trials, value(tree, X), rtol=1e-9, atol=0, equal_nan=True).all(axis=0) & ~overflows


@np.errstate(all="ignore")
def ulps(actual, expected):
    """Errors in units in the last place of `actual`'s type; infinite where a NaN or an infinity differs."""
    expected = expected.astype(actual.dtype)
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    errors = np.abs(actual - expected) / np.spacing(np.nextafter(np.abs(expected), 0))
    return np.where(same, 0, np.where(np.isfinite(errors), errors, np.inf))


def children(tree):
    return tree[1:] if isinstance(tree, tuple) else ()


def subtrees(tree):
    return [tree, *(subtree for child in children(tree) for subtree in subtrees(child))]


def size(tree):
    return len(subtrees(tree))


def depth(tree):
    return max((1 + depth(child) for child in children(tree)), default=0)


def operators(trees):
    return {tree[0] for tree in trees if isinstance(tree, tuple)}


def leaves(tree, kind):
    return [subtree for subtree in subtrees(tree) if isinstance(subtree, kind)]


def keeps_limits(tree, grammar):
    if size(tree) > grammar.max_size or (grammar.max_depth is not None and depth(tree) > grammar.max_depth):
        return False
    return grammar.nesting is None or not any(
        operators(subtrees(node)[1:]) & set(grammar.nesting.anywhere.get(node[0], ()))
        or operators(children(node)) & set(grammar.nesting.directly.get(node[0], ()))
        for node in subtrees(tree)
        if children(node)
    )


def in_grammar(tree, grammar):
    constants = leaves(tree, float)
    return (
        keeps_limits(tree, grammar)
        and operators(subtrees(tree)) <= set(grammar.operators)
        and all(column < grammar.n_columns for column in leaves(tree, int))
        and (np.isfinite(constants).all() if grammar.constants else not constants)
    )

"""The minimal rule: the true form, by the refit rule, with no part that vanishes in the refit."""

import ast
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from benchmarks.edits import Edit, edited, nodes
from benchmarks.formulas import Formula
from benchmarks.recovery.refit import Refitter

# Looser than an exact fit, since a vanishing constant stops shrinking once the fit is exact.
VANISHED = 1e-6
_LINEAR_NEAR_ZERO = {"sin", "tan", "sinh", "tanh", "arcsin", "arctan"}


def has_idle_part(exact: Formula, refitter: Refitter) -> bool:
    """Whether a formula that is exact stays so with a part taken out."""
    removals = list(_removals(exact, refitter.typical_row))
    # Two parts may cancel, and leave the refit no reason to shrink either: 3*(x + 0.1) - 0.3.
    pairs = [pair for pair in combinations(removals, 2) if not pair[0].overlaps(pair[1])]
    for edits in [*([removal] for removal in removals), *pairs]:
        if refitter.error(edited(exact, edits)) <= VANISHED:
            return True
    # Two terms may share the work of one: a*exp(-b*x) + c*exp(-b*x).
    shorter = (edited(exact, [Edit.of(term, 0)]) for term in _terms(exact) if _varies(term, exact))
    return any(refitter.exact_form(formula, restarts=False) for formula in shorter)


def _removals(formula: Formula, typical_row: np.ndarray) -> Iterator[Edit]:
    """Drop a term, hold one use of an input still, or straighten a function."""
    yield from (Edit.of(term, 0) for term in _terms(formula))
    for node in nodes(formula):
        match node:
            case ast.Name(name) if name in formula.variables:
                yield Edit.of(node, typical_row[formula.variables.index(name)])
            case ast.Call(ast.Name(name) as function) if name in _LINEAR_NEAR_ZERO:
                yield Edit.of(function, "")._replace(text="")  # its brackets stay


def _terms(formula: Formula) -> Iterator[ast.expr]:
    for node in nodes(formula):
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                yield from (left, right)


def _varies(term: ast.expr, formula: Formula) -> bool:
    return any(isinstance(node, ast.Name) and node.id in formula.variables for node in ast.walk(term))

"""A stage that mends a good formula from within, where its residuals point.

At each node the formula is linearised. That scores a thousand pieces at once, as a term or a factor
there or in the node's place, with the other constants free to adapt. Only the best few are built and fitted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gpcore import Population, Program, evaluate, jacobian
from gpcore.choosing import Comparison
from gpcore.fitting import Parameters, Tally
from rgp.discovery.pieces import Pieces
from rgp.discovery.task import Task

_ROUNDS, _NODES = 3, 5  # so many nodes are tried in each round
_SCREENING_ROWS = 96
_FORMS, _BUILT = 2, 20  # the best pieces of each way at each node, and of the whole round
_STEPS = 12
_KEPT = 4  # of each round; the first goes on to the next
_WHIM = 3.0  # nats of chance in the ranking, so that stages from one start try different forms
_NATS_A_NODE = 1.8  # about what the description length charges


class _Way(NamedTuple):
    """How a piece joins a node: `join(node, piece times its coefficient, a fitted offset)`."""

    join: Callable[[Program, Program, float], Program]
    multiplies: bool  # the piece acts through the node's value
    builds_on: bool  # the node stays as it is when the coefficient is 0
    growth: int  # nodes, beside those of the piece
    has_offset: bool = False


_WAYS = (
    _Way(lambda node, new, _: node + new, multiplies=False, builds_on=True, growth=3),
    _Way(lambda node, new, _: node * (1 + new), multiplies=True, builds_on=True, growth=5),
    _Way(lambda node, new, _: node * new, multiplies=True, builds_on=False, growth=1),
    _Way(lambda _, new, __: new, multiplies=False, builds_on=False, growth=2),
    _Way(lambda _, new, offset: new + offset, multiplies=False, builds_on=False, growth=4, has_offset=True),
)


class _Graft(NamedTuple):
    promise: float  # the length that the linearisation predicts, up to a constant
    at: int
    way: _Way
    piece: int
    carrier: np.ndarray  # how the weighted curve changes with the piece
    goal: np.ndarray


def graft(task: Task) -> list[Program]:
    rng, tally = task.rng, Tally()
    comparison = Comparison.by_least_squares(task.view.data, task.n_rows * rng.choice([1, 4]), tally)
    start = task.rewriter.loosened(task.context) if rng.random() < 0.4 else task.context
    [current] = comparison.fit([start], _STEPS)
    found, limit = [], task.budget.max_evaluations or np.inf
    for _ in range(_ROUNDS):
        if current.is_exact or current.loss == np.inf or tally.evaluations + _BUILT * (_STEPS + 2) > limit:
            break
        mended = comparison.fit(_mended(task, current.formula, comparison.n_rows), _STEPS)
        if not (leaders := comparison.best(mended, _KEPT)):
            break
        found += [leader.formula for leader in leaders]
        [current] = comparison.fit([task.rewriter.plain(leaders[0].formula)], _STEPS)
    task.work.evaluations += tally.evaluations
    return found


def _mended(task: Task, formula: Program, n_rows: float) -> Iterator[Program]:
    """Yield the formula with each of the most promising grafts."""
    data = task.view.data.sample(_SCREENING_ROWS, int(task.rng.integers(2**32)))
    parts, roots = evaluate(Population([formula]).subtrees(), data.X), np.sqrt(data.shares)
    pieces, grafts = Pieces(formula, data.X, task.strategy.grammar, task.rng), []
    squares, residuals = np.square(pieces.values), roots * (data.y - parts[0])
    whims = _WHIM * task.rng.gumbel(size=1 + pieces.forms.max(initial=0))[pieces.forms]
    places = np.flatnonzero([part.value is not None for part in formula.subtrees()])
    is_fitted, slopes = (
        Parameters.unless_simple(formula).uses.any(axis=1),
        jacobian(formula, data.X).T * roots,
    )
    for at in task.rng.permutation(formula.size)[:_NODES].tolist():
        node = formula.subtree(at)
        # How the curve changes with this node is read from a zero that is added to it.
        pull = roots * jacobian(formula.replace(at, 0 + node), data.X)[:, np.searchsorted(places, at)]
        is_outside = (places < at) | (places >= at + node.size)
        for way in _WAYS:
            carrier = pull * parts[at] if way.multiplies else pull
            goal = residuals if way.builds_on else residuals + pull * parts[at]
            known = np.vstack([slopes[is_fitted & (is_outside | way.builds_on)], *[pull] * way.has_offset])
            growth = way.growth - node.size * (not way.builds_on and not way.multiplies)
            errors = _errors(pieces.values, squares, carrier, known, goal)
            nats = n_rows / 2 * np.log(errors) + _NATS_A_NODE * (pieces.sizes + growth) - whims
            grafts += [_Graft(nats[best], at, way, best, carrier, goal) for best in _best(nats, pieces.forms)]
    for _, at, way, piece, carrier, goal in sorted(grafts, key=lambda each: each.promise)[:_BUILT]:
        columns = np.array([pieces.values[piece] * carrier, carrier * way.has_offset])
        lengths = np.linalg.norm(columns, axis=1) + 1e-300
        factor, offset = np.nan_to_num(np.linalg.lstsq(columns.T / lengths, goal)[0] / lengths)
        yield formula.replace(at, way.join(formula.subtree(at), factor * pieces[piece], offset))


def _errors(
    values: np.ndarray, squares: np.ndarray, carrier: np.ndarray, known: np.ndarray, goal: np.ndarray
) -> np.ndarray:
    """Return the squared error that each row of values*carrier leaves, fitted along with the known rows."""
    known = known / np.linalg.norm(known, axis=1, keepdims=True)
    basis = np.linalg.qr(known[np.isfinite(known).all(axis=1)].T)[0]
    rest = goal - basis @ (goal @ basis)
    products, lengths = (np.vstack([rest, basis.T]) * carrier) @ values.T, squares @ np.square(carrier)
    new = lengths - np.square(products[1:]).sum(axis=0)
    errors = np.maximum(rest @ rest - np.square(products[0]) / new, 1e-12 * (rest @ rest))
    return np.where((new > 1e-12 * lengths) & np.isfinite(errors), errors, np.inf)


def _best(nats: np.ndarray, forms: np.ndarray) -> Iterator[int]:
    """Yield the best few pieces that differ in more than their rate."""
    for _ in range(_FORMS):
        if nats.min(initial=np.inf) < np.inf:
            yield (best := int(nats.argmin()))
            nats = np.where(forms == forms[best], np.inf, nats)

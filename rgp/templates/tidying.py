"""Tidying a filled template: only its parts may change, and the copies of a number change together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpcore import Program, Rewriter, evaluate
from gpcore.choosing import Candidate, Comparison, rounded, snapped
from gpcore.inference import Covariance
from rgp.discovery.policy import FITTING_STEPS
from rgp.templates.template import Filling

_ROUNDS = 8
_MOST_NUMBERS = 16  # a filling with more is an approximation, which tidying will not make a law


def tidied(filling: Filling, comparison: Comparison, X: np.ndarray) -> Filling:
    """Drop the numbers that others can stand in for, and snap the rest. Signs are read from the rows of X."""

    def measured(new: Filling) -> tuple[Filling, Candidate]:
        new, _, passes = _plain(new, X).fitted([comparison.weighted], FITTING_STEPS)
        comparison.tally.evaluations += passes
        return new, comparison.fit([new.formula])[0]

    best, candidate = measured(filling)
    for _ in range(_ROUNDS if len(best.free) <= _MOST_NUMBERS else 0):
        for edits in _without_slack(best, comparison), map(best.like, snapped(candidate, comparison)):
            shortest = min(map(measured, edits), key=lambda pair: comparison.length(pair[1]), default=None)
            if shortest and comparison.length(shortest[1]) < comparison.length(candidate) - 0.01:
                best, candidate = shortest
                break
        else:
            break
    return best


def with_few_digits(filling: Filling, comparison: Comparison) -> Filling:
    return filling.like(rounded(comparison.fit([filling.formula])[0], comparison).formula)


def _plain(filling: Filling, X: np.ndarray) -> Filling:
    """Write each part briefly, for the signs that its arguments have in all its calls."""
    parts: list[Program] = []
    for function, part in enumerate(filling.parts):
        calls = map(filling.call, filling.template.calls_of(function))
        rewriter = Rewriter(np.hstack([evaluate(arguments, X) for _, arguments in calls]).T)
        parts.append(min(rewriter.plain(part), part, *rewriter.forms(part), key=lambda each: each.size))
    return replace(filling, parts=tuple(parts))


def _without_slack(filling: Filling, comparison: Comparison) -> Iterator[Filling]:
    """In A*f(x) or f(x) + g(z), one number can undo another. Set it to 1 or 0, and let the others adapt."""
    weighted, free = comparison.weighted, filling.free
    is_open = Covariance.of_slopes(weighted.slopes(filling.formula)[1] @ filling.parameters.uses).is_open
    for place in free[is_open & (free >= len(filling.values))][::-1].tolist():
        for simple in 1.0, 0.0:
            numbers, old = filling.numbers.copy(), filling.numbers[place]
            numbers[place] = simple
            new = filling.with_numbers(numbers)

            values, adapts = numbers[new.free], np.isin(new.free, free[is_open])
            movers = [*np.eye(len(values), dtype=bool)[adapts], adapts]
            moves = (values * old, values / old) if simple else (values + old, values - old)
            starts = np.array(
                [values, *(np.where(which, move, values) for which in movers for move in moves)]
            )
            best, _, passes = new.fitted([weighted], 2 * FITTING_STEPS, np.nan_to_num(starts), adapts)
            comparison.tally.evaluations += passes
            yield best

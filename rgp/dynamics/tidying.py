"""Simpler systems near a fitted one: constants that are simple numbers, or equal to one another."""

from collections.abc import Iterator
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from gpcore import Program, Rewriter
from gpcore.choosing import SIMPLE_COSTS, SIMPLE_NUMBERS
from gpcore.fitting import NUDGE
from gpcore.inference import Covariance
from rgp.dynamics import policy
from rgp.dynamics.scoring import Scored
from rgp.dynamics.system import System, n_constants

ZERO = Program.constant(0)


# The standard error under which a constant may become each simple number.
_TELLING_ERRORS = np.select(
    [SIMPLE_NUMBERS == 0, abs(SIMPLE_NUMBERS) == 1],
    [np.inf, policy.UNIT_PRECISION],
    abs(SIMPLE_NUMBERS) * (policy.SNAPPED_PRECISION * np.exp(-SIMPLE_COSTS) + policy.EXACT_PRECISION),
)


def simpler_systems(scored: Scored, rewriter: Rewriter) -> list[System]:
    system = scored.system
    simpler = [*_settled(scored, rewriter), *_without_a_term(system, rewriter)]
    return [System(tuple(map(rewriter.plain, each.rates)), system.n_columns) for each in simpler]


def freed(system: System, rewriter: Rewriter) -> System:
    """Give every term a coefficient of its own, since more rows may refute a simple number or a tie."""
    nudges = (NUDGE**power for power in count(1))
    sums = (sum((next(nudges) * part for part in rewriter.summands(rate)), ZERO) for rate in system.rates)
    return System(tuple(map(rewriter.plain, sums)), system.n_columns)


def _without_a_term(system: System, rewriter: Rewriter) -> Iterator[System]:
    """Screening drops terms too, but cannot move the constants inside those that stay."""
    for state, rate in enumerate(system.rates):
        parts = rewriter.summands(rate)
        if any(map(n_constants, rewriter.terms(rate))):
            for at in range(len(parts)):
                yield system.with_rate(state, sum(parts[:at] + parts[at + 1 :], ZERO))


def _settled(scored: Scored, rewriter: Rewriter) -> list[System]:
    """Return the system with one constant settled, then two, and so on, the most convincing first.

    The errors are taken as jointly normal, so that each move shifts and narrows the other constants.
    """
    system, values, scatter = scored.system, scored.system.values, scored.scatter
    root = Covariance.of_slopes(scored.solution.slopes).root * np.sqrt(len(scatter.data) / scatter.evidence)
    kin, free, chain = [*_kin(system, rewriter)], np.ones(len(values), bool), []
    # The constants are `follows @ values + fixed`, so that settled ones stay exact whatever rounding does.
    follows, fixed = np.eye(len(values)), np.zeros(len(values))
    with np.errstate(all="ignore"):
        while move := min(_moves(values, root, free, kin), default=None):
            _, which, factors, number = move
            direction = np.eye(len(values))[which] - factors
            along = direction @ root
            pull = root @ along / (along @ along)
            values, root = values + pull * (number - direction @ values), root - np.outer(pull, along)
            fixed += number * follows[:, which]
            follows -= np.outer(follows[:, which], direction)
            free[which] = False
            if not np.isfinite(values).all():
                break
            chain.append(system.at(follows @ values + fixed))
    return chain


class _Move(NamedTuple):
    """Make constant `which` equal to `factors @ values + number`."""

    price: float
    which: int
    factors: tuple[float, ...]
    number: float


def _moves(
    values: np.ndarray, root: np.ndarray, free: np.ndarray, kin: list[tuple[int, int]]
) -> Iterator[_Move]:
    errors, units = np.linalg.norm(root, axis=1), np.eye(len(values))
    for at in np.flatnonzero(free).tolist():
        distances = abs(values[at] - SIMPLE_NUMBERS) / errors[at]
        is_allowed = (errors[at] < _TELLING_ERRORS) & (distances < policy.MOST_DISTANCE)
        if is_allowed.any():
            prices = np.where(is_allowed, distances**2 / 2 + SIMPLE_COSTS, np.inf)
            price = prices.min() + np.log(errors[at] / abs(values[at]))
            yield _Move(price, at, (0.0,) * len(values), SIMPLE_NUMBERS[prices.argmin()])
    for first, second in kin:
        sign = np.sign(values[first] * values[second])
        error = np.linalg.norm(root[second] - sign * root[first])
        distance = abs(values[second] - sign * values[first]) / error
        is_telling = error < policy.TIED_PRECISION * abs(values[first])
        if free[first] and free[second] and is_telling and distance < policy.MOST_DISTANCE:
            price = distance**2 / 2 + np.log(error / abs(values[first]))
            yield _Move(price, second, tuple(sign * units[first]), 0.0)


def _kin(system: System, rewriter: Rewriter) -> Iterator[tuple[int, int]]:
    """Yield the pairs of parameters that a law may make equal.

    They are in like terms of two rates, as a flow between states is, or in one rate, as in k*(a - b).
    """
    numbers = {abs(value): at for at, value in enumerate(system.values.tolist())}

    def parameters(part: Program) -> set[int]:
        return {numbers[size] for size in abs(part.constants).tolist() if size in numbers}

    parts = [(state, part) for state, rate in enumerate(system.rates) for part in rewriter.summands(rate)]
    for (state, part), (other_state, other) in combinations(parts, 2):
        if state == other_state or part.columns == other.columns:
            yield from ((a, b) for a in parameters(part) for b in parameters(other) if a != b)

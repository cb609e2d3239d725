"""Simpler systems near a fitted one: constants that are simple numbers, or equal to one another."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gpcore import Program, Rewriter
from gpcore.inference.covariance import Covariance
from gpcore.programs.algebra.simple_numbers import SIMPLE_COSTS, SIMPLE_NUMBERS
from rgp.dynamics import policy
from rgp.dynamics.scoring import Scored
from rgp.dynamics.system import System


@np.errstate(all="ignore")
def simpler_systems(scored: Scored, evidence: float, rewriter: Rewriter) -> list[System]:
    """Return the system with one constant settled, then two, and so on, the most convincing first.

    The errors are taken as jointly normal, so that each move shifts and narrows the other constants.
    """
    system, values = scored.system, scored.system.values.copy()
    root = Covariance.of_slopes(scored.solution.slopes).root * np.sqrt(len(scored.scatter.data) / evidence)
    kin, free, chain = [*_kin(system, rewriter)], np.ones(len(values), bool), []
    while moves := [*_moves(values, root, free, kin)]:
        _, which, other, target = min(moves)
        direction = np.zeros(len(values))
        direction[which] = 1
        if other >= 0:
            direction[other], target = -target, 0.0
        along = direction @ root
        pull = root @ along / (along @ along) * free
        tied = {at: np.flatnonzero(free & (abs(values) == abs(values[at]))) for at in np.flatnonzero(~free)}
        before, values = values, values + pull * (target - direction @ values)
        values[which] = target if other < 0 else -direction[other] * values[other]
        tied[which] = np.array([other] * (other >= 0))
        for at in sorted(tied, key=lambda at: at != which):
            if at != which and len(tied[at]):
                values[at] = np.sign(before[at] * before[tied[at][0]]) * values[tied[at][0]]
        root, free[which] = root - np.outer(pull, along), False
        if not np.isfinite(values).all():
            break
        chain.append(System(tuple(map(rewriter.plain, system.at(values).rates)), system.n_columns))
    return chain


def _moves(
    values: np.ndarray, root: np.ndarray, free: np.ndarray, kin: list[tuple[int, int]]
) -> Iterator[tuple[float, int, int, float]]:
    """Yield a price and a constant, with -1 and a simple number, or with another constant and a sign."""
    errors = np.linalg.norm(root, axis=1)
    for at in np.flatnonzero(free).tolist():
        distances = abs(values[at] - SIMPLE_NUMBERS) / errors[at]
        is_telling = errors[at] < policy.SNAPPED_PRECISION * abs(SIMPLE_NUMBERS)
        is_allowed = (distances < policy.MOST_DISTANCE) & (is_telling | np.isin(SIMPLE_NUMBERS, (-1, 0, 1)))
        prices = np.where(is_allowed, distances**2 / 2 + SIMPLE_COSTS, np.inf)
        if is_allowed.any():
            yield prices.min() + np.log(errors[at] / abs(values[at])), at, -1, SIMPLE_NUMBERS[prices.argmin()]
    for first, second in kin:
        sign = float(np.sign(values[first] * values[second]))
        error = np.linalg.norm(root[second] - sign * root[first])
        distance = abs(values[second] - sign * values[first]) / error
        if free[first] and free[second] and distance < policy.MOST_DISTANCE:
            yield distance**2 / 2 + np.log(error / abs(values[first])), second, first, sign


def _kin(system: System, rewriter: Rewriter) -> Iterator[tuple[int, int]]:
    """Yield the pairs of parameters that a law may make equal.

    They are in like terms of two rates, as a flow between states is, or in one rate, as in k*(a - b).
    """
    numbers = {abs(value): at for at, value in enumerate(system.values.tolist())}

    def parameters(part: Program) -> set[int]:
        return {numbers[size] for size in abs(part.constants).tolist() if size in numbers}

    def shape(part: Program) -> tuple[int, ...]:
        return tuple(part.columns)

    parts = [(state, part) for state, rate in enumerate(system.rates) for part in rewriter.summands(rate)]
    for (state, part), (other_state, other) in combinations(parts, 2):
        if state == other_state or part.size == other.size and shape(part) == shape(other):
            yield from ((a, b) for a in parameters(part) for b in parameters(other) if a != b)

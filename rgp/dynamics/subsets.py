"""The few columns that best explain a goal, by a beam search over subsets."""

from typing import NamedTuple

import numpy as np

from rgp.dynamics import policy

_ROUNDING = 1e-13  # of a squared length; products of columns tell nothing smaller


class Subset(NamedTuple):
    length: float  # of its description, in nats
    members: tuple[int, ...]


def best_subsets(
    columns: np.ndarray,
    goal: np.ndarray,
    costs: np.ndarray,
    is_plain: np.ndarray,
    n_rows: float,
    least: float,
) -> list[Subset]:
    """Return good subsets of every size, the shortest first. Columns have the length 1.

    The rows count as `n_rows`, and no squared error is under `least`. Unusual columns can each mimic several
    plain ones, so subsets with none, one and more of them have beams of their own.
    """
    products, total = columns.T @ columns, float(goal @ goal)
    least = max(least, _ROUNDING * total, 1e-300)
    # For each subset in the beam: every column's parts along its orthonormal basis, the squared length that
    # those leave, and the column's product with the residual.
    basis, left, along = np.empty((1, 0, len(costs))), np.ones((1, len(costs))), (goal @ columns)[None]
    members: list[tuple[int, ...]] = [()]
    errors, spent, n_unusual = np.array([total]), np.zeros(1), np.zeros(1, int)
    found = [Subset(n_rows / 2 * np.log(max(total, least)), ())]
    for _ in range(min(policy.MOST_TERMS, len(costs), len(goal) // 2)):
        after = np.maximum(errors[:, None] - np.square(along) / np.maximum(left, _ROUNDING), least)
        lengths = np.where(left > 10 * _ROUNDING, n_rows / 2 * np.log(after) + spent[:, None] + costs, np.inf)
        kinds = np.minimum(n_unusual[:, None] + ~is_plain, 2)
        if not (grown := _leading(lengths, kinds, members)):
            break
        members, (old, new) = [*grown], np.array([*grown.values()]).T
        found += map(Subset, lengths[old, new].tolist(), members)
        height = np.sqrt(left[old, new])[:, None]
        direction = (products[new] - (basis[old, :, new][:, None] @ basis[old])[:, 0]) / height
        basis = np.concatenate([basis[old], direction[:, None]], axis=1)
        left, along = (
            left[old] - np.square(direction),
            along[old] - direction * along[old, new][:, None] / height,
        )
        left[np.arange(len(members))[:, None], np.array(members)] = 0
        errors, spent, n_unusual = after[old, new], spent[old] + costs[new], kinds[old, new]
    return sorted(
        {
            each.members: each for each in found + _pruned(min(found), columns, goal, costs, n_rows, least)
        }.values()
    )


def _leading(
    lengths: np.ndarray, kinds: np.ndarray, members: list[tuple[int, ...]]
) -> dict[tuple[int, ...], tuple[int, int]]:
    """Return the distinct subsets that lead each beam, with the subset and the column that make each."""
    grown: dict[tuple[int, ...], tuple[int, int]] = {}
    for kind in range(3):
        places = np.flatnonzero((kinds == kind) & (lengths < np.inf))
        if len(places) > 3 * policy.BEAM:  # a subset may be reached from several others
            places = places[np.argpartition(lengths.flat[places], 3 * policy.BEAM)[: 3 * policy.BEAM]]
        enough = len(grown) + policy.BEAM
        for place in places[np.argsort(lengths.flat[places])].tolist():
            old, new = divmod(place, lengths.shape[1])
            grown.setdefault(tuple(sorted((*members[old], new))), (old, new))
            if len(grown) == enough:
                break
    return grown


def _pruned(
    subset: Subset, columns: np.ndarray, goal: np.ndarray, costs: np.ndarray, n_rows: float, least: float
) -> list[Subset]:
    """Drop one column after another: an early choice may have lost its use to later ones."""

    def measured(members: tuple[int, ...]) -> Subset:
        own = triangle[:, [subset.members.index(member) for member in members]]
        error = np.square(triangle[:, -1] - own @ np.linalg.lstsq(own, triangle[:, -1])[0]).sum()
        return Subset(n_rows / 2 * np.log(max(error, least)) + costs[[*members]].sum(), members)

    triangle, chain = np.linalg.qr(np.column_stack([columns[:, subset.members], goal]), "r"), [subset]
    while len(members := chain[-1].members) > 1:
        chain.append(min(measured(members[:at] + members[at + 1 :]) for at in range(len(members))))
    return chain

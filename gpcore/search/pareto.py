"""Non-dominated sorting and crowding distances, as NSGA-II needs them.

Points are taken in lexicographic order, so that only an earlier one can dominate. Each then finds its front
by bisection, in O(n log n) in all for two objectives.
"""

from typing import Any, NamedTuple

import numpy as np

from gpcore.runtime.checks import require_integer
from gpcore.runtime.jit import choose, inner_kernel, kernel
from gpcore.search.ordering import sort_by


class ParetoRanking(NamedTuple):
    ranks: np.ndarray  # 0 for the points that none dominates
    crowding: np.ndarray  # the mean, over the objectives, of the gap between a point's neighbours in its rank
    order: np.ndarray  # the indices by rank, and within a rank the least crowded first


def pareto_ranking(points: Any, *, distinct: bool = False, wanted: int | None = None) -> ParetoRanking:
    """Rank points of shape (points, objectives), where lower is better. Those that are not finite rank last.

    With `distinct`, the repeats of a point rank after all first ones. With `wanted`, the order has only the
    best so many, and ranks that they do not reach get no crowding distances.
    """
    if np.ndim(points) != 2 or not np.shape(points)[1]:
        raise ValueError(f"points must have the shape (points, objectives), not {np.shape(points)}")
    values = np.array(np.transpose(points), np.float64, order="C")
    values[:, ~np.isfinite(values).all(axis=0)] = np.inf
    count, by_value = values.shape[1], values[0].argsort()
    wanted = count if wanted is None else wanted
    require_integer("wanted", wanted, 0)
    (ranks, order, spare, links), closeness = np.empty((4, count), np.int64), np.zeros(count)
    _sort_ties(values, np.arange(count, dtype=np.float64), by_value, spare)
    _find_ranks(values, by_value, bool(distinct), ranks, spare, links)
    _group_by_rank(ranks, by_value, np.zeros(2 * count + 2, np.int64), order)
    _order_by_crowding(values, ranks, order, int(wanted), closeness, spare)
    return ParetoRanking(ranks, 0 - closeness, order[:wanted])


@inner_kernel
def _are_tied(values: np.ndarray, one: int, other: int) -> bool:
    objective = 0
    while objective < len(values) and values[objective, one] == values[objective, other]:
        objective += 1
    return objective == len(values)


@kernel
def _sort_ties(values: np.ndarray, indices: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    """Put points that tie in the first objective in order of the others, and then of their indices."""
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or values[0, order[start]] != values[0, order[stop]]:
            if stop - start > 1:
                sort_by(indices, order[start:stop], spare)
                for objective in range(len(values) - 1, 0, -1):
                    sort_by(values[objective], order[start:stop], spare)
            start = stop


@kernel
def _find_ranks(
    values: np.ndarray,
    order: np.ndarray,
    distinct: bool,
    ranks: np.ndarray,
    last: np.ndarray,
    links: np.ndarray,
) -> None:
    """A front is a list, from its `last` point through `links` to the one before."""
    n_fronts, count, first = 0, len(order), -1
    for point in order:
        if values[0, point] == np.inf:
            ranks[point] = 2 * count
        elif first >= 0 and _are_tied(values, first, point):
            ranks[point] = ranks[first] + count * distinct
        else:
            low, high = 0, n_fronts
            while low < high:
                middle = (low + high) >> 1
                is_beaten = _is_dominated(values, point, last[np.uint64(middle)], links)
                low, high = choose(is_beaten, middle + 1, low), choose(is_beaten, high, middle)
            links[point] = last[low] if low < n_fronts else -1
            ranks[point], last[low], first, n_fronts = low, point, point, max(n_fronts, low + 1)


@inner_kernel
def _is_dominated(values: np.ndarray, point: int, member: int, links: np.ndarray) -> bool:
    if len(values) <= 2:  # then a front's last point is its lowest in the second objective
        return values[len(values) - 1, np.uint64(member)] <= values[len(values) - 1, np.uint64(point)]
    while member >= 0:
        objective = 1
        while objective < len(values) and values[objective, member] <= values[objective, point]:
            objective += 1
        if objective == len(values):
            return True
        member = links[member]
    return False


@kernel
def _group_by_rank(ranks: np.ndarray, points: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for rank in ranks:
        places[rank + 1] += 1
    for rank in range(1, len(places)):
        places[rank] += places[rank - 1]
    for point in points:
        out[places[ranks[point]]] = point
        places[ranks[point]] += 1


@kernel
def _order_by_crowding(
    values: np.ndarray,
    ranks: np.ndarray,
    order: np.ndarray,
    wanted: int,
    closeness: np.ndarray,
    spare: np.ndarray,
) -> None:
    """`closeness` gets minus the crowding distance, so that a rising sort puts the least crowded first."""
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and ranks[order[stop]] == ranks[order[start]]:
            continue
        front, start = order[start:stop], stop
        if values[0, front[0]] == np.inf or stop - len(front) >= wanted:
            return
        for objective in range(len(values)):
            along = values[objective]
            if objective:  # the first is in order already
                sort_by(along, front, spare)
            closeness[front[0]] = closeness[front[-1]] = -np.inf
            extent = len(values) * (along[front[-1]] - along[front[0]])
            for at in range(1, len(front) - 1 if 0 < extent < np.inf else 0):
                closeness[front[at]] -= (along[front[at + 1]] - along[front[at - 1]]) / extent
        sort_by(closeness, front, spare)

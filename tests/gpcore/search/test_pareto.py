from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gpcore import pareto_ranking
from gpcore.search.ordering import sort_by
from tests.strategies import seeds


def random_points(seed, n_objectives, levels):
    """With `levels`, there are many ties."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 70), n_objectives
    return rng.integers(levels, size=shape).astype(float) if levels else rng.normal(size=shape)


def peeled_ranks(points):
    beats = (points[:, None] <= points).all(axis=2) & (points[:, None] < points).any(axis=2)
    ranks = np.full(len(points), -1)
    while (left := ranks < 0).any():
        ranks[left & ~beats[left].any(axis=0)] = ranks.max() + 1
    return ranks


@given(seeds, st.integers(0, 200), st.integers(1, 50))
def test_the_sort_is_stable(seed, count, levels):
    keys, order = np.random.default_rng(seed).integers(levels, size=count).astype(float), np.arange(count)
    sort_by(keys, order, np.empty_like(order))
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()


@given(seeds, st.integers(1, 4), st.sampled_from([0, 3, 12]))
def test_ranks_are_those_of_peeling_and_the_order_follows_them(seed, n_objectives, levels):
    points = random_points(seed, n_objectives, levels)
    ranks, crowding, order = pareto_ranking(points)
    assert ranks.tolist() == peeled_ranks(points).tolist()
    assert sorted(order) == list(range(len(points)))
    keys = list(zip(ranks[order], -crowding[order], strict=True))
    assert keys == sorted(keys)
    assert pareto_ranking(points, wanted=7).order.tolist() == order[:7].tolist()


@given(seeds, st.integers(2, 4))
def test_crowding_is_the_mean_gap_between_neighbours(seed, n_objectives):
    points = random_points(seed, n_objectives, 0)
    ranks, crowding, _ = pareto_ranking(points)
    for point, rank, distance in zip(points, ranks, crowding, strict=True):
        front = points[ranks == rank]
        above = np.where(front > point, front, np.inf).min(axis=0)
        below = np.where(front < point, front, -np.inf).max(axis=0)
        assert_allclose(distance, np.mean((above - below) / (np.ptp(front, axis=0) + 1e-300)))


@pytest.mark.parametrize("levels", [0, 4, 12])
@pytest.mark.parametrize("n_objectives", [2, 3, 4])
def test_ranks_and_crowding_equal_deaps(n_objectives, levels):
    emo, base = pytest.importorskip("deap.tools.emo"), pytest.importorskip("deap.base")
    fitness = type("Losses", (base.Fitness,), {"weights": (-1.0,) * n_objectives})
    for seed in range(30):
        points = random_points(seed, n_objectives, levels)
        theirs = [SimpleNamespace(at=at, fitness=fitness(tuple(point))) for at, point in enumerate(points)]
        ranks, crowding = np.empty(len(points), int), np.empty(len(points))
        for rank, front in enumerate(emo.sortNondominated(theirs, len(theirs))):
            # Which of two tied points gets which gap depends on the order in which it is given them.
            emo.assignCrowdingDist(sorted(front, key=lambda each: each.fitness.values) if levels else front)
            for each in front:
                ranks[each.at], crowding[each.at] = rank, each.fitness.crowding_dist
        ours = pareto_ranking(points)
        assert ours.ranks.tolist() == ranks.tolist() and ours.crowding.tolist() == crowding.tolist()


def test_repeats_and_then_points_that_are_not_finite_rank_last():
    points = [[np.nan, 0], [1, 1], [1, 1], [5, 5], [0, np.inf]]
    assert pareto_ranking(points).order[2:].tolist() == [3, 0, 4]
    assert pareto_ranking(points, distinct=True).order.tolist() == [1, 3, 2, 0, 4]
    assert len(pareto_ranking(np.empty((0, 2))).order) == 0
    with pytest.raises(ValueError, match="shape"):
        pareto_ranking([1, 2])

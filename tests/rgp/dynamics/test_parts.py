"""The parts of the search for systems, each beside a naive oracle."""

from itertools import combinations

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from gpcore import parse
from rgp.dynamics.continuity import Continuity
from rgp.dynamics.fitting import fit_systems
from rgp.dynamics.sampling import searched_part
from rgp.dynamics.smoothing import smooth
from rgp.dynamics.subsets import SubsetSearch
from rgp.dynamics.system import System
from rgp.dynamics.trajectories import Trajectories


def one_trajectory(times, states):
    return Trajectories.joined([(times, states, np.empty((len(times), 0)))])


def test_whitening_is_that_of_the_dense_covariance(rng):
    firsts = np.array([0, 1, 2, 4, 5])  # two trajectories
    by_start, variances = rng.normal(size=(5, 2, 2)), rng.uniform(0.1, 3, (7, 2))
    gaps_of_errors = np.zeros((5, 2, 7, 2))
    for interval, first in enumerate(firsts):
        gaps_of_errors[interval, :, first], gaps_of_errors[interval, :, first + 1] = (
            -by_start[interval],
            np.eye(2),
        )
    dense, gaps = gaps_of_errors.reshape(10, 14), rng.normal(size=(5, 2, 3))
    continuity = Continuity(by_start, variances, firsts)
    root = np.linalg.cholesky(dense * variances.ravel() @ dense.T)
    np.testing.assert_allclose(
        whitened := continuity.whiten(gaps), np.linalg.solve(root, gaps.reshape(10, 3))
    )
    np.testing.assert_allclose(dense @ continuity.errors(whitened[:, 0]).ravel(), gaps[..., 0].ravel())


def test_multiple_shooting_gives_single_shootings_fit_and_covariance(rng):
    times = np.linspace(0, 6, 30)

    def path(a, b, *start):
        rates = lambda _, x: [x[1], -a * np.sin(x[0]) - b * x[1]]  # noqa: E731
        return solve_ivp(rates, (0, 6), start, "DOP853", times, rtol=1e-11, atol=1e-11).y.T

    states = path(2.3, 0.37, 2, 0) + rng.normal(0, 0.05, (30, 2))
    oracle = least_squares(lambda values: (path(*values) - states).ravel(), [2.3, 0.37, 2, 0])
    poor = System((parse("x1"), parse("-0.71*sin(x0) - 1.93*x1")), 2)
    [found] = fit_systems([poor], one_trajectory(times, states), states, np.ones((30, 2)), fully=True)
    np.testing.assert_allclose([*found.system.values, *found.path[0]], oracle.x, atol=1e-3)
    covariance = np.linalg.inv(oracle.jac.T @ oracle.jac)[:2, :2] * 2 * oracle.cost / 58
    np.testing.assert_allclose(np.linalg.inv(found.slopes.T @ found.slopes), covariance, rtol=0.02)


def test_constants_of_one_size_are_one_parameter():
    system = System((parse("-0.37*x0*x1"), parse("0.37*x0*x1 - 0.11*x1**2/2")), 2)
    assert system.values.tolist() == [0.37, 0.11]
    assert system.at(np.array([0.9, 0.7 / 9])).form == System(system.rates, 2).at(np.array([0.9, 0.13])).form
    assert system.at(np.array([0.41, 0.13])).rates == (
        parse("-0.41*x0*x1"),
        parse("0.41*x0*x1 - 0.13*x1**2/2"),
    )


def test_the_beam_finds_the_best_of_all_subsets(rng):
    columns = np.linspace(0.2, 2, 40)[:, None] ** np.arange(8)
    columns /= np.linalg.norm(columns, axis=0)
    goal, costs = columns[:, [1, 2, 6]] @ [3, -4, 2] + rng.normal(0, 1e-3, 40), np.full(8, 5.0)

    def length(members):
        return 20 * np.log(np.linalg.lstsq(columns[:, members], goal)[1][0]) + 5 * len(members)

    best = min((members for size in range(1, 6) for members in combinations(range(8), size)), key=length)
    found = SubsetSearch(columns, goal, costs, 40, 0).best(np.ones(8, bool), width=30)[0]
    assert found.members == best
    np.testing.assert_allclose(found.length, length(best), rtol=1e-6)


def test_smoothing_suits_the_noise(rng):
    times = np.sort(rng.uniform(0, 10, 300))
    for noise, most in (0.0, 1e-4), (0.05, 0.15):
        spline = smooth(times, np.sin(2 * times) + noise * rng.normal(size=300), np.ones(300), False).spline
        assert np.median(abs(spline(times, 1) - 2 * np.cos(2 * times))) < most


def test_a_long_record_is_thinned_only_as_far_as_its_cycles_allow(rng):
    times = np.arange(20_000.0)
    for period, is_whole in (4000, True), (60, False):
        states = np.sin(2 * np.pi * times / period)[:, None] + rng.normal(0, 0.02, (len(times), 1))
        part = searched_part(one_trajectory(times, states))
        assert len(part) < 2600
        assert (len(part.spans) == 1) == is_whole
        assert part.intervals.durations.max() <= period / 12


def test_a_parameter_with_no_effect_stays_finite(rng):
    times = np.linspace(0, 3, 20)
    states = np.exp(-0.7 * times)[:, None] + rng.normal(0, 0.01, (20, 1))
    idle = System((parse("-0.53*x0 + exp(-1234.5*(x0 + 1))"),), 1)
    [found] = fit_systems([idle], one_trajectory(times, states), states, np.ones((20, 1)))
    np.testing.assert_allclose(found.system.values, [0.7, 1234.5], rtol=0.05)

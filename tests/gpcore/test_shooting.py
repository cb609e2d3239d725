"""The integrator of the search, beside closed forms."""

import numpy as np
import pytest
from scipy.linalg import expm

from gpcore import parse
from gpcore.fitting import Intervals, Shot, shoot


def shot(rates, values, starts):
    return Shot([*map(parse, rates)], np.array(values, float), starts, np.full(len(rates), 1e-10))


def undriven(durations):
    return Intervals(durations, np.zeros((len(durations), 0, 4)))


def test_ends_and_derivatives_match_the_matrix_exponential(rng):
    starts, durations = rng.normal(size=(70, 2)), rng.uniform(0.01, 2, 70)  # more than one block of lanes

    def flows(stiffness):
        return expm(np.array([[0, 1], [-stiffness, -0.3]]) * durations[:, None, None])

    [landing] = shoot([shot(["x1", "-x2*x0 - 0.3*x1"], [2.5], starts)], undriven(durations))
    np.testing.assert_allclose(landing.ends, (flows(2.5) @ starts[..., None])[..., 0], atol=1e-8)
    np.testing.assert_allclose(landing.by_start, flows(2.5), atol=1e-4)
    by_value = (flows(2.5001) - flows(2.4999)) / 2e-4 @ starts[..., None]
    np.testing.assert_allclose(landing.by_value, by_value, atol=1e-5)


def test_an_input_follows_its_cubic(rng):
    cubics, durations = rng.normal(size=(9, 1, 4)), rng.uniform(0.5, 2, 9)
    [landing] = shoot([shot(["x1"], [], np.zeros((9, 1)))], Intervals(durations, cubics))
    np.testing.assert_allclose(landing.ends, durations[:, None] * (cubics @ (1 / np.arange(1, 5))))


def test_hopeless_systems_are_given_up_and_spoil_no_others():
    starts, rates = np.full((3, 1), 2.0), ["x0**2", "-x1*x0", "-1e7*(x0 - 1)", "log(-x0)", "x1 + x2"]
    values = [], [0.5], [], [], [1, 2]
    landings = shoot(
        [shot([rate], own, starts) for rate, own in zip(rates, values, strict=True)], undriven(np.ones(3))
    )
    assert [landing is None for landing in landings] == [True, False, True, True, False]
    np.testing.assert_allclose(landings[1].ends, 2 * np.exp(-0.5))
    np.testing.assert_allclose(landings[4].ends, 5)


def test_shapes_are_checked_before_the_kernel():
    with pytest.raises(ValueError, match="a start for each interval"):
        shoot([shot(["x0"], [], np.ones((3, 1)))], undriven(np.ones(4)))
    with pytest.raises(ValueError, match="column"):
        shoot([shot(["x5"], [], np.ones((3, 1)))], undriven(np.ones(3)))

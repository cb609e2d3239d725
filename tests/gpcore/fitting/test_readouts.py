import numpy as np
import pytest

from gpcore import Atoms, Data, Population, Readout, ReadoutObjective, SparseSearch, on_scale, parse

X = np.random.default_rng(0).uniform([1, 1, -2], [3, 3, 2], (80, 3))
COLUMNS = [parse("x0"), parse("x1"), parse("x2")]


@pytest.mark.parametrize(
    "readout, program, law",
    [
        (Readout(), "sin(x0)", "3*sin(x0) - 7"),
        (Readout("reciprocal"), "sin(x0)", "1/(sin(x0) + 2)"),
        (Readout("square"), "sin(x0)", "-sqrt(sin(x0) + 2)"),
        (Readout("exp"), "sin(x0)", "log(3*sin(x0) + 4)"),
        (Readout("log", COLUMNS, as_factor=True), "x0 - 9", "-2*x1**1.3*x2**3/sqrt(9 - x0)"),
        (Readout("log", COLUMNS), "x0*x2", "x2*exp(0.3*x0*x2)/x1"),
        (Readout("linear", COLUMNS[:1], carrier=COLUMNS[1]), "sin(x2)", "x0 + 4*x1*sin(x2) + 1"),
    ],
)
def test_a_readout_absorbs_all_but_the_program(readout, program, law):
    y = parse(law)(X)
    objective = ReadoutObjective(Data.checked(X, y), readout)
    right, wrong = objective.losses(Population([parse(program), parse("cos(x1)")]))
    assert right < 1e-24 and wrong > 1e-6
    assert np.allclose(objective.model(parse(program))(X), y, 1e-9)


def test_zeros_do_not_upset_a_power_law():
    with_zeros = np.vstack([X, [1, 1, 0]])
    y = parse("x0**2*x2")(with_zeros)
    objective = ReadoutObjective(Data.checked(with_zeros, y), Readout("log", COLUMNS))
    assert np.allclose(objective.models(parse("x1"))[-1](with_zeros), y)


def test_constants_are_fitted_with_the_power_law_projected_out():
    objective = ReadoutObjective(
        Data.checked(X, parse("x1**1.7/(x0 + 0.82)")(X)), Readout("log", COLUMNS[:2], True)
    )
    population = Population([parse("x0 + 1.11")])
    objective.fit_constants(population, steps=30, tolerance=1e-9, max_rows=80)
    assert population[0].constants == pytest.approx([0.82])


def test_an_anchor_takes_the_bias_of_noise_out_of_a_logarithm(rng):
    X = rng.uniform(1, 5, (20_000, 1))
    truth = X[:, 0] ** -3
    data = Data.checked(X, truth + 0.03 * rng.normal(size=len(X)))

    def exponent(anchor):
        goal, weights = on_scale(data, "log", anchor)
        return np.polyfit(np.log(X[:, 0]), goal, 1, w=np.sqrt(weights))[0]

    assert abs(exponent(X[:, 0] ** -2.8) + 3) < 0.05 < abs(exponent(None) + 3)


@pytest.mark.parametrize(
    "law, ratio", [("x0**2*x1 - 3*x2/x1 + x0*sin(x2)", False), ("(x0*x2 + 2)/(x1 + 0.5*x0**2)", True)]
)
def test_the_walk_finds_sparse_sums_and_their_ratios(law, ratio):
    y, atoms = parse(law)(X), Atoms(X, [parse("sin(x2)"), parse("cos(x2)")])
    walks = [
        SparseSearch(atoms, y, np.ones(80), ratio).formulas([], 9, 40, np.random.default_rng(s))
        for s in range(4)
    ]
    assert sum(any(np.allclose(formula(X), y, 1e-8) for formula in walk) for walk in walks) >= 3


def test_pieces_with_the_same_values_are_merged():
    pieces = [parse("2*sin(x0) + 0"), parse("sin(x0)"), parse("x1*x0/x0"), parse("x0/x0")]
    assert Atoms(X, pieces).programs == [*COLUMNS, parse("sin(x0)")]

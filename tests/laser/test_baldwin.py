"""Raw and learned losses, perfect innateness, and what is inherited."""

import pickle

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from gpcore import READOUTS, SymbolicRegressor, TreeVariation, evaluate, parse
from laser import BaldwinHistory, LaSERRegressor
from laser.learners import LEARNERS

X = np.random.default_rng(0).uniform(0, 1, (100, 2))
PRODUCT = X[:, 0] * X[:, 1]
WAVE = np.sin(2.7183 * X[:, 0])

SCALED_LINE = make_pipeline(StandardScaler(), LinearRegression())
LINES = [None, "linear", "ridge", "affine", LinearRegression(), SCALED_LINE]
CURVES = [
    *(name for name in [*LEARNERS, *READOUTS] if name not in (*LINES, "logistic")),
    KNeighborsRegressor(),
    make_pipeline(PolynomialFeatures(), LinearRegression()),
]
CHOICE = ["linear", "tree"]
WITH_GRADIENT = [None, "linear", "affine", "power", "exponential", "reciprocal", "square", CHOICE]
each_learner = pytest.mark.parametrize("learner", [*LINES, *CURVES, CHOICE], ids=str)
# Every child is a copy of its parent, so whatever changes in a program was learned.
COPYING = {
    "strategy": {"variation": TreeVariation(crossover=0, mutation=0)},
    "guesses": ["sin(2.6*x0)", "sin(2.8*x0)"],
    "population_size": 2,
    "generations": 2,
    "stop_when_exact": False,
    "random_state": 0,
}


def history(y, **settings):
    settings = {"generations": 3, "population_size": 10, "random_state": 0} | settings
    return LaSERRegressor.paper(baldwin=True, **settings).fit(X, y).baldwin_


def inherited(learner, **settings):
    """Return the model, and whether any population held a program that was not among the first."""
    seen = set()
    model = LaSERRegressor(learner=learner, callbacks=[lambda run: seen.update(run.population)], **settings)
    return model.fit(X, WAVE), not seen <= {*map(parse, settings["guesses"])}


@each_learner
def test_by_default_an_analysis_inherits_nothing_that_was_learned(learner):
    model, has_inherited = inherited(learner, baldwin=True, **COPYING)
    assert not has_inherited
    assert (model.baldwin_.inheritance, model.baldwin_.first_innate()) == ("baldwinian", None)


@each_learner
def test_lamarckian_inheritance_passes_on_constants_or_is_refused(learner):
    if learner not in WITH_GRADIENT:
        with pytest.raises(ValueError, match=r"lamarckian.*fits none"):
            inherited(learner, inheritance="lamarckian", **COPYING)
        return
    model, has_inherited = inherited(learner, baldwin=True, inheritance="lamarckian", **COPYING)
    assert has_inherited and model.baldwin_.inheritance == "lamarckian"


def test_both_kinds_learn_alike_at_one_price_but_only_one_makes_a_constant_innate():
    settings = COPYING | {"baldwin": True, "constant_steps": 8, "generations": 0}
    baldwinian, lamarckian = (
        LaSERRegressor(inheritance=kind, **settings).fit(X, WAVE) for kind in ("baldwinian", "lamarckian")
    )
    assert lamarckian.baldwin_.first_innate() and not baldwinian.baldwin_.first_innate()
    assert baldwinian.baldwin_[0].learned_loss < 1e-20 < 1e-4 < baldwinian.baldwin_[0].raw_loss
    assert baldwinian.n_evaluations_ == lamarckian.n_evaluations_
    np.testing.assert_allclose(baldwinian.predict(X), WAVE, atol=1e-9)


def test_inheritance_needs_no_analysis_and_an_observer_says_which_kind_it_saw():
    assert inherited("linear", **COPYING)[1]
    assert not inherited("linear", inheritance="baldwinian", **COPYING)[1]
    records = BaldwinHistory()
    SymbolicRegressor(callbacks=[records], population_size=10, generations=0, random_state=0).fit(X, WAVE)
    assert records.inheritance == "lamarckian"


@each_learner
def test_every_program_of_every_generation_is_measured_in_the_units_of_y(learner):
    y, populations = 5 * np.exp(PRODUCT), []
    in_sample = {} if learner == CHOICE else {"folds": 1, "stop_when_exact": False}
    settings = {"population_size": 6, "generations": 1, "constant_steps": 0, "random_state": 0} | in_sample
    keep = [lambda run: populations.append((run.population.copy(), run.objective))]
    records = LaSERRegressor(learner=learner, baldwin=True, callbacks=keep, **settings).fit(X, y).baldwin_
    records = pickle.loads(pickle.dumps(records))
    assert (
        [each.generation for each in records.populations] == [each.generation for each in records] == [0, 1]
    )
    for record, measured, (programs, objective) in zip(
        records, records.populations, populations, strict=True
    ):
        finite = measured.learned_losses < np.inf
        outputs = evaluate(programs[finite], X)
        np.testing.assert_allclose(measured.raw_losses[finite], np.mean((outputs - y) ** 2, axis=1))
        assert record.learned_loss == pytest.approx(measured.learned_losses.min())
        if learner == CHOICE:  # whose losses are held out
            assert [*np.isnan(measured.slopes[finite])] == [*objective.choices(programs[finite])]
            continue
        predictions = np.array([objective.model(program)(X) for program in programs[finite]])
        errors = np.mean((predictions - y) ** 2, axis=1)
        np.testing.assert_allclose(measured.learned_losses[finite], errors, atol=1e-12)
        if learner in LINES:
            lines = measured.slopes[finite, None] * outputs + measured.intercepts[finite, None]
            np.testing.assert_allclose(lines, predictions)
        else:
            assert np.isnan([measured.slopes, measured.intercepts]).all()


@pytest.mark.parametrize(
    "learner",
    ["affine", LinearRegression(), TransformedTargetRegressor(transformer=StandardScaler())],
    ids=str,
)
def test_a_line_is_known_by_its_predictions(learner):
    [record] = history(3 * PRODUCT + 2, learner=learner, guesses=["x0*x1"], generations=0, population_size=2)
    assert (record.slope, record.intercept) == pytest.approx((3, 2))


def test_the_innate_share_counts_the_whole_population():
    guesses = ["x0*x1", "x1*x0", "2*x0*x1", "x0"]
    assert history(PRODUCT, guesses=guesses, generations=0, population_size=4).innate_shares() == [0.5]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"inheritance": "darwinian"}, "inheritance must be"),
        ({"inheritance": "baldwinian", "n_programs": 2}, "n_programs=1"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        LaSERRegressor(**settings).fit(X, WAVE)


@pytest.mark.parametrize("learner", ["linear", "ridge", None])
def test_each_generation_has_its_losses_and_its_line(learner):
    y = np.exp(PRODUCT)
    records = history(y, learner=learner)
    assert [record.generation for record in records] == [0, 1, 2, 3]
    for _, program, raw_loss, learned_loss, slope, intercept in records:
        assert raw_loss == pytest.approx(np.mean((program(X) - y) ** 2))
        assert learned_loss == pytest.approx(np.mean((slope * program(X) + intercept - y) ** 2))


@pytest.mark.parametrize("scale", [1e-20, 1.0])
def test_an_exact_fit_is_innate_only_if_it_needs_no_line(scale):
    assert history(scale * PRODUCT, guesses=["x0*x1/3"], generations=0).first_innate() is None
    innate = history(scale * PRODUCT, guesses=["x0*x1/3", f"{scale}*x0*x1"], generations=0).first_innate()
    assert (innate.generation, innate.slope) == (0, pytest.approx(1))


def test_innateness_must_hold_on_the_test_rows():
    records = history(X[:, 0], guesses=["sqrt(x0*x0)"], generations=0, population_size=2)
    assert records.first_innate(X, X[:, 0]) is not None
    assert records.first_innate(-X, -X[:, 0]) is None


@pytest.mark.parametrize(("learner", "n_panels"), [("linear", 2), ("tree", 1)])
def test_the_plot_shows_a_line_only_where_there_is_one(learner, n_panels):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = history(PRODUCT, learner=learner).plot()
    assert len(figure.axes) == n_panels
    assert len(figure.axes[0].lines[0].get_xdata()) == 4
    pyplot.close(figure)

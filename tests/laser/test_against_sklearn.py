"""Each compiled learner beside the scikit-learn estimator that it stands for."""

from itertools import cycle, islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from laser.learners import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
each_mode = pytest.mark.parametrize("raw", [False, True])

ROWS = 500
generator = np.random.default_rng(1)
X = generator.uniform(-2, 2, ROWS)
Y = 3 + X + np.sin(3 * X) + generator.normal(0, 0.3, ROWS)
HELD_OUT = np.arange(ROWS) >= 350
TRAINING = ~HELD_OUT
UNEVEN = generator.uniform(0.1, 3, ROWS)
UNEVEN /= UNEVEN[TRAINING].mean()  # as the learners do, unless raw
OUTPUTS = {
    "smooth": X,
    "small": 0.03 * X + 0.1,
    "tied": X.round(1),
    "skewed": np.exp(2 * X),
    "flat": 0 * X + 2,
}

each_output = pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
each_weighting = pytest.mark.parametrize("weights", [np.ones(ROWS), UNEVEN], ids=["even", "uneven"])


def fit_reference(estimator, output, y, weights):
    steps = [f"{step}__" for step in getattr(estimator, "named_steps", ())] or [""]
    routed = {f"{step}sample_weight": weights[TRAINING] for step in steps}
    return estimator.fit(output[TRAINING, None], y[TRAINING], **routed)


@pytest.mark.parametrize("name", ["linear", "ridge", "tree", "boosting"])
@each_mode
@each_output
@each_weighting
def test_deterministic_regressors_match(name, raw, output, weights):
    reference = fit_reference(LEARNERS[name].estimator(raw=raw), output, Y, weights)
    model = LEARNERS[name](Y, weights, held_out=HELD_OUT, raw=raw).fit(output)
    assert_allclose(model.predict(output), reference.predict(output[:, None]), rtol=1e-9)


@pytest.mark.parametrize("name", ["tree", "boosting"])
@pytest.mark.parametrize("output", [1e-5 * X, 1e-9 * X, 1e6 + X], ids=["chained", "merged", "rounded"])
def test_raw_trees_are_as_blind_to_small_differences(name, output):
    reference = fit_reference(LEARNERS[name].estimator(raw=True), output, Y, UNEVEN)
    model = LEARNERS[name](Y, UNEVEN, held_out=HELD_OUT, raw=True).fit(output)
    assert_allclose(model.predict(output), reference.predict(output[:, None]), rtol=1e-9)


def test_boosting_matches_on_many_rows():
    x = np.random.default_rng(2).permutation(5000) / 1024
    y = np.sin(x**2) + np.cos(1000 * x**2)
    reference = LEARNERS["boosting"].estimator(raw=True).fit(x[:, None], y)
    assert_allclose(LEARNERS["boosting"](y).predictions([x])[0], reference.predict(x[:, None]), atol=1e-9)


def test_lines_have_the_slope_and_intercept_of_least_squares():
    learner = LEARNERS["linear"](Y, UNEVEN)
    expected = np.polyfit(X, Y, 1, w=np.sqrt(UNEVEN))
    line = learner.fit(X)
    assert_allclose([line.slope, line.intercept], expected)
    assert_allclose(learner.lines([X, 0 * X]), [expected, [0, np.average(Y, weights=UNEVEN)]])


@pytest.mark.parametrize(
    "labels",
    [(Y > 3.5).astype(int), (X > 0).astype(int), np.digitize(Y, [2, 3, 4])],
    ids=["binary", "separable", "four"],
)
@each_mode
@each_output
@each_weighting
def test_logistic_reaches_the_same_optimum(labels, raw, output, weights):
    estimator = LEARNERS["logistic"].estimator(raw=raw)
    (estimator if raw else estimator[-1]).set_params(solver="newton-cholesky", tol=1e-12)
    reference = fit_reference(estimator, output, labels, weights)
    model = LEARNERS["logistic"](labels, weights, held_out=HELD_OUT, raw=raw).fit(output)
    assert_allclose(model.predict_proba(output), reference.predict_proba(output[:, None]), atol=1e-7)
    assert_array_equal(model.predict(output), reference.predict(output[:, None]))


def test_logistic_gives_no_chance_to_a_class_it_never_saw():
    labels = np.where(HELD_OUT, 1, 2 * (Y > 3))
    learner = LEARNERS["logistic"](labels, held_out=HELD_OUT)
    reference = fit_reference(learner.estimator(), X, labels, np.ones(ROWS))
    expected = np.insert(reference.predict_proba(X[HELD_OUT, None]), 1, 0, axis=1)
    assert_allclose(learner.predictions([X])[0], expected, atol=2e-3)
    assert np.isfinite(learner.losses([X])[0])


def test_logistic_with_one_class_is_certain():
    assert_array_equal(LEARNERS["logistic"](np.zeros(ROWS)).predictions([X]), 1)


def test_logistic_separates_classes_when_the_penalty_vanishes():
    assert LEARNERS["logistic"](np.digitize(X, [-1, 1]), raw=True).losses([1e20 * X])[0] < 1e-4


@pytest.mark.parametrize("output", [X, X.round(2), X.round(), 0 * X], ids=["smooth", "pairs", "tied", "flat"])
def test_forest_is_the_mean_of_trees_grown_on_its_bags(output):
    forest = LEARNERS["forest"](Y, UNEVEN, raw=True)
    queries = np.linspace(-3, 3, 2000)
    trees = [
        DecisionTreeRegressor().fit(output[:, None], Y, sample_weight=bag) for bag in forest._bags.draws.T
    ]
    expected = np.mean([tree.predict(queries[:, None]) for tree in trees], axis=0)
    assert_allclose(forest.fit(output).predict(queries), expected, rtol=1e-12)


@pytest.mark.parametrize(("name", "seeds"), [("forest", 6), ("mlp", 10)])
@pytest.mark.parametrize(
    ("raw", "weights"), [(True, np.ones(ROWS)), (False, UNEVEN)], ids=["raw", "weighted"]
)
def test_random_learners_have_the_same_held_out_error(name, seeds, raw, weights):
    learner = LEARNERS[name]
    ours = [learner(Y, weights, held_out=HELD_OUT, raw=raw, seed=seed).losses([X])[0] for seed in range(40)]
    references = [
        fit_reference(learner.estimator(raw=raw, seed=seed), X, Y, weights) for seed in range(seeds)
    ]
    theirs = [
        mean_squared_error(Y[HELD_OUT], reference.predict(X[HELD_OUT, None]), sample_weight=weights[HELD_OUT])
        for reference in references
    ]
    noise = np.sqrt(np.var(ours, ddof=1) / len(ours) + np.var(theirs, ddof=1) / len(theirs))
    assert abs(np.mean(ours) - np.mean(theirs)) < 3 * noise


def test_raw_logistic_sees_past_outliers():
    output, labels = np.exp(np.exp(1.5 * X)), np.digitize(Y, [2, 4])
    learner = LEARNERS["logistic"](labels, raw=True)
    reference = learner.estimator(raw=True).fit(output[:, None], labels)
    assert learner.losses([output])[0] < log_loss(labels, reference.predict_proba(output[:, None])) + 1e-3


def test_mlp_takes_the_same_steps_from_the_same_start_and_batches():
    learner = LEARNERS["mlp"](Y, UNEVEN, raw=True)
    start, shuffles = learner._course.start.copy(), learner._course.batch_of_row
    *batches, validation = np.unique(shuffles)
    reference = MLPRegressor(hidden_layer_sizes=(50,)).partial_fit(X[:, None], Y)
    reference.coefs_ = [start[None, :50], start[100:150, None]]
    reference.intercepts_ = [start[50:100], start[150:]]
    del reference._optimizer  # forget the step that only set the estimator up

    best_score, stalled = -np.inf, 0
    for shuffle in islice(cycle(shuffles), 500):
        for rows in (shuffle == batch for batch in batches):
            reference.partial_fit(X[rows, None], Y[rows], UNEVEN[rows])
        rows = shuffle == validation
        score = reference.score(X[rows, None], Y[rows], UNEVEN[rows])
        stalled = stalled + 1 if score < best_score + 1e-4 else 0
        if score > best_score:
            best_score, expected = score, reference.predict(X[:, None])
        if stalled > 10:
            break
    assert_allclose(learner.predictions([X])[0], expected, rtol=1e-8)

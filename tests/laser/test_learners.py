"""What every compiled learner promises."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_squared_error

from gpcore import kernel
from laser.learners import LEARNERS, learner_named
from laser.learners.searching import recount_below

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_learner = pytest.mark.parametrize("name", LEARNERS)
each_mode = pytest.mark.parametrize("raw", [False, True])
REGRESSORS = [name for name, learner in LEARNERS.items() if not learner.classifies]

ROWS = 301
generator = np.random.default_rng(0)
X = generator.uniform(-2, 2, ROWS)
Y = X + np.sin(3 * X) + generator.normal(0, 0.2, ROWS)
WEIGHTS = generator.uniform(0.2, 3, ROWS)
HELD_OUT = generator.random(ROWS) < 0.3
OUTPUTS = np.array([X, np.exp(X), X.round(1), X > 0, np.full(ROWS, 0.1), generator.normal(size=ROWS)])


def target(name):
    return np.digitize(Y, [-0.5, 0.8]) if LEARNERS[name].classifies else Y


def make(name, weights=WEIGHTS, **options):
    return LEARNERS[name](target(name), weights, **options)


def model_predictions(model, output):
    return getattr(model, "predict_proba", model.predict)(output)


@each_learner
@each_mode
@pytest.mark.parametrize("held_out", [None, HELD_OUT])
def test_pickled_model_gives_the_predictions_that_were_scored(name, raw, held_out):
    learner = make(name, held_out=held_out, raw=raw)
    scored = np.ones(ROWS, bool) if held_out is None else held_out
    metric = log_loss if learner.classifies else mean_squared_error
    for output, predictions, loss in zip(
        OUTPUTS, learner.predictions(OUTPUTS), learner.losses(OUTPUTS), strict=True
    ):
        model = pickle.loads(pickle.dumps(learner.fit(output)))
        assert_allclose(model_predictions(model, output[scored]), predictions, atol=1e-12)
        assert loss == pytest.approx(metric(target(name)[scored], predictions, sample_weight=WEIGHTS[scored]))


@each_learner
def test_loss_is_the_same_alone_in_threads_and_after_pickling(name):
    learner = make(name, held_out=HELD_OUT)
    together = learner.losses(OUTPUTS)
    with ThreadPoolExecutor(2) as pool:
        alone = np.concatenate(list(pool.map(learner.losses, OUTPUTS[:, None])))
    assert_array_equal(alone, together)
    assert_array_equal(pickle.loads(pickle.dumps(learner)).losses(np.asfortranarray(OUTPUTS)), together)


@each_learner
def test_only_random_learners_depend_on_the_seed(name):
    first, again, other = (make(name, seed=seed).losses(OUTPUTS[:1]) for seed in (1, 1, 2))
    assert first == again
    assert (first != other) == (name in ("forest", "mlp"))


@each_learner
@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e300])
def test_scales_of_output_and_weights_make_no_difference(name, scale):
    expected = make(name, held_out=HELD_OUT).losses(OUTPUTS)
    assert_allclose(make(name, held_out=HELD_OUT).losses(scale * OUTPUTS), expected, rtol=1e-6)
    assert_allclose(make(name, scale * WEIGHTS, held_out=HELD_OUT).losses(OUTPUTS), expected, rtol=1e-6)


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_predictions_follow_the_scale_of_y(name, scale):
    predictions = LEARNERS[name](scale * Y, WEIGHTS).predictions(OUTPUTS)
    assert_allclose(predictions / scale, make(name).predictions(OUTPUTS), atol=1e-6)


@each_learner
def test_nothing_is_learned_from_rows_that_are_held_out_or_weigh_nothing(name):
    kept = ~HELD_OUT
    model = LEARNERS[name](target(name)[kept], WEIGHTS[kept]).fit(X[kept])
    expected = model_predictions(model, X)
    assert_allclose(make(name, held_out=HELD_OUT).predictions([X])[0], expected[HELD_OUT], atol=1e-12)
    assert_allclose(make(name, WEIGHTS * kept).predictions([X])[0], expected, atol=1e-12)


@each_learner
def test_memorising_learners_are_those_that_fit_noise(name):
    constant, noise = make(name).losses(OUTPUTS[-2:])
    assert (noise < 0.8 * constant) == LEARNERS[name].memorises


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("rows", [1, 2, 11, ROWS])
@pytest.mark.parametrize("constant", [0.0, 0.3])
def test_constant_target_is_predicted(name, rows, constant):
    predictions = LEARNERS[name](np.full(rows, constant)).predictions(OUTPUTS[:, :rows])
    assert_allclose(predictions, constant, rtol=1e-14)


@each_learner
@each_mode
def test_wild_outputs_have_a_loss_or_rank_last(name, raw):
    spiked = np.where(np.arange(ROWS) == HELD_OUT.argmax(), 1e300, 1e-300 * X)
    adjacent = np.where(X > 0, 1.0, np.nextafter(1.0, 0))
    outputs = [spiked, adjacent, 1.7e308 * np.sign(X), 5e-324 * X, 10 ** (150 * X), np.zeros(ROWS)]
    for held_out in (None, HELD_OUT):
        losses = make(name, held_out=held_out, raw=raw).losses(outputs)
        assert np.all(losses >= 0)
        assert np.isfinite(losses[-1])


@each_learner
def test_output_that_is_not_finite_leaves_the_others_alone(name):
    outputs = [np.where(X > 1, np.nan, X), np.where(X > 1, np.inf, X), X]
    assert make(name).losses(outputs)[-1] == make(name).losses([X])[0]


@each_learner
def test_model_passes_nan_through(name):
    predictions = model_predictions(make(name).fit(X), [0.5, np.nan])
    assert np.isfinite(predictions[0]).all()
    assert np.isnan(predictions[1]).all()


@each_learner
def test_model_does_not_grow_with_repeated_rows(name):
    learners = [LEARNERS[name](np.tile(target(name), copies)) for copies in (1, 10)]
    small, large = (
        len(pickle.dumps(learner.fit(np.tile(X.round(1), copies))))
        for learner, copies in zip(learners, (1, 10), strict=True)
    )
    assert large <= 1.1 * small < 4000


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: learner_named("svm"), "Unknown learner 'svm'.*boosting"),
        (lambda: LEARNERS["tree"]([1, np.nan]), "y contains NaN"),
        (lambda: LEARNERS["tree"]([]), "a row of positive weight"),
        (lambda: LEARNERS["logistic"]([0.5, 1]), "classes numbered"),
        (lambda: make("tree", WEIGHTS[1:]), "one length"),
        (lambda: make("tree", -WEIGHTS), "not negative"),
        (lambda: make("tree", held_out=[1, 2]), "boolean mask"),
        (lambda: make("tree", held_out=np.ones(ROWS, bool)), "a row of positive weight"),
        (lambda: make("tree").losses(OUTPUTS[:, 1:]), "shape"),
        (lambda: make("tree").fit(np.full(ROWS, np.inf)), "NaN or infinity"),
        (lambda: make("tree", raw=True).fit(1e300 * X), "float32"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse()


def test_bags_do_not_follow_data_drawn_from_the_same_seed():
    draws = LEARNERS["forest"](Y, seed=0)._bags.draws
    assert np.abs(np.corrcoef(X, draws.T)[0, 1:]).max() < 0.25


@pytest.mark.parametrize("name", ["linear", "tree", "logistic"])
@pytest.mark.parametrize("copies", [0, 30])
def test_any_number_of_programs_can_be_scored(name, copies):
    learner = make(name)
    assert_array_equal(
        learner.losses(np.tile(OUTPUTS, (copies, 1))), np.tile(learner.losses(OUTPUTS), copies)
    )


@pytest.mark.parametrize("size", [0, 15, 16, 17, 200])
def test_a_search_from_any_earlier_counts_finds_the_true_ones(size):
    ascending, values = np.sort(X[:size].round(1)), np.append(1.2 * X.round(1), [-np.inf, np.inf])
    counts = np.random.default_rng(size).integers(size + 1, size=len(values))
    _recount(ascending, values, counts)
    assert_array_equal(counts, np.searchsorted(ascending, values))


@kernel
def _recount(ascending, values, counts):
    recount_below(ascending, values, counts)

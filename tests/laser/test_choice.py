"""A list of learners, and lexicase selection under any learner."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

from gpcore import READOUTS, Data, EpsilonLexicase, Grammar, Population, Run, Strategy, parse
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer, LearnerObjective, LearnerTournament
from laser.learners import LEARNERS
from laser.team import ComplementObjective

RNG = np.random.default_rng(0)
X, X_NEW = RNG.uniform(-2, 2, (2, 120, 2))
SUM = X.sum(axis=1)
DATA = Data.checked(X, SUM**2 + RNG.normal(0, 0.3, 120), RNG.uniform(0.5, 2, 120))
CLASSES = Data.checked(X, SUM**2 > 1)
PROGRAMS = Population(map(parse, ["(x0 + x1)*(x0 + x1)", "x0 + x1", "x1 + x0", "log(x0)"]))
QUICK = {"population_size": 30, "generations": 2, "operators": ["add", "mul"], "random_state": 0}


def test_each_program_gets_the_learner_with_the_lowest_held_out_loss_after_its_cost():
    learners = ["tree", "linear", KNeighborsRegressor(40)]
    data = Data.checked(X, DATA.y)
    objective = LearnerObjective(data, learners, cost_penalty=0.1)
    alone = np.transpose([LearnerObjective(data, each, folds=2).losses(PROGRAMS) for each in learners])
    np.testing.assert_allclose(objective.learner_losses(PROGRAMS), alone)
    np.testing.assert_allclose(
        objective.losses(PROGRAMS), (alone * 1.1 ** np.log10([30, 1, 2000])).min(axis=1)
    )
    assert [*objective.choices(PROGRAMS[:3])] == [1, 0, 0]
    assert not LearnerObjective(data, learners[1::-1], cost_penalty=100).choices(PROGRAMS).any()


def test_the_models_of_a_list_are_of_one_kind_as_other_searches_expect():
    objective = LearnerObjective(DATA, ["linear", "tree"])
    line, tree = map(objective.model, PROGRAMS[:2])
    assert type(line) is type(tree)
    np.testing.assert_allclose(line(X), SUM**2, atol=0.3)
    np.testing.assert_array_equal(tree(X), DATA.y)


def test_of_exact_fits_the_cheapest_is_chosen():
    objective = LearnerObjective(Data.checked(X, 0.3 * np.sign(X[:, 0]) + 0.1), ["tree", "linear"])
    assert objective.choices(Population([parse("x0/abs(x0)")])) == [1]


@pytest.mark.parametrize("line", ["linear", "ridge"])
def test_the_model_is_a_formula_just_when_a_line_is_chosen(line):
    model = LaSERRegressor(learner=["forest", line], guesses=["x0*x1", "x0 + x1"], **QUICK).fit(
        X, 3 * X.prod(axis=1) + 1
    )
    assert model.chosen_learner_ == line
    np.testing.assert_allclose(model.formula_(X_NEW), 3 * X_NEW.prod(axis=1) + 1, atol=0.2)
    model.fit(X, np.sin(3 * SUM))
    assert model.chosen_learner_ == "forest" and not hasattr(model, "formula_")
    assert model.score(X_NEW, np.sin(3 * X_NEW.sum(axis=1))) > 0.7
    assert not hasattr(model.set_params(learner="tree").fit(X, SUM), "chosen_learner_")


def test_half_of_the_parents_are_those_that_suit_the_cheapest_learner():
    run = Run(LearnerObjective(DATA, ["tree", "linear"]), Strategy(Grammar(2)), 0)
    run.population = Population(map(parse, ["x0 + x1", "abs(x0 + 0.9*x1)", "log(x0)"]))
    run.losses = run.objective.losses(run.population)
    assert run.losses.argmin() == 0
    assert [*np.bincount(LearnerTournament(40)(run, 20))] == [10, 10]


@pytest.mark.parametrize("n_programs", [1, 2, "population"])
def test_classifiers_are_chosen_from_too(n_programs):
    bayes, settings = GaussianNB(), {"operators": ["add"], "generations": 0, "guesses": ["x0"]}
    model = LaSERClassifier(learner=["logistic", bayes], n_programs=n_programs, **QUICK | settings)
    assert model.fit(X[:, :1], abs(X[:, 0]) > 1).chosen_learner_ is bayes
    assert np.mean((model.predict_proba(X_NEW[:, :1])[:, 1] > 0.5) == (abs(X_NEW[:, 0]) > 1)) > 0.8


def test_the_transformer_and_the_published_settings_take_a_list():
    assert (
        LaSERTransformer(learner=("linear", "tree"), n_programs=2, **QUICK).fit_transform(X, SUM**2).shape[1]
        == 2
    )
    assert LaSERRegressor.paper(learner=["linear", "tree"], **QUICK).fit(X, SUM).chosen_learner_ == "linear"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LaSERRegressor(learner=[]), "empty list"),
        (LaSERRegressor(learner=["linear", None]), "cannot hold None"),
        (LaSERRegressor(learner=["linear", "power"]), "cannot hold 'power'"),
        (LaSERRegressor(learner=["linear", "oak"]), "Unknown learner 'oak'"),
        (LaSERRegressor(learner=["linear", "logistic"]), "mixes regressors and classifiers"),
        (LaSERClassifier(learner=["logistic", RidgeClassifier()]), "predict_proba"),
        (LaSERRegressor(learner=["linear", "tree"], folds=1), "folds cannot be 1"),
        (LaSERRegressor(learner=["linear", "tree"], cost_penalty=-1), "cost_penalty must"),
        (LaSERRegressor(learner="tree", cost_penalty=1), "cost_penalty=1 has no effect"),
    ],
)
def test_bad_lists_name_their_cause(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, SUM > 0)


@pytest.mark.parametrize(
    "learner",
    [*LEARNERS, LinearRegression(), LogisticRegression(), RidgeClassifier(), ["linear", "tree"]],
    ids=str,
)
def test_the_errors_by_row_make_up_the_loss(learner):
    classifies = learner == "logistic" or isinstance(learner, LogisticRegression | RidgeClassifier)
    data = CLASSES if classifies else DATA
    objective, rows = LearnerObjective(data, learner, cost_penalty=0), np.arange(len(X))[::-1]
    errors = objective.row_errors(PROGRAMS, rows) ** (1 if classifies else 2)
    np.testing.assert_allclose(errors @ data.shares[rows], objective.losses(PROGRAMS))


def test_the_errors_by_row_make_up_the_loss_in_a_team():
    objective = ComplementObjective(DATA, X[:10], [parse("x0")])
    errors = objective.row_errors(PROGRAMS, np.arange(len(objective.data)))
    np.testing.assert_allclose(np.sum(errors**2, axis=1), objective.losses(PROGRAMS))


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"learner": learner}
            for learner in ["tree", "mlp", LinearRegression(), ["linear", "tree"], *READOUTS]
        ),
        {"inheritance": "baldwinian"},
        {"n_programs": 2},
        {"n_programs": "population"},
    ],
    ids=str,
)
def test_lexicase_selection_drives_a_search_under_any_learner(settings):
    picks = []

    def selection(run, count):
        picks.append(run.losses[chosen := EpsilonLexicase()(run, count)])
        return chosen

    quick = QUICK | {"population_size": 8, "stop_when_exact": False, "strategy": {"selection": selection}}
    LaSERRegressor(**quick | settings).fit(X, DATA.y)
    assert len(picks) == 2 and np.isfinite(picks[0]).all()

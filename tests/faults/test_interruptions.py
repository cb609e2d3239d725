"""Ctrl-C, time limits, failing learners and progress: a search that ends early leaves a usable model."""

import itertools
import signal

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from laser.team import ROUND_LENGTH
from tests.faults.estimators import MAIN, answers, each, fitted, lasting, made, outcome, raising, refitted
from tests.gpcore.interface.problems import NOISY, A, X


class Troubled(RegressorMixin, BaseEstimator):
    """Passes its input through, after `trouble` has had a look at it."""

    def __init__(self, trouble=None):
        self.trouble = trouble

    def fit(self, X, y):
        self.trouble(X)
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.fixture
def ctrl_c():
    """Return a function that sends this process a real SIGINT."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield lambda *_: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, earlier)


@each()
def test_ctrl_c_leaves_a_usable_model_and_the_next_fit_works(form, ctrl_c):
    with pytest.warns(UserWarning, match="interrupted"):
        model = fitted(form, callbacks=[ctrl_c], n_jobs=2)
    assert model.stop_reason_ == "interrupted" and np.isfinite(answers(model)).all()
    assert outcome(refitted(model.set_params(callbacks=()))) == outcome(fitted(form))


@each(["symbolic", "laser", "laser-tree", "classifier"])
def test_ctrl_c_loses_no_generation(form):
    with pytest.warns(UserWarning, match="interrupted"):
        model = fitted(form, callbacks=[raising(KeyboardInterrupt, at_call=3)])
    assert model.front_ == fitted(form, generations=2).front_


@each(MAIN)
def test_ctrl_c_just_after_the_search_loses_nothing(form, monkeypatch):
    model, interrupt = made(form), raising(KeyboardInterrupt, at_call=1)
    finish = type(model)._finish
    monkeypatch.setattr(type(model), "_finish", lambda self: interrupt(None) or finish(self))
    with pytest.warns(UserWarning, match="interrupted"):
        refitted(model)
    assert np.isfinite(answers(model)).all()


@each()
def test_a_time_out_is_not_swallowed_and_leaves_a_model(form):
    model = made(form, callbacks=[raising(TimeoutError, at_call=3)])
    with pytest.raises(TimeoutError):
        refitted(model)
    assert model.stop_reason_ == "error" and np.isfinite(answers(model)).all()


@each()
def test_even_the_shortest_time_gives_a_model(form):
    model = fitted(form, max_time=1e-6)
    assert model.stop_reason_ == "max_time" and np.isfinite(answers(model)).all()


def test_a_time_limit_alone_lifts_the_default_budget():
    enough = [lambda run: run.work.generations == 150]
    model = fitted("symbolic", population_size=5, generations=None, max_time=3600, callbacks=enough)
    assert model.stop_reason_ == "observer"


@each()
def test_progress_is_shown_only_on_request_and_changes_nothing(form, capsys):
    limit = lasting(form, 3 if form.startswith("rgp") else ROUND_LENGTH)
    quiet = fitted(form, **limit)
    assert capsys.readouterr() == ("", "")
    assert outcome(fitted(form, verbose=1, **limit)) == outcome(quiet)
    assert "100%" in capsys.readouterr().err


def test_a_program_that_the_learner_refuses_ranks_last():
    def refuse_the_best(inputs):
        if np.isin(inputs, A).all():
            raise ValueError("not this one")

    model = fitted("laser", X, A, learner=Troubled(refuse_the_best), guesses=["x0", "1.01*x0"])
    assert 0.99 < model.score(X, A) < 1


@each(["laser", "transformer"])
@pytest.mark.parametrize("generations", [0, 1000])
def test_a_learner_that_always_fails_is_heard(form, generations):
    with pytest.raises(ZeroDivisionError):
        fitted(form, learner=Troubled(lambda inputs: 1 / 0), n_programs=1, generations=generations)


@pytest.mark.parametrize("error", [TimeoutError, type("Alarm", (Exception,), {})])
def test_a_time_out_inside_the_learner_is_not_swallowed(error):
    calls = itertools.count()

    def time_out(inputs):
        if next(calls) == 50:
            raise error

    model = made("laser", learner=Troubled(time_out))
    with pytest.raises(error):
        model.fit(X, NOISY)
    assert np.isfinite(model.predict(X)).all()

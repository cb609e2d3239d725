"""A model holds neither its data nor an ever larger past."""

import gc
import pickle
import weakref

import numpy as np

from gpcore import Data
from tests.faults.estimators import MAIN, each, fitted, lasting, refitted
from tests.gpcore.interface.problems import NOISY, X


@each(but=["laser-tree"])
def test_a_pickled_model_does_not_grow_with_the_data(form):
    many = np.tile(X, (100, 1))
    small, large = (len(pickle.dumps(fitted(form, rows, np.sin(9 * rows[:, 0])))) for rows in (X, many))
    assert large < small + many.nbytes / 4


@each(MAIN)
def test_fits_in_a_loop_leave_nothing_behind(form, monkeypatch):
    alive, initialise = weakref.WeakSet(), Data.__init__
    monkeypatch.setattr(Data, "__init__", lambda data, *a, **k: initialise(data, *a, **k) or alive.add(data))
    model = fitted(form)
    size = len(pickle.dumps(model))
    for _ in range(5):
        refitted(model)
    gc.collect()
    assert not alive and len(pickle.dumps(model)) < 1.01 * size


@each(["symbolic", "rgp", "rgp-paper", "transformer"])
def test_a_long_search_grows_only_by_its_history(form):
    steps = 30 if form.startswith("rgp") else 300
    model = fitted(form, X[:30], NOISY[:30], population_size=6, warm_start=True, **lasting(form, steps))
    before = len(pickle.dumps(model))
    refitted(model, X[:30], NOISY[:30])
    assert len(model.history_) > 1.5 * steps
    assert len(pickle.dumps(model)) < before + 1000 * steps + 2**18  # the cache of losses grows in steps

"""LaSER: its compiled learners, and a whole run."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.comparison import Comparison, timed
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import Split, our_search
from laser import LaSERRegressor
from laser.learners import LEARNERS


def learners(options: Options) -> Iterator[Comparison]:
    """The time for one program's fitness, beside scikit-learn's fit and predict with the same settings."""
    for n_rows, repeats in options.pick([(700, 5), (20_000, 1)], [(50, 1)]):
        for name in LEARNERS:
            yield _learner(name, n_rows, options.pick(100, 2), repeats)


def laser_run(options: Options) -> Iterator[Comparison]:
    """A run with the paper's settings and the linear learner, on 700 rows of Nguyen-5."""
    sizes = options.pick({}, {"population_size": 10, "generations": 2})
    estimator = partial(LaSERRegressor.paper, learner="linear", **sizes)
    paper = estimator().get_params()
    shared = {
        name: paper[name]
        for name in ("operators", "population_size", "generations", "tournament_size", "max_depth")
    }
    shared |= {name: getattr(paper["strategy"]["variation"], name) for name in ("crossover", "mutation")}
    yield Comparison(
        "700 rows",
        {"laser": our_search(_nguyen_5, estimator)},
        peer_trials(deap=lambda deap: deap.search(_nguyen_5, **shared)),
    )


def _learner(name: str, n_rows: int, n_programs: int, repeats: int) -> Comparison:
    kind, rng = LEARNERS[name], np.random.default_rng(0)
    x = rng.uniform(-2, 2, n_rows)
    y = x + np.sin(3 * x) + rng.normal(0, 0.3, n_rows)
    y = (y > 0).astype(float) if kind.classifies else y
    # Distinct outputs of one kind, so that each is about as hard to fit as the first.
    outputs = x + rng.normal(0, 0.3, (n_programs, n_rows))
    learner, feature = kind(y, raw=True), outputs[0, :, None]
    ours = {
        "1 a call": timed(lambda: learner.losses(outputs[:1])),
        f"{n_programs} a call": timed(lambda: learner.losses(outputs), n_programs, warm_up=False),
    }
    theirs = timed(lambda: kind.estimator(raw=True).fit(feature, y).predict(feature), warm_up=repeats > 1)
    return Comparison(f"{name}, {n_rows:,} rows", ours, {"scikit-learn": theirs}, repeats)


def _nguyen_5(seed: int) -> Split:
    X = np.random.default_rng(seed).uniform(-1, 1, (1000, 1))
    y = np.sin(X[:, 0] ** 2) * np.cos(X[:, 0]) - 1
    return Split(X[:700], X[700:], y[:700], y[700:])

from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure

from gpcore import Budget, Grammar, Population, RegressionObjective, Strategy, evolve, parse
from laser import LearnerObjective
from rgp import ALGORITHM_1, RGPRegressor, SubexpressionTracker, estimator

X = np.random.default_rng(0).uniform(-1, 1, (20, 1))
NOISE = np.random.default_rng(1).normal(size=20)


def test_it_recovers_a_polynomial_and_stops_early():
    truth, wider = parse("x0**4 + x0**3 + x0**2 + x0"), np.linspace(0.1, 3, 30)[:, None]
    models = [RGPRegressor.paper(random_state=seed).fit(X, truth(X)) for seed in range(5)]
    assert sum(m.stop_reason_ == "exact" and np.allclose(m.predict(wider), truth(wider)) for m in models) >= 4


@pytest.mark.parametrize("preset", [RGPRegressor.paper, RGPRegressor.frugal])
def test_every_program_keeps_the_standard_protocol(preset):
    verdicts = []

    def check(run):
        verdicts.extend(map(run.strategy.grammar.allows, run.population[:20]))
        assert not run.strategy.grammar.allows(parse("sin(x0 + cos(x0))"))
        assert not run.strategy.grammar.allows(parse("exp(log(x0))"))
        assert not run.strategy.grammar.allows(parse("2*x0"))

    preset(stages=4, generations=5, callbacks=[check], random_state=0).fit(X, NOISE)
    assert len(verdicts) == 4 * 6 * 20 and all(verdicts)


@pytest.mark.parametrize(
    "limit, count", [("max_evaluations", "n_evaluations_"), ("max_candidates", "n_candidates_")]
)
def test_one_budget_covers_all_stages(limit, count):
    model = RGPRegressor.paper(random_state=0, **{limit: 40_000}).fit(X, NOISE)
    assert (model.stop_reason_, getattr(model, count)) == (limit, 40_000) and len(model.history_) > 2


def test_frugal_settings_repeat_fewer_candidates_and_charge_for_all():
    made = []

    def counting(grammar, parents, mates, rng):
        made.append(len(parents))
        return RGPRegressor.frugal().strategy["variation"](grammar, parents, mates, rng)

    y, limits = np.sinh(X[:, 0]), {"stages": 4, "random_state": 0}
    paper = RGPRegressor.paper(**limits).fit(X, y)
    frugal = RGPRegressor.frugal(strategy={"variation": counting}, **limits).fit(X, y)
    assert frugal.n_candidates_ == sum(made) + 4 * 500
    assert frugal.n_evaluations_ / frugal.n_candidates_ > 1.5 * paper.n_evaluations_ / paper.n_candidates_


def test_a_converged_stage_ends_and_the_search_goes_on():
    model = RGPRegressor.paper(stages=3, stage_patience=2, random_state=0).fit(X, NOISE)
    assert model.stop_reason_ == "stages" and 3 * 3 * 500 <= model.n_candidates_ < 3 * 15 * 500
    with pytest.raises(ValueError, match="stage_patience must"):
        RGPRegressor.frugal(stage_patience=0).fit(X, NOISE)
    with pytest.raises(ValueError, match="no effect unless discovery=None"):
        RGPRegressor(stage_patience=2).fit(X, NOISE)


def test_the_initialisation_budget_is_charged_and_the_best_are_kept():
    seen = []
    settings = {"stages": 1, "generations": 0, "callbacks": [seen.append], "random_state": 0}
    counts = [
        RGPRegressor.paper(initial_candidates=n, **settings).fit(X, NOISE).n_candidates_ for n in (None, 5000)
    ]
    assert counts == [500, 5000] and [len(run.population) for run in seen] == [500, 500]
    assert np.median(seen[1].losses) < np.median(seen[0].losses)


def test_each_stage_is_recorded():
    history = RGPRegressor.paper(stages=5, random_state=0).fit(X, NOISE).history_
    assert [record.stage for record in history] == [0, 1, 2, 3, 4]
    assert not history[0].exploitation and all(record.exploitation for record in history[1:])
    assert history[-1].best_loss == pytest.approx(
        min(np.mean((record.best(X) - NOISE) ** 2) for record in history)
    )


def test_stages_run_with_a_learner_in_the_loop(rng):
    X = rng.uniform(-2, 2, (300, 2))
    y = (X[:, 0] * X[:, 1] > 0.5).astype(float)
    objective = partial(LearnerObjective, learner="tree")
    model = RGPRegressor(objective=objective, stages=3, generations=3, population_size=100, random_state=0)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.8
    assert not hasattr(model, "formula_") and model.front_[-1].formula.columns == [0, 1]


def test_the_tracker_counts_programs_by_the_values_of_their_subtrees():
    programs = [parse(text) for text in ("sin(x0*x0)", "x0**2 + 1", "cos(x0)", "x0")]
    strategy = Strategy(Grammar(1), population_size=4, initializer=lambda *_: Population(programs))
    tracker = SubexpressionTracker(parse("sin(x0**2)*cos(x0)"))
    evolve(RegressionObjective(X, NOISE), strategy, Budget(generations=0), observers=[tracker])
    assert dict(zip(map(str, tracker.subexpressions), tracker.frequencies[0], strict=True)) == {
        "x0**2": 0.5,
        "cos(x0)": 0.25,
        "sin(x0**2)": 0.25,
        "sin(x0**2)*cos(x0)": 0,
    }
    assert len(tracker.plot(Figure().subplots()).lines) == 4


def test_an_exact_program_with_an_infinite_part_gives_an_exact_model():
    x = np.linspace(0.1, 2, 20)
    guess = "log(x0 + exp(x0/log(x0 - x0)))"
    model = RGPRegressor.paper(guesses=[guess], population_size=10, stages=1, generations=1, random_state=0)
    model.fit(x[:, None], np.log(x + 1))
    assert model.stop_reason_ == "exact" and str(model.formula_) == "log(x0 + 1)"


@pytest.mark.parametrize("make", [RGPRegressor.paper, RGPRegressor])
def test_the_search_stops_after_the_first_stage_that_meets_the_threshold(make):
    y, quick = np.sinh(3 * X[:, 0]), {"population_size": 50, "generations": 3, "stages": 8, "random_state": 0}
    losses = [record.best_loss for record in make(**quick).fit(X, y).history_]
    model = make(target_loss=min(losses[:5]), **quick).fit(X, y)
    assert model.stop_reason_ == "target_loss" and len(model.history_) == np.argmin(losses[:5]) + 1


def test_a_threshold_alone_leaves_the_default_limit_in_force(monkeypatch):
    monkeypatch.setattr(estimator, "_STANDARD_STAGES", 3)
    model = RGPRegressor(discovery=None, target_loss=0, population_size=5, generations=0, random_state=0)
    assert (model.fit(X, NOISE).stop_reason_, len(model.history_)) == ("stages", 3)


def test_algorithm_1_offers_one_elite_a_stage():
    def count_elites(memory):
        counts.append(len(memory.hall_of_fame))

    counts = []
    model = RGPRegressor.paper(pool=ALGORITHM_1, stages=4, population_size=50, generations=5, random_state=0)
    model.set_params(pool__restart=count_elites).fit(X, NOISE)
    assert counts == [1, 2, 3]

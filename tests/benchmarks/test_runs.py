import math
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info

from benchmarks import Problem, select_problems
from benchmarks.experiment import Experiment
from benchmarks.formulas import Formula
from benchmarks.methods import METHODS, Method, override_parameters, select_method
from benchmarks.runs import Run

(PRODUCT,) = select_problems(["laser-nguyen-11"])


class Guess(RegressorMixin, BaseEstimator):
    def __init__(self, text="x0*x1"):
        self.text = text

    def fit(self, X, y):
        self.formula_, self.n_evaluations_ = Formula(self.text, ["x0", "x1"]), np.int64(7)
        self.threads_ = max(pool["num_threads"] for pool in threadpool_info())
        return self

    def predict(self, X):
        return self.formula_(X)


def forest_pipeline():
    return make_pipeline(RandomForestRegressor())


GUESS = Method("guess", f"{__name__}:Guess")


def test_a_record_holds_the_result_and_what_produced_it():
    method = replace(GUESS, extras=lambda model, split: {"threads": model.threads_, "y": split.y_train[:2]})
    record = Run(method, PRODUCT, seed=3).perform()
    assert (record.error, record.formula, record.size, record.verdict) == (None, "x0*x1", 3, "yes")
    assert (record.test_mse, record.test_r2, record.evaluations, record.seed) == (0, 1, 7, 3)
    assert (record["threads"], len(record["y"])) == (1, 2)
    assert record.versions["numpy"] == np.__version__
    assert record.settings["problem"]["formula"] == "x*y"


def test_the_judge_hears_of_the_rule_and_the_noise():
    run = Run(GUESS.variant("close", text="1.01*x0*x1"), PRODUCT, seed=0)
    variants = [run, replace(run, noise=0.01), replace(run, rule="srbench"), replace(run, rule=None)]
    assert [variant.perform().verdict for variant in variants] == ["no", "yes", "yes", None]


def test_a_run_under_srbench_records_the_strict_verdict_too():
    record = Run(GUESS.variant("scaled", text="1.1*x0*x1"), PRODUCT, seed=0, rule="srbench").perform()
    assert (record.verdict, record["strict"]) == ("yes", "no")


def test_our_formulas_are_judged_as_the_harness_would_get_them():
    """`model` writes 2.0 as 2, and to SymPy x**2.0 is another power than x**2."""
    problem = Problem("bell", "exp(-v**2)", {"v": (1, 2)})
    ours, peer = (Run(method, problem, seed=0, rule="srbench") for method in (METHODS["rgp"], GUESS))
    record = replace(peer.perform(), formula="exp(-x0**2.0)", test_r2=1.0)
    assert [run.rejudge(record).verdict for run in (ours, peer)] == ["yes", "no"]


def test_predictions_that_are_not_finite_score_worst():
    record = Run(GUESS.variant("log", text="log(x0)"), PRODUCT, seed=0).perform()
    assert (record.error, record.test_mse, record.test_r2) == (None, math.inf, -math.inf)


def test_an_extra_that_cannot_be_saved_fails_its_run():
    record = Run(replace(GUESS, extras=lambda model, _: {"model": model}), PRODUCT, seed=0).perform()
    assert "cannot hold a Guess" in record.error


def test_each_setting_changes_the_key_but_the_suite_does_not():
    run = Run(GUESS, PRODUCT, seed=0)
    changes = [{"seed": 1}, {"noise": 0.1}, {"max_rows": 5}, {"rule": "srbench"}]
    changes += [{"method": GUESS.variant("guess", text="x0")}, {"problem": replace(PRODUCT, train_rows=9)}]
    assert len({run.key, *(replace(run, **change).key for change in changes)}) == 7
    assert replace(run, noise=0, problem=replace(PRODUCT, suite="other")).key == run.key


def test_a_parameter_with_no_lasting_text_is_refused():
    keys = [
        Run(GUESS.variant("guess", text=f), PRODUCT, seed=0).key for f in (lambda: 0, lambda: 0, lambda: 1)
    ]
    assert keys[0] == keys[1] != keys[2]


def test_seeds_are_the_outermost_loop():
    runs = Experiment(methods=["ridge", GUESS], problems=["r"], seeds=2, noise=[0, 0.1]).runs()
    assert [run.seed for run in runs] == [0] * 12 + [1] * 12


def test_methods_come_by_name_or_path_with_parameters_and_are_seeded():
    assert select_method("ridge(alpha=10, solver='svd')").build().alpha == 10
    assert select_method("sklearn.svm:SVR(C=3)").build().C == 3
    assert select_method(f"{__name__}:forest_pipeline").build(seed=4)[0].random_state == 4


def test_an_override_reaches_only_the_methods_that_have_the_parameter():
    methods = override_parameters([METHODS["ridge"], GUESS], {"alpha": 2})
    assert [method.parameters for method in methods] == [{"alpha": 2}, {}]

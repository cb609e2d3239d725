"""The reports on a choice of learners, on inheritance, and on bias and variance."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.assessments.bias_variance import POINTS, decompose
from benchmarks.experiments import named_experiments
from benchmarks.methods import override_parameters
from benchmarks.records import Record
from benchmarks.reports.laser_studies import choice_report


def record(method, problem, seed, **fields):
    return Record(key="", method=method, suite="s", problem=problem, seed=seed, noise=0.0, **fields)


def small_study(name, methods):
    experiment = named_experiments()[name]
    chosen = override_parameters(experiment.methods[methods], {"generations": 1, "population_size": 10})
    small = replace(experiment, methods=chosen, problems=["constant-2"], seeds=2)
    return experiment.report, [run.perform() for run in small.runs()]


def test_bias_and_variance_are_those_of_the_errors_and_add_up_to_their_mean_square():
    errors = np.random.default_rng(0).normal(0.3, 2, (5, 20_000))
    bias, variance = decompose([record("m", "p", 0, extras={"point_errors": [*row]}) for row in errors])
    assert (bias.mean(), variance.mean()) == pytest.approx((0.09, 4), abs=0.04)
    np.testing.assert_allclose(bias + variance, np.mean(errors**2, axis=0))


def test_each_run_of_the_bias_variance_study_is_asked_about_the_same_points(tmp_path):
    _, records = small_study("laser-bias-variance", slice(0, 1))
    experiment = replace(named_experiments()["laser-bias-variance"], methods=["sklearn.dummy:DummyRegressor"])
    first, second = (run.perform() for run in replace(experiment, problems=["constant-2"], seeds=2).runs())
    gaps = np.subtract(first["point_errors"], second["point_errors"])
    assert len(gaps) == POINTS and np.ptp(gaps) < 1e-12 < abs(gaps[0])
    assert "| constant-2 | noise 0.1 | standard-gp | 2 |" in experiment.report(records, tmp_path)


def test_the_inheritance_study_counts_the_runs_of_each_kind(tmp_path):
    report, records = small_study("laser-inheritance", slice(None))
    assert [each.error for each in records] == [None] * 4
    assert all(f"| {kind} | 0/2 |" in report(records, tmp_path) for kind in ("baldwinian", "lamarckian"))


def test_the_choice_is_compared_by_ratios_with_each_problems_best_learner(tmp_path):
    errors = {"easy": {"choice": 1e-6, "a": 1e-4, "b": 1e-2}, "hard": {"choice": 0.4, "a": 0.8, "b": 0.2}}
    records = [
        record(method, problem, seed, test_r2=1 - error)
        for problem, by_method in errors.items()
        for method, error in by_method.items()
        for seed in range(8)
    ]
    report = choice_report(records, tmp_path)
    assert "| easy | a | 8 | 8 | 0.01 | 0.0078 | choice | none |" in report
    assert "| hard | b | 8 | 0 | 2 | 0.0078 | single | b |" in report
    assert "| a | 16 | 16 | 0.071 |" in report

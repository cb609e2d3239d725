"""The rows under each condition, SRSD's sampling, and the numeric rule."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import SUITES, Problem, judge, select_problems
from benchmarks.command import main
from benchmarks.conditions import CONDITIONS
from benchmarks.draws import Draw
from benchmarks.experiment import Experiment
from benchmarks.problems import Noise

LAW = Problem("law", "3*a/(0.6 + b)", {"a": (1, 5), "b": (0.1, 20)}, "decades")
PLAIN = CONDITIONS["plain"].split(LAW, 0)
SPREAD = LAW.truth(PLAIN.X_train).std()


@pytest.mark.parametrize(("name", "rows", "noise"), [("plain", 300, 0.002), ("few", 40, 0.005)])
def test_noise_is_a_share_of_the_standard_deviation(name, rows, noise):
    X, y, X_test, y_test = CONDITIONS[name].split(LAW, 0)
    assert len(y) == rows and np.array_equal(y_test, LAW.truth(X_test))
    assert np.std(y - LAW.truth(X)) == pytest.approx(noise * y.std(), rel=0.25)


@pytest.mark.parametrize(("name", "rows", "noise"), [("relative", 300, 0.02), ("srsd-noise", 2_000, 0.01)])
def test_relative_noise_is_a_share_of_each_value(name, rows, noise):
    X, y, _, _ = CONDITIONS[name].split(LAW, 0)
    assert len(y) == rows and np.std(y / LAW.truth(X)) == pytest.approx(noise, rel=0.1)


def test_outliers_are_the_plain_rows_with_six_moved():
    X, y, _, _ = CONDITIONS["outliers"].split(LAW, 0)
    shifts = np.abs(y - PLAIN.y_train)[y != PLAIN.y_train] / SPREAD
    assert np.array_equal(X, PLAIN.X_train)
    assert len(shifts) == 6 and 1 <= shifts.min() < shifts.max() <= 4


def test_wide_is_the_plain_rows_with_columns_that_the_judge_knows():
    X, y, X_test, _ = CONDITIONS["wide"].split(LAW, 0)
    assert X.shape[1] == X_test.shape[1] == 22
    assert np.array_equal(X[:, :2], PLAIN.X_train) and np.array_equal(y, PLAIN.y_train)
    assert np.abs(np.corrcoef(X.T, y)[-1, 2:-1]).max() < 0.25
    posed = CONDITIONS["wide"].posed(LAW)
    assert judge("3*x0/(0.6 + x1)", posed, "minimal") == "yes"
    assert judge("3*x0/(0.6 + x1) + 0.001*x21", posed, "minimal") == "no"


def test_rounded_keeps_four_digits():
    X, y, _, _ = CONDITIONS["rounded"].split(LAW, 0)
    assert len(y) == 60 and list(y) == [float(f"{value:.3e}") for value in LAW.truth(X)]


def test_scarce_rows_number_ten_to_fifty():
    counts = {len(CONDITIONS["scarce"].split(LAW, seed).y_train) for seed in range(30)}
    assert len(counts) > 10 and counts <= set(range(10, 51))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"conditions": ["wet"]}, "Unknown condition 'wet'"),
        ({"noise": [0.1]}, "has its own noise"),
        ({"problems": ["strogatz"]}, "has fixed rows"),
        ({"max_runs": 0}, "max_runs must be at least 1"),
    ],
)
def test_a_misused_condition_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        replace(Experiment(methods=["ridge"], problems=[LAW], conditions=["few"]), **settings).runs()


def test_the_command_reports_each_condition_and_resumes(tmp_path, capsys):
    command = f"measured-conditions --methods ridge --problems jin-1 --seeds 1 --jobs 1 --results {tmp_path}"
    main([*command.split(), "--conditions", "few"])
    main([*command.split(), "--conditions", "few", "wide"])
    report = capsys.readouterr().out
    assert "| ridge | few | 1 |" in report and "| ridge | wide | 1 |" in report
    assert len((tmp_path / "measured-conditions" / "runs.jsonl").read_text().splitlines()) == 2


def test_srsd_draws_whole_signed_and_log_uniform_inputs():
    (problem,) = select_problems(["srsd-iii.15.27"])
    signed, whole, small = problem.split(0).X_train.T
    assert set(whole) == set(range(1, 100)) == set(np.abs(signed))
    assert np.mean(signed < 0) == pytest.approx(0.5, abs=0.05) and problem.box[0] == (-99, 99)
    assert np.median(small) == pytest.approx(1e-9, rel=0.2)


def test_rows_without_a_value_are_drawn_again():
    X, y, _, _ = Problem("root", "sqrt(x)", {"x": (-3, 1)}, train_rows=50).split(0)
    assert len(y) == 50 and X.min() >= 0
    with pytest.raises(ValueError, match="undefined on nearly all"):
        Problem("root", "sqrt(x)", {"x": (-3, -1)}).split(0)


def test_a_bad_draw_is_refused():
    with pytest.raises(ValueError, match="the kind is one of"):
        Draw("normal")


def test_each_srsd_formula_passes_the_numeric_rule():
    assert {judge(problem.formula, problem, "numeric") for problem in SUITES["srsd"]} == {"yes"}


@pytest.mark.parametrize(
    ("formula", "noise", "verdict"),
    [
        ("3.0000001*x0/(0.6 + x1)", Noise(), "yes"),
        ("3.00001*x0/(0.6 + x1)", Noise(), "no"),
        ("3.01*x0/(0.6 + x1)", Noise(proportional=0.01), "yes"),
        ("3.02*x0/(0.6 + x1)", Noise(proportional=0.01), "no"),
        ("3*x0/(0.6 + x1) + 0.04", Noise(constant=0.1), "yes"),
        ("3*x0/(0.6 + x1)" + " + 0" * 6, Noise(), "yes"),
        ("3*x0/(0.6 + x1)" + " + 0" * 7, Noise(), "no"),
        ("3*x0/(0.6 + x1) + 0*log(x0 - 2)", Noise(), "no"),
    ],
)
def test_the_numeric_rule(formula, noise, verdict):
    assert judge(formula, LAW, "numeric", noise=noise) == verdict

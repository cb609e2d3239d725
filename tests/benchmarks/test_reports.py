import math
import re

import pytest
from scipy.stats import wilcoxon

from benchmarks.records import Record
from benchmarks.reports import rate_table, standard_report, summary_table, wilcoxon_table
from benchmarks.reports.statistics import compare_paired


def record(method="a", seed=0, problem="p", noise=0.0, **outcome):
    return Record(key="", method=method, suite="s", problem=problem, seed=seed, noise=noise, **outcome)


def errors(method, values):
    return [record(method, seed, test_mse=value) for seed, value in enumerate(values)]


def test_undecided_and_failed_runs_count_against_the_rate():
    records = [record(verdict="yes")] * 8 + [record(verdict="undecided"), record(error="boom")]
    assert rate_table(records).splitlines() == ["| problem | a |", "| --- | --- |", "| p | 80.0 (49-94) |"]


def test_a_rate_may_count_any_kind_of_success():
    records = [record(extras={"innate": True}), record(problem="q")]
    assert "| s | 50.0 (9-91) |" in rate_table(records, lambda run: run["innate"], by="suite")


def test_noise_levels_get_rows_of_their_own_and_gaps_are_marked():
    records = [record(size=3), record(size=6), record("b"), record(noise=0.1, size=9)]
    rows = summary_table(records, "size").splitlines()[2:]
    assert rows == ["| p, noise 0 | 4.5 | - |", "| p, noise 0.1 | 9 | - |"]


def test_the_wilcoxon_test_pairs_runs_by_seed():
    ours, theirs = [1, 2, 3, 4, 5, 6, 7, 8], [1.5, 1.9, 5, 7, 9, 11, 13, 15]
    records = errors("a", ours) + errors("b", [*theirs, 99])[::-1]
    assert f"| {wilcoxon(ours, theirs).pvalue:.2g} | a |" in wilcoxon_table(records, "a", "b")
    assert wilcoxon_table(records, "a", "b", higher_is_better=True).endswith("| b |")


def test_equal_results_tie_even_when_infinite():
    same = errors("a", [0, math.inf])
    assert compare_paired(same, same, "test_mse").p_value == 1


@pytest.mark.filterwarnings("error")
def test_the_standard_report_draws_exact_failed_and_formula_free_runs(tmp_path):
    pytest.importorskip("matplotlib")
    records = [
        record(verdict="yes", test_mse=0.0, test_r2=1.0, size=3),
        record(seed=1, error="Traceback\nValueError: boom"),
        record("b", test_mse=0.5, test_r2=0.2),
    ]
    report = standard_report(records, tmp_path)
    assert "| p | 50.0 (9-91) |\n" in report and "ValueError: boom" in report
    images = re.findall(r"\((\S+\.png)\)", report)
    assert len(images) == 3 and sorted(images) == sorted(path.name for path in tmp_path.iterdir())

"""Reports on finding formulas: how often, how short and how soon, and how safely on real data."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.formulas import Formula, column_names
from benchmarks.records import Record
from benchmarks.reports.plots import new_figure, save_figure
from benchmarks.reports.statistics import group_by, rate_with_interval, values_of
from benchmarks.reports.tables import MISSING, markdown_table, rate_table, summary_table


def recovery_report(records: Sequence[Record], folder: Path) -> str:
    sections = {
        "Over all problems": _recovery_table(records),
        "Recovered, % (95% interval), by suite": rate_table(records, by="suite"),
        "Recovered, % (95% interval), by problem": rate_table(records),
    }
    if find_spec("matplotlib"):
        sections["Recovered against time"] = "\n".join(
            time_plot(runs, folder / f"rate-and-time-noise-{noise:g}.png")
            for noise, runs in group_by(records, "noise").items()
        )
    return _join(sections)


def real_data_report(records: Sequence[Record], folder: Path) -> str:
    sections = {"Over all sets": _accuracy_table(records)}
    # A method with fewer splits than the others can be compared with them only on those.
    shared = set.intersection(*({run.seed for run in runs} for runs in group_by(records, "method").values()))
    paired = [record for record in records if record.seed in shared]
    if 0 < len(paired) < len(records):
        sections["On the splits that every method ran"] = _accuracy_table(paired)
    sections["Median test R2"] = summary_table(records, "test_r2")
    sections["Median size"] = summary_table(records, "size")
    return _join(sections)


def time_plot(records: Sequence[Record], path: Path) -> str:
    """The share of each method's runs that had ended with the true formula by each time."""
    figure = new_figure(7, 4)
    axes = figure.subplots()
    times = values_of(records, "seconds") or [1.0]
    for method, runs in group_by(records, "method").items():
        seconds = sorted(values_of((run for run in runs if run.recovered), "seconds"))
        counts = np.array([*range(len(seconds) + 1), len(seconds)])
        axes.step(
            [min(times) / 2, *seconds, max(times)], 100 * counts / len(runs), where="post", label=method
        )
    axes.set(xscale="log", xlabel="Seconds", ylabel="Recovered (%)", ylim=(0, 102))
    figure.legend(loc="outside right upper")
    return save_figure(figure, path)


def size_ratio(record: Record) -> float:
    """The formula's size over the truth's, both counted from their text."""
    problem = record.settings["problem"]
    variables = list(problem["ranges"])
    found = Formula(str(record.formula), column_names(len(variables)))
    return found.size / Formula(problem["formula"], variables).size


def _recovery_table(records: Sequence[Record]) -> str:
    rows = []
    for method, own in group_by(records, "method").items():
        for noise, runs in group_by(own, "noise").items():
            found = [run for run in runs if run.recovered]
            medians = _median([size_ratio(run) for run in found]), _median(values_of(found, "seconds"))
            rows.append([method, f"{noise:g}", len(runs), rate_with_interval(runs), *medians])
    header = ["method", "noise", "runs", "recovered, %", "median size ratio", "median seconds to recover"]
    return markdown_table(header, rows)


def _accuracy_table(records: Sequence[Record]) -> str:
    ridge = {(run.problem, run.seed): run.test_r2 for run in records if run.method == "ridge"}
    rows = []
    for method, runs in group_by(records, "method").items():
        r2 = values_of(runs, "test_r2")
        gaps = [
            ridge[run.problem, run.seed] - run.test_r2 for run in runs if (run.problem, run.seed) in ridge
        ]
        failed = sum(run.error is not None for run in runs)
        non_finite = sum(run.error is None and not np.isfinite(run.test_mse) for run in runs)
        worst_gap = f"{max(0, *gaps):.3g}" if gaps else MISSING
        size = _median(values_of(runs, "size"))
        rows.append(
            [method, len(runs), f"{np.mean(r2):.4g}", _median(r2), size, non_finite, failed, worst_gap]
        )
    header = ["method", "runs", "mean test R2", "median test R2", "median size"]
    return markdown_table(
        [*header, "runs with non-finite predictions", "failed", "worst gap below ridge"], rows
    )


def _median(values: Sequence[float]) -> str:
    return f"{np.median(values):.4g}" if values else MISSING


def _join(sections: dict[str, str]) -> str:
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items())

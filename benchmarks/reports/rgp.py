"""Reports laid out as the RGP paper's tables and figures."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.records import Record
from benchmarks.reports.markdown import markdown_sections, markdown_table
from benchmarks.reports.plots import new_figure, save_figure
from benchmarks.reports.standard import standard_report
from benchmarks.reports.statistics import group_by, rate_with_interval
from benchmarks.reports.tables import rate_table

CHARGED_BUDGET = 2_000_000


def charged_recovery_report(records: Sequence[Record], folder: Path) -> str:
    table = rate_table(records, _recovered_when_charged, by="suite")
    charged = markdown_sections({"Recovery with repeats charged to the budget": table})
    return f"{standard_report(records, folder)}\n\n{charged}"


def initialisation_report(records: Sequence[Record], folder: Path) -> str:
    groups = group_by(records, "method")
    rates = [rate_with_interval(group) for group in groups.values()]
    seconds = [fmean(record.seconds or 0 for record in group) for group in groups.values()]
    figure = new_figure(5, 3.2)
    axes = figure.subplots()
    axes.plot(list(groups), [rate.estimate for rate in rates], "o-", color="C0")
    axes.set_xlabel("B_init")
    axes.set_ylabel("Recovered, %", color="C0")
    clock = axes.twinx()
    clock.plot(list(groups), seconds, "s--", color="C1")
    clock.set_ylabel("Mean seconds a run", color="C1")
    rows = [(name, rate, f"{mean:.2f}") for name, rate, mean in zip(groups, rates, seconds, strict=True)]
    table = markdown_table(["B_init", "Recovered, %", "Mean seconds"], rows)
    return f"{table}\n\n{save_figure(figure, folder / 'initialisation.png')}"


def _recovered_when_charged(record: Record) -> bool:
    # A run that is charged for its repeats is the same run, cut short.
    return record.recovered and record.extras["candidates"] <= CHARGED_BUDGET

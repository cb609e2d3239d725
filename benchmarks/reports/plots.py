"""Plots of records. Each writes an image, and returns the Markdown that shows it from the same folder."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.records import Record
from benchmarks.reports.statistics import Success, group_by, rate_with_interval, recovered, values_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS_ACROSS = 4
# Exact fits and failed runs have no place on a log scale, so they are drawn at these limits.
BOX_LIMITS = (1e-32, 1e32)


def rate_plot(
    records: Sequence[Record],
    path: Path,
    success: Success = recovered,
    by: str = "suite",
    label: str = "Recovered (%)",
) -> str:
    """A bar with its 95% interval for each method, at each value of the field `by`."""
    groups, methods = list(group_by(records, by)), group_by(records, "method")
    figure = new_figure(max(6, 2 + 0.3 * len(groups) * (len(methods) + 1)), 4)
    axes = figure.subplots()
    width = 0.8 / len(methods)
    for index, (method, runs) in enumerate(methods.items()):
        by_group = group_by(runs, by)
        rate, low, high = np.transpose([rate_with_interval(group, success) for group in by_group.values()])
        places = [groups.index(group) - 0.4 + (index + 0.5) * width for group in by_group]
        axes.bar(places, rate, width, yerr=np.abs([rate - low, high - rate]), capsize=2, label=method)
    axes.set_xticks(range(len(groups)), map(str, groups), rotation=30, ha="right")
    axes.set(xlabel=by, ylabel=label, ylim=(0, 102))
    figure.legend(loc="outside upper center", ncols=min(3, len(methods)))
    return save_figure(figure, path)


def box_plot(records: Sequence[Record], path: Path, field: str = "test_mse", label: str = "Test MSE") -> str:
    """A panel for each problem, with a box for each method, on a log scale."""
    problems = group_by(records, "problem")
    across = min(len(problems), PANELS_ACROSS)
    down = math.ceil(len(problems) / across)
    figure = new_figure(0.5 + 3 * across, 2.8 * down)
    for panel, (problem, runs) in enumerate(problems.items(), start=1):
        methods = group_by(runs, "method")
        axes = figure.add_subplot(down, across, panel, title=problem, yscale="log")
        axes.boxplot([np.clip(values_of(group, field), *BOX_LIMITS) for group in methods.values()])
        labels = [textwrap.fill(method, 16) for method in methods]
        axes.set_xticks(range(1, len(methods) + 1), labels, rotation=45, ha="right", size="small")
    figure.supylabel(label)
    return save_figure(figure, path)


def size_plot(records: Sequence[Record], path: Path) -> str:
    """Median test R2 against median size. A method without formulas has no size, and is a line."""
    figure = new_figure(6.5, 4)
    axes = figure.subplots()
    methods = group_by(records, "method")
    for index, (method, runs) in enumerate(methods.items()):
        r2, sizes = float(np.median(values_of(runs, "test_r2"))), values_of(runs, "size")
        if sizes:
            axes.plot(np.median(sizes), r2, "o", color=f"C{index}", label=method)
        else:
            axes.axhline(r2, linestyle="--", color=f"C{index}", label=method)
    axes.margins(0.1)
    axes.set(xlabel="Median size (nodes)", ylabel="Median test $R^2$", xlim=(0, None))
    figure.legend(loc="outside upper center", ncols=min(3, len(methods)))
    return save_figure(figure, path)


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure  # an optional extra

    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> str:
    figure.savefig(path, dpi=110)
    return f"![{path.stem}]({path.name})"

"""The experiments of the RGP paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import rgp
from benchmarks.experiment import Experiment
from benchmarks.methods import Method
from benchmarks.problems import Split
from benchmarks.records import Record
from benchmarks.reports import group_by, markdown_table, rate_table, rate_with_interval, standard_report
from benchmarks.reports.plots import new_figure, save_figure
from benchmarks.reports.statistics import recovered
from benchmarks.suites import select_problems
from gpcore import parse

_CHARGED_BUDGET = 2_000_000
_TRACKED_STAGES, _STAGE_LENGTH = 60, 31


def ablation(model: str, **parameters: Any) -> rgp.RGPRegressor:
    return rgp.RGPRegressor.paper(pool=rgp.ABLATIONS[model], **parameters)


def with_constants(**parameters: Any) -> rgp.RGPRegressor:
    """The published algorithm as section 5.4 needs it: with fitted constants, on SRBench's budget."""
    settings = {
        "constants": (-2.0, 2.0),
        "constant_steps": 3,
        "max_evaluations": 1_000_000,
        "dtype": "float32",
    }
    return rgp.RGPRegressor.paper(**settings | parameters)


def tracked(model: str, **parameters: Any) -> rgp.RGPRegressor:
    """One long run of plain GP, or as many generations of RGP."""
    stages = 1 if model == "pure-gp" else _TRACKED_STAGES
    return ablation(
        model, stages=stages, generations=_TRACKED_STAGES * _STAGE_LENGTH // stages - 1, **parameters
    )


def _work(model: rgp.RGPRegressor, split: Split) -> dict[str, int]:
    return {
        "candidates": model.n_candidates_,
        "stages": len(model.history_),
        "restarts": model.history_[-1].restarts,
    }


def _model(name: str) -> Method:
    return Method(name, f"{__name__}:ablation", {"model": name}, _work)


def _recovered_when_charged(record: Record) -> bool:
    # A run that is charged for its repeats is the same run, cut short.
    return recovered(record) and record.extras["candidates"] <= _CHARGED_BUDGET


def _recovery_report(records: Sequence[Record], folder: Path) -> str:
    charged = rate_table(records, _recovered_when_charged, by="suite")
    return (
        f"{standard_report(records, folder)}\n\n## Recovery with repeats charged to the budget\n\n{charged}"
    )


def _initialisation_report(records: Sequence[Record], folder: Path) -> str:
    groups = group_by(records, "method")
    rates = [rate_with_interval(group) for group in groups.values()]
    seconds = [fmean(record.seconds or 0 for record in group) for group in groups.values()]
    figure = new_figure(5, 3.2)
    axes = figure.subplots()
    shares = [100 * fmean(map(recovered, group)) for group in groups.values()]
    axes.plot(list(groups), shares, "o-", color="C0")
    axes.set_xlabel("B_init")
    axes.set_ylabel("Recovered, %", color="C0")
    clock = axes.twinx()
    clock.plot(list(groups), seconds, "s--", color="C1")
    clock.set_ylabel("Mean seconds a run", color="C1")
    rows = [(name, rate, f"{mean:.2f}") for name, rate, mean in zip(groups, rates, seconds, strict=True)]
    table = markdown_table(["B_init", "Recovered, %", "Mean seconds"], rows)
    return f"{table}\n\n{save_figure(figure, folder / 'initialisation.png')}"


def _subexpression_report(records: Sequence[Record], folder: Path) -> str:
    """Repeat the first seed of each problem under a tracker, since a record holds no populations."""
    problems, methods = select_problems(list(group_by(records, "problem"))), list(group_by(records, "method"))
    figure = new_figure(5.6 * len(methods), 2.7 * len(problems))
    for problem, row in zip(
        problems, figure.subplots(len(problems), len(methods), squeeze=False), strict=True
    ):
        split = problem.split(seed=0)
        for method, axes in zip(methods, row, strict=True):
            tracker = rgp.SubexpressionTracker(parse(str(problem.formula), list(problem.ranges)))
            tracked(method, callbacks=[tracker], random_state=0).fit(split.X_train, split.y_train)
            tracker.plot(axes, window=_STAGE_LENGTH).set_title(f"{problem.name}: {method}")
    return f"{rate_table(records)}\n\n{save_figure(figure, folder / 'subexpressions.png')}"


_SRBENCH = Experiment(
    methods=[Method("rgp-paper", f"{__name__}:with_constants")], problems=[], max_rows=1000, rule="srbench"
)

EXPERIMENTS = {
    "rgp-recovery": Experiment(
        description="RGP's Table 1: recovery under the standard protocol, beside plain GP with restarts",
        methods=[_model("full"), _model("pure-gp")],
        problems=["nguyen-star", "r-star", "livermore"],
        seeds=20,
        report=_recovery_report,
    ),
    "rgp-ablation": Experiment(
        description="RGP's Table 2: the five models on Livermore",
        methods=[*map(_model, rgp.ABLATIONS)],
        problems=["livermore"],
        seeds=10,
        report=_recovery_report,
    ),
    "rgp-initialisation": Experiment(
        description="RGP's Figure 4: recovery and time on Nguyen against the initialisation budget B_init",
        methods=[
            _model("full").variant(str(count), initial_candidates=count) for count in (500, 2000, 8000, 32000)
        ],
        problems=["nguyen-star"],
        seeds=10,
        report=_initialisation_report,
    ),
    "rgp-subexpressions": Experiment(
        description="RGP's Figure 1: how often the parts of the target appear, in plain GP and in RGP",
        methods=[Method(name, f"{__name__}:tracked", {"model": name}) for name in ("pure-gp", "full")],
        problems=["nguyen-5", "nguyen-7"],
        report=_subexpression_report,
    ),
    "rgp-feynman": replace(
        _SRBENCH,
        description="RGP's section 5.4: Feynman at four noise levels",
        problems=["feynman"],
        noise=(0, 0.001, 0.01, 0.1),
    ),
    "rgp-black-box": replace(
        _SRBENCH,
        description="RGP's section 5.4: R2 against size on the black-box sets",
        methods=[
            Method("rgp-paper", f"{__name__}:with_constants", {"max_evaluations": 500_000}),
            "ridge",
            "hist-boosting",
        ],
        problems=["black-box"],
    ),
}

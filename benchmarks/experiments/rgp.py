"""The experiments of the RGP paper.

The import paths of `ablation`, `with_constants` and `tracked` are in run keys: moving one loses its records.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import rgp
from benchmarks.experiment import Experiment
from benchmarks.methods import METHODS, Method
from benchmarks.peers.matching import gplearn_space, operon_space
from benchmarks.problems import Split
from benchmarks.records import Record
from benchmarks.reports import group_by, rate_table
from benchmarks.reports.plots import new_figure, save_figure
from benchmarks.reports.rgp import CHARGED_BUDGET, charged_recovery_report, initialisation_report
from benchmarks.suites import select_problems
from gpcore import parse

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
    generations = _TRACKED_STAGES * _STAGE_LENGTH // stages - 1
    return ablation(model, stages=stages, generations=generations, **parameters)


def _search_counts(model: rgp.RGPRegressor, split: Split) -> dict[str, int]:
    return {
        "candidates": model.n_candidates_,
        "stages": len(model.history_),
        "restarts": model.history_[-1].restarts,
    }


def _ablation_method(name: str) -> Method:
    return Method(name, f"{__name__}:ablation", {"model": name}, _search_counts)


def _subexpression_report(records: Sequence[Record], folder: Path) -> str:
    """Repeat the first seed of each problem under a tracker, since a record holds no populations."""
    problems = select_problems(group_by(records, "problem"))
    methods = list(group_by(records, "method"))
    figure = new_figure(5.6 * len(methods), 2.7 * len(problems))
    panels = figure.subplots(len(problems), len(methods), squeeze=False)
    for problem, row in zip(problems, panels, strict=True):
        split = problem.split(seed=0)
        for method, axes in zip(methods, row, strict=True):
            tracker = rgp.SubexpressionTracker(parse(str(problem.formula), list(problem.ranges)))
            tracked(method, callbacks=[tracker], random_state=0).fit(split.X_train, split.y_train)
            tracker.plot(axes, window=_STAGE_LENGTH).set_title(f"{problem.name}: {method}")
    return f"{rate_table(records)}\n\n{save_figure(figure, folder / 'subexpressions.png')}"


_FULL = _ablation_method("full")
_FRUGAL = Method("frugal", "rgp:RGPRegressor.frugal", {"max_candidates": CHARGED_BUDGET}, _search_counts)
_INITIAL_BUDGETS = (500, 2000, 8000, 32000)
_WITH_CONSTANTS = Method("rgp-paper", f"{__name__}:with_constants")
_SRBENCH = Experiment(methods=[_WITH_CONSTANTS], problems=[], max_rows=1000, rule="srbench")
_BLACK_BOX_BUDGET = 500_000  # SRBench's, in evaluations
_BLACK_BOX_RIVALS = [
    METHODS["operon"].variant(
        "operon", **operon_space(with_constants()), max_evaluations=_BLACK_BOX_BUDGET, max_time=None
    ),
    # A tenth of the budget already takes it many times as long as the others.
    METHODS["gplearn"].variant(
        "gplearn", **gplearn_space(with_constants()), population_size=1000, generations=50
    ),
]

EXPERIMENTS = {
    "rgp-recovery": Experiment(
        description="RGP's Table 1: recovery under the standard protocol, beside plain GP with restarts",
        methods=[_FULL, _ablation_method("pure-gp")],
        problems=["nguyen-star", "r-star", "livermore"],
        seeds=20,
        report=charged_recovery_report,
    ),
    "rgp-frugal": Experiment(
        description="The standard protocol with repeats charged, under the settings that make fewer of them",
        methods=[_FRUGAL],
        problems=["nguyen-star", "livermore"],
        seeds=30,
    ),
    "rgp-ablation": Experiment(
        description="RGP's Table 2: the five models on Livermore",
        methods=[*map(_ablation_method, rgp.ABLATIONS)],
        problems=["livermore"],
        seeds=10,
        report=charged_recovery_report,
    ),
    "rgp-initialisation": Experiment(
        description="RGP's Figure 4: recovery and time on Nguyen against the initialisation budget B_init",
        methods=[_FULL.variant(str(count), initial_candidates=count) for count in _INITIAL_BUDGETS],
        problems=["nguyen-star"],
        seeds=10,
        report=initialisation_report,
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
        description="RGP's section 5.4: R2 against size on the black-box sets, beside Operon and gplearn",
        methods=[
            _WITH_CONSTANTS.variant("rgp-paper", max_evaluations=_BLACK_BOX_BUDGET),
            *_BLACK_BOX_RIVALS,
            "ridge",
            "hist-boosting",
        ],
        problems=["black-box"],
        seeds=3,
    ),
}

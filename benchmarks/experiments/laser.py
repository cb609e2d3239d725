"""The LaSER paper's Tables 2-9 and Figures 3 and 4, and LaSER's own defaults."""

from dataclasses import replace
from typing import Any

from benchmarks.experiment import Experiment
from benchmarks.methods import METHODS
from benchmarks.problems import Split
from benchmarks.reports.laser import nguyen_report, r2_report, vladislavleva_report
from laser import FEATURE_OPERATORS

LEARNERS = ("boosting", "linear", "mlp", "forest", "ridge", "tree")


def _innateness(model: Any, split: Split) -> dict[str, bool]:
    return {"innate": model.baldwin_.first_innate(split.X_test, split.y_test) is not None}


_PAPER = METHODS["laser-paper"]
_STANDARD_GP = _PAPER.variant("standard-gp", learner=None)
_WITH_LEARNER = {learner: _PAPER.variant(learner, learner=learner) for learner in LEARNERS}
_BALDWIN = replace(_PAPER.variant("linear", learner="linear", baldwin=True), extras=_innateness)
_TEAM = METHODS["laser"].variant(
    "laser-team", learner="ridge", n_programs=16, passthrough=True, operators=FEATURE_OPERATORS, max_time=9
)

EXPERIMENTS = {
    "laser-nguyen": Experiment(
        description="LaSER's Tables 2-6 and 9, and Figure 3",
        methods=[_STANDARD_GP, *(_WITH_LEARNER | {"linear": _BALDWIN}).values()],
        problems=["laser-nguyen"],
        seeds=30,
        rule=None,
        report=nguyen_report,
    ),
    "laser-vladislavleva": Experiment(
        description="LaSER's Tables 7 and 8, and Figure 4",
        methods=list(_WITH_LEARNER.values()),
        problems=["vladislavleva"],
        seeds=30,
        rule=None,
        report=vladislavleva_report,
    ),
    "laser-held-out": Experiment(
        description="The tree learner, scored on held-out rows and as in the paper",
        methods=[
            METHODS["laser"].variant("default", learner="tree"),
            _PAPER.variant("paper-held-out", learner="tree", folds=None),
            _PAPER.variant("paper", learner="tree"),
        ],
        problems=["vladislavleva"],
        seeds=10,
        rule=None,
        report=r2_report,
    ),
    "laser-black-box": Experiment(
        description="A team of programs in a ridge regression, beside boosting on the raw columns",
        methods=[_TEAM, "hist-boosting"],
        problems=["black-box", "pmlb:airfoil", "pmlb:concrete", "pmlb:nikuradse_1"],
        seeds=3,
        rule=None,
        report=r2_report,
    ),
}

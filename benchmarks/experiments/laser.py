"""The LaSER paper's tables and figures, the studies that its section 5 proposes, and our defaults."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.assessments.bias_variance import assess_predictions
from benchmarks.experiment import Experiment
from benchmarks.methods import METHODS
from benchmarks.problems import Split
from benchmarks.reports.laser import INNATE_TOLERANCES, nguyen_report, r2_report, vladislavleva_report
from benchmarks.reports.laser_studies import bias_variance_report, choice_report, inheritance_report
from laser import FEATURE_OPERATORS

LEARNERS = ("boosting", "linear", "mlp", "forest", "ridge", "tree")


def _innateness(model: Any, split: Split) -> dict[str, Any]:
    history, last = model.baldwin_, model.baldwin_.populations[-1]
    innate = {
        field: history.first_innate(split.X_test, split.y_test, tolerance) is not None
        for field, tolerance in INNATE_TOLERANCES.items()
    }
    raw_error = np.quantile(last.raw_losses, 0.5, method="lower") / history.variance
    return innate | {"innate_share": history.innate_shares()[-1], "raw_error": raw_error}


_PAPER = METHODS["laser-paper"]
_STANDARD_GP = _PAPER.variant("standard-gp", learner=None)
_WITH_LEARNER = {learner: _PAPER.variant(learner, learner=learner) for learner in LEARNERS}
_BALDWIN = replace(_PAPER.variant("linear", learner="linear", baldwin=True), extras=_innateness)
_HELD_OUT = {name: _PAPER.variant(f"{name}-held-out", learner=name, folds=2) for name in ("linear", "tree")}
_CHOICE = _PAPER.variant("choice", learner=["linear", "tree", "mlp"])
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
    "laser-choice": Experiment(
        description="A choice of learners for each program, beside each single learner",
        methods=[_CHOICE, *_WITH_LEARNER.values(), *_HELD_OUT.values()],
        problems=["vladislavleva"],
        seeds=30,
        rule=None,
        report=choice_report,
    ),
    "laser-inheritance": Experiment(
        description="Constants that are fitted for one lifetime, beside constants that are passed on",
        methods=[
            _BALDWIN.variant(kind, constant_steps=2, inheritance=kind)
            for kind in ("baldwinian", "lamarckian")
        ],
        problems=["constant"],
        seeds=10,
        rule=None,
        report=inheritance_report,
    ),
    "laser-bias-variance": Experiment(
        description="Each learner's test error, split into bias and variance over noisy training sets",
        methods=[_STANDARD_GP, *_WITH_LEARNER.values(), _HELD_OUT["tree"]],
        problems=[f"laser-nguyen-{number}" for number in (6, 9, 12)],
        seeds=20,
        noise=[0.1],
        max_rows=100,
        rule=None,
        assess=assess_predictions,
        report=bias_variance_report,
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

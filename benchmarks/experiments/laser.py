"""The LaSER paper's Tables 2-9 and Figures 3 and 4, and LaSER's own defaults."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiment import Experiment
from benchmarks.methods import METHODS, Method
from benchmarks.problems import Split
from benchmarks.records import Record
from benchmarks.reports import box_plot, group_by, markdown_table, rate_table, summary_table, wilcoxon_table
from laser import FEATURE_OPERATORS

LEARNERS = ("boosting", "linear", "mlp", "forest", "ridge", "tree")
SUCCESS_R2 = 0.99


def _innateness(model: Any, split: Split) -> dict[str, bool]:
    return {"innate": model.baldwin_.first_innate(split.X_test, split.y_test) is not None}


_PAPER = METHODS["laser-paper"]
_STANDARD_GP = _PAPER.variant("standard-gp", learner=None)
_WITH_LEARNERS = [_PAPER.variant(learner, learner=learner) for learner in LEARNERS]
_TRACKED = Method("linear", _PAPER.path, {"learner": "linear", "baldwin": True}, extras=_innateness)
_TEAM = METHODS["laser"].variant(
    "laser-team", learner="ridge", n_programs=16, passthrough=True, operators=FEATURE_OPERATORS, max_time=9
)


def _sections(sections: dict[str, str]) -> str:
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items())


def _figure(records: Sequence[Record], path: Path) -> str:
    return box_plot(records, path) if find_spec("matplotlib") else "Install matplotlib to draw it."


def _succeeded(record: Record) -> bool:
    return record.test_r2 >= SUCCESS_R2


def _nguyen_report(records: Sequence[Record], folder: Path) -> str:
    pair = _STANDARD_GP.name, _TRACKED.name
    paired = [record for record in records if record.method in pair]
    tracked = group_by([record for record in records if record["innate"] is not None], "problem")
    innate = [(name, f"{sum(run['innate'] for run in runs)}/{len(runs)}") for name, runs in tracked.items()]
    return _sections(
        {
            "Table 2: median test MSE": wilcoxon_table(paired, *pair, "test_mse"),
            "Table 3: median test R2": wilcoxon_table(paired, *pair, "test_r2", higher_is_better=True),
            f"Table 4: runs with test R2 >= {SUCCESS_R2}, %": rate_table(paired, _succeeded),
            "Table 4, over the suite": rate_table(paired, _succeeded, by="suite"),
            "Table 5: mean test MSE": summary_table(records, "test_mse", np.mean),
            "Table 6: mean test R2": summary_table(records, "test_r2", np.mean),
            "Table 9: runs that reached perfect innateness": markdown_table(["problem", "linear"], innate),
            "Figure 3": _figure(records, folder / "laser-nguyen.png"),
        }
    )


def _vladislavleva_report(records: Sequence[Record], folder: Path) -> str:
    return _sections(
        {
            "Table 7: mean test MSE": summary_table(records, "test_mse", np.mean),
            "Table 8: mean test R2": summary_table(records, "test_r2", np.mean),
            "Median test R2": summary_table(records, "test_r2"),
            "Figure 4": _figure(records, folder / "laser-vladislavleva.png"),
        }
    )


def _r2_report(records: Sequence[Record], folder: Path) -> str:
    pooled = [replace(record, suite="all") for record in records]
    return _sections(
        {
            "Median test R2": summary_table(records, "test_r2"),
            "Mean test R2": summary_table(records, "test_r2", np.mean),
            "Mean test R2, over all problems": summary_table(pooled, "test_r2", np.mean, by="suite"),
            "Median test R2, over all problems": summary_table(pooled, "test_r2", by="suite"),
            "Most seconds to fit": summary_table(pooled, "seconds", np.max, by="suite"),
        }
    )


EXPERIMENTS = {
    "laser-nguyen": Experiment(
        description="LaSER's Tables 2-6 and 9, and Figure 3",
        methods=[_STANDARD_GP, *(_TRACKED if m.name == _TRACKED.name else m for m in _WITH_LEARNERS)],
        problems=["laser-nguyen"],
        seeds=30,
        rule=None,
        report=_nguyen_report,
    ),
    "laser-vladislavleva": Experiment(
        description="LaSER's Tables 7 and 8, and Figure 4",
        methods=_WITH_LEARNERS,
        problems=["vladislavleva"],
        seeds=30,
        rule=None,
        report=_vladislavleva_report,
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
        report=_r2_report,
    ),
    "laser-black-box": Experiment(
        description="A team of programs in a ridge regression, beside boosting on the raw columns",
        methods=[_TEAM, "hist-boosting"],
        problems=["black-box", "pmlb:airfoil", "pmlb:concrete", "pmlb:nikuradse_1"],
        seeds=3,
        rule=None,
        report=_r2_report,
    ),
}

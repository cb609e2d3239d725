"""An observer that keeps one record for each generation."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpcore.programs.running.evaluation import evaluate
from gpcore.search.cache import hashes
from gpcore.search.run import Run, spaced_rows

_PROBED_ROWS = 32  # programs that agree on so many seldom differ elsewhere
_TELLING_BITS = 30  # of an output, about nine digits; one formula, written in two ways, differs in the rest


class BriefRecord(NamedTuple):
    generation: int
    evaluations: int
    best_loss: float  # so far, as the search measures it
    mean_size: float


class GenerationRecord(NamedTuple):
    generation: int
    evaluations: int
    best_loss: float
    mean_size: float
    stage: int
    lowest_loss: float  # in this population, as its stage measures it
    structural_diversity: float  # the distinct programs, as a share of the population
    semantic_diversity: float  # likewise the distinct outputs


class History(list[Any]):
    """A list of records; `pandas.DataFrame(history)` makes it a table. The counts run on through all stages.

    A `brief` one, such as an estimator's `history_`, has only the four fields that cost no time.
    """

    def __init__(self, records: Iterable[Any] = (), *, brief: bool = False) -> None:
        super().__init__(records)
        self.brief = brief

    def __call__(self, run: Run) -> None:
        context, count = run.context, len(run.population)
        best_loss = min(context.best_loss, run.front.best_loss if context.inputs is None else np.inf)
        evaluations = context.earlier.evaluations + run.work.evaluations
        record = BriefRecord(run.generation, evaluations, best_loss, run.population.n_nodes / count)
        if self.brief:
            self.append(record)
            return
        diversities = len(np.unique(hashes(run.population))) / count, _n_distinct_outputs(run) / count
        self.append(GenerationRecord(*record, context.stage, float(run.losses.min()), *diversities))


def _n_distinct_outputs(run: Run) -> int:
    """All programs that are not finite on the probed rows count as one."""
    outputs = evaluate(run.population, spaced_rows(run.objective.data.X, _PROBED_ROWS))
    outputs[~np.isfinite(outputs).all(axis=1)] = np.inf
    dropped = np.finfo(np.float64).nmant - _TELLING_BITS
    rounded = ((outputs + 0.0).view(np.int64) + (1 << dropped - 1)) >> dropped  # adding 0 makes -0 into 0
    return len(set(map(bytes, rounded)))

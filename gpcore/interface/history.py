"""An observer that keeps one record for each generation."""

from typing import NamedTuple

from gpcore.search.run import Run


class GenerationRecord(NamedTuple):
    generation: int
    evaluations: int
    best_loss: float  # so far, as the search measures it
    mean_size: float


class History(list[GenerationRecord]):
    """A list of records; `pandas.DataFrame(history)` makes it a table."""

    def __call__(self, run: Run) -> None:
        mean_size = run.population.n_nodes / len(run.population)
        self.append(
            GenerationRecord(run.work.generations, run.work.evaluations, run.front.best_loss, mean_size)
        )

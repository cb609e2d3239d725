"""The course of a fit, which all estimators share."""

import contextlib
import copy
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.objective import Objective
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.checkpoints import Checkpoint, Snapshot
from gpcore.interface.fingerprints import fingerprint
from gpcore.interface.history import History
from gpcore.interface.measured import MeasuredRows
from gpcore.interface.parameters import SearchParameters
from gpcore.interface.pickling import PicklesFunctions
from gpcore.interface.progress import Progress
from gpcore.programs.program import Program
from gpcore.programs.text.digits import with_needed_digits
from gpcore.runtime.jit import clock
from gpcore.search.archives import Elite
from gpcore.search.budget import Allowance, Budget, Work
from gpcore.search.evolution import resume
from gpcore.search.guesses import WithGuesses
from gpcore.search.run import Observer, Run

_SHOWN_ROWS = 256  # which decide the digits on the progress line


class SearchEstimator(MeasuredRows, PicklesFunctions, SearchParameters, ABC):
    """The base of every estimator. A subclass supplies `_objective` and `_finish`."""

    _search_state: ClassVar[tuple[str, ...]] = ("_run", "history_")  # what a search goes on from

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, sigma: Any = None) -> Self:
        """Search. Ctrl-C, like any exception during the search, leaves the best model so far.

        `sample_weight` is each row's relative precision, and `sigma` its known standard deviation.
        """
        if getattr(self, "by", None) is not None:
            with self._undone_on_error():
                self._fit_by_group(X, y, sample_weight, sigma)
            self._warn_of_outliers()
            return self
        started, budget = clock(), self._budget()
        with self._undone_on_error():
            self._check_settings()
            data = self._training_data(X, y, sample_weight, sigma)
            checkpoint, snapshot = self._set_up(data)
        started -= snapshot.seconds if snapshot else 0.0
        if budget.max_time is not None:
            budget = replace(budget, max_time=max(budget.max_time - (clock() - started), 1e-9))

        def keep(stop_reason: str | None = None) -> None:
            if checkpoint:
                store = checkpoint.write if stop_reason else checkpoint.offer
                store(self._snapshot(clock() - started, stop_reason))

        self.stop_reason_ = "error"
        try:
            with contextlib.ExitStack() as ending:
                if checkpoint:
                    ending.callback(checkpoint.flush)
                self.stop_reason_ = (
                    self._resume(snapshot, budget, keep) if snapshot else self._spend(budget, keep)
                )
        except KeyboardInterrupt:
            if not self._has_result():
                raise
            self._note_interruption()
        finally:
            self._conclude()
        self._warn_of_outliers()
        self._warn_of_classes(data)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_evaluations_")

    @abstractmethod
    def _objective(self, data: Data) -> Objective: ...

    @abstractmethod
    def _finish(self) -> None:
        """Set the fitted attributes from the search as it stands."""

    def _fit_by_group(self, X: Any, y: Any, sample_weight: Any, sigma: Any) -> None:
        """A subclass that takes `by` supplies this."""
        raise NotImplementedError

    def _set_up(self, data: Data) -> tuple[Checkpoint | None, Snapshot | None]:
        """Make a search ready to go on: the last fit's, the checkpoint's, or a new one."""
        before, self._fingerprints = getattr(self, "_fingerprints", None), self._fingerprints_of(data)
        if not self.warm_start:
            for name in self._search_state:
                self.__dict__.pop(name, None)
        if self.checkpoint is None:
            self._prepare(self._objective(data), continues=self.warm_start and before == self._fingerprints)
            return None, None
        # A warm start draws no new seed, but a checkpoint must not pass for the run of another one.
        seed = fingerprint(self.random_state if isinstance(self.random_state, Integral) else None)
        identity = self._fingerprints | {"random_state": seed}
        checkpoint = Checkpoint(self.checkpoint, self.checkpoint_interval, identity)
        snapshot = checkpoint.read()
        self.__dict__.update(snapshot.state if snapshot else {})
        self._prepare(self._objective(data), continues=snapshot is not None)
        if snapshot is None:
            checkpoint.write(self._snapshot(0.0, None))  # a bad path must not show only after an hour
        return checkpoint, snapshot

    def _prepare(self, objective: Objective, continues: bool) -> None:
        """Set up the state of the search; nothing is searched yet."""
        if continues:
            self._run.objective = objective
            return
        guesses = self._guesses(objective.data)
        if hasattr(self, "_run"):
            guesses += filter(self._grammar(objective.data.X.shape[1]).allows, self._earlier_programs())
        self._run: Any = self._new_run(objective, guesses)

    def _new_run(self, objective: Objective, guesses: Sequence[Program]) -> Any:
        strategy = self._strategy(objective.data)
        if guesses:
            strategy = replace(strategy, initializer=WithGuesses(guesses, strategy.initializer))
        self.history_: Any = History(brief=True)
        return Run(objective, strategy, self._generator())

    def _earlier_programs(self) -> list[Program]:
        """Return what a warm start takes to new data or settings."""
        return [*(elite.program for elite in self._run.front), *self._run.population]

    def _resume(self, snapshot: Snapshot, budget: Budget, keep: Callable[..., None]) -> str:
        """Spend what a checkpoint has left of the budget."""
        if snapshot.stop_reason and snapshot.limits == self._limit_values:
            return snapshot.stop_reason
        allowance = Allowance(budget, Work())
        allowance.work += self._work
        if self._work.evaluations and (reason := allowance.stop_reason(math.inf, -math.inf)):
            return reason
        return self._spend(allowance.rest(), keep)

    def _spend(self, budget: Budget, keep: Callable[..., None]) -> str:
        with self._progress(budget) as progress:

            def between() -> None:
                keep()
                if progress:
                    progress(self._run)

            reason = self._search(budget, [*self.callbacks, *([progress] if progress else [])], between)
        if reason != "observer":  # which may cut a stage short, as Ctrl-C does
            keep(reason)
        return reason

    def _search(self, budget: Budget, observers: Sequence[Observer], between: Callable[[], None]) -> str:
        """Spend the budget, and return why the search stopped. Call `between` wherever it could resume."""
        observers = [self.history_, *observers]
        return str(
            resume(self._run, budget, observers=observers, between=between, n_jobs=self.n_jobs).stop_reason
        )

    def _snapshot(self, seconds: float, stop_reason: str | None) -> Snapshot:
        run = copy.copy(self._run)
        run.objective = None  # the next fit brings the data
        state = {name: getattr(self, name) for name in self._search_state} | {"_run": run}
        return Snapshot(state, seconds, self._limit_values, stop_reason)

    @property
    def _work(self) -> Work:
        return self._run.work

    def _has_result(self) -> bool:
        return self._run.front.best_loss < np.inf

    def _progress(self, budget: Budget) -> contextlib.AbstractContextManager[Progress | None]:
        if not self.verbose:
            return contextlib.nullcontext()
        allowance = Allowance(budget, self._work)
        return Progress(lambda: self._share_done(allowance), self._best_model)

    def _share_done(self, allowance: Allowance) -> float:
        return allowance.share_spent

    def _best_model(self) -> Elite | None:
        """Return the best formula so far, for display."""
        return self._with_readout(self._run.best) if self._has_result() else None

    def _with_readout(self, elite: Elite) -> Elite:
        objective = self._run.objective
        model = (
            objective.model(elite.program) if isinstance(objective, RegressionObjective) else elite.program
        )
        rows = objective.data.sample(_SHOWN_ROWS)
        short = with_needed_digits(model.with_names(None).simplify(), rows.X, rows.y, rows.weights)
        return Elite(short.with_names(objective.data.names), elite.loss)

    @property
    def _tidying_deadline(self) -> float:
        """Only a search that the clock has ended may let the clock affect its result."""
        return math.inf if self.max_time is None and self.stop_reason_ != "interrupted" else clock() + 0.2

    def _conclude(self) -> None:
        self.__dict__.pop("n_evaluations_", None)
        self._forget_noise()
        try:
            if self._has_result():
                self._finish_despite_ctrl_c()
                self.n_evaluations_ = self._work.evaluations
            elif self.stop_reason_ != "error":
                raise ValueError(
                    "no program had a finite loss on this data: allow more work or other operators"
                )
        finally:
            self._run.objective = None  # a fitted model must not hold the data

    def _finish_despite_ctrl_c(self) -> None:
        """A Ctrl-C that comes just after the search must not lose its result. A second one is obeyed."""
        try:
            self._finish()
        except KeyboardInterrupt:
            if self.stop_reason_ == "interrupted":
                raise
            self._note_interruption()
            self._finish()

    def _note_interruption(self) -> None:
        self.stop_reason_ = "interrupted"
        warnings.warn("the search was interrupted; the model is the best so far", stacklevel=3)

    @contextlib.contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        """Keep an earlier fit whole if this one is refused."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

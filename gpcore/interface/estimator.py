"""What all estimators share: the parameters of a search, and the course of a fit."""

import contextlib
import copy
import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from gpcore.fitting.data import Data
from gpcore.fitting.losses import LossLike
from gpcore.fitting.objective import Objective, checked_dtype
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.checkpoints import Checkpoint, Snapshot
from gpcore.interface.files import FilePath
from gpcore.interface.fingerprints import fingerprint
from gpcore.interface.history import History
from gpcore.interface.pickling import PicklesFunctions
from gpcore.interface.progress import Progress
from gpcore.interface.validation import checked_inputs, checked_targets, names_of
from gpcore.parallel.threads import thread_count
from gpcore.programs.jit import clock
from gpcore.programs.operators import Operator
from gpcore.programs.parsing import parse
from gpcore.programs.program import Program
from gpcore.search.archives import Elite
from gpcore.search.budget import Allowance, Budget, Work
from gpcore.search.creation import WithGuesses
from gpcore.search.evolution import resume
from gpcore.search.grammar import DEFAULT_OPERATORS, Grammar, Nesting, require_integer
from gpcore.search.run import Run, Strategy
from gpcore.search.seams import Observer
from gpcore.search.selection import Tournament
from gpcore.search.tuning import LevenbergMarquardt
from gpcore.search.variation import TUNED_VARIATION, TreeVariation

# Parameters that, like the limits, may change while a search goes on exactly as it would have.
_INCIDENTAL = ("n_jobs", "warm_start", "checkpoint", "checkpoint_interval", "verbose", "callbacks")


@dataclass(kw_only=True, repr=False, eq=False)
class SearchEstimator(PicklesFunctions, BaseEstimator, ABC):
    """The base of every estimator. A subclass supplies `_objective` and `_finish`.

    Parameters
    ----------
    operators : names or `Operator` objects
    population_size, tournament_size : int
    max_size, max_depth, nesting : hard limits on each program, not counting its readout
    operator_costs : the nodes that an operator counts as in the front and the choice: `{"sin": 3}`
    constants : the range of new constants, or None for programs without any
    constant_steps : steps of constant fitting for each new program; 0 turns it off
    loss : "squared", "absolute", "huber", or a function of (y, prediction) giving each row's error
    generations, max_evaluations, max_time : limits; with none of them, a default amount of work
    guesses : formulas, as text or programs, that join the first population
    strategy : replacements for parts of the `Strategy`, such as `{"selection": EpsilonLexicase()}`
    callbacks : observers, called with the `Run` after each generation; True stops the search
    dtype : the precision of the search; formulas are finished and predict in float64
    n_jobs : the cores to use, which do not affect the result
    random_state : an int, a NumPy Generator or RandomState, or None
    warm_start : go on from the last fit, for a further budget
    checkpoint : a file in which the search keeps its state; if it exists, the search goes on from there
    checkpoint_interval : the seconds between two writes of that file
    verbose : show a progress bar
    """

    operators: Sequence[str | Operator] = DEFAULT_OPERATORS
    population_size: int = 1000
    tournament_size: int = 5
    max_size: int = 64
    max_depth: int | None = None
    nesting: Nesting | None = None
    operator_costs: Mapping[str, int] | None = None
    constants: tuple[float, float] | None = (-2.0, 2.0)
    constant_steps: int = 2
    loss: LossLike = "squared"
    generations: int | None = None
    max_evaluations: int | None = None
    max_time: float | None = None
    guesses: Sequence[str | Program] = ()
    strategy: Mapping[str, Any] | None = None
    callbacks: Sequence[Observer] = ()
    dtype: Any = "float64"
    n_jobs: int | None = None
    random_state: Any = None
    warm_start: bool = False
    checkpoint: FilePath | None = None
    checkpoint_interval: float = 60.0
    verbose: int = 0

    _default_budget: ClassVar[Budget] = Budget(generations=100)
    _limits: ClassVar[tuple[str, ...]] = ("generations", "max_evaluations", "max_time")
    _search_state: ClassVar[tuple[str, ...]] = ("_run", "history_")  # what a search goes on from

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search. Ctrl-C, like any exception during the search, leaves the best model so far."""
        started, budget = clock(), self._budget()
        with self._undone_on_error():
            self._check_settings()
            data = self._training_data(X, y, sample_weight)
            checkpoint, snapshot = self._set_up(data)
        started -= snapshot.seconds if snapshot else 0.0
        if budget.max_time is not None:
            budget = replace(budget, max_time=max(budget.max_time - (clock() - started), 1e-9))

        def keep(stop_reason: str | None = None) -> None:
            if checkpoint and (stop_reason or checkpoint.is_due):
                checkpoint.write(self._snapshot(clock() - started, stop_reason))

        self.stop_reason_ = "error"
        try:
            self.stop_reason_ = (
                self._resume(snapshot, budget, keep) if snapshot else self._spend(budget, keep)
            )
        except KeyboardInterrupt:
            if not self._has_result():
                raise
            self._note_interruption()
        finally:
            self._conclude()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_evaluations_")

    @abstractmethod
    def _objective(self, data: Data) -> Objective: ...

    @abstractmethod
    def _finish(self) -> None:
        """Set the fitted attributes from the search as it stands."""

    def _check_settings(self) -> None:
        """Refuse now what the search would meet only later, or never."""
        thread_count(self.n_jobs)
        checked_dtype(self.dtype)
        if not isinstance(self.callbacks, Sequence) or not all(map(callable, self.callbacks)):
            raise ValueError(f"callbacks must be a list of functions of the run, not {self.callbacks!r}")
        parts = [field.name for field in fields(Strategy)]
        if not isinstance(self.strategy, Mapping | None) or not {*(self.strategy or ())} <= {*parts}:
            raise ValueError(f"strategy must be a dict with keys among {parts}, not {self.strategy!r}")
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be the path of a file, not {self.checkpoint!r}")
        if self.checkpoint is not None and self.warm_start:
            raise ValueError(
                "a checkpoint needs no warm_start: to go further, raise the limits and fit again"
            )

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> Data:
        X = checked_inputs(self, X, fitting=True)
        return Data.checked(X, self._targets(y), sample_weight, names_of(self))

    def _targets(self, y: Any) -> np.ndarray:
        return checked_targets(self, y)

    def _budget(self) -> Budget:
        budget = Budget(
            generations=self.generations, max_evaluations=self.max_evaluations, max_time=self.max_time
        )
        return self._default_budget if budget == Budget() else budget

    def _grammar(self, n_columns: int) -> Grammar:
        rules = "constants", "max_size", "max_depth", "nesting", "operator_costs"
        return Grammar(n_columns, self.operators, **{name: getattr(self, name) for name in rules})

    def _strategy(self, data: Data) -> Strategy:
        require_integer("constant_steps", self.constant_steps, 0)
        strategy = Strategy(
            self._grammar(data.X.shape[1]),
            population_size=self.population_size,
            selection=Tournament(self.tournament_size),
            variation=TUNED_VARIATION if self.constant_steps else TreeVariation(),
            tuner=LevenbergMarquardt(self.constant_steps) if self.constant_steps else None,
        )
        return replace(strategy, **self.strategy or {})

    def _guesses(self, data: Data) -> list[Program]:
        guesses = [self.guesses] if isinstance(self.guesses, str | Program) else self.guesses
        return [parse(str(guess), data.names, operators=self.operators) for guess in guesses]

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

    def _fingerprints_of(self, data: Data) -> dict[str, str]:
        """Return all that must stay the same for a search to go on exactly where it stopped."""
        free = {*_INCIDENTAL, *self._limits, "random_state"}
        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in free}
        settings |= {"estimator": type(self), "data": (data.digest, data.X.shape, data.names)}
        return {name: fingerprint(value) for name, value in settings.items()}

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
        self.history_: Any = History()
        return Run(objective, strategy, self._generator())

    def _earlier_programs(self) -> list[Program]:
        """Return what a warm start takes to new data or settings."""
        return [*(elite.program for elite in self._run.front), *self._run.population]

    def _generator(self) -> np.random.Generator:
        seed = self.random_state
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int.from_bytes(seed.bytes(16))
        elif seed is not None:
            require_integer("random_state", seed, 0)
        return np.random.default_rng(seed)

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
    def _limit_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._limits}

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
        return Elite(model.with_names(objective.data.names).simplify(), elite.loss)

    @property
    def _tidying_deadline(self) -> float:
        """Only a search that the clock has ended may let the clock affect its result."""
        return math.inf if self.max_time is None and self.stop_reason_ != "interrupted" else clock() + 0.2

    def _conclude(self) -> None:
        self.__dict__.pop("n_evaluations_", None)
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

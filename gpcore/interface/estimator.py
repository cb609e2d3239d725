"""What all estimators share: the parameters of a search, and the course of a fit."""

import contextlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from gpcore.fitting.data import Data
from gpcore.fitting.losses import LossLike
from gpcore.fitting.objective import Objective
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.history import History
from gpcore.interface.progress import Progress
from gpcore.interface.validation import checked_inputs, checked_targets, names_of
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

# A warm start goes on exactly where the last fit stopped if no other parameter has changed.
_FREE_TO_CHANGE = frozenset(
    {
        "generations",
        "stages",
        "max_evaluations",
        "max_candidates",
        "max_time",
        "n_jobs",
        "random_state",
        "warm_start",
        "verbose",
        "callbacks",
    }
)


@dataclass(kw_only=True, repr=False, eq=False)
class SearchEstimator(BaseEstimator, ABC):
    """The base of every estimator. A subclass supplies `_objective` and `_finish`.

    Parameters
    ----------
    operators : names or `Operator` objects
    population_size, tournament_size : int
    max_size, max_depth, nesting : hard limits on each program, not counting its readout
    constants : the range of new constants, or None for programs without any
    constant_steps : steps of constant fitting for each new program; 0 turns it off
    loss : "squared", "absolute", "huber", or a function of (y, prediction) giving each row's error
    generations, max_evaluations, max_time : limits; with none of them, a default amount of work
    guesses : formulas, as text or programs, that join the first population
    strategy : replacements for parts of the `Strategy`, such as `{"selection": EpsilonLexicase()}`
    callbacks : observers, called with the `Run` after each generation; True stops the search
    dtype : the precision of the search; formulas are finished and predict in float64
    n_jobs : threads, which do not affect the result
    random_state : an int, a NumPy Generator or RandomState, or None
    warm_start : go on from the last fit, for a further budget
    verbose : show a progress bar
    """

    operators: Sequence[str | Operator] = DEFAULT_OPERATORS
    population_size: int = 1000
    tournament_size: int = 5
    max_size: int = 64
    max_depth: int | None = None
    nesting: Nesting | None = None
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
    verbose: int = 0

    _default_budget: ClassVar[Budget] = Budget(generations=100)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search. Ctrl-C, like any exception during the search, leaves the best model so far."""
        started, budget = clock(), self._budget()
        with self._undone_on_error():
            data = self._training_data(X, y, sample_weight)
            self._prepare(self._objective(data))
        if budget.max_time is not None:
            budget = replace(budget, max_time=max(budget.max_time - (clock() - started), 1e-9))
        self.stop_reason_ = "error"
        try:
            with self._progress(budget) as progress:
                self.stop_reason_ = self._search(budget, [*self.callbacks, *([progress] if progress else [])])
        except KeyboardInterrupt:
            if not self._has_result():
                raise
            self.stop_reason_ = "interrupted"
            warnings.warn("the search was interrupted; the model is the best so far", stacklevel=2)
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
        limits = {"max_size": self.max_size, "max_depth": self.max_depth, "nesting": self.nesting}
        return Grammar(n_columns, self.operators, constants=self.constants, **limits)  # type: ignore[arg-type]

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

    def _continues(self, data: Data) -> bool:
        """Say whether this fit takes up the last one, on the same data with the same settings."""
        settings = {name: value for name, value in self.get_params().items() if name not in _FREE_TO_CHANGE}
        tokens = [operator.token for operator in self._grammar(data.X.shape[1]).custom]  # repr has only names
        before, self._setting = getattr(self, "_setting", None), (data.digest, repr(settings), tokens)
        return self.warm_start and before == self._setting

    def _prepare(self, objective: Objective) -> None:
        """Set up the state of the search; nothing is searched yet."""
        data, continues = objective.data, self._continues(objective.data)
        if continues and hasattr(self, "_run"):
            self._run.objective = objective
            return
        guesses = self._guesses(data)
        if self.warm_start and hasattr(self, "_run"):
            guesses += filter(self._grammar(data.X.shape[1]).allows, self._earlier_programs())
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

    def _search(self, budget: Budget, observers: Sequence[Observer]) -> str:
        """Spend the budget, and return why the search stopped."""
        return str(
            resume(self._run, budget, observers=[self.history_, *observers], n_jobs=self.n_jobs).stop_reason
        )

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

    def _conclude(self) -> None:
        self.__dict__.pop("n_evaluations_", None)
        try:
            if self._has_result():
                self._finish()
                self.n_evaluations_ = self._work.evaluations
            elif self.stop_reason_ != "error":
                raise ValueError(
                    "no program had a finite loss on this data: allow more work or other operators"
                )
        finally:
            self._run.objective = None  # a fitted model must not hold the data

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

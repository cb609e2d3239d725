"""The parameters of every search, and the engine's parts that they stand for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.losses import LossLike
from gpcore.fitting.objective import checked_dtype
from gpcore.interface.fingerprints import fingerprint
from gpcore.interface.groups import GroupedParameters
from gpcore.programs.operators import Operator
from gpcore.programs.program import Program
from gpcore.programs.text.parsing import parse
from gpcore.runtime.checks import require_integer
from gpcore.runtime.files import FilePath
from gpcore.runtime.threads import thread_count
from gpcore.search.budget import Budget
from gpcore.search.grammar import DEFAULT_OPERATORS, Grammar, Nesting
from gpcore.search.run import Observer, Strategy, global_seed
from gpcore.search.selection import Tournament
from gpcore.search.tuning import LevenbergMarquardt
from gpcore.search.variation import TUNED_VARIATION, TreeVariation

# Parameters that, like the limits, may change while a search goes on exactly as it would have.
_INCIDENTAL = ("n_jobs", "warm_start", "checkpoint", "checkpoint_interval", "verbose", "callbacks")
_RULES = ("constants", "max_size", "max_depth", "nesting", "operator_costs")


@dataclass(kw_only=True, repr=False, eq=False)
class SearchParameters(GroupedParameters):
    """What every estimator takes.

    Parameters
    ----------
    operators : names or `Operator` objects
    population_size, tournament_size : int
    max_size, max_depth, nesting : hard limits on each program, not counting its readout
    operator_costs : the nodes that an operator counts as in the front and the choice: `{"sin": 3}`
    constants : the range of new constants, or None for programs without any
    constant_steps : steps of constant fitting for each new program; 0 turns it off
    loss : a noise model ("auto", "squared", "relative", "poisson", "bernoulli"), "absolute", "huber",
        or a function of (y, prediction) giving each row's error
    generations, max_evaluations, max_time : limits; with none of them, a default amount of work
    guesses : formulas, as text or programs, that join the first population
    strategy : replacements for parts of the `Strategy`, such as `{"selection": EpsilonLexicase()}`
    callbacks : observers, called with the `Run` after each generation; True stops the search
    dtype : the precision of the search; formulas are finished and predict in float64
    n_jobs : the cores to use, which do not affect the result
    random_state : an int, a NumPy Generator or RandomState, or None for NumPy's global generator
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

    def _check_settings(self) -> None:
        """Refuse now what the search would meet only later, or never."""
        self.__dict__.pop("_grammars", None)  # the last fit's, whose parameters may have changed
        thread_count(self.n_jobs)
        checked_dtype(self.dtype)
        if not isinstance(self.callbacks, Sequence) or not all(map(callable, self.callbacks)):
            raise ValueError(f"callbacks must be a list of functions of the run, not {self.callbacks!r}")
        parts = [field.name for field in fields(Strategy)]
        if not isinstance(self.strategy, Mapping | None) or not {*(self.strategy or ())} <= {*parts}:
            raise ValueError(f"strategy must be a dict with keys among {parts}, not {self.strategy!r}")
        if "grammar" in (self.strategy or ()):
            self._refuse("beside a grammar in strategy", **dict.fromkeys(("operators", *_RULES), ...))
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be the path of a file, not {self.checkpoint!r}")
        if self.checkpoint is not None and self.warm_start:
            raise ValueError(
                "a checkpoint needs no warm_start: to go further, raise the limits and fit again"
            )

    def _refuse(self, where: str, **in_force: Any) -> None:
        """Refuse these parameters unless each has its default, or the value that holds `where` anyway."""
        for name, value in in_force.items():
            given = checked_dtype(self.dtype).name if name == "dtype" else getattr(self, name)
            if fingerprint(given) not in map(fingerprint, (getattr(type(self), name), value)):
                raise ValueError(f"{name}={getattr(self, name)!r} has no effect {where}: leave it out")

    def _group(self, name: str) -> Any:
        empty = {"strategy": {}, "operator_costs": {}, "nesting": Nesting()}
        return empty.get(name) if getattr(self, name) is None else getattr(self, name)

    def _budget(self) -> Budget:
        budget = Budget(
            generations=self.generations, max_evaluations=self.max_evaluations, max_time=self.max_time
        )
        return self._default_budget if budget == Budget() else budget

    @cached_property
    def _grammars(self) -> dict[int, Grammar]:
        """Those of this fit, by their number of columns."""
        return {}

    def _grammar(self, n_columns: int) -> Grammar:
        if (given := (self.strategy or {}).get("grammar")) is None:
            if n_columns not in self._grammars:
                rules = {name: getattr(self, name) for name in _RULES}
                self._grammars[n_columns] = Grammar(n_columns, self.operators, **rules)
            return self._grammars[n_columns]
        if not isinstance(given, Grammar) or given.n_columns > n_columns:
            raise ValueError(f"the grammar in strategy must be a Grammar of at most {n_columns} columns")
        return given

    def _strategy(self, data: Data) -> Strategy:
        require_integer("constant_steps", self.constant_steps, 0)
        grammar = self._grammar(data.X.shape[1])
        if grammar.constants is None and not self.guesses:
            self._refuse("with constants=None", constant_steps=0)
            if (self.strategy or {}).get("tuner"):
                raise ValueError("a tuner has no effect with constants=None: leave it out of strategy")
        strategy = Strategy(
            grammar,
            population_size=self.population_size,
            selection=Tournament(self.tournament_size),
            variation=TUNED_VARIATION if self.constant_steps else TreeVariation(),
            tuner=LevenbergMarquardt(self.constant_steps) if self.constant_steps else None,
        )
        return replace(strategy, **self.strategy or {})

    def _guesses(self, data: Data) -> list[Program]:
        guesses = [self.guesses] if isinstance(self.guesses, str | Program) else self.guesses
        operators = self._grammar(data.X.shape[1]).members
        return [parse(str(guess), data.names, operators=operators) for guess in guesses]

    def _generator(self) -> np.random.Generator:
        seed = global_seed() if self.random_state is None else self.random_state
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int.from_bytes(seed.bytes(16))
        require_integer("random_state", seed, 0)
        return np.random.default_rng(seed)

    def _fingerprints_of(self, data: Data) -> dict[str, str]:
        """Return all that must stay the same for a search to go on exactly where it stopped."""
        free = {*_INCIDENTAL, *self._limits, "random_state"}
        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in free}
        settings |= {"estimator": type(self), "data": (data.digest, data.X.shape, data.names)}
        return {name: fingerprint(value) for name, value in settings.items()}

    @property
    def _limit_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._limits}

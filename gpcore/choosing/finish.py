"""The one finish: from the best formulas of any search to the model and the front that a user sees."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpcore.choosing.description import Candidate
from gpcore.choosing.hazards import has_infinite_part
from gpcore.choosing.scoring import Scorer
from gpcore.choosing.snapping import rounded
from gpcore.choosing.tidying import Tidier
from gpcore.fitting.data import Data
from gpcore.fitting.fitter import FITTED_ROWS, Fit, Fitter
from gpcore.fitting.losses import LossLike, names_a_noise
from gpcore.fitting.noise import Noise
from gpcore.fitting.outliers import NO_ROWS
from gpcore.fitting.parameters import Parameters
from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.algebra.rewriting import Rewriter
from gpcore.programs.costs import Costs
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.running.evaluation import evaluate
from gpcore.runtime.jit import clock

_TIDYING_ROWS = 10_000
_SIGN_ROWS = 256  # on which rewriting reads the signs of subexpressions
_RIVAL_STEPS = 30


class FrontEntry(NamedTuple):
    """A whole model, its size in nodes with any operators' costs, and its loss on the training rows."""

    formula: Program
    size: int
    loss: float


class Finished(NamedTuple):
    formula: Program
    front: list[FrontEntry]
    noise: Noise
    outliers: np.ndarray  # rows that were set aside
    sources: dict[Program, Program]  # for each formula on the front, the one that it was made from


@dataclass(frozen=True)
class Finish:
    """Chooses by description length, tidies, refits on all rows, and ranks the rest under the same noise.

    `refits` allows constants to change, and `tidies` the form, within what is `allowed` and until the
    `deadline`. Without `parsimony`, the most accurate formula is the model.
    """

    data: Data
    loss: LossLike = "squared"
    costs: Costs = Costs()
    refits: bool = True
    tidies: bool = True
    parsimony: bool = True
    allowed: Callable[[Program], bool] = lambda formula: True
    deadline: float = math.inf

    def __call__(self, formulas: Iterable[Program], sample: Data | None = None) -> Finished:
        """Finish whole formulas, which are compared on `sample` if one is given."""
        formulas = [*dict.fromkeys(formula.with_names(None) for formula in formulas)]
        formulas = [formula for formula in formulas if not has_infinite_part(formula)] or formulas
        sample = self.data.sample(FITTED_ROWS) if sample is None else sample
        scorer = Scorer(sample, self.loss, self.costs)
        fitter = scorer.fitter if sample is self.data else Fitter(self.data, self.loss)
        with np.errstate(all="ignore"):
            if not self.parsimony or not fitter.model.is_distance:
                best = min(map(fitter.at, formulas), key=lambda fit: fit.likelihood.misfit)
                front = front_of(formulas, self._objective(best), self.costs, self.data)
                return _finished(fitter.at(front[-1].formula), front, {each: each for each in formulas})
            chosen = self._chosen(formulas, scorer, fitter)
            fit = self._polished(chosen, scorer, fitter)
            rivals = [formula for formula in formulas if formula != chosen]
            sources = dict(zip(self._refitted(rivals, fit, scorer), rivals, strict=True))
            return _finished(fit, self._front_around(fit, [*sources]), sources | {fit.formula: chosen})

    def _chosen(self, formulas: list[Program], scorer: Scorer, fitter: Fitter) -> Program:
        """Return the shortest description that is finite on all rows."""
        steps = _RIVAL_STEPS * self.refits
        fits = {formula: scorer.fitter.fit(formula, steps) for formula in formulas}
        scored = {formula: scorer.score(fit) for formula, fit in fits.items()}
        chosen, shortest = fitter.constant.formula, math.inf
        for formula in sorted(formulas, key=lambda formula: scored[formula].length):
            if scored[formula].length >= shortest:  # a hazard could only lengthen it
                break
            length = scorer.checked(scored[formula], fits[formula]).length
            if length < shortest and np.isfinite(formula(self.data.X)).all():
                chosen, shortest = formula, length
        return chosen

    def _polished(self, formula: Program, scorer: Scorer, fitter: Fitter) -> Fit:
        rewriter = Rewriter(scorer.data.sample(_SIGN_ROWS).X)
        if self.tidies:
            formula = self._tidied(formula, scorer, rewriter)
        if not self.refits:
            return fitter.at(formula)
        # A flat curve is the mean. Nor does a number stay snapped if the formula's rivals had no such chance.
        frees_all = formula.size == 1 or (
            self.tidies and not scorer.fitter.at(formula).likelihood.noise.is_none
        )
        fit = fitter.fit_fully(formula, Parameters.every_constant(formula) if frees_all else None)
        if fit.likelihood.misfit == math.inf:
            return fitter.at(formula)
        comparison = scorer.near(scorer.fitter.at(fit.formula), len(self.data))
        fitted, plain = comparison.fit([fit.formula, rewriter.plain(fit.formula)])  # a sign may have turned
        is_same = plain.is_exact or abs(plain.loss - fitted.loss) <= 1e-9 * fitted.loss
        if (
            is_same
            and self.costs.size(plain.formula) <= self.costs.size(formula)
            and self.allowed(plain.formula)
        ):
            fitted = plain
        if scorer.data is not self.data and not fitted.is_exact:  # a sample cannot say which digits matter
            short = fitter.at(fitted.formula.with_constants(_to_digits(fitted.formula, 8)))
        else:
            short = fitter.at(rounded(fitted, comparison).formula)
        return short if (short.likelihood.misfit - fit.likelihood.misfit) * len(self.data) < 0.5 else fit

    def _tidied(self, formula: Program, scorer: Scorer, rewriter: Rewriter) -> Program:
        fit = scorer.fitter.fit(formula, _RIVAL_STEPS * self.refits)
        comparison = scorer.near(fit).sample(_TIDYING_ROWS)
        path = Tidier(comparison, rewriter, self.allowed, lambda: clock() > self.deadline).tidy(fit.formula)
        tidy = [each.formula for each in reversed(path[-2:]) if self.allowed(each.formula)]

        def judged(each: Fit) -> Candidate:
            return scorer.checked(scorer.score(each), each)

        finite = (each for each in tidy if np.isfinite(each(self.data.X)).all())
        return min(map(judged, [*map(scorer.fitter.at, finite), fit]), key=lambda each: each.length).formula

    def _refitted(self, rivals: list[Program], fit: Fit, scorer: Scorer) -> list[Program]:
        """Fit the rivals under the model's noise, by which the front ranks them."""
        if not self.refits:
            return rivals
        comparison = scorer.near(scorer.fitter.at(fit.formula))
        return [rounded(each, comparison).formula.simplify() for each in comparison.fit(rivals, _RIVAL_STEPS)]

    def _front_around(self, fit: Fit, rivals: list[Program]) -> list[FrontEntry]:
        objective, size = self._objective(fit), self.costs.size
        loss, *losses = objective.losses(Population([fit.formula, *rivals]))
        # A smaller and more accurate rival lost for a pole, or for its many constants.
        to_beat = max(loss + 1e-11 * abs(loss), objective.exact_loss)
        pairs = zip(rivals, losses, strict=True)
        rivals = [rival for rival, own in pairs if size(rival) > size(fit.formula) or own > to_beat]
        return front_of([fit.formula, *rivals], objective, self.costs, self.data)

    def _objective(self, fit: Fit) -> RegressionObjective:
        return front_objective(
            self.data, self.loss, fit.likelihood.noise, fit.formula, fit.likelihood.outliers
        )


def _to_digits(formula: Program, digits: int) -> np.ndarray:
    is_fitted = Parameters.unless_simple(formula).uses.any(axis=1)
    return np.where(is_fitted, formula.rounded(digits).constants, formula.constants)


def _finished(fit: Fit, front: list[FrontEntry], sources: dict[Program, Program]) -> Finished:
    formula = fit.formula.with_names(fit.model.data.names)
    sources = {entry.formula: sources[entry.formula] for entry in front}
    return Finished(formula, front, fit.likelihood.noise, fit.set_aside, sources)


def front_objective(
    data: Data, loss: LossLike, noise: Noise, formula: Program, outliers: np.ndarray = NO_ROWS
) -> RegressionObjective:
    """Return the loss that a front reports: the user's, or the squared error under the noise's weights."""
    if not names_a_noise(loss) or loss == "bernoulli":
        return RegressionObjective(data, loss=loss, linear_scaling=False)
    if noise.relative or len(outliers) or loss == "poisson":
        curve, y, weights = formula(data.X), data.y.copy(), data.weights.copy()
        y[outliers], weights[outliers] = curve[outliers], 0
        data = replace(data, y=y, weights=noise.weigh(np.where(np.isfinite(curve), curve, y), weights))
    return RegressionObjective(data, linear_scaling=False)


def front_of(
    formulas: Sequence[Program], objective: RegressionObjective, costs: Costs, data: Data
) -> list[FrontEntry]:
    """Return the formulas that beat every smaller one, smallest first, ending at the first exact one."""
    losses = objective.losses(Population(formulas))
    sizes = [costs.size(formula) for formula in formulas]
    front: list[FrontEntry] = []
    for index in np.lexsort((losses, np.array(sizes))):
        best = front[-1].loss if front else math.inf
        if losses[index] < best - 1e-12 * abs(losses[index]) and best > objective.exact_loss:
            front.append(
                FrontEntry(formulas[index].with_names(data.names), sizes[index], float(losses[index]))
            )
    return front


def whole_formulas(
    objective: RegressionObjective, programs: Iterable[Program], polish: bool
) -> list[Program]:
    """Join programs to their readouts in float64, after fitting their constants in full if `polish`."""
    if objective.dtype != np.float64 or objective.loss.error is not None:
        objective = objective.on(objective.data, dtype=np.float64, precise=True)
    y, programs = objective.data.y, [*programs]
    if objective.linear_scaling:
        programs.append(Program.constant(1))
    elif not np.ptp(y):  # which a search without constants could never write
        programs.insert(0, Program.constant(y[0]))
    population = Population(programs)
    losses = objective.losses(population)
    if polish:
        polished = population.copy()
        objective.fit_constants(polished, steps=100, tolerance=1e-10, max_rows=FITTED_ROWS)
        better = objective.losses(polished) < losses
        population = (population + polished)[np.arange(len(losses)) + len(losses) * better]
    finite = population[losses < np.inf]
    steady = finite[_is_steady(finite, objective.data.sample(_SIGN_ROWS).X)]
    return [objective.model(program).simplify() for program in (steady if len(steady) else finite)]


def _is_steady(population: Population, X: np.ndarray) -> np.ndarray:
    """Say which programs are more than rounding error, which sin(exp(x)) is not for large x."""
    outputs = evaluate(population, X)
    with np.errstate(all="ignore"):
        shifts = abs(evaluate(population, X * (1 - 2.0**-50)) - outputs)
        return ~(shifts > 1e-7 * abs(outputs).mean(axis=1, keepdims=True)).any(axis=1)

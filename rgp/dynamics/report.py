"""A fitted system in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpcore import Program
from gpcore.interface import Summary, Table, parameter_table, to_display
from rgp.dynamics import policy
from rgp.dynamics.checking import Layout
from rgp.dynamics.estimate import SystemEstimate
from rgp.dynamics.system import n_constants

_RIVAL_DIGITS = 4
_STOPS = {
    "exact": "the equations are exact",
    "noise": "what is left looks like noise",
    "interrupted": "it was interrupted",
}


def left_sides(layout: Layout) -> list[str]:
    return [f"{_differential(name)}/{_differential(layout.time)}" for name in layout.states]


def _differential(name: str) -> str:
    text = str(Program.variable(0, (name,)))
    return f"d{text}" if len(text.rstrip("0123456789")) == 1 else f"d({text})"


def equation_lines(layout: Layout, rates: Sequence[Program]) -> list[str]:
    return [f"{left} = {to_display(rate)}" for left, rate in zip(left_sides(layout), rates, strict=True)]


def latex_of(estimate: SystemEstimate, digits: int | None) -> str:
    def symbol(name: str) -> str:
        return Program.variable(0, (name,)).to_latex()

    time, pairs = symbol(estimate.layout.time), zip(estimate.layout.states, estimate.rates, strict=True)
    lines = (rf"\frac{{d\,{symbol(name)}}}{{d\,{time}}} &= {rate.to_latex(digits)}" for name, rate in pairs)
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def summary_of(model: Any, estimate: SystemEstimate) -> Summary:
    layout, n_runs = estimate.layout, len(estimate.starts)
    facts = {
        "Times": f"{estimate.n_rows:,}" + f", in {n_runs} trajectories" * (n_runs > 1),
        "R2": f"{estimate.r2:.6f}, of the solution from the fitted start",
        "Search": "stopped because "
        + _STOPS.get(estimate.stop_reason, f"it reached its limit ({estimate.stop_reason})"),
    }
    columns = left_sides(layout), map(to_display, estimate.rates), map(to_display, estimate.forms)
    rows = zip(*columns, map(str, estimate.noises), strict=True)
    tables = [Table([("rate", "equation", "form", "noise in the state"), *rows], "<<<<")]
    tables += [parameter_table(model)] * bool(estimate.parameters)
    if estimate.rivals:
        own = (f"{_own_weight(estimate):.3f}", "(the model)")
        rivals = [
            (f"{weight:.3f}", _differences(estimate, equations)) for equations, weight in estimate.rivals
        ]
        tables.append(Table([("weight", "rival, where it differs"), own, *rivals], "><"))
    return Summary(facts, tables, warnings_of(estimate))


def warnings_of(estimate: SystemEstimate) -> list[str]:
    found = []
    if estimate.r2 < policy.POOR_FIT:
        found.append(
            f"The equations explain little of the data: their solution has an R2 of {estimate.r2:.2f}."
        )
    if estimate.evidence < policy.MISFIT_EVIDENCE * estimate.n_rows:
        found.append(
            "Successive errors are alike, so the equations miss something: a term, an input, a state that "
            "was not measured, or noise that drives the system. Take them as an approximation. The standard "
            f"errors count the {estimate.n_rows:,} times as {estimate.evidence:.0f} independent ones."
        )
    if _own_weight(estimate) < policy.SETTLED_WEIGHT:
        found.append(
            "The data do not settle the form, and the errors hold only if it is right. The rivals part ways "
            "away from the measured states, so a trajectory from another start would help most."
        )
    pairs = zip(left_sides(estimate.layout), estimate.rates, strict=True)
    if long := [left for left, rate in pairs if n_constants(rate) >= policy.SERIES_CONSTANTS]:
        found.append(
            f"With so many constants, {' and '.join(long)} may be a series for a law that was not found. "
            "A series holds only near the measured states."
        )
    values, errors = abs(np.array([*estimate.parameters.values()])), np.sqrt(np.diag(estimate.covariance))
    if loose := [
        name for name, is_loose in zip(estimate.parameters, errors > values / 2, strict=True) if is_loose
    ]:
        found.append(f"The data hardly fix {', '.join(loose)}.")
    return found


def _own_weight(estimate: SystemEstimate) -> float:
    return max(1 - sum(rival.weight for rival in estimate.rivals), 0)


def _differences(estimate: SystemEstimate, equations: Mapping[str, Program]) -> str:
    def form(rate: Program) -> Program:
        return rate.with_constants(np.ones(len(rate.constants)))

    rates = [rate.rounded(_RIVAL_DIGITS) for rate in equations.values()]
    differs = [form(own) != form(rate) for own, rate in zip(estimate.rates, rates, strict=True)]
    lines = zip(equation_lines(estimate.layout, rates), differs, strict=True)
    return "; ".join(line for line, does in lines if does or not any(differs))

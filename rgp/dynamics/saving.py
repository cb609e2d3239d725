"""A fitted system as JSON. Loading runs no code."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from gpcore import Program
from gpcore.interface import field, formulas_of, list_of, noise_of, number, numbers_of, read_document
from rgp.dynamics.checking import Layout
from rgp.dynamics.estimate import RivalSystem, SystemEstimate

FORMAT, VERSION = "gpcore-system", 1


def contents_of(estimate: SystemEstimate) -> bytes:
    def records(rates: Any) -> list[dict[str, str]]:
        if custom := [operator for rate in rates for operator in rate.custom]:
            raise ValueError(
                f"the operator {custom[0].name!r} is code, which JSON cannot hold: use joblib.dump"
            )
        return [{"formula": str(rate)} for rate in rates]

    is_open = ~np.isfinite(np.diag(estimate.covariance))
    document = {
        "format": FORMAT,
        "version": VERSION,
        **estimate.layout._asdict(),
        "forms": records(estimate.forms),
        "parameters": estimate.parameters,
        "covariance": np.nan_to_num(estimate.covariance, posinf=0, neginf=0).ravel().tolist(),
        "is_open": is_open.tolist(),
        "starts": estimate.starts.ravel().tolist(),
        "sizes": estimate.sizes.tolist(),
        "noises": [*map(asdict, estimate.noises)],
        "rivals": [{"rates": records(each.values()), "weight": weight} for each, weight in estimate.rivals],
        **{name: getattr(estimate, name) for name in ("freedom", "n_rows", "evidence", "r2", "stop_reason")},
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def estimate_in(contents: bytes) -> SystemEstimate:
    document = read_document(contents, FORMAT, VERSION, "DynamicsRegressor.save")
    layout = _layout(document)
    given, n_states = field(document, "parameters", dict), len(layout.states)
    count = len(parameters := {name: number(given, name) for name in given})
    covariance = np.reshape(_numbers(document, "covariance", count**2), (count, count))
    if len(is_open := np.array(list_of(document, "is_open", bool), bool)) != count:
        raise ValueError("'is_open' must have an entry for each parameter")
    covariance[is_open, is_open] = math.inf
    if len(noises := list_of(document, "noises", dict)) != n_states:
        raise ValueError("'noises' must have an entry for each state")
    n_runs = max(len(field(document, "starts", list)) // n_states, 1)
    return SystemEstimate(
        layout=layout,
        forms=_rates(document, "forms", n_states, (*layout.columns, *parameters)),
        parameters=parameters,
        covariance=covariance,
        freedom=number(document, "freedom", 1),
        starts=np.reshape(_numbers(document, "starts", n_runs * n_states), (n_runs, n_states)),
        sizes=abs(np.array(_numbers(document, "sizes", n_states))),
        noises=[*map(noise_of, noises)],
        n_rows=field(document, "n_rows", int),
        evidence=number(document, "evidence", 0),
        r2=number(document, "r2"),
        rivals=[_rival(record, layout) for record in list_of(document, "rivals", dict)],
        stop_reason=field(document, "stop_reason", str),
    )


def _layout(document: dict[str, Any]) -> Layout:
    states, inputs = (tuple(list_of(document, name, str)) for name in ("states", "inputs"))
    if not states or len(are_given := list_of(document, "are_given", bool)) != 2:
        raise ValueError("the file must list the states, and say whether they and the inputs have names")
    time, uses_time = field(document, "time", str), field(document, "uses_time", bool)
    return Layout(states, inputs, time, uses_time, (are_given[0], are_given[1]))


def _numbers(document: dict[str, Any], name: str, count: int) -> list[float]:
    return numbers_of(field(document, name, list), name, count)


def _rates(record: dict[str, Any], name: str, n_states: int, columns: tuple[str, ...]) -> list[Program]:
    if len(records := field(record, name, list)) != n_states:
        raise ValueError(f"{name!r} must have a formula for each state")
    return formulas_of(records, len(columns), columns, by_group=False)


def _rival(record: dict[str, Any], layout: Layout) -> RivalSystem:
    rates = _rates(record, "rates", len(layout.states), layout.columns)
    return RivalSystem(dict(zip(layout.states, rates, strict=True)), number(record, "weight", 0))

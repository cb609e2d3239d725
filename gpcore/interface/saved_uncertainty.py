"""A model's uncertainty as a part of its JSON file."""

import math
import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gpcore.inference import Estimate, NamedForm, Standing, Uncertainty
from gpcore.inference.covariance import Covariance
from gpcore.inference.estimate import Groups
from gpcore.interface.json_fields import (
    field,
    formulas_of,
    list_of,
    noise_of,
    number,
    number_or_none,
    numbers_of,
    texts_of,
)
from gpcore.interface.labels import Labels
from gpcore.programs.program import Program
from gpcore.programs.text.parsing import parse
from gpcore.programs.tree import Names
from gpcore.runtime.checks import require_integer


def uncertainty_record(uncertainty: Uncertainty) -> dict[str, Any]:
    plain = {
        key: each for key, each in uncertainty.standings.items() if not each.estimate.form.program.custom
    }
    if len(plain) < len(uncertainty.standings):
        warnings.warn(
            "rivals that use a custom operator are not saved, so intervals may narrow", stacklevel=3
        )
    return {
        "n_rows": uncertainty.n_rows,
        "mean_weight": uncertainty.mean_weight,
        "facts": uncertainty.facts,
        "estimates": [_standing_record(*pair) for pair in plain.items()],
    }


def _standing_record(formula: Program, standing: Standing) -> dict[str, Any]:
    estimate, comparison = standing.estimate, standing._asdict()
    del comparison["estimate"]
    return {
        "formula": str(formula),
        "form": str(estimate.form.symbolic),
        "columns": estimate.form.program.columns,
        "parameters": estimate.form.values,
        "units": estimate.form.units,
        "parts": [
            {"name": name, "arguments": part.names, "formula": str(part)}
            for name, part in estimate.form.parts.items()
        ],
        **_covariance_record(estimate.covariance),
        "noise": asdict(estimate.noise),
        "inflation": estimate.inflation,
        "freedom": None if estimate.freedom == math.inf else int(estimate.freedom),
        "warnings": estimate.warnings,
        **comparison,
        **_groups_record(estimate),
    }


def _covariance_record(covariance: Covariance) -> dict[str, Any]:
    return {"root": covariance.root.T.tolist(), "open": covariance.open.T.tolist()}


def _groups_record(estimate: Estimate) -> dict[str, Any]:
    if not (groups := estimate.groups):
        return {}
    pairs = zip(groups.values[:, groups.is_own].tolist(), groups.covariances, strict=True)
    return {
        "own": [*estimate.table(groups.is_own)],
        "groups": [{"values": values, **_covariance_record(covariance)} for values, covariance in pairs],
    }


def uncertainty_of(record: dict[str, Any], n_columns: int, names: Names, by: Labels | None) -> Uncertainty:
    require_integer("n_rows", n_rows := field(record, "n_rows", int), 1)
    records = field(record, "estimates", list)
    forms, formulas = texts_of(records, "form"), formulas_of(records, n_columns, names, by is not None)
    standings = {
        formula: Standing(
            _estimate(each, form, n_columns, names, by),
            number(each, "length"),
            number(each, "misfit"),
            field(each, "contends", bool),
            field(each, "guess", str, type(None)),
        )
        for formula, form, each in zip(formulas, forms, records, strict=True)
    }
    facts = field({"facts": {}} | record, "facts", dict)
    facts = {label: field(facts, label, str) for label in facts}
    return Uncertainty(standings, n_rows, number(record, "mean_weight", math.ulp(0)), facts)


def _estimate(record: dict[str, Any], text: str, n_columns: int, names: Names, by: Labels | None) -> Estimate:
    parameters, columns = field(record, "parameters", dict), list_of(record, "columns", int)
    values = {name: number(parameters, name) for name in parameters}
    covariance = _covariance(record, len(values))
    for column in columns:
        require_integer("a column", column, 0, n_columns - 1)
    symbols = [*(f"x{column}" if names is None else names[column] for column in columns), *values]
    symbolic = parse(text, symbols or None)
    if symbolic.columns != [*range(len(symbols))]:
        raise ValueError("a 'form' must read each of its columns and parameters, and no other")
    freedom = number_or_none(record, "freedom")
    return Estimate(
        _with_knowledge(NamedForm.of_symbolic(symbolic, columns, values, names), record),
        covariance,
        noise_of(field(record, "noise", dict)),
        number(record, "inflation", 0),
        math.inf if freedom is None else freedom,
        tuple(list_of(record, "warnings", str)),
        _groups(record, values, by) if by else None,
    )


def _with_knowledge(form: NamedForm, record: dict[str, Any]) -> NamedForm:
    record = {"units": [], "parts": []} | record
    if len(units := list_of(record, "units", str)) not in (0, len(form.names)):
        raise ValueError("'units' must be empty, or have one for each of the 'parameters'")
    texts = texts_of(parts := field(record, "parts", list), "formula")
    named = {
        field(part, "name", str): parse(text, list_of(part, "arguments", str))
        for part, text in zip(parts, texts, strict=True)
    }
    return replace(form, units=tuple(units), parts=named)


def _groups(record: dict[str, Any], first: dict[str, float], by: Labels) -> Groups:
    own, groups = list_of(record, "own", str), field(record, "groups", list)
    if own != [name for name in first if name in own]:
        raise ValueError("'own' must list some of the 'parameters', in their order")
    if len(groups) != len(by.labels):
        raise ValueError(f"'groups' must have a record for each of the {len(by.labels):,} labels")
    is_own, covariances = np.array([name in own for name in first], bool), []
    values = np.tile([*first.values()], (len(groups), 1))
    for row, group in zip(values, groups, strict=True):
        covariances.append(_covariance(group, len(first)))
        row[is_own] = numbers_of(field(group, "values", list), "values", len(own))
    return Groups(by.column, is_own, values, covariances)


def _covariance(record: dict[str, Any], count: int) -> Covariance:
    covariance = Covariance(_directions(record, "root", count), _directions(record, "open", count))
    if covariance.rank + covariance.open.shape[1] != count:
        raise ValueError("'root' and 'open' must have one list for each parameter between them")
    return covariance


def _directions(record: dict[str, Any], name: str, count: int) -> np.ndarray:
    lists = list_of(record, name, list)
    return np.reshape([numbers_of(each, name, count) for each in lists], (len(lists), count)).T.copy()

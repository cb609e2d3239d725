"""Formula models as JSON: the one format that every later release must open. Loading runs no code."""

import json
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpcore.choosing.front import FrontEntry
from gpcore.interface.formula_model import FormulaMixin
from gpcore.interface.validation import names_of
from gpcore.programs.costs import MAX_COST
from gpcore.programs.nodes import MAX_SIZE
from gpcore.programs.program import Program
from gpcore.programs.text.parsing import parse
from gpcore.programs.tree import MAX_COLUMNS, Names, checked_names
from gpcore.runtime.checks import require_integer
from gpcore.runtime.files import FilePath, write_atomically

FORMAT, VERSION = "gpcore-model", 1
MAX_FILE_BYTES = 2**26
MAX_TOTAL_TEXT = 2_000_000  # characters, of all the formulas in a file
_USE_JOBLIB = "store it with joblib.dump(model, path)"


class LoadedModel(FormulaMixin, BaseEstimator):
    """What `load` returns: `formula_` and `front_`, without the search that found them."""

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise TypeError("a loaded model cannot be fitted: pass its formula_ to an estimator in guesses=[...]")


def save(model: Any, path: FilePath) -> None:
    """Write a fitted model's formula, front and column names. If that fails, an earlier file stays whole."""
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save takes a fitted model and then a path, not {type(model).__name__}")
    check_is_fitted(model)
    if not (isinstance(model, FormulaMixin) and hasattr(model, "formula_")):
        raise ValueError(f"this {type(model).__name__} is not a formula: {_USE_JOBLIB}")
    document = {
        "format": FORMAT,
        "version": VERSION,
        "n_columns": model.n_features_in_,
        "names": names_of(model),
        "formula": _text(model.formula_),
        "front": [
            {"formula": _text(formula), "size": size, "loss": loss} for formula, size, loss in model.front_
        ],
    }
    contents = json.dumps(document, indent=2).encode() + b"\n"
    try:
        _read(contents)
    except ValueError as error:
        raise ValueError(f"the format cannot hold this model ({error}): {_USE_JOBLIB}") from None
    write_atomically(path, contents)


def load(path: FilePath) -> LoadedModel:
    """Read a file that `save` wrote, in this release or an earlier one."""
    with open(path, "rb") as file:
        contents = file.read(MAX_FILE_BYTES + 1)
    try:
        return _read(contents)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _text(formula: Program) -> str:
    if custom := formula.custom:
        raise ValueError(f"the operator {custom[0].name!r} is code, which JSON cannot hold: {_USE_JOBLIB}")
    return str(formula)


def _read(contents: bytes) -> LoadedModel:
    document = _document(contents)
    n_columns = _field(document, "n_columns", int)
    require_integer("n_columns", n_columns, 1, MAX_COLUMNS)
    names, entries = _names(document, n_columns), _field(document, "front", list)
    if not 1 <= len(entries) <= MAX_SIZE:
        raise ValueError(f"the front must have 1 to {MAX_SIZE:,} entries, not {len(entries):,}")
    chosen, *formulas = _formulas([document, *entries], n_columns, names)
    model = LoadedModel()
    model.formula_, model.n_features_in_ = chosen, n_columns
    model.front_ = [*map(_entry, formulas, entries)]
    if names is not None:
        model.feature_names_in_ = np.array(names, object)
    return model


def _document(contents: bytes) -> dict[str, Any]:
    if len(contents) > MAX_FILE_BYTES:
        raise ValueError(f"the file is too large: the limit is {MAX_FILE_BYTES >> 20} MiB")
    try:
        document = json.loads(contents)
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the file is cut short, damaged or not written by gpcore.save ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("the file was not written by gpcore.save")
    if (version := _field(document, "version", int)) != VERSION:
        raise ValueError(f"the file has format version {version}, and this release reads {VERSION}: upgrade")
    return document


def _names(document: dict[str, Any], n_columns: int) -> Names:
    names = _field(document, "names", list, type(None))
    if names is not None and (len(names) != n_columns or not all(isinstance(name, str) for name in names)):
        raise ValueError(f"'names' must be null or {n_columns} strings")
    return checked_names(names)


def _formulas(records: Sequence[Any], n_columns: int, names: Names) -> list[Program]:
    texts = [_field(record, "formula", str) for record in records]
    if sum(map(len, texts)) > MAX_TOTAL_TEXT:
        raise ValueError(f"the formulas are too long: the limit is {MAX_TOTAL_TEXT:,} characters in all")
    formulas = [parse(text, names) for text in texts]
    if (last := max(max(formula.columns, default=0) for formula in formulas)) >= n_columns:
        raise ValueError(f"a formula reads the column x{last}, but the model has {n_columns} column(s)")
    return formulas


def _entry(formula: Program, record: Any) -> FrontEntry:
    size, loss = _field(record, "size", int), _field(record, "loss", float, int)
    require_integer("size", size, 1, MAX_SIZE * MAX_COST)
    if not abs(loss) <= sys.float_info.max:
        raise ValueError("a loss is not finite")
    return FrontEntry(formula, size, float(loss))


def _field(record: Any, name: str, *kinds: type) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise ValueError(f"{name!r} is missing")
    if type(record[name]) not in kinds:
        raise ValueError(f"{name!r} must be of type {kinds[0].__name__}, not {type(record[name]).__name__}")
    return record[name]

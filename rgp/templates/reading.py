"""From the text of a template: a name that is no column is a parameter, or if it is called, a function."""

from collections.abc import Sequence

from gpcore import Operator, Program
from gpcore.fitting import parse_with_unknowns
from rgp.templates.template import Call, Template

_MOST_CALLS, _MOST_PARAMETERS = 16, 32  # a sketch of more has too many numbers to fit


def read_template(text: str, names: Sequence[str], operators: Sequence[Operator]) -> Template:
    if not isinstance(text, str):
        raise ValueError(f"template must be text such as 'A*exp(-f(T))', not {text!r}")
    try:
        outer, parameters, found = parse_with_unknowns(text, names, operators, _MOST_CALLS + _MOST_PARAMETERS)
    except ValueError as error:
        raise ValueError(f"in the template, {error}") from None
    if not found:
        raise ValueError("the template has no unknown function, such as f(x): FormulaRegressor fits it")
    if len(found) > _MOST_CALLS or len(parameters) > _MOST_PARAMETERS:
        raise ValueError(f"a template may have {_MOST_CALLS} calls and {_MOST_PARAMETERS} parameters")
    functions: dict[str, tuple[str, ...]] = {}
    for name, arguments in sorted(found, key=lambda call: text.find(f"{call[0]}(")):
        if name in parameters:
            raise ValueError(f"in the template, {name!r} is both a function and a parameter")
        if len(functions.setdefault(name, _argument_names(arguments, names))) != len(arguments):
            raise ValueError(f"in the template, {name} must always have the same number of arguments")
    for name, arguments in found:  # a mistyped column would pass for a parameter
        for argument in arguments:
            at = argument.columns[0] - len(names) if argument.size == 1 and argument.columns else -1
            if 0 <= at < len(parameters) and sum(other == name for other, _ in found) == 1:
                raise ValueError(
                    f"in the template, {name} has the unknown column {parameters[at]!r}; "
                    f"the columns are {', '.join(names[:20])}"
                )
    calls = tuple(Call([*functions].index(name), arguments) for name, arguments in found)
    return Template(outer, calls, len(names), tuple(parameters), functions)


def _argument_names(arguments: Sequence[Program], names: Sequence[str]) -> tuple[str, ...]:
    """Return the columns' own names if the arguments are distinct columns, or else u1, u2, ..."""
    columns = {each.columns[0]: None for each in arguments if each.size == 1 and each.columns}
    if len(columns) == len(arguments) and max(columns) < len(names):
        return tuple(names[column] for column in columns)
    return tuple(f"u{number}" for number in range(1, len(arguments) + 1))

"""The type of each setting: how its value is read, and how the JSON Schema describes it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from svmbench.config import values
from svmbench.config.document import Fault
from svmbench.config.solver_checks import resolve_solver
from svmbench.datasets import BUILTIN_NAMES, SCALES, SPELLINGS, is_url, locate
from svmbench.datasets.locations import checked_url
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS, KERNEL_NAMES
from svmbench.solvers.programs.command import ANSWERS

T = TypeVar("T")


def raise_faults(faults: Iterable[Fault]) -> None:
    """Fail the current validator once for each fault, at keys beneath its own."""
    errors: list[Any] = [
        {"type": "value_error", "loc": key, "input": None, "ctx": {"error": InputError(message)}}
        for key, message, _ in faults
    ]
    if errors:
        raise ValidationError.from_exception_data("config", errors)


def _listed(value: Any) -> list[Any]:
    return list(value) if values.is_list(value) else [value]


def config_folder(info: ValidationInfo) -> Path:
    assert info.context is not None
    return info.context["folder"]


def _file(value: Any, info: ValidationInfo) -> Path | str:
    place = values.text(value)
    return place if is_url(place) else locate(place, config_folder(info))


def _one_or_list(schema: Any, handler: Any) -> dict[str, Any]:
    many = handler(schema)
    return {"anyOf": [many["items"], many]}


def _setting(read: Callable[..., Any], *forms: Mapping[str, Any]) -> Any:
    schema = dict(forms[0]) if len(forms) == 1 else {"anyOf": [dict(form) for form in forms]}
    return Annotated[Any, PlainValidator(read), WithJsonSchema(schema)]


def _number(read: values.Number) -> Any:
    words = [{"enum": list(read.words)}] if read.words else []
    return _setting(lambda value: read(value), read.adapter.json_schema(), *words, _NUMERAL)


def _choice(valid: Collection[str], kind: str) -> Any:
    return _setting(lambda value: values.choice(value, valid, kind), {"enum": list(valid)})


_ONE_OR_LIST = GetPydanticSchema(get_pydantic_json_schema=_one_or_list)
Sweep = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed), _ONE_OR_LIST]
"""One value, or a list of values that each get their trials."""
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), _ONE_OR_LIST]
"""One value, or a list of values that count together."""

# To an editor that follows YAML 1.1, 1e-3 is text. To all of them, inf is.
_NUMERAL = {"type": "string", "pattern": f"^{values.NUMBER_PATTERN}$"}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_STRING = {"type": "string"}
_QUANTITY = {"type": "string", "pattern": rf"^{values.NUMBER_PATTERN}\s*[A-Za-z]*$"}

Text: Any = _setting(values.text, {"type": ["string", "number", "boolean"]})
FolderName: Any = _setting(
    values.folder_name, {"type": ["string", "number"], "pattern": f"^{values.FOLDER_PATTERN}$"}
)
File: Any = _setting(_file, _STRING)
Url: Any = _setting(lambda url: checked_url(values.text(url)), _STRING | {"pattern": "^https?://"})
BuiltinName: Any = _choice(BUILTIN_NAMES, "built-in data set")
Scale: Any = _choice(SCALES, "scale")
Spellings: Any = _choice(SPELLINGS, "spellings")
Fraction: Any = _number(values.fraction)
SampleCount: Any = _number(values.sample_count)
KernelName: Any = _setting(values.kernel_name, {"enum": list(KERNEL_NAMES)})
Gamma: Any = _number(values.gamma)
Degree: Any = _number(values.degree)
Coefficient: Any = _number(values.finite_number)
FormulationName: Any = _setting(values.formulation_name, {"enum": list(FORMULATIONS)})
Penalty: Any = _number(values.penalty)
Nu: Any = _number(values.nu)
Epsilon: Any = _number(values.epsilon)
ClassWeight: Any = _setting(
    values.class_weight,
    {"enum": ["balanced", "none", None]},
    {"type": "object", "additionalProperties": {"anyOf": [_POSITIVE, _NUMERAL]}},
)
SolverName: Any = _setting(
    lambda value, info: resolve_solver(values.text(value), config_folder(info)), _STRING
)
Argument: Any = _setting(values.argument, {"type": ["string", "number", "boolean"]})
Answer: Any = _choice(ANSWERS, "answer")
OptionValue: Any = _setting(values.option_value, {})
GeneratorValue: Any = _number(values.generator_value)
Tolerance: Any = _number(values.tolerance)
Version: Any = _number(values.whole_numbers(1, 1_000_000))
Seed: Any = _number(values.whole_numbers(0, 2**32 - 1))
Threads: Any = _number(values.whole_numbers(1, 1024))
Folds: Any = _number(values.whole_numbers(2, 1000))
Repeats: Any = _number(values.whole_numbers(1, 10_000))
Duration: Any = _setting(values.parse_duration, _POSITIVE, _QUANTITY)
Size: Any = _setting(values.parse_size, _QUANTITY, {"type": "number", "minimum": 1e6})

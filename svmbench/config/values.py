"""What one value means, whether it comes as YAML text, from a flag or from Python."""

import os
import re
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from svmbench._util.redaction import redact
from svmbench.config.document import Unquoted
from svmbench.datasets.categories import folded
from svmbench.errors import InputError, suggestion
from svmbench.formulation import FORMULATIONS, KERNEL_NAMES, ClassWeight
from svmbench.formulation.building import check_kernel

NUMBER_PATTERN = r"[-+]?((\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?|\.?(inf|Inf|INF)(inity)?)"
FOLDER_PATTERN = r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,99}'
MAX_SECONDS = 1_000_000

_NO_UNIT = {"": 1}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix in ("", "b", "i", "ib")
}
_SECONDS = {"": 1, "ms": 0.001} | {
    unit: seconds
    for seconds, units in {
        1: ("s", "sec", "second", "seconds"),
        60: ("m", "min", "minute", "minutes"),
        3600: ("h", "hour", "hours"),
    }.items()
    for unit in units
}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


class Number:
    """Reads a number of some kind within pydantic's ``limits``, or one of a few ``words``."""

    def __init__(self, wanted: str, kind: Any, words: dict[Any, Any], **limits: Any) -> None:
        self.wanted, self.words = wanted, words
        self.adapter: TypeAdapter[Any] = TypeAdapter(Annotated[kind, Field(**limits)])

    def __call__(self, value: Any) -> Any:
        if (word := None if value is None else folded(value)) in self.words:
            return self.words[word]
        try:
            return self.adapter.validate_python(_quantity(value, _NO_UNIT, self.wanted)[0])
        except ValidationError:
            raise _expected(self.wanted, value) from None


def whole_numbers(least: int, most: int, words: dict[Any, Any] | None = None) -> Number:
    return Number(f"a whole number from {least:,} to {most:,}", int, words or {}, ge=least, le=most)


finite_number = Number("a finite number", FiniteFloat, {})
_weight = Number("a finite weight above 0", FiniteFloat, {}, gt=0)
penalty = Number("a positive number, or inf for a hard margin", float, {}, gt=0)
nu = Number("a share above 0 and at most 1", float, {}, gt=0, le=1)
epsilon = Number("a finite number from 0 up", FiniteFloat, {}, ge=0)
fraction = Number(
    "a fraction from 0 up to but not including 1, such as 0.25", float, {}, ge=0, lt=1
)
tolerance = Number("a gap between 0 and 1, or 'default'", float, {"default": None}, gt=0, lt=1)
gamma = Number(
    "'scale', 'auto' or a number from 0 up", FiniteFloat, {"scale": "scale", "auto": "auto"}, ge=0
)
# Whole if it can be, so that rows: 1e5 is a count.
_COUNT = Annotated[int, Field(lt=2**53)]
generator_value = Number("a finite number", _COUNT | FiniteFloat, {}, union_mode="left_to_right")
degree = whole_numbers(0, 100)
sample_count = whole_numbers(2, 10**9, {"all": None, None: None})


def text(value: Any) -> str:
    """A name, spelt as it was written even if it looks like a number."""
    if not isinstance(value, str | Real | np.bool_ | os.PathLike) or not str(value).strip():
        raise _expected("one name", value)
    return str(value)


def argument(value: Any) -> str:
    """One word of a command."""
    if isinstance(value, Mapping):
        raise InputError('Put a placeholder in quotes, as in "{train}".')
    return "" if value == "" else text(value)


def choice(value: Any, valid: Collection[str], kind: str) -> str:
    name = folded(text(value))
    if name not in valid:
        raise InputError(f"Unknown {kind} {text(value)!r}. {suggestion(name, valid)}")
    return name


def folder_name(value: Any) -> str:
    name = text(value)
    if not (re.fullmatch(FOLDER_PATTERN, name) and name.isprintable()) or len(name.encode()) > 200:
        raise InputError(
            f"{name!r} cannot name a folder under results/. Use up to 100 visible characters, "
            'with no leading dot and none of / \\ : * ? " < > |. To write elsewhere, use --out.'
        )
    return name


def kernel_name(value: Any) -> str:
    if _is_word(value, "sigmoid"):
        check_kernel("sigmoid", 1.0, 1, 0.0)  # raises with the reason
    return choice(value, KERNEL_NAMES, "kernel")


def formulation_name(value: Any) -> str:
    return choice(text(value).replace("-", "_"), FORMULATIONS, "formulation")


def class_weight(value: Any) -> ClassWeight:
    if value is None or _is_word(value, "none"):
        return None
    if _is_word(value, "balanced"):
        return "balanced"
    if not (isinstance(value, Mapping) and value):
        raise _expected("'balanced', 'none' or a weight for each label", value)
    return {text(label): _weight(weight) for label, weight in value.items()}


def option_value(value: Any) -> Any:
    """A value whose type only the solver or the generator knows, typed by how it is written."""
    if isinstance(value, Mapping):
        return {str(name): option_value(entry) for name, entry in value.items()}
    if is_list(value):
        return [option_value(entry) for entry in value]
    if isinstance(value, Unquoted):
        return _typed(str(value))
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | Integral | float):
        return value
    raise _expected("a number, text, true or false", value)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def parse_size(value: str | float) -> int:
    """Bytes from a size such as ``4GB`` or ``512 MiB``. As in the reports, 1 MB is 1,024 kB."""
    wanted = "a size with its unit, such as 4GB or 512MiB"
    amount, unit = _quantity(value, _BYTES, wanted)
    # A small bare number was surely not meant as bytes.
    if not (1 if unit else 1e6) <= amount < 2**63:
        raise _expected(wanted, value)
    return round(amount)


def parse_duration(value: str | float) -> float:
    """Seconds from a number, or from a time such as ``30s``, ``5min`` or ``2h``."""
    wanted = f"a time above 0 and up to {MAX_SECONDS:,} seconds, such as 30, 90s or 5min"
    if not 0 < (seconds := _quantity(value, _SECONDS, wanted)[0]) <= MAX_SECONDS:
        raise _expected(wanted, value)
    return seconds


def _quantity(value: Any, units: Mapping[str, float], wanted: str) -> tuple[float, str]:
    """Unlike pydantic, this takes YAML's ``.inf``, and neither NaN nor true for a number."""
    parts = re.fullmatch(rf"(?P<amount>{NUMBER_PATTERN})\s*(?P<unit>[A-Za-z]*)", str(value).strip())
    if not parts or (unit := parts["unit"].lower()) not in units:
        raise _expected(wanted, value)
    return float(parts["amount"].lower().replace(".inf", "inf")) * units[unit], unit


def _typed(written: str) -> Any:
    if re.fullmatch(r"[-+]?\d{1,18}(_\d{3}){0,6}", written):
        return int(written)
    if re.fullmatch(NUMBER_PATTERN, written):
        return _quantity(written, _NO_UNIT, "a number")[0]
    if _is_word(written, "on", "off"):
        # Some back ends take these very words, and to the others any word counts as true.
        raise InputError(f"Write true or false, or '{written}' in quotes if the word is meant.")
    return _TRUTH.get(written.lower(), written)


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and folded(value) in words


def _expected(wanted: str, value: Any) -> InputError:
    if value is None:
        return InputError(f"Expected {wanted}, but there is no value.")
    if is_list(value) or isinstance(value, Mapping):
        return InputError(f"Expected {wanted}, not a {'list' if is_list(value) else 'mapping'}.")
    shown = repr(redact(str(value))[:60])
    comma = " Decimals take a point, and a list takes brackets: [0.5, 2]." if "," in shown else ""
    return InputError(f"Expected {wanted}, not {shown}.{comma}")

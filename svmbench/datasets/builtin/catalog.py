"""The built-in data sets by name: scikit-learn's real ones, generators and the worked example."""

from collections.abc import Mapping
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from svmbench.datasets.builtin import generators
from svmbench.datasets.examples import Examples
from svmbench.errors import InputError, suggestion
from svmbench.formulation.matrices import Array

MAX_GENERATED_VALUES = 1_000_000_000

_REAL = {
    "breast_cancer": ["breast_cancer.csv"],
    "wine": ["wine_data.csv"],
    "iris": ["iris.csv"],
    "digits": ["digits.csv.gz"],
    "diabetes": ["diabetes_data_raw.csv.gz", "diabetes_target.csv.gz"],
}
_TWO_CLASSES = ("separable", "overlapping", "moons", "ill_conditioned", "sparse")
_GENERATED = (*_TWO_CLASSES, "blobs", "wave", "outliers")
_DEFAULT_POSITIVE = {"wine": ("1",), "iris": ("2",), "digits": ("1", "3", "5", "7", "9")}
_OPTION_RANGES = {
    "rows": (2, MAX_GENERATED_VALUES),
    "features": (1, 100_000_000),
    "density": (0, 1),
    "classes": (2, 1000),
    "share": (0, 0.5),
    "condition": (1, 1e30),
}

BUILTIN_NAMES = (*_REAL, *_GENERATED, "worked_example")


def builtin_options(name: str) -> dict[str, Any]:
    """The options that a built-in data set takes, with their defaults."""
    if name not in BUILTIN_NAMES:
        raise InputError(f"Unknown data set {name!r}. {suggestion(name, BUILTIN_NAMES)}")
    if name not in _GENERATED:
        return {}
    return {"rows": 400, **getattr(generators, name).__kwdefaults__}


def default_positive(name: str | None) -> tuple[str, ...]:
    """What makes two classes of a built-in set that has more."""
    return _DEFAULT_POSITIVE.get(name or "", ())


def option_fault(name: str, key: str, value: Any) -> str | None:
    """What is wrong with one option of a built-in data set, if anything."""
    if key not in (defaults := builtin_options(name)):
        return f"{name} has no option {key!r}. {suggestion(key, defaults)}"
    kind, wanted = (
        (Integral, "whole number") if isinstance(defaults[key], int) else (Real, "number")
    )
    low, high = _OPTION_RANGES.get(key, (0, 1e30))
    if isinstance(value, kind) and low <= float(value) <= high:
        return None
    return f"{name}: {key} must be a {wanted} from {low} to {high}, not {value!r}."


def read_builtin(name: str, options: Mapping[str, Any], seed: int) -> list[Examples]:
    """The rows of a built-in data set, and its own test rows if it has any."""
    settings = builtin_options(name) | dict(options)
    for key, value in options.items():
        if fault := option_fault(name, key, value):
            raise InputError(fault)
    if name in _GENERATED:
        return [_generate(name, seed, **settings)]
    if name in _REAL:
        return [_labelled_last(name, np.column_stack([_bundled(file) for file in _REAL[name]]))]
    files = (Path(__file__).with_name(f"{name}_{part}.csv") for part in ("train", "test"))
    tables = (np.loadtxt(file, delimiter=",", skiprows=1) for file in files)
    return [_labelled_last(name, table) for table in tables]


def _bundled(file: str) -> Array:
    """One of scikit-learn's files, read in place: importing the package takes 0.6 s."""
    package = find_spec("sklearn")
    assert package and package.origin
    path = Path(package.origin).parent / "datasets" / "data" / file
    delimiter = None if file.startswith("diabetes") else ","
    return np.loadtxt(path, delimiter=delimiter, skiprows=int(file.endswith(".csv")))


def _labelled_last(name: str, table: Array) -> Examples:
    return Examples(name, table[:, :-1].copy(), table[:, -1])


def _generate(name: str, seed: int, rows: int, **settings: Any) -> Examples:
    features = settings.get("features", 2)
    height = max(rows, features) if name == "ill_conditioned" else rows  # it draws a rotation
    if height * max(features * settings.get("density", 1), 1) > MAX_GENERATED_VALUES:
        raise InputError(
            f"{name} would need more than the limit of {MAX_GENERATED_VALUES:,} values. "
            "Ask for fewer rows or features."
        )
    random, generator = np.random.default_rng(seed), getattr(generators, name)
    if name not in _TWO_CLASSES:
        return Examples(name, *generator(random, rows, **settings))
    y = random.permutation(np.arange(rows) % 2 * 2.0 - 1.0)
    return Examples(name, generator(random, y, **settings), y)

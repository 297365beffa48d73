"""Turning lists into combinations, and giving each combination its own name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any, TypeVar

from svmbench._util.redaction import redact
from svmbench.datasets import default_name, is_url
from svmbench.errors import InputError

MAX_TRIALS = 100_000

T = TypeVar("T")
Axes = Mapping[str, Sequence[Any]]


def bounded(items: Iterable[T]) -> list[T]:
    """The items, unless there are more than a sweep may have. The rest are never made."""
    check_size(len(first := list(islice(items, MAX_TRIALS + 1))))
    return first


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    """Each value once, in order, whether or not it is hashable."""
    return tuple({repr(item): item for item in bounded(items)}.values())


def combinations(axes: Axes) -> Iterator[dict[str, Any]]:
    lists = [distinct(axis) for axis in axes.values()]
    check_size(prod(map(len, lists)))
    return (dict(zip(axes, values, strict=True)) for values in product(*lists))


def shared_name(given: str | None, own: str, siblings: Sequence[Any]) -> str:
    """The name that an entry was given, with each one's own after it if it lists several."""
    return f"{given} {own}" if given and len(distinct(siblings)) > 1 else given or own


def qualified(name: str, settings: Mapping[str, Any], axes: Axes) -> str:
    """A name with the settings that tell it from its siblings, as in ``osqp (rho=0.1)``."""
    swept = {key: values for key, axis in axes.items() if len(values := distinct(axis)) > 1}
    parts = [f"{key}={_shown(key, settings[key], values)}" for key, values in swept.items()]
    return f"{name} ({', '.join(parts)})" if parts else name


def check_size(count: int) -> None:
    if count > MAX_TRIALS:
        shown = f"{count:,}" if count < 10**18 else "10^18"
        raise InputError(
            f"The lists multiply to at least {shown} trials, and a sweep may have "
            f"{MAX_TRIALS:,}. Shorten them, or split the config."
        )


def _shown(key: str, value: Any, axis: Sequence[Any]) -> str:
    """The value without its folders. One that holds a secret goes by its place in the list."""
    if isinstance(value, Path) or is_url(value):
        return default_name(value)
    return str(value) if redact({key: value}) == {key: value} else f"#{axis.index(value) + 1}"

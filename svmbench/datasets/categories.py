"""Which spellings of a label or a category are one value."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from svmbench._util.wording import listed
from svmbench.datasets.examples import Categories, quoted
from svmbench.errors import InputError

SPELLINGS = ("auto", "exact", "merge")

_SHORT_ANSWERS = ("y", "n", "no", "ok", "ja", "si", "sí", "да")


def folded(text: Any) -> str:
    """The form in which names are compared: no case, stray spaces or closing full stop."""
    return _tidied(text).casefold()


def label_key(label: Any) -> float | str:
    """The loosest form in which labels are compared, where 1, +1 and 1.0 are equal."""
    text = folded(label).replace("−", "-")
    try:
        return float(text) if "_" not in text and isfinite(float(text)) else text
    except ValueError:
        return text


def values_meant(typed: Any, values: Iterable[str]) -> list[str]:
    """The value that a user typed; failing that, all those that are other spellings of it."""
    alike = [value for value in values if label_key(value) == label_key(typed)]
    return [value for value in alike if value == str(typed)] or alike


def unify_spellings(parts: Sequence[Categories], rule: str, place: str) -> list[Categories]:
    """One column of the training rows and of the test rows, sorted, with one spelling a value.

    ``rule`` is one of `SPELLINGS`. Declared values are exact unless it is ``merge``.
    """
    groups = _grouped(dict.fromkeys(value for part in parts for value in part.values))
    if rule == "auto" and all(part.declared for part in parts):
        rule = "exact"
    declared = {value for part in parts if part.declared for value in part.values}
    usual: dict[str, str] = {}
    for group in groups.values():
        usual |= _usual_spellings(group, rule, declared, len(groups) == 1, place)
    return [_respelt(part, [usual[value] for value in part.values]) for part in parts]


@dataclass(frozen=True)
class Vocabulary:
    """The values of a training column, against which new ones are judged one at a time.

    ``variants`` pairs each other spelling that the training rows had with its value.
    """

    values: tuple[str, ...]
    variants: tuple[tuple[str, str], ...] = ()
    declared: bool = False

    @cached_property
    def codes(self) -> dict[str, int]:
        """For each spelling that the training rows had, its value's position."""
        codes = {value: at for at, value in enumerate(self.values)}
        return codes | {other: codes[value] for other, value in self.variants if value in codes}

    def code(self, spelling: str, rule: str, place: str) -> int:
        """The position of the value that `unify_spellings` would make it, or −1 if it is new."""
        if spelling in self.codes or not (alike := self._groups.get(label_key(spelling))):
            return self.codes.get(spelling, -1)
        declared, alone = set(alike if self.declared else ()), len(self._groups) == 1
        usual = _usual_spellings([*alike, spelling], rule, declared, alone, place)
        return self.codes.get(usual[spelling], -1)

    @cached_property
    def _groups(self) -> dict[float | str, list[str]]:
        return _grouped(self.values)


def _grouped(values: Iterable[str]) -> dict[float | str, list[str]]:
    groups: dict[float | str, list[str]] = {}
    for value in values:
        groups.setdefault(label_key(value), []).append(value)
    return groups


def _usual_spellings(
    group: list[str], rule: str, declared: set[str], alone: bool, place: str
) -> dict[str, str]:
    """For each of some spellings with one `label_key`, the first that means the same."""
    if rule != "auto":
        same = rule == "merge"
    else:
        same = len(declared.intersection(group)) < 2 and _are_one_value(group, alone, place)
    forms = ["" if same else _tidied(value) if rule == "auto" else value for value in group]
    return {value: group[forms.index(form)] for value, form in zip(group, forms, strict=True)}


def _are_one_value(group: list[str], alone: bool, place: str) -> bool:
    """Whether spellings with one `label_key` mean the same. ``alone``: there are no others."""
    forms = set(map(_tidied, group))
    if len(forms) == 1:
        return True
    if isinstance(key := label_key(group[0]), float):
        if not any(re.match(r"0\d", form) for form in forms):
            # Versions and section numbers tell 1.1 from 1.10.
            return key.is_integer() or not all(re.fullmatch(r"\d+\.\d+", form) for form in forms)
    elif re.fullmatch(r"((\w)\2+)+", key):
        # Genotypes and credit ratings, such as AA, Aa and aa, have their meaning in their case.
        if alone or not all(form.isupper() or form.islower() for form in forms):
            return False
    elif key in _SHORT_ANSWERS or re.search(r"[^\W\d_]{3}", key):
        return True
    elif alone:
        return False
    raise InputError(
        f"{place} has {listed(map(quoted, group), 6)}, which may be one value or several. Say "
        "which: spellings: merge (--spellings merge) makes them one, and exact keeps them apart."
    )


def _respelt(column: Categories, spellings: list[str]) -> Categories:
    values = sorted(set(spellings), key=lambda value: (folded(value), value))
    places = {value: at for at, value in enumerate(values)}
    codes = np.array([places[spelling] for spelling in spellings])[column.codes]
    variants = tuple(
        pair for pair in zip(column.values, spellings, strict=True) if len({*pair}) > 1
    )
    return replace(column, values=tuple(values), codes=codes, variants=variants)


def _tidied(text: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).removesuffix(".")

"""From the labels as written to what an SVM learns, or is scored on: `Split.y`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from svmbench._util.wording import count_of, listed
from svmbench.datasets.categories import folded, label_key, values_meant
from svmbench.datasets.examples import Categories, Examples, as_categories, quoted
from svmbench.errors import InputError
from svmbench.formulation import Task
from svmbench.formulation.matrices import Array

FEW_CLASSES = 20
_MOST_LABELS = 10_000
_AMOUNT = re.compile(r"\W*\d[-+\d.,eE ]*\D*")
NOVEL_NAME = re.compile(r"(is[ _]?)?(outlier|anomaly|anomalous|abnormal|novel|fraud)")
NORMAL_NAME = re.compile(r"(is[ _]?)?(normal|inlier)")
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"))
FOR_CLASSES = "To predict classes, use formulation: c_svc (--formulation c_svc)."
FOR_REGRESSION = "To predict a quantity, use formulation: epsilon_svr (--formulation epsilon_svr)."


@dataclass(frozen=True)
class Classes:
    """The labels in each class. Two classes are −1 and +1, and more are 0, 1, 2 and so on."""

    groups: tuple[tuple[str, ...], ...]

    task = Task.CLASSIFICATION

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(listed(group, 6) for group in self.groups)

    @property
    def typed(self) -> Array:
        """The names as numbers or Booleans, if all of them are and that loses nothing."""
        keys: list[Any] = list(map(label_key, names := self.names))
        if len(set(keys)) < len(keys) or any(re.match(r"0\d", name) for name in names):
            return np.array(names)
        if set(keys) == {"false", "true"}:
            return np.array(keys) == "true"
        if not all(isinstance(key, float) and abs(key) < 2**53 for key in keys):
            return np.array(names)
        return np.array(keys, np.int64 if all(map(float.is_integer, keys)) else np.float64)

    @property
    def codes(self) -> Sequence[int]:
        return (-1, 1) if len(self.groups) == 2 else range(len(self.groups))

    def encode(self, examples: Examples) -> Array | None:
        if examples.labels is None:
            return None
        labels = as_categories(examples.labels)
        codes = [self._code(value, examples.origin) for value in labels.values]
        return np.array(codes, dtype=np.float64)[labels.codes]

    def census(self, y: Array) -> str:
        counts = (f"({(y == code).sum():,})" for code in self.codes)
        parts = list(map(" ".join, zip(self.names, counts, strict=True)))
        if len(parts) == 2:
            return "negative {}, positive {}".format(*parts)
        return f"{len(parts):,} classes, {listed(parts, 12)}"

    def coded_weights(self, class_weight: Mapping[Any, float], origin: str) -> dict[int, float]:
        """Weights by code, from weights by label as a user typed it."""
        weights: dict[int, float] = {}
        for typed, weight in class_weight.items():
            meant = values_meant(typed, self.labels)
            label = meant[0] if len(meant) == 1 else str(typed)
            code = self._code(label, f"{origin}: class_weight")
            if weights.setdefault(code, weight) != weight:
                raise InputError(
                    f"{origin}: the labels {self.names[self.codes.index(code)]} form one class, "
                    "so class_weight must give them one weight."
                )
        return dict.fromkeys(self.codes, 1.0) | weights

    @property
    def labels(self) -> list[str]:
        return [label for group in self.groups for label in group]

    def _code(self, label: str, origin: str) -> int:
        for code, group in zip(self.codes, self.groups, strict=True):
            if label in group:
                return code
        raise InputError(
            f"{origin} has the label {quoted(label)}, but the training labels are "
            f"{listed(map(quoted, self.labels))}. Use the same labels in both."
        )


@dataclass(frozen=True)
class Quantity:
    """A regression's target."""

    names = ()
    task = Task.REGRESSION

    def encode(self, examples: Examples) -> Array | None:
        if not isinstance(labels := examples.labels, Categories):
            return None if labels is None else labels.astype(np.float64)
        numbers = list(map(label_key, labels.values))
        if words := [
            v for v, key in zip(labels.values, numbers, strict=True) if isinstance(key, str)
        ]:
            raise text_target(_subject(examples), words[0])
        return np.array(numbers)[labels.codes]

    def census(self, y: Array) -> str:
        return "from {} to {}, mean {}".format(*map(_amount, (y.min(), y.max(), y.mean())))


@dataclass(frozen=True)
class Novelty:
    """Labels that only score a one-class model: +1 for the ``normal`` ones, −1 for any other."""

    normal: tuple[str, ...] = ()

    names = ("novel", "normal")
    task = Task.NOVELTY

    def encode(self, examples: Examples) -> Array | None:
        if examples.labels is None or not self.normal:
            return None
        labels = as_categories(examples.labels)
        return np.where(np.isin(labels.values, self.normal), 1.0, -1.0)[labels.codes]

    def census(self, y: Array) -> str:
        normal = f"normal {listed(self.normal, 6)} ({(y > 0).sum():,})"
        return f"{normal}, novel any other ({(y < 0).sum():,}), used only for scoring"


Target: TypeAlias = Classes | Quantity | Novelty


def target_of(task: Task, groups: tuple[tuple[str, ...], ...]) -> Target:
    """A trained model's, from the labels of each class or from the normal ones."""
    if task is Task.CLASSIFICATION:
        return Classes(groups)
    return Quantity() if task is Task.REGRESSION else Novelty(groups[0])


def choose_target(parts: Sequence[Examples], task: Task, positive: tuple[str, ...]) -> Target:
    """How to read the labels of the training rows, and of any test rows after them."""
    if task is Task.CLASSIFICATION:
        return _choose_classes(parts[0], positive)
    if task is Task.NOVELTY:
        labelled = next((part for part in parts if part.labels is not None), None)
        return Novelty(normal_labels(labelled, positive) if labelled else ())
    y = Quantity().encode(parts[0])
    if y is not None and y.min() == y.max():
        raise InputError(
            f"{_subject(parts[0])} is constant ({y[0]:g}), so there is nothing to learn."
            f"{_other_column(parts[0])}"
        )
    return Quantity()


def is_plainly_continuous(labels: Array | Categories | None) -> bool:
    """Judged by the first rows, which spares turning a million measurements into text."""
    if not isinstance(labels, np.ndarray):
        return False
    return np.unique(labels[: 2 * _MOST_LABELS]).size > _MOST_LABELS


def text_target(subject: str, example: str) -> InputError:
    return InputError(
        f"{subject} holds text, such as {quoted(example)}, but a regression needs numbers. "
        f"{FOR_CLASSES}"
    )


def _choose_classes(examples: Examples, positive: tuple[str, ...]) -> Classes:
    """Each label is a class, unless ``positive`` divides them in two."""
    subject = _subject(examples)
    if not positive and is_plainly_continuous(examples.labels):
        raise InputError(
            f"{subject} looks continuous: it has over {_MOST_LABELS:,} different numbers. "
            f"{FOR_REGRESSION}{_other_column(examples)}"
        )
    counts = _counts(examples)
    if len(counts) < 2:
        raise InputError(
            f"{subject} has only one class, {_census(counts)}. A classifier needs two. To learn "
            "what is normal, use formulation: one_class (--formulation one_class)."
        )
    if chosen := _named(positive, counts, subject):
        if len(chosen) == len(counts):
            raise InputError(
                f"{subject} has no negative class: positive names all of {_census(counts)}."
            )
        return Classes((tuple(label for label in counts if label not in chosen), chosen))
    if len(counts) > 2:
        declared = isinstance(examples.labels, Categories) and examples.labels.declared
        if not (positive or declared) and _look_continuous(counts):
            raise InputError(
                f"{subject} looks continuous: {len(counts):,} different numbers in "
                f"{count_of(sum(counts.values()), 'row')}. {FOR_REGRESSION} If they are classes, "
                f"say so with positive: none (--positive none).{_other_column(examples)}"
            )
        if lone := [quoted(label) for label, count in counts.items() if count == 1]:
            raise InputError(
                f"{subject} has {len(counts):,} classes, and there is only one row of "
                f"{listed(lone, 6)}. Correct the label if it is mistyped, remove such rows, or "
                f"make two classes with positive (--positive).{_other_column(examples)}"
            )
    return Classes(tuple((label,) for label in counts))


def normal_labels(examples: Examples, positive: tuple[str, ...]) -> tuple[str, ...]:
    """Those that ``positive`` or the data names, or else the commonest. A quantity has none."""
    if not positive and is_plainly_continuous(examples.labels):
        return ()
    counts = _counts(examples)
    if chosen := _named(positive, counts, _subject(examples)) or stated_normal(examples):
        return chosen
    if not counts or (len(counts) > 2 and _look_continuous(counts)):
        return ()
    return (max(reversed(counts), key=counts.__getitem__),)


def stated_normal(examples: Examples) -> tuple[str, ...]:
    """The labels that are normal by their own words, or as answers to their column's name.

    Novelties can be most of a test file, or all of it, so the normal label need not occur.
    """
    keys = {label: label_key(label) for label in _counts(examples)}
    if normal := [label for label, key in keys.items() if NORMAL_NAME.fullmatch(str(key))]:
        return tuple(normal)
    others = [label for label, key in keys.items() if not NOVEL_NAME.fullmatch(str(key))]
    if len(others) < len(keys):
        return tuple(others) or ("normal",)
    name = folded(examples.label_name or "")
    if NORMAL_NAME.fullmatch(name) or NOVEL_NAME.fullmatch(name):
        for no, yes in _NO_AND_YES:
            if set(keys.values()) <= {label_key(no), label_key(yes)}:
                answer = yes if NORMAL_NAME.fullmatch(name) else no
                return tuple(values_meant(answer, keys)) or (answer,)
    return ()


def _named(positive: tuple[str, ...], counts: dict[str, int], subject: str) -> tuple[str, ...]:
    """The labels that ``positive`` names. The word none names none, unless it is a label."""
    if list(map(label_key, positive)) == ["none"] and not values_meant("none", counts):
        return ()
    chosen = set()
    for typed in positive:
        if len(meant := values_meant(typed, counts)) != 1:
            raise InputError(
                f"{subject} has no class {quoted(str(typed))} to be positive. "
                f"Choose from: {_census(counts)}."
            )
        chosen.add(meant[0])
    return tuple(label for label in counts if label in chosen)


def _look_continuous(counts: dict[str, int]) -> bool:
    """Numbers with fractions, or many amounts of which some never recur."""
    if len(counts) > FEW_CLASSES and min(counts.values()) == 1:
        return all(map(_AMOUNT.fullmatch, counts))
    keys = [label_key(label.replace(",", ".")) for label in counts]
    numbers = [key for key in keys if isinstance(key, float)]
    return len(numbers) == len(keys) and not all(map(float.is_integer, numbers))


def _counts(examples: Examples) -> dict[str, int]:
    """The rows of each label, from the smallest label to the largest."""
    assert examples.labels is not None
    labels = as_categories(examples.labels)
    counts = zip(labels.values, np.bincount(labels.codes).tolist(), strict=True)
    return dict(sorted(counts, key=lambda pair: _rank(pair[0])))


def _rank(label: str) -> tuple[Any, ...]:
    """Numbers by size, then text. A bare "+" comes last, since nobody means it as negative."""
    key = label_key(label)
    return key == "+", isinstance(key, str), key, label


def _census(counts: dict[str, int]) -> str:
    return listed((f"{quoted(label)} ({count:,})" for label, count in counts.items()), 12)


def _subject(examples: Examples) -> str:
    column = f" {quoted(examples.label_name)}" if examples.label_name else ""
    return f"{examples.origin}: the label{column}"


def _other_column(examples: Examples) -> str:
    advice = " If this is the wrong column, name another with label (--label)."
    return advice if examples.label_name else ""


def _amount(value: float) -> str:
    """A price of a million or more is written out, as a spreadsheet shows it."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,g}"

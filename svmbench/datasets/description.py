"""The two lines that tell a user what was read, what was done to it, and what to consider."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from svmbench._util.wording import count_of, listed, printable
from svmbench.datasets.examples import MISSING_CATEGORY, quoted
from svmbench.datasets.source import CENTRING_SCALES
from svmbench.datasets.targets import Classes

if TYPE_CHECKING:
    from svmbench.datasets.dataset import Dataset

_SCALING_ADVISED_FROM_RATIO = 100


def describe(dataset: "Dataset") -> str:
    changes = "; ".join(_changes(dataset))
    remarks = [changes and f"{changes[0].upper()}{changes[1:]}.", *_advice(dataset)]
    return f"{printable(_summary(dataset))}\n{' '.join(remarks).strip()}".strip()


def _summary(dataset: "Dataset") -> str:
    given, tested = dataset.examples, dataset.test_rows.size
    size = count_of(dataset.size, "row")
    if tested:
        size += (
            f" and {count_of(tested, 'test row')}"
            if dataset.test_examples
            else f" ({tested:,} held out)"
        )
    kind = "feature" if isinstance(given.numbers, np.ndarray) else "sparse feature"
    width = count_of(given.numbers.shape[1] + dataset.indicators, kind)
    label = f"label {quoted(given.label_name)}" if given.label_name else "labels"
    census = "no label" if dataset.y is None else f"{label}: {dataset.target.census(dataset.y)}"
    if dataset.y is None and dataset.y_test is not None:
        census = f"the test rows' labels: {dataset.target.census(dataset.y_test)}"
    return f"{dataset.name}: {size}, {width}; {census}."


def _changes(dataset: "Dataset") -> Iterator[str]:
    given, scale = dataset.examples, dataset.source.scale
    yield from given.notes
    if dataset.test_examples:
        yield from (f"test file: {n}" for n in dataset.test_examples.notes if n not in given.notes)
    if given.weights is not None:
        yield "weighted the training rows as the file says"
    if given.texts:
        yield f"one-hot encoded {listed(quoted(text.name) for text in given.texts)}"
    if gappy := [quoted(text.name) for text in given.texts if MISSING_CATEGORY in text.values]:
        yield f"made missing values a category in {listed(gappy)}"
    if (gaps := dataset.gaps).any():
        names = (given.names[at] if given.names else f"x{at + 1}" for at in gaps.nonzero()[0])
        yield f"filled {count_of(gaps.sum(), 'missing value')} in {listed(map(quoted, names))}"
    if scale in CENTRING_SCALES and not dataset.centred:
        yield f"scale {scale}, not centred, to stay sparse"
    elif scale != "none":
        yield f"scale {scale}"


def _advice(dataset: "Dataset") -> Iterator[str]:
    if dataset.ranges_differ(_SCALING_ADVISED_FROM_RATIO):
        ranges = dataset.ranges
        yield (
            f"The features' ranges run from about {ranges[0]:.3g} to {ranges[-1]:.3g}: "
            "consider scale: standard (--scale standard)."
        )
    if given_label := dataset.y is None and dataset.examples.labels is not None:
        yield "The label is a quantity, so it cannot score one class and is left out."
    if dataset.y is None and dataset.y_test is None and not given_label and dataset.examples.names:
        yield "If a column marks the normal rows, name it with label (--label)."
    if isinstance(dataset.target, Classes) and dataset.y is not None:
        for name, code in zip(dataset.classes, dataset.target.codes, strict=True):
            if np.count_nonzero(dataset.y == code) == 1:
                yield f"The class {quoted(name)} has only one row: check it, or add more."
    for text in dataset.examples.texts:
        if len(text.values) > max(100, dataset.size / 10):
            yield f"{quoted(text.name)} has {len(text.values):,} values: consider dropping it."

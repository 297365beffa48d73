"""A data set as scikit-learn takes it: X and y, read as the commands read them."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmbench.datasets import Dataset, Source, default_name, default_positive, load
from svmbench.datasets.categories import values_meant
from svmbench.datasets.examples import MISSING_CATEGORY, Categories, Examples
from svmbench.datasets.locations import places_of
from svmbench.datasets.targets import FOR_CLASSES, FOR_REGRESSION, Classes
from svmbench.errors import InputError
from svmbench.formulation import Array, Task

ONLY_FEATURES = "svmbench_only_features"
"""In a DataFrame's ``attrs``: none of its columns is an identifier, whatever it looks like."""
# The commands' remedies name a formulation, which `read_data` does not take.
_REMEDIES = {
    FOR_REGRESSION: 'To predict a quantity, give task="regression".',
    FOR_CLASSES: 'To predict classes, give task="classification".',
}


class Data(NamedTuple):
    """Training and test rows. What there is none of is None."""

    X: Any
    y: Array | None
    X_test: Any
    y_test: Array | None
    sample_weight: Array | None = None


def read_data(
    data: str | os.PathLike[str] | None = None,
    *,
    samples: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> Data:
    """Read rows and their labels, and leave filling, encoding and scaling to `Preprocessor`.

    Parameters
    ----------
    data : str or Path
        A file, a URL or a built-in name.
    samples, seed
        As in a config.
    **settings
        A config's other keys for a data set, such as ``label``, ``drop`` and ``test``. No rows are
        held out unless ``test_fraction`` is given. ``task`` is "classification", "regression" or
        "novelty", and ``precomputed`` says that the features are a kernel matrix.

    Returns
    -------
    Data
        A table's X is a DataFrame of its features, and any other's a matrix. y has the labels as
        written or, if ``positive`` divides them in two, whether they are positive.
        ``sample_weight`` holds the training rows' weights, if their file gives any.
    """
    try:
        dataset = load(source_of(data, **settings), seed)
    except InputError as error:
        for remedy, own in _REMEDIES.items():
            if remedy in str(error):
                raise InputError(str(error).replace(remedy, own)) from None
        raise
    split = dataset.split(samples)
    X, X_test = split.X, split.X_test
    if not dataset.source.precomputed:
        X = _raw_rows(dataset.examples, split.rows)
        if X_test is not None:
            X_test = _raw_rows(dataset.test_examples or dataset.examples, dataset.test_rows)
    return Data(X, _labels(dataset, split.y), X_test, _labels(dataset, split.y_test), split.weights)


def source_of(data: str | os.PathLike[str] | None = None, **settings: Any) -> Source:
    """From the arguments of `read_data`."""
    if "scale" in settings:
        raise InputError("read_data does not scale. Give scale to svmbench.Preprocessor.")
    settings |= places_of(None if data is None else os.fspath(data), settings.get("test"))
    if settings.get("label") is not None:
        settings["label"] = str(settings["label"])
    settings |= {key: as_names(settings.get(key, ())) for key in ("positive", "drop", "keep")}
    settings["task"] = Task(settings.get("task", Task.CLASSIFICATION))
    settings.setdefault("test_fraction", 0)
    return Source(default_name(os.fspath(data or "data")), **settings)


def as_names(given: Any) -> tuple[str, ...]:
    """One name or number, or several, as text."""
    return tuple(map(str, [given] if np.ndim(given) == 0 else given))


def is_grouped(classes: Classes, positive: Sequence[str]) -> bool:
    """Whether ``positive`` divided the labels in two. The word none may ask for the opposite."""
    two = len(classes.groups) == 2
    return bool(two and positive and values_meant(positive[0], classes.groups[1]))


def class_labels(classes: Classes, positive: Sequence[str]) -> Array:
    """What y holds for each class."""
    return np.array([False, True]) if is_grouped(classes, positive) else classes.typed


def _labels(dataset: Dataset, y: Array | None) -> Array | None:
    if y is None or not isinstance(classes := dataset.target, Classes):
        return y
    positive = dataset.source.positive or default_positive(dataset.source.builtin)
    return class_labels(classes, positive)[np.searchsorted(classes.codes, y)]


def _raw_rows(examples: Examples, rows: Array) -> Any:
    if examples.names is None or not isinstance(examples.numbers, np.ndarray):
        return examples.features(rows)
    numbers = pd.DataFrame(examples.numbers[rows], columns=examples.names)
    frame = pd.concat([numbers, *(_text_column(text, rows) for text in examples.texts)], axis=1)
    frame.attrs[ONLY_FEATURES] = True
    return frame


def _text_column(text: Categories, rows: Array) -> pd.Series:
    column = pd.Categorical.from_codes(text.codes[rows], text.values)
    if MISSING_CATEGORY in text.values:
        column = column.set_categories([one for one in text.values if one != MISSING_CATEGORY])
    return pd.Series(column, name=text.name)

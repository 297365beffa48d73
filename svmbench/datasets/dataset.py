"""A data set that has been read, and the matrices of one training sample of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmbench._util.wording import count_of
from svmbench.datasets.categories import Vocabulary
from svmbench.datasets.description import describe
from svmbench.datasets.examples import Examples
from svmbench.datasets.preprocessing import (
    MOST_DENSE_INDICATORS,
    Preprocessing,
    extremes,
    fit_preprocessing,
    medians,
)
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.schemas import Indexing, Roles
from svmbench.datasets.source import CENTRING_SCALES, Source
from svmbench.datasets.targets import FEW_CLASSES, Classes, Target
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array, Matrix, density

# From this share of stored entries, a dense copy is at most about three times the sparse one.
_CENTRED_FROM_DENSITY = 0.2
_ENORMOUS_RATIO = 1000
_ROWS_FOR_ADVICE = 50_000


@dataclass(frozen=True, eq=False)
class Split:
    """Matrices ready to solve: float64, dense or CSR.

    ``y`` is −1 and +1 for two classes, positions in `Dataset.classes` for more, and a regression's
    targets. For one class it is +1 for normal rows and −1 for novel ones, or None with no label.
    ``rows`` holds the training rows' positions among the data rows as given, from 0.
    ``preprocessing`` was fitted on those rows, and made ``X`` from their `Examples.features`.
    ``weights`` are the training rows' sample weights, if their file gives any.
    """

    X: Matrix
    y: Any
    X_test: Matrix | None
    y_test: Array | None
    rows: Array
    column_names: tuple[str, ...] | None = None
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    weights: Array | None = None

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns' own names, or else x1, x2 and so on."""
        return self.column_names or tuple(f"x{at + 1}" for at in range(self.X.shape[1]))


class Dataset:
    """Rows that have been read, with their target and their test part settled.

    ``classes`` names the classes in the order of their codes in `Split.y`. ``y`` has the codes of
    all ``size`` rows, and `test_rows` index ``y_test``. ``gaps`` are counted by column.
    """

    def __init__(
        self, source: Source, given: Examples, test: Examples | None, target: Target, seed: int
    ) -> None:
        self.name, self.task, self.examples = source.name, source.task, given
        self.target, self.classes = target, target.names
        self.source, self.test_examples, self._seed = source, test, seed
        self.size = given.numbers.shape[0]
        self.y = target.encode(given)
        self.y_test = target.encode(test) if test else self.y
        # `formulate` would take many classes with a row or so each for a continuous label.
        count = len(self.classes)
        self.least_rows = max(count, 2) if count <= FEW_CLASSES else 2 * count
        self.gaps = given.count_gaps() + (test.count_gaps() if test else 0)
        self.indicators = sum(len(text.values) for text in given.texts)
        # Leaving the centre out only translates the data, which linear and RBF models ignore.
        self.centred = (
            source.scale in CENTRING_SCALES
            and density(given.numbers) >= _CENTRED_FROM_DENSITY
            and self.indicators <= MOST_DENSE_INDICATORS
        )
        held_out = 0 if test else math.ceil(round(self.size * source.test_fraction, 9))
        self.training_rows = min(max(self.size - held_out, self.least_rows), self.size)
        rows, columns = given.numbers.shape
        if rows < 2:
            raise InputError(f"{given.origin} has only one row, and an SVM needs at least two.")
        if source.precomputed and (rows != columns or given.texts or self.gaps.any()):
            raise InputError(
                f"{given.origin}: a precomputed kernel must be a square matrix of numbers "
                f"with none missing, but this has {count_of(rows, 'row')}, "
                f"{count_of(columns, 'number column')} and {count_of(self.gaps.sum(), 'gap')}."
            )

    def split(self, samples: int | None = None) -> Split:
        """All the training rows, or a stratified sample that contains every smaller sample.

        Fills, encodings and scalers are fitted on those rows alone.
        """
        count = self.training_rows if samples is None else samples
        if not self.least_rows <= count <= self.training_rows:
            raise InputError(
                f"{self.name} has {self.training_rows:,} training rows, so samples must be from "
                f"{self.least_rows} to {self.training_rows:,}, not {count:,}."
            )
        return self._split(self._rows(0, count), self.test_rows, self.test_examples, self.y_test)

    def fold(self, rows: Array, held_out: Array) -> Split:
        """A split for cross-validation, of ascending positions like those of `Split.rows`."""
        return self._split(rows, held_out, None, self.y)

    def _split(self, rows: Array, test_rows: Array, test: Examples | None, labels: Any) -> Split:
        given, source = self.examples, self.source
        if given.weights is not None:
            rows = self._with_weight(rows, given.weights)
        features, X_test, y_test = given.features(rows), None, None
        fitted = fit_preprocessing(
            features,
            len(given.texts),
            source.scale,
            fill=bool(self.gaps.any()),
            centre=self.centred,
        )
        if source.precomputed:
            fitted = Preprocessing(columns=rows)
        if test_rows.size:
            X_test = fitted.transform((test or given).features(test_rows, given.texts))
            y_test = None if labels is None else labels[test_rows]
        X, y = fitted.transform(features), None if self.y is None else self.y[rows]
        weights = None if given.weights is None else given.weights[rows]
        return Split(X, y, X_test, y_test, rows, given.feature_names(rows), fitted, weights)

    def _with_weight(self, rows: Array, weights: Array) -> Array:
        """A row of weight 0 takes no part in training."""
        kept = rows[weights[rows] > 0]
        y = self.y if isinstance(self.target, Classes) else None
        if not kept.size or (y is not None and np.setdiff1d(y[rows], y[kept]).size):
            which = "" if y is None else " of a class"
            raise InputError(
                f"{self.examples.origin}: every training row{which} has the weight 0. "
                "Give some a weight, or remove them."
            )
        return kept

    def recipe(self, split: Split) -> Recipe:
        """How to read new rows as the training rows of this split were read."""
        given, fitted, schema = self.examples, split.preprocessing, self.examples.schema
        if schema is None and given.names:
            schema = Roles.of_numbers(given.names, given.label_name)
        # New rows may have gaps where these had none, unless their format cannot.
        allows_gaps = isinstance(given.numbers, np.ndarray) or isinstance(schema, Roles)
        if allows_gaps and not (self.source.precomputed or isinstance(schema, Indexing)):
            fitted = replace(fitted, fills=medians(given.numbers[split.rows]))
        return Recipe(
            given.numbers.shape[1],
            self.target,
            replace(fitted, columns=None),
            schema,
            tuple(Vocabulary(text.values, text.variants, text.declared) for text in given.texts),
            self.source.scale,
            bool(self.gaps.any()),
            self.source.spellings,
            self.source.encoding,
        )

    def coded_weights(self, class_weight: Any) -> Any:
        """A ``class_weight`` in the user's labels, with the values of `Split.y` as its keys."""
        if isinstance(class_weight, Mapping) and isinstance(self.target, Classes):
            return self.target.coded_weights(class_weight, self.name)
        return class_weight

    @cached_property
    def description(self) -> str:
        """What was read, and on a second line whatever was done to it or is advised."""
        return describe(self)

    @property
    def needs_scaling(self) -> bool:
        """Whether the features are unscaled, and their ranges differ enormously."""
        return self.ranges_differ(_ENORMOUS_RATIO)

    def ranges_differ(self, ratio: float) -> bool:
        """Whether the features are unscaled, and the widest is this many times the narrow ones."""
        if self.source.scale != "none" or self.source.precomputed or not self.ranges.size:
            return False
        # Against the lower quartile, so that a few almost constant columns do not raise the alarm.
        quartile = self.ranges[(self.ranges.size - 1) // 4]
        return bool(self.ranges[-1] >= ratio * quartile)

    @cached_property
    def ranges(self) -> Array:
        """Of the columns that vary, in ascending order."""
        X = self.examples.numbers
        if isinstance(X, np.ndarray):
            X = X[:: 1 + X.shape[0] // _ROWS_FOR_ADVICE]
        elif X.shape[1] > X.nnz > 0:
            X = X[:, np.unique(X.indices)]  # Hashed features leave most of a huge width unused.
        low, high = extremes(X)
        return np.sort((high - low)[high > low])

    @cached_property
    def _order(self) -> Array:
        """The rows in a random order whose every prefix has the classes in proportion."""
        y, random = self.y, np.random.default_rng([self._seed, self.size])
        if y is None or not isinstance(self.target, Classes):
            return random.permutation(self.size)
        members = [random.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
        progress = [(np.arange(rows.size) + 0.5) / rows.size for rows in members]
        for fractions in progress:
            fractions[:1] = 0  # The first rows hold one of each class.
        return np.concatenate(members)[np.argsort(np.concatenate(progress), kind="stable")]

    def _rows(self, start: int, stop: int) -> Array:
        """A stretch of the seeded order, sorted. All of it, or none, needs no shuffling."""
        trivial = stop - start in (0, self.size)
        return np.arange(start, stop) if trivial else np.sort(self._order[start:stop])

    @cached_property
    def test_rows(self) -> Array:
        """Positions in ``test_examples``, or in ``examples`` if there is no test file."""
        size = (self.test_examples or self.examples).numbers.shape[0]
        return np.arange(size) if self.test_examples else self._rows(self.training_rows, size)

"""The commands' filling, encoding and scaling, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from svmbench.datasets import Source, load
from svmbench.datasets.formats.arrays import is_frame
from svmbench.datasets.new_rows import features_of
from svmbench.formulation import Array, Matrix, Task
from svmbench.pipeline.reading import ONLY_FEATURES, as_names


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turns a raw DataFrame, an array or a sparse matrix into the matrix that `solve` would solve.

    It leaves out identifiers and dates, fills gaps with medians, one-hot encodes text, and scales.
    New rows may have their columns in any order, other columns too, and new categories.

    Parameters
    ----------
    scale : {"none", "standard", "minmax", "maxabs", "global"}
    drop, keep : sequence of str
        Columns to leave out, and columns that are features although they look like identifiers.
        A table from `read_data` has had this done already.
    spellings : {"auto", "exact", "merge"}
        Whether categories that differ only in case or spacing are one.
    """

    def __init__(
        self,
        scale: str = "none",
        *,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        spellings: str = "auto",
    ) -> None:
        self.scale, self.drop, self.keep, self.spellings = scale, drop, keep, spellings

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        is_table = is_frame(X)
        drop, keep = (as_names(given) if is_table else () for given in (self.drop, self.keep))
        if is_table and X.attrs.get(ONLY_FEATURES):
            repeated = X.columns.duplicated(keep=False)
            drop, keep = (), tuple(np.where(repeated, np.arange(X.shape[1]) + 1, X.columns))
        source = Source(
            "X",
            X=X,
            label="none" if is_table else None,
            task=Task.NOVELTY,  # the one task that needs no label
            test_fraction=0,
            drop=drop,
            keep=as_names(keep),
            scale=self.scale,
            spellings=self.spellings,
        )
        dataset = load(source)
        split = dataset.split()
        self.recipe_, self._names = dataset.recipe(split), split.column_names
        self.n_features_in_, self._width = np.shape(X)[1], split.X.shape[1]
        return split.X

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self.recipe_.matrix(features_of(self.recipe_, X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The number columns, then ``column=value`` for each category."""
        check_is_fitted(self)
        return np.array(self._names or [f"x{at + 1}" for at in range(self._width)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

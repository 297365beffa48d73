"""A model together with the recipe that turns raw rows into its matrix."""

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmbench._util.forking import importing
from svmbench._util.threads import available_threads, blas_threads
from svmbench.datasets.new_labels import true_values
from svmbench.datasets.new_rows import NewRows, features_of
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.targets import Classes
from svmbench.errors import InputError
from svmbench.formulation import Array, Matrix, Model, Task
from svmbench.formulation.matrices import squared_norms
from svmbench.models.rounding import estimate_rounding_error

_BAND_VALUES = 2**22
_MOST_BAND_ROWS = 2**16
# Fewer kernel values than this take less time in NumPy than the compiled loops take to load.
_COMPILED_FROM = 2 * 10**8
_COMPILED_MODULE = "svmbench.solvers.native.products.prediction"
_FEW_ROWS = 8


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """What `load_model` returns.

    Its methods take what the model was trained on: raw DataFrames for a table, else arrays.

    Attributes
    ----------
    settings : dict
        Those of ``C``, ``nu`` and ``epsilon`` that the formulation has.
    gap : float
        The relative duality gap; with several classes, the worst pair's.
    is_gap_certified : bool
        Whether ``gap`` is known to come from the certificate, and not from the solver's estimate.
    versions : dict
        Of svmbench and the libraries that trained it.
    break_ties : bool
        Whether confidence decides between classes with equal votes, and not their order.
    rounding_error : float or None
        The result of `estimate_rounding_error`, where the file has no rows to compute it from.
    """

    model: Model
    recipe: Recipe
    settings: Mapping[str, float]
    gap: float
    versions: Mapping[str, str]
    break_ties: bool = False
    is_gap_certified: bool = False
    rounding_error: float | None = None

    def __repr__(self) -> str:
        kind = f"{self.formulation}, {self.model.kernel.name} kernel"
        if self.model.planes is not None:
            return f"<SavedModel: {kind}, {self.model.width:,} features>"
        return f"<SavedModel: {kind}, {self.model.support.size:,} support vectors>"

    @property
    def formulation(self) -> str:
        return self.model.formulation

    @property
    def classes_(self) -> Array:
        """A classifier's labels. With two, the decision is positive for the second."""
        return self.model.classes

    @property
    def gamma_(self) -> float | None:
        """The γ that was used, or None if the kernel has none."""
        kernel = self.model.kernel
        return kernel.gamma if kernel.name in ("rbf", "poly") else None

    def predict(self, X: Any) -> Array:
        """Each row's class, its predicted target, or +1 if it is normal and −1 if it is novel."""
        return self._evaluate(X, self.predictions)

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row or, with several classes, each class's votes and confidence."""
        return self._evaluate(X, self.model.decisions)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """A classifier's accuracy or a regression's R², as scikit-learn's ``score`` gives them.

        Labels are read as in training. One that the model has never seen counts as a mistake.
        """
        from sklearn.metrics import r2_score

        if self.model.task is Task.NOVELTY:
            raise InputError("A one-class model has no score. Use predict or decision_function.")
        predicted = self.predict(X)
        true = true_values(self.recipe, y, len(predicted))
        if not isinstance(target := self.recipe.target, Classes):
            return float(r2_score(true, predicted, sample_weight=sample_weight))
        codes = (predicted[:, None] == self.classes_) @ np.array(target.codes)
        return float(np.average(codes == true, weights=sample_weight))

    def transform(self, X: Any) -> Matrix:
        """The rows as the model sees them: filled, encoded and scaled."""
        return self.recipe.matrix(features_of(self.recipe, X))

    def to_sklearn(self, tolerance: float = 1e-6) -> Any:
        """An equal, fitted scikit-learn estimator or pipeline, which holds nothing of svmbench.

        Raises `InputError` if rounding could move its decision values by more than ``tolerance``.
        """
        from svmbench.models.exports.sklearn import to_sklearn

        return to_sklearn(self, tolerance)

    def estimate_rounding_error(self) -> float:
        """Estimate the relative difference between two float64 evaluations of a decision value."""
        if self.rounding_error is not None:
            return self.rounding_error
        return estimate_rounding_error(self.model, self.model.vectors)

    def predictions(self, values: Array) -> Array:
        """From `Model.decision_values`."""
        if self.break_ties and self.classes_.size > 2:
            return self.classes_[self.model.decisions(values).argmax(axis=1)]
        return self.model.predictions(values)

    def summarised(
        self,
        rows: NewRows,
        summary: Callable[[Array], Array],
        progress: Callable[[int], None] = lambda done: None,
        signs_only: bool = False,
    ) -> Array:
        """``summary`` of the rows' decision values, made in bands so that memory stays small."""
        model, count = self.model, rows.features.shape[0]
        wide = model.biases.size + (model.width if self._is_dense(rows.features) else 0)
        step, parts = min(max(_BAND_VALUES // wide, 64), _MOST_BAND_ROWS), []

        def compiled(X: Matrix) -> Array | None:
            with importing:
                from svmbench.solvers.native.products.prediction import FusedEvaluator
            return model.prepared(FusedEvaluator).values(X, available_threads(), signs_only)

        # The two ways differ in their last digits, so only labels may depend on what is loaded.
        loaded = signs_only and _COMPILED_MODULE in sys.modules and count >= _FEW_ROWS
        worthwhile = loaded or count * model.support.size >= _COMPILED_FROM
        quicker = compiled if worthwhile and self.gamma_ is not None else None
        # Each band's checks would wake BLAS's threads, which then spin against the compiled loops'.
        with blas_threads(1) if quicker and count > step else nullcontext():
            for top in range(0, count, step):
                band = rows.features if count <= step else rows.features[top : top + step]
                values = model.decision_values(self.recipe.matrix(band), quicker)
                if rows.unseen is not None and model.kernel.name == "rbf":
                    # These features are equally far from every vector, and add to no dot product.
                    far = model.kernel.gamma * squared_norms(rows.unseen[top : top + step])
                    values += (values - model.biases) * np.expm1(-far)[:, None]
                parts.append(summary(values))
                progress(min(top + step, count))
        return np.concatenate(parts)

    def _evaluate(self, X: Any, summary: Callable[[Array], Array]) -> Array:
        discrete = summary == self.predictions and self.classes_.size > 0 and not self.break_ties
        return self.summarised(NewRows(features_of(self.recipe, X)), summary, signs_only=discrete)

    def _is_dense(self, features: Matrix) -> bool:
        return isinstance(features, np.ndarray) or self.recipe.preprocessing.centre is not None

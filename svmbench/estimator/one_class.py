"""`OneClassSVM`."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import OutlierMixin

from svmbench.estimator.base import BaseSvm
from svmbench.formulation import FORMULATIONS, Array


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, BaseSvm):
    """Novelty detection that stops on the relative duality gap.

    ``nu`` and ``offset_`` are as in scikit-learn. `BaseSvm` has the other parameters.
    """

    __module__ = "svmbench"  # which a pickle names
    _formulation = FORMULATIONS["one_class"]
    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the region that holds the rows. ``y`` is ignored."""
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Array:
        """Positive inside the region, and negative outside."""
        return self._summarised(X, self._fitted().decisions, signs_only=False)

    def score_samples(self, X: Any) -> Array:
        """The decision function without its intercept."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Array:
        return -self.intercept_

"""`SVC` and `NuSVC`. Pickles from svmbench 0.1 name this module."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from svmbench.errors import InputError
from svmbench.estimator.base import BaseSvm
from svmbench.estimator.probabilities import (
    calibration_folds,
    fit_sigmoids,
    probabilities,
    without_class_weights,
)
from svmbench.formulation import FORMULATIONS, Array, ClassWeight, Model
from svmbench.formulation.svms import TrainingSet
from svmbench.solvers.certified import solve_to_gap
from svmbench.solvers.interface import Request, Solution, Solver

_NOT_GIVEN = "deprecated"  # scikit-learn's default for ``probability``


@dataclass(kw_only=True, eq=False, repr=False)
class BaseClassifier(ClassifierMixin, BaseSvm):
    """One problem for each pair of classes, and a vote among them.

    Parameters
    ----------
    class_weight, decision_function_shape, break_ties
        As in scikit-learn.
    probability : bool
        Also calibrate `predict_proba`, by five-fold cross-validation. Deprecated, as there.
    random_state : int, RandomState or None
        Shuffles those folds. None is the same as 0.

    Attributes
    ----------
    classes_, class_weight_
        As in scikit-learn.
    """

    class_weight: ClassWeight = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: bool | str = _NOT_GIVEN
    random_state: Any = None

    def predict(self, X: Any) -> Array:
        """The class with the most votes. A tie goes to the first, unless ``break_ties``."""
        if self.break_ties and self._fitted() and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False if decision_function_shape is 'ovo'.")
        if self.break_ties and self.classes_.size > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return super().predict(X)

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes. For more, a column for each class ("ovr") or pair ("ovo")."""
        by_pair = self.decision_function_shape == "ovo" and self._fitted().biases.size > 1
        return self._summarised(
            X, np.negative if by_pair else self._fitted().decisions, signs_only=False
        )

    def _calibrates(self) -> bool:
        return bool(self.probability) and str(self.probability) != _NOT_GIVEN

    @available_if(_calibrates)
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability. It needs ``probability=True``."""
        model = self._fitted()
        if "_sigmoids" not in vars(self):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        return probabilities(self._sigmoids, self._summarised(X, model.decisions, signs_only=False))

    @available_if(_calibrates)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Array:
        return self._sigmoid_terms("probA_")[0]

    @property
    def probB_(self) -> Array:
        return -self._sigmoid_terms("probB_")[1]

    def _sigmoid_terms(self, name: str) -> Array:
        self._fitted()
        message = f"Attribute `{name}` was deprecated in scikit-learn 1.9. Use predict_proba."
        warnings.warn(message, FutureWarning, stacklevel=3)
        return vars(self).get("_sigmoids", np.empty((2, 0))).copy()

    def _request(self) -> Request:
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise InputError(f"decision_function_shape must be 'ovr' or 'ovo', not {shape!r}.")
        if str(self.probability) != _NOT_GIVEN:
            warnings.warn(
                "The probability parameter is deprecated, as it is in scikit-learn 1.9. For "
                f"probabilities, use CalibratedClassifierCV({type(self).__name__}(), "
                "ensemble=False).",
                FutureWarning,
                stacklevel=3,
            )
        return super()._request()

    def _keep(self, data: TrainingSet, solution: Solution, borrowing: bool = False) -> None:
        self.__dict__.pop("_sigmoids", None)
        if self._calibrates():
            folds = calibration_folds(data.labels, self.random_state)
            self._sigmoids = fit_sigmoids(self._for_calibration(data, folds), data, folds)
        self.classes_, self.class_weight_ = data.classes, data.class_factors
        super()._keep(data, solution, borrowing)

    def _for_calibration(self, data: TrainingSet, folds: list[tuple[Array, Array]]) -> Self:
        """The classifier for these folds of ``data``, whose labels are positions."""
        return clone(self).set_params(
            kernel=data.gram.kernel.name,
            gamma=data.gram.kernel.gamma,
            class_weight=dict(enumerate(data.class_factors)),
            decision_function_shape="ovr",
            probability=_NOT_GIVEN,
            verbose=False,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(BaseClassifier):
    """A support vector classifier that stops on the relative duality gap.

    ``C`` is as in scikit-learn, and ``C=inf`` is the hard margin. `BaseClassifier` and `BaseSvm`
    have the other parameters.
    """

    __module__ = "svmbench"  # which a pickle names
    _formulation = FORMULATIONS["c_svc"]
    C: float = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(BaseClassifier):
    """A ν-support vector classifier that stops on the relative duality gap.

    ``nu`` is as in scikit-learn. ``class_weight``, which is ignored there, multiplies the rows'
    weights. `BaseClassifier` and `BaseSvm` have the other parameters.
    """

    __module__ = "svmbench"
    _formulation = FORMULATIONS["nu_svc"]
    nu: float = 0.5

    def _validate(self, data: TrainingSet) -> None:
        if self.nu > _largest_nu(data.labels, data.weights):
            self._pose(without_class_weights(data))

    def _solve(
        self, data: TrainingSet, solver: Solver, request: Request, start: Model | None
    ) -> Solution:
        """Where only the classes' weights make ν infeasible, they weigh the C that ν stands for."""
        if self.class_weight is None or self._svm().nu <= _largest_nu(data.labels, data.weights):
            return super()._solve(data, solver, request, start)
        unweighted = super()._solve(without_class_weights(data), solver, request, None)
        assert unweighted.certificate
        warnings.warn(
            f"With this class_weight, nu can be at most "
            f"{_largest_nu(data.labels, data.weights):.3g}. So nu={self.nu:g} was applied without "
            "the weights, and they multiply the C that it is equivalent to.",
            stacklevel=3,
        )
        family = FORMULATIONS["c_svc"]().pose(data)
        margins = self._svm().scale(unweighted.certificate.offsets)
        family = replace(family, ub=family.ub / family.for_each_variable(margins))
        return solve_to_gap(family, solver, request, trust_own_gap=True)

    def _for_calibration(self, data: TrainingSet, folds: list[tuple[Array, Array]]) -> Self:
        """A fold's classes can be a little less balanced than the whole's."""
        parts = [np.arange(data.labels.size), *(rows for rows, _ in folds)]
        limit = max(
            min(_largest_nu(data.labels[rows], weights[rows]) for rows in parts)
            for weights in (data.weights, without_class_weights(data).weights)
        )
        return super()._for_calibration(data, folds).set_params(nu=min(self.nu, limit))


def _largest_nu(labels: Array, weights: Array) -> float:
    totals = np.bincount(labels, weights)
    return float(2 * totals.min() / (totals.min() + totals.max()))

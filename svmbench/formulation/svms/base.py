"""What a kind of SVM has to say: how it poses the dual, and how it reads an answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from numbers import Real
from typing import ClassVar, NamedTuple

import numpy as np

from svmbench.errors import InputError
from svmbench.formulation.gram import Gram
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import DualQP, Family
from svmbench.formulation.svms.variables import Variables

_NUMBER = (float, int, Real)  # the abstract test is slow, so it comes last


class Task(StrEnum):
    """What a model predicts, which decides its labels and the metrics that score it."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    NOVELTY = "novelty"


class TrainingSet(NamedTuple):
    """The rows of non-zero weight, with fields as in `Family`. ``weights`` include the class's."""

    gram: Gram
    labels: Array
    classes: Array
    kept: Array
    weights: Array
    class_factors: Array


@dataclass(frozen=True)
class Formulation(ABC):
    """A kind of SVM, with its settings. It reads only those that ``parameters`` names."""

    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1

    name: ClassVar[str]
    title: ClassVar[str]
    estimator: ClassVar[str]
    """Its class's name, in svmbench as in scikit-learn."""
    task: ClassVar[Task]
    parameters: ClassVar[tuple[str, ...]]
    balanced: ClassVar[bool] = True
    """Whether Σβ = 0 overall."""
    scalable: ClassVar[bool] = False
    """Whether scaling a model up mends its margins, which makes C = ∞ a problem with an answer."""
    no_margin: ClassVar[str] = ""
    """What to tell the user if the optimum is w = 0, where that leaves no model."""

    def __post_init__(self) -> None:
        C, nu, epsilon = self.C, self.nu, self.epsilon
        if not (isinstance(C, _NUMBER) and C > 0):
            hard = ", or inf for a hard margin" if self.scalable else ""
            raise InputError(f"C must be a positive number{hard}, not {C!r}.")
        if np.inf == C and not self.scalable:
            raise InputError(f"{self.name} needs a finite C.")
        if not (isinstance(nu, _NUMBER) and 0 < nu <= 1):
            raise InputError(f"nu must be above 0 and at most 1, not {nu!r}.")
        if not (isinstance(epsilon, _NUMBER) and 0 <= epsilon < np.inf):
            raise InputError(f"epsilon must be a finite number from 0 up, not {epsilon!r}.")

    @property
    def is_regression(self) -> bool:
        return self.task is Task.REGRESSION

    @property
    def settings(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.parameters}

    @abstractmethod
    def pose(self, data: TrainingSet) -> Family:
        """The dual of this data: a `DualQP`, or a family of them for more than two classes."""

    def target(self, problem: Family) -> Array:
        """t, for each variable."""
        return np.zeros(problem.n)

    def scale(self, offsets: Array) -> Array:
        """For each problem, what β and the bias are divided by in the model."""
        return np.ones(len(offsets))

    def margin_unit(self, problem: Family, offsets: Array) -> Array:
        """For each problem, the size that a row's distance from its margin is judged against."""
        return self.scale(offsets)

    def alpha_from(self, qp: DualQP, coefficients: Array) -> Array:
        """α from a model's coefficient for each row, as LIBSVM and scikit-learn keep them."""
        return np.maximum(qp.y * coefficients[qp.rows], 0)

    def _family(self, data: TrainingSet, variables: Variables, ub: Array, totals: Array) -> Family:
        """The problems on these variables, given ``ub`` for each row."""
        rows, y, edges = variables
        kind = DualQP if edges.size == 2 else Family
        shared = data.gram, self, data.labels, data.classes, data.kept
        return kind(*shared, rows, y, ub[rows], edges, totals)

    def _penalties(self, data: TrainingSet) -> Array:
        """Cᵢ for each row."""
        C = float(self.C)
        least, most = C * float(data.weights.min()), C * float(data.weights.max())
        if not least > 0 or C < most == np.inf:
            raise InputError("C times a row's weight is beyond the range of float64.")
        return C * data.weights

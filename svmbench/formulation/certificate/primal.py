"""A proof of how good a hyperplane is.

Any (w, bias) gives an upper bound on the optimum, P = ½‖w‖² + Σ ub·max(0, y ∘ (t − Xw − bias)).
The lower bound is the dual value of a feasible α, from anywhere. Each is moved outwards by the
most that rounding can have changed it.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from svmbench.errors import SolverError, UnsupportedError
from svmbench.formulation.certificate.record import Certificate
from svmbench.formulation.certificate.repair import checked_alpha
from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import Array, squared_norms
from svmbench.formulation.model import Model
from svmbench.formulation.problem import DualQP, Family

PRIMAL_FORMULATIONS = ("c_svc", "epsilon_svr")
"""Those whose primal has no variable but w and the bias."""


class Hyperplane(NamedTuple):
    """The linear model f(x) = w·x + bias, which a solver may return in place of α.

    Several classes have a row of ``w`` and a ``bias`` for each pair, positive for its second class.
    """

    w: Any
    bias: Any


@dataclass(frozen=True, eq=False)
class PrimalCertificate:
    """Bounds on the optimum. For a family they are sums, and ``gap`` is the worst.

    Attributes
    ----------
    qp : DualQP or Family
    plane : Hyperplane
        The one that was proved. For a hard margin it is scaled so that its least margin is 1.
    gaps : ndarray
        For each problem, a bound on (P − D) ÷ P that allows for rounding. Outliers are capped in
        the denominator, as in `Certificate`.
    primal_objective, lower_bound : float
        P and D.
    """

    qp: Family = field(repr=False)
    plane: Hyperplane = field(repr=False)
    gaps: Array
    primal_objective: float
    lower_bound: float

    @property
    def alpha(self) -> Hyperplane:
        """The answer, under the name that a `Solution` and a `Certificate` have for it."""
        return self.plane

    @property
    def gap(self) -> float:
        return float(self.gaps.max())

    @property
    def error(self) -> float:
        """The smallest tolerance at which the answer is certified."""
        return self.gap

    def holds(self, tolerance: float) -> bool:
        """Whether the answer is certified at this relative gap."""
        return self.gap <= tolerance

    @property
    def model(self) -> Model:
        """A model with planes and no support vectors."""
        qp, w = self.qp, np.atleast_2d(self.plane.w)
        return Model.from_arrays(
            {
                "formulation": qp.formulation.name,
                "kernel": asdict(qp.kernel),
                "classes": qp.classes,
                "width": w.shape[1],
                "support": np.empty(0, np.intp),
                "counts": np.zeros(max(qp.classes.size, 1), np.intp),
                "vectors": qp.X[:0],
                "weights": np.empty((max(qp.classes.size - 1, 1), 0)),
                "biases": np.atleast_1d(self.plane.bias),
                "squared_norms": squared_norms(w),
                "planes": w.T,
            }
        )


def check_has_hyperplane(qp: Family) -> None:
    if qp.kernel.name != "linear" or qp.formulation.name not in PRIMAL_FORMULATIONS:
        names = " and ".join(PRIMAL_FORMULATIONS)
        raise UnsupportedError(f"A hyperplane answers only {names} with a linear kernel.")


def checked_answer(qp: Family, answer: Any) -> Any:
    """α or a `Hyperplane`, in float64 and in the problem's shape. Raises `SolverError` if not."""
    if not isinstance(answer, Hyperplane):
        return checked_alpha(qp, answer)
    check_has_hyperplane(qp)
    pairs, width = len(qp), qp.X.shape[1]
    try:
        w, bias = (np.array(part, np.float64) for part in answer)
    except (TypeError, ValueError) as error:
        raise SolverError(f"The hyperplane is not made of numbers: {error}") from error
    if w.size != pairs * width or bias.size != pairs or (pairs > 1 and w.shape[-1] != width):
        raise SolverError(
            f"The hyperplane has {w.size} weights and {bias.size} for the bias, "
            f"but it needs {pairs * width} and {pairs}."
        )
    if not (np.isfinite(w).all() and np.isfinite(bias).all()):
        raise SolverError("The hyperplane has a value that is not finite.")
    return Hyperplane(w.ravel(), bias.item()) if pairs == 1 else Hyperplane(w, bias.ravel())


def joined(answers: Sequence[Any]) -> Any:
    """A family's answer, from the checked answers of its problems."""
    planes = [isinstance(answer, Hyperplane) for answer in answers]
    if any(planes) != all(planes):
        raise SolverError("It gave α for some pairs of classes, and a hyperplane for others.")
    if not planes[0]:
        return np.concatenate(answers)
    return Hyperplane(*map(np.array, zip(*answers, strict=True))) if planes[1:] else answers[0]


def flattened(answer: Any) -> Array:
    """α itself, or w and then the bias of each problem in turn."""
    if not isinstance(answer, Hyperplane):
        return answer
    return np.column_stack([np.atleast_2d(answer.w), np.atleast_1d(answer.bias)]).ravel()


def lower_bounds(certificate: Certificate) -> Array:
    """For each problem of a linear kernel, a number that its optimum is proved not to be below."""
    family = certificate.qp
    parts = ((qp, certificate.alpha[family.variables(k)]) for k, qp in enumerate(family))
    return np.array([_lower_bound(qp.centred, alpha) for qp, alpha in parts])


def certify_hyperplane(family: Family, plane: Hyperplane, lower: Array) -> PrimalCertificate:
    """Prove how close ``plane`` is to the optimum, given the problems' `lower_bounds`."""
    w, bias = checked_answer(family, plane)
    planes = map(Hyperplane, np.atleast_2d(w), np.atleast_1d(bias).tolist())
    with np.errstate(all="ignore"):
        found = [_upper_bound(qp, one) for qp, one in zip(family, planes, strict=True)]
        proved, values, most, capped_values = zip(*found, strict=True)
        upper = np.array(most)
        scales = np.where(capped_values < lower, upper - lower + capped_values, upper)
        gaps = np.where(upper == 0, 0.0, np.fmin((upper - lower) / scales * (1 + 4 * EPSILON), 1.0))
    return PrimalCertificate(family, joined(proved), gaps, sum(values), float(lower.sum()))


def _lower_bound(qp: DualQP, alpha: Array) -> float:
    """tᵀβ − ½‖Xᵀβ‖² of a centred problem, less what rounding and Σβ ≠ 0 can have added."""
    beta, sizes = qp.y * alpha, _target_sizes(qp)
    summing = (np.count_nonzero(alpha) + 8) * EPSILON
    w = qp.coefficients(alpha) @ qp.X
    w_errors = summing * (np.bincount(qp.rows, alpha) @ abs(qp.X))
    half_norm = float(np.sum((np.abs(w) + w_errors) ** 2)) / 2 * (1 + (w.size + 8) * EPSILON)
    dual = float(beta @ qp.target - summing * (alpha @ sizes)) - half_norm
    # Weak duality is off by Σβ times an optimal bias, and there is one that puts a row on its
    # margin. If the optimum is below `dual`, as it must be for this to matter, ‖w‖² < 2·dual.
    reach = math.sqrt(2 * max(dual, 0.0) * float(squared_norms(qp.X).max()))
    unbalanced = 2 * abs(math.fsum(beta)) * (float(sizes.max()) + reach)
    return max((dual - unbalanced) * (1 - 4 * EPSILON), 0.0)


def _upper_bound(qp: DualQP, plane: Hyperplane) -> tuple[Hyperplane, float, float, float]:
    """Return the certified plane, its P, an upper bound on P, and that bound's capped value."""
    centred, w = qp.centred, plane.w
    half_norm = float(w @ w) / 2
    if not half_norm < np.inf:
        return plane, np.inf, np.inf, np.inf
    X, bias = centred.X, _centred_bias(qp, plane)
    shortfalls = qp.y * (centred.target - (X @ w + bias)[qp.rows])
    terms = X.shape[1] if isinstance(X, np.ndarray) else np.diff(X.indptr)
    errors = ((terms + 4) * (abs(X) @ np.abs(w)) + 4 * abs(bias))[qp.rows]
    worst = shortfalls + EPSILON * (errors + 4 * _target_sizes(centred))
    summing = 1 + (qp.n + w.size + 8) * EPSILON
    if not qp.hard_margin:
        value, most = (half_norm + float(qp.ub @ np.maximum(s, 0)) for s in (shortfalls, worst))
        capped_losses = np.minimum(qp.ub, qp.alpha_caps) @ worst.clip(0, qp.residual_cap)
        return plane, value, most * summing, (half_norm + float(capped_losses)) * summing
    if not (margin := 1 - worst.max()) > 0:
        return plane, np.inf, np.inf, np.inf
    value = float(half_norm / margin**2)
    scaled_plane = Hyperplane(w / margin, plane.bias / float(margin))
    return scaled_plane, value, value * summing, value * summing


def _centred_bias(qp: DualQP, plane: Hyperplane) -> float:
    """Rounded only once, since its terms cancel where the data is far from the origin."""
    bias = Fraction(plane.bias) - Fraction(qp.label_origin)
    if (origin := qp.gram.origin) is not None:
        bias += sum(Fraction(origin[at]) * Fraction(plane.w[at]) for at in origin.nonzero()[0])
    return float(bias)


def _target_sizes(qp: DualQP) -> Array:
    """A regression's t is itself a rounded difference."""
    return np.abs(qp.target) + qp.formulation.is_regression * np.abs(qp.labels[qp.rows])

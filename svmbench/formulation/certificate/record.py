"""What a certificate says about an answer."""

from dataclasses import dataclass, field

import numpy as np

from svmbench._util.forking import cached_property
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import Family


@dataclass(frozen=True, eq=False)
class Certificate:
    """Bounds on the optimum, and the residuals of the optimality conditions.

    For a family of problems, the objectives are sums and every other figure is the worst.

    Attributes
    ----------
    qp : DualQP or Family
    alpha : ndarray
        The repaired α, which is feasible. Every figure but ``dual_infeasibility`` is about it.
    slack : ndarray
        How far each variable's row is beyond its margin or inside its tube. Negative if short.
    offsets : ndarray of shape (problems, groups)
        The multiplier of each equality in the centred problem. Their mean is its bias.
    gaps : ndarray
        For each problem, a bound on the relative gap that allows for rounding. That is
        (P − D) ÷ max(|P|, |D|), with outliers capped in the denominator. It is 1 where there is no
        finite bound.
    objective : float
        ½αᵀPα + qᵀα, which is −D.
    primal_objective : float
        The upper bound P, infinite if a hard-margin model does not separate the classes.
    dual_infeasibility : float
        How far the α given was from the box and from Aα = b, relative to its size.
    """

    qp: Family = field(repr=False)
    alpha: Array = field(repr=False)
    slack: Array = field(repr=False)
    offsets: Array = field(repr=False)
    gaps: Array
    objective: float
    primal_objective: float
    dual_infeasibility: float = 0.0

    def holds(self, tolerance: float) -> bool:
        """Whether the answer is certified at this relative gap."""
        return self.error <= tolerance

    @cached_property
    def gap(self) -> float:
        return float(self.gaps.max())

    @property
    def error(self) -> float:
        """The smallest tolerance at which the answer is certified."""
        return max(self.gap, self.dual_infeasibility)

    @cached_property
    def margins(self) -> Array:
        """For each variable, 1 plus its slack in margin units. For a classifier, yᵢf(xᵢ)."""
        return 1 + self._relative_slack

    @property
    def decision_values(self) -> Array:
        """f(x) for each variable's row, in that variable's problem, with no pass over K."""
        qp, offsets = self.qp, self.qp.for_each_variable(self.offsets)
        scores = qp.centred.target + qp.y * self.slack - offsets[np.arange(qp.n), qp.groups]
        scale = qp.for_each_variable(qp.formulation.scale(self.offsets))
        return (scores + offsets.mean(axis=1)) / scale + qp.label_origin

    @property
    def primal_infeasibility(self) -> float:
        """The largest margin violation that α does not pay for."""
        return float(((1 - self.alpha / self.qp.ub) * np.maximum(-self._relative_slack, 0)).max())

    @property
    def complementarity(self) -> float:
        """The most weight that α puts beyond the margin."""
        return float((self._relative_alpha * np.maximum(self._relative_slack, 0)).max())

    @property
    def active(self) -> Array:
        """Which variables make their row a support vector.

        At the optimum either αᵢ or its slack is zero, so the larger of the two decides. No
        threshold on α alone suits both interior-point answers and tiny α.
        """
        return (self.alpha > 0) & (self._relative_alpha > self._relative_slack)

    @property
    def support(self) -> Array:
        """Which rows are support vectors, in any problem."""
        return np.bincount(self.qp.rows, self.active, self.qp.gram.n) > 0

    @property
    def _relative_slack(self) -> Array:
        units = self.qp.formulation.margin_unit(self.qp, self.offsets)
        return self.slack / self.qp.for_each_variable(units)

    @property
    def _relative_alpha(self) -> Array:
        largest = np.maximum.reduceat(self.alpha, self.qp.edges[:-1])
        return self.alpha / self.qp.for_each_variable(np.where(largest > 0, largest, 1.0))

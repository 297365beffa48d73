"""One certificate for a family, from those of its problems."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from svmbench.formulation.certificate.record import Certificate
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import Family


class FamilyFigures(NamedTuple):
    """``alpha`` and ``slack`` for each variable of ``family``, and the rest for each problem."""

    family: Family
    alpha: Array
    slack: Array
    offsets: Array
    gaps: Array
    duals: Array
    primals: Array
    infeasibilities: Array

    @classmethod
    def empty(cls, family: Family) -> Self:
        (alpha, slack), by_problem = np.empty((2, family.n)), np.empty((4, len(family)))
        return cls(family, alpha, slack, np.empty(family.totals.shape), *by_problem)

    def take(self, number: int, proof: Certificate) -> None:
        """Overwrite one problem's figures with those of its own certificate."""
        part = self.family.variables(number)
        self.alpha[part], self.slack[part] = proof.alpha, proof.slack
        self.offsets[number], self.gaps[number] = _offsets_in(self.family, proof), proof.gap
        self.duals[number], self.primals[number] = -proof.objective, proof.primal_objective
        self.infeasibilities[number] = proof.dual_infeasibility

    def certificate(self) -> Certificate:
        objectives = 0.0 - float(self.duals.sum()), float(self.primals.sum())
        return Certificate(*self[:5], *objectives, float(self.infeasibilities.max()))


def merged(family: Family, proofs: Sequence[Certificate]) -> Certificate:
    """``proofs`` are of all the family's problems, in order."""
    figures = FamilyFigures.empty(family)
    for number, proof in enumerate(proofs):
        figures.take(number, proof)
    return figures.certificate()


def _offsets_in(family: Family, proof: Certificate) -> Array:
    """One problem's offsets as its family has them, which may centre X elsewhere."""
    qp = proof.qp[0]
    own, theirs = (0.0 if p.gram.origin is None else p.gram.origin for p in (qp, family))
    if qp.kernel.name != "linear" or not np.any(moved := theirs - own):
        return proof.offsets
    return proof.offsets + qp.gram.centred.combination(qp.coefficients(proof.alpha)) @ moved

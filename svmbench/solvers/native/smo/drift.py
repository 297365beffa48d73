"""How far the gradient that `Decomposition` keeps may be from the truth, and what that can hide.

In float64 the error has a proved bound. In float32 the worst case is of no use, so the error is
measured. Only variables near their margin can add to the gap, so only theirs matters: it is
measured on a sample, and if it could change the verdict, all of them are recomputed in float64.
"""

from dataclasses import replace

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP, certify
from svmbench.formulation.kernels import Rounding
from svmbench.solvers.native.gap import assess
from svmbench.solvers.native.smo.decomposition import Decomposition

_SAMPLED = 64
_SPACING = np.linspace(0, 1, _SAMPLED // 2)
_SAMPLING_NS = 400_000
_SAFETY = 4
"""The allowance beyond a sample: times its largest error, or standard errors above its mean."""
_MOST_OBJECTIVE_ERROR = 0.25
_MOST_DOUBT = 0.7
"""Up to this share of the tolerance, closing the gap further is cheaper than removing the doubt."""


class Drift:
    def __init__(self, qp: DualQP, work: Decomposition) -> None:
        self._qp, self._work = qp, work
        self._largest = 0.0
        self._recomputed = np.zeros(qp.n, np.bool_)
        self._travel_when_checked = 0.0
        self._gap_scale = 0.0

    @property
    def expected(self) -> float:
        """The size of the error gathered since the last check, from how far β has moved."""
        travel = self._work.squared_travel - self._travel_when_checked
        return self._work.products.rounding * np.sqrt(travel)

    def check(self, tolerance: float, can_improve: bool) -> tuple[Certificate, float]:
        """A certificate that allows for the drift, and the part of its gap that is allowance.

        That part is zero unless it is worth closing the rest of the gap to make room for it.
        """
        work, qp = self._work, self._qp
        if work.products.exact:  # the worst case is usually harmless, and then nothing is measured
            # The first bound also covers the certificate's sums, which may run over all n terms,
            # so that `certify` reports no larger gap than this one.
            for term_count in (qp.n, int(np.count_nonzero(work.travel))):
                rounding = work.products.worst_rounding(term_count, work.updates)
                proof, gap = assess(qp, work.now, rounding, work.travel)
                doubt = gap.bound - gap.estimate
                if gap.bound <= tolerance or (can_improve and 0 < doubt < tolerance / 10):
                    return proof, doubt
        rounding = self._fresh_rounding()
        proof, gap = assess(qp, work.now, rounding)
        self._gap_scale = gap.scale
        near = self._near(proof, _SAFETY * max(self._largest, self.expected))
        self._travel_when_checked = work.squared_travel
        room = _MOST_DOUBT * tolerance
        # Close to float64's own floor β fits the rounding of these very products.
        clear_of_floor = gap.bound - gap.estimate < room / 2
        if gap.bound < tolerance and clear_of_floor and self._is_worth_sampling(near):
            bound = gap.bound + self._sampled_doubt(proof, near, rounding)
            if bound > tolerance and qp.formulation.scalable:
                # Scaling a separating model up mends any error at a price that is free of C.
                everywhere = _SAFETY * self._largest / (rounding.columns @ proof.alpha)
                wider = Rounding(rounding.rows + everywhere, rounding.columns)
                bound = min(bound, assess(qp, work.now, wider)[1].bound)
            if bound <= tolerance or (
                can_improve and bound - gap.estimate < room < 2 * gap.estimate
            ):
                return _with_gap(proof, bound), bound - gap.estimate
        self._recompute(near)
        proof, gap = assess(qp, work.now, rounding)
        if not gap.undecided(tolerance):
            return proof, 0.0
        if can_improve and gap.bound - gap.estimate < room:
            return proof, gap.bound - gap.estimate
        return certify(qp, proof.alpha, tolerance), 0.0

    def _is_worth_sampling(self, near: Array) -> bool:
        entries = near.size * np.count_nonzero(self._work.now.beta)
        costly = entries * self._work.matrix.double.entry_ns > _SAMPLING_NS
        return bool(costly and near.size > max(4 * _SAMPLED, self._qp.n / 32))

    def _fresh_rounding(self) -> Rounding:
        """The rounding of `Decomposition.true_gradient`."""
        return self._work.matrix.double.worst_rounding(
            int(np.count_nonzero(self._work.now.beta)), 1
        )

    def _sampled_doubt(self, proof: Certificate, near: Array, rounding: Rounding) -> float:
        """What the drift may add to the gap, judging by a sample of the ``near`` variables."""
        qp = self._qp
        # Any error counts in a variable that adds to the gap already, so those are sampled apart.
        adding = self._near(proof, 0.0)
        parts = adding, np.setdiff1d(near, adding, True)
        strata = [self._sample(part, rounding.rows[part]) for part in parts]
        sample, shares = map(np.concatenate, zip(*strata, strict=True))
        # The sample stays uncorrected, or it would flatter the next one.
        errors = (self._measure(sample) - self._work.now.gradient[sample]) * qp.y[sample]
        if qp.hard_margin:
            return np.inf
        alpha, caps, shortfall = proof.alpha[sample], qp.ub[sample], -proof.slack[sample]
        believed, true = (
            np.maximum((caps - alpha) * r, -alpha * r) for r in (shortfall, shortfall + errors)
        )
        deviation = np.sqrt((shares * (shares - 1)) @ (caps * errors) ** 2) / 2
        doubt = max(shares @ (true - believed), 0) + _SAFETY * deviation
        if self._recomputed.any():  # those that a correction passed over still have its error
            doubt += self._largest * qp.ub[near[~self._recomputed[near]]].sum()
        return float(doubt / self._gap_scale)

    def _sample(self, variables: Array, sizes: Array) -> tuple[Array, Array]:
        """Some ``variables``, and how many each stands for. Large x and large C get more."""
        if variables.size <= _SAMPLED:
            return variables, np.ones(variables.size)
        caps = 1 if self._qp.hard_margin else self._qp.ub[variables]
        by_size = variables[(caps * (sizes + sizes.mean())).argsort()[::-1]]
        geometric, even = variables.size**_SPACING - 1, (variables.size - 1) * _SPACING
        ranks = np.unique(np.concatenate([geometric, even, [variables.size]]).astype(np.intp))
        return by_size[ranks[:-1]], (ranks[1:] - ranks[:-1]).astype(np.float64)

    def _recompute(self, near: Array) -> None:
        # Correcting the gradient moves the offsets, which can bring more variables near the margin.
        done = np.zeros(self._qp.n, np.bool_)
        while near.size:
            self._work.now.gradient[near] = self._measure(near)
            done[near] = self._recomputed[near] = True
            near = self._near(assess(self._qp, self._work.now)[0], _SAFETY * self._largest)
            near = near[~done[near]]

    def _near(self, proof: Certificate, error: float) -> Array:
        """The variables that add to the gap, or would if their gradient were off by ``error``.

        Where such errors could swamp the objective, which divides the gap, every α counts.
        """
        at_zero, at_bound = proof.alpha == 0, proof.alpha == self._qp.ub
        at_bound &= error * proof.alpha.sum() <= _MOST_OBJECTIVE_ERROR * min(
            abs(proof.objective), self._gap_scale
        )
        return (
            ~((at_zero & (proof.slack > error)) | (at_bound & (proof.slack < -error)))
        ).nonzero()[0]

    def _measure(self, variables: Array) -> Array:
        """The true gradient of ``variables``, noting how far the kept one is from it."""
        true = self._work.true_gradient(variables)
        worst = float(np.abs(true - self._work.now.gradient[variables]).max())
        self._largest = max(self._largest, worst)
        return true


def _with_gap(proof: Certificate, gap: float) -> Certificate:
    return replace(proof, gaps=np.array([gap]))

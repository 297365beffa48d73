"""Many small pairs of classes at once, where a proof for each would be mostly overhead.

One pass over K gives every pair's scores, and pairs of one length share each array operation.
A pair whose α needs repair, or whose verdict needs more digits, is left to be proved alone.
"""

import numpy as np

from svmbench._util.pool import spread
from svmbench._util.threads import blas_threads, threads_in_force
from svmbench.formulation.certificate.bounds import Problems, Scores, bounds
from svmbench.formulation.certificate.merging import FamilyFigures
from svmbench.formulation.certificate.repair import RESIDUE, imbalance_error
from svmbench.formulation.matrices import Array, squared_norms
from svmbench.formulation.problem import Family
from svmbench.formulation.svms.variables import class_pairs

_MOST_ENTRIES_A_PAIR = 1e6
_TILE_ENTRIES, _BATCH_VARIABLES = 2**17, 2**15
_MOST_IMBALANCE = 1e-13
"""As a share of Σα. What a solver's rounding leaves is below this, and is counted in the gap."""


def are_small(family: Family, alpha: Array) -> bool:
    """Whether `prove_together` is quicker than a proof for each pair."""
    if family.hard_margin or family.kernel.name == "precomputed":
        return False
    support = int(np.count_nonzero(np.bincount(family.rows, alpha > 0)))
    return family.gram.n * support <= _MOST_ENTRIES_A_PAIR * len(family)


def prove_together(out: FamilyFigures, alpha: Array, tolerance: float | None) -> list[int]:
    """Fill ``out``, and return the numbers of the pairs that are still to be proved."""
    family, out.alpha[:] = out.family, alpha
    gram, lengths, threads = family.gram, np.diff(family.edges), threads_in_force()
    settled = np.empty(len(family), np.bool_)
    rounding = gram.rounding(lengths.max() + 2)
    norms = gram.feature_norms() + gram.origin_norm
    summing = float(np.finfo(np.longdouble).eps)

    def prove(numbers: Array) -> None:
        variables = family.edges[numbers, None] + np.arange(lengths[numbers[0]])
        qp, own, rows = (
            Problems.of(family, numbers, variables),
            alpha[variables],
            family.rows[variables],
        )
        total, excess = own.sum(axis=1), np.zeros(numbers.size)
        for group, wanted in enumerate(qp.totals.T):
            sums = (qp.y * own * (qp.groups == group)).sum(axis=1, dtype=np.longdouble)
            excess += np.abs(sums - wanted).astype(np.float64)
        errors = rounding.rows[rows] * np.vecdot(rounding.columns[rows], own)[:, None]
        most_excess = excess + summing * own.shape[1] * total
        errors += imbalance_error(most_excess[:, None], own, qp.target, norms[rows])
        found = bounds(qp, own, Scores(values[variables], errors))
        out.slack[variables], out.offsets[numbers] = found.slack, found.offsets
        out.duals[numbers], out.primals[numbers] = found.dual, found.primal
        out.gaps[numbers], out.infeasibilities[numbers] = found.gap, excess / total
        inside = (own > RESIDUE * own.max(axis=1, keepdims=True)) & (own < (1 - RESIDUE) * qp.ub)
        clean = (inside | (own == 0) | (own == qp.ub)).all(axis=1)
        settled[numbers] = clean & (excess < _MOST_IMBALANCE * total) & ~found.undecided(tolerance)

    order = lengths.argsort(kind="stable")
    batches = [
        batch
        for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
        for batch in np.array_split(
            alike, min(1 + lengths[alike].sum() // _BATCH_VARIABLES, alike.size)
        )
    ]
    with blas_threads(1):
        values = _scores(family, alpha, threads)
        spread(lambda i, j: [*map(prove, batches[i:j])], len(batches), 100 * family.n, threads)
    return np.flatnonzero(~settled).tolist()


def _scores(family: Family, alpha: Array, threads: int) -> Array:
    """Kβ for each variable, in its own pair."""
    gram, labels, count = family.gram.centred, family.labels, family.classes.size
    first, second = (family.for_each_variable(side) for side in class_pairs(count))
    places = family.rows * count + np.where(family.y > 0, first, second)
    # By row and opposing class: the row's β, and what each class of that pair adds to its score.
    beta, from_own, from_other = np.zeros((3, gram.n, count))
    beta.ravel()[places] = family.y * alpha
    used, X = beta.any(axis=1), gram.X
    sizes = squared_norms(X)

    def add_classes(start: int, stop: int) -> None:
        for own in range(start, stop):
            sources = np.flatnonzero(used & (labels == own))
            vectors, weights = X[sources], beta[sources]
            by_opponent, height = weights.T.copy(), 64 + _TILE_ENTRIES // max(sources.size, 1)
            for top in range(0, gram.n if sources.size else 0, height):
                band = slice(top, top + height)
                block = gram.kernel.block(X[band], vectors, sizes[band])
                from_other[band, own] = np.vecdot(block, by_opponent[labels[band]])
                members = np.flatnonzero(labels[band] == own)
                from_own[top + members] = block[members] @ weights

    spread(add_classes, count, 3 * gram.n * int(used.sum()), threads)
    return (from_own + from_other).ravel()[places]

"""A linear SVM by an augmented Lagrangian with semismooth Newton steps, for few features.

With the shortfall rᵢ = yᵢ(tᵢ − w·xᵢ − b), each round minimises over (w, b) a smoothed hinge loss
whose derivative is clip(αᵢ + σᵢrᵢ, 0, Cᵢ), takes that as the new α, and raises σ. This is the
proximal point method on the dual (Rockafellar, Math. Oper. Res. 1, 1976), so it converges for any
σ. Only rows strictly inside the clip enter the Hessian, and they soon become few. Rows that
are far from the margin are set aside with their α fixed, and checked at the end.
"""

from dataclasses import dataclass

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP
from svmbench.solvers.native.gap import better
from svmbench.solvers.native.jit.compiling import compiled
from svmbench.solvers.native.line_search import clipped_root
from svmbench.solvers.native.linear.assessment import (
    assess_linear,
    compute_scale_limit,
    wanted_margins,
)
from svmbench.solvers.native.products.features import Features

_GROWTH, _GROWTH_WHEN_EASY = 3, 6
"""What σ is multiplied by after a round, and after one that took at most two steps."""
_NARROW_FROM_ROWS = 2000
_MOST_ROUNDS = 60
_MOST_STEPS_A_ROUND = 100
_CHECKS = 3


@dataclass
class _ActiveRows:
    """The rows being worked on. ``aside`` is tᵀβ over the others."""

    rows: Array
    y: Array
    caps: Array
    weights: Array
    alpha: Array
    shortfall: Array
    wanted: Array
    aside: float = 0.0

    def narrowed(self, places: Array) -> "_ActiveRows":
        arrays = {name: value[places] for name, value in vars(self).items() if name != "aside"}
        aside = self.aside + self.alpha @ self.wanted - arrays["alpha"] @ arrays["wanted"]
        return _ActiveRows(**arrays, aside=aside)


class AugmentedLagrangian:
    """The state of one solve.

    Attributes
    ----------
    plane : ndarray
        (w, b).
    pull : ndarray
        Σ αᵢyᵢ(xᵢ, 1) over all rows, which is (w, 0) at the end of a round.
    """

    def __init__(self, qp: DualQP, features: Features, limit: int | None) -> None:
        self._qp, self._features = qp, features
        self.steps, self._limit = 0, np.inf if limit is None else limit
        self.plane, self.pull = np.zeros((2, features.columns + 1))
        # At first the clip spans two margin units, so that every row is inside it.
        self._wanted, self._scale_limit = wanted_margins(qp), compute_scale_limit(qp)
        span = 2 * qp.typical_target or 1.0
        self._sigma = 1e3 / features.typical_size if qp.hard_margin else qp.ub.mean() / span

    def solve(self, tolerance: float, start: Array | None) -> Certificate:
        """Reach ``tolerance``, or else return the best answer found."""
        qp, best, goal = self._qp, None, tolerance
        weights = np.ones(qp.n) if qp.hard_margin else qp.ub / qp.ub.mean()
        rows, y, caps, shortfall = (a.copy() for a in (qp.rows, qp.y, qp.ub, self._wanted))
        active = _ActiveRows(rows, y, caps, weights, np.zeros(qp.n), shortfall, self._wanted)
        if start is not None:
            best = assess_linear(qp, self._features, start, tolerance)
            if best.gap <= tolerance:
                return best
            if best.gap < 0.1:  # a worse start costs more steps than none
                active.alpha, active.shortfall = best.alpha.copy(), -best.slack
                self.pull = self._combination(active.rows, active.alpha * active.y)
                self.plane = np.append(self.pull[:-1], best.offsets[0])
                self._sigma /= np.sqrt(best.gap)
        for _ in range(_CHECKS):
            reached = self._descend(active, goal)
            proof = assess_linear(self._qp, self._features, active.alpha, tolerance)
            best = better(best, proof)
            if best.gap <= tolerance or not reached:
                break
            goal *= min(0.1, tolerance / proof.gap)
            self.pull = self._combination(active.rows, active.alpha * active.y)
        assert best is not None
        return best

    def _descend(self, active: _ActiveRows, goal: float) -> bool:
        """Take rounds until the gap among the active rows is ``goal``."""
        for _ in range(_MOST_ROUNDS):
            before, steps = active.shortfall.copy(), self.steps
            gap = self._round(active, goal)
            if gap <= goal:
                return True
            if self.steps >= self._limit or not np.isfinite(gap):
                return False
            self._sigma *= _GROWTH_WHEN_EASY if self.steps - steps <= 2 else _GROWTH
            if active.rows.size < _NARROW_FROM_ROWS:
                continue
            # A row matters if it is free, or could reach the margin at the last round's pace.
            moved = np.abs(active.shortfall - before)
            reach = 2 * (moved + moved.mean())
            free = (active.alpha > 0) & (active.alpha < active.caps)
            near = (free | (np.abs(active.shortfall) < reach)).nonzero()[0]
            if near.size < 0.4 * active.rows.size:
                narrow, plane, sigma = active.narrowed(near), self.plane.copy(), self._sigma
                reached = self._descend(narrow, goal)
                active.alpha[near] = narrow.alpha
                active.shortfall -= self._margins(active, self.plane - plane)
                active.shortfall[near] = narrow.shortfall
                gap = self._gap(active, active.alpha)
                if not reached or gap <= goal:
                    return reached
                # Rows that were wrongly set aside need a softer clip to come back in few steps.
                self._sigma = max(sigma, min(self._sigma, sigma * 1e-2 / gap))
        return False

    def _round(self, active: _ActiveRows, goal: float) -> float:
        """Minimise for the current α and σ, and update α. Returns the gap."""
        rates = self._sigma * active.weights
        levels = active.alpha + rates * active.shortfall
        alpha, change = active.alpha.copy(), np.empty(active.rows.size)
        inside, crossed = np.zeros(active.rows.size, np.bool_), np.empty(active.rows.size, np.intp)
        curvature = None
        for step in range(_MOST_STEPS_A_ROUND + 1):
            count, distance = _clip(
                levels, active.caps, active.y, active.alpha, rates, alpha, change, inside, crossed
            )
            self.pull += self._combination(active.rows, change)
            exact = step > 0 and count == 0
            if step == _MOST_STEPS_A_ROUND or self.steps >= self._limit or exact:
                break
            curvature = self._curvature(active, rates, inside, crossed[:count], curvature)
            descent = self.pull - np.append(self.plane[:-1], 0)
            # With no row inside the clip the bias has no curvature; the line search sets its step.
            direction = self._features.bordered_solver(curvature, 1e-9 * self._sigma)(descent)
            decrement = float(direction @ descent)
            if not decrement > 0:
                break
            # A rough minimum will do until this α may be the answer.
            if step and decrement < 0.1 * distance and self._gap(active, alpha) > goal:
                break
            margins = self._margins(active, direction)
            bend = float(direction[:-1] @ direction[:-1])
            t = clipped_root(levels, rates, margins, active.caps, -decrement, bend, 1.0)
            self.plane += t * direction
            _advance(t, margins, rates, active.shortfall, levels)
            self.steps += 1
        active.alpha = alpha
        return self._gap(active, alpha)

    def _curvature(
        self, active: _ActiveRows, rates: Array, inside: Array, crossed: Array, known: Array | None
    ) -> Array:
        """Σ σᵢ(xᵢ, 1)(xᵢ, 1)ᵀ over the rows inside the clip, updated if few have crossed."""
        if known is None or 2 * crossed.size > np.count_nonzero(inside):
            places = inside.nonzero()[0]
            return self._features.moments(active.rows[places], rates[places])
        for sign, places in ((1, crossed[inside[crossed]]), (-1, crossed[~inside[crossed]])):
            if places.size:
                known += sign * self._features.moments(active.rows[places], rates[places])
        return known

    def _gap(self, active: _ActiveRows, alpha: Array) -> float:
        """The relative gap if the rows set aside are right and ``plane`` is that of α."""
        total = active.aside + alpha @ active.wanted
        most = 2 * total if self._qp.formulation.scalable else np.inf
        excess = _excess(active.shortfall, alpha, active.caps, most)
        dual = total - self.plane[:-1] @ self.plane[:-1] / 2
        return excess / (excess + min(dual, self._scale_limit)) if dual > 0 else 1.0

    def _margins(self, active: _ActiveRows, plane: Array) -> Array:
        margins = self._features.times(active.rows, plane[:-1])
        margins += plane[-1]
        margins *= active.y
        return margins

    def _combination(self, rows: Array, factors: Array) -> Array:
        return np.append(self._features.combination(rows, factors), factors.sum())


@compiled
def _clip(
    levels: Array,
    caps: Array,
    y: Array,
    start: Array,
    rates: Array,
    alpha: Array,
    change: Array,
    inside: Array,
    crossed: Array,
) -> tuple[int, float]:
    """Set α to the clipped levels. Returns how many rows changed piece, and Σ (α − start)²/σ."""
    distance = 0.0
    for i in range(levels.size):
        clipped = min(max(levels[i], 0.0), caps[i])
        change[i] = (clipped - alpha[i]) * y[i]
        alpha[i] = clipped
        distance += (clipped - start[i]) ** 2 / rates[i]
    count = 0
    for i in range(levels.size):
        now = (levels[i] > 0) & (levels[i] < caps[i])
        crossed[count] = i
        count += now != inside[i]
        inside[i] = now
    return count, distance


@compiled
def _advance(t: float, margins: Array, rates: Array, shortfall: Array, levels: Array) -> None:
    for i in range(margins.size):
        shortfall[i] -= t * margins[i]
        levels[i] -= t * rates[i] * margins[i]


@compiled
def _excess(shortfall: Array, alpha: Array, caps: Array, most: float) -> float:
    """Primal less dual objective. Scaling w up mends a shortfall at a price of at most ``most``."""
    total = 0.0
    for i in range(alpha.size):
        price = min(caps[i] - alpha[i], most)
        total += max(price * shortfall[i], -alpha[i] * shortfall[i])
    return total

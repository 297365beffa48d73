"""The choices that `smo` makes: which variables, when to shrink, and when to give up.

None of them can make an answer wrong. They only decide how soon it comes.
"""

from dataclasses import dataclass

import numpy as np

from svmbench.formulation import Array, Family
from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.jit.compiling import compiled
from svmbench.solvers.native.smo.selection import Ranking

EXACT_UP_TO = 64
"""Problems with so few variables are solved to rounding error, which costs next to nothing."""
EXACT_VIOLATION = 1e-13
BLOCK, WIDEST = 1024, 8192
"""A working set's usual and its largest size."""
TYPICAL_VIOLATION = 6
"""About how many times the relative gap the violation is, in margin units."""
GOAL_SHARE = 0.1
"""A working set or a shrunk problem cuts the violation to this share before the rest catch up."""
NEWTON_NS = 0.03
"""The cost of Newton steps, over the cube of the free variables."""
MOST_FREE_FOR_NEWTON = 4096  # a larger factorisation would hold up Ctrl-C
PAIR_STEPS_A_VARIABLE = 10
"""Pair steps are weighed against Newton steps after every so many."""

_ROOM_TO_GROW, _CACHED_WIDTH = 1.1, 4096
_FEWER_NEWCOMERS_FROM_NS, _DIVERSE_BELOW_NS = 2.0, 3.0  # the cost of an entry of K
_EARLY, _MOST = 0.125, 0.48
_FADING_GAIN = 0.05
_VIOLATORS_KEPT = 0.7
_WORTH_SHRINKING_TO = 0.7
_MOSTLY_BOUNDED = 0.5
_CROWDED = 0.9
_FILLING_GROWTH = 1.2
_IDLE_ROUNDS = 50


def fits_one_block(size: int, width: int, widest: int) -> bool:
    return size <= _ROOM_TO_GROW * min(max(width, BLOCK), widest)


def block_width(free: int, crawling: bool, entry_ns: float) -> int:
    """All of the free variables and some more, while the processor's cache holds their block.

    Beyond that, only a problem that crawls without them gains from it. Where kernel values are
    dear, fewer newcomers waste fewer of them, at the price of more rounds.
    """
    newcomers = BLOCK // 4 if entry_ns > _FEWER_NEWCOMERS_FROM_NS else BLOCK // 2
    holding = max(int(_ROOM_TO_GROW * free) + newcomers, 2 * newcomers)
    return holding if crawling else min(holding, _CACHED_WIDTH)


def mostly_support(size: int, support: int, violators: int) -> bool:
    """Whether so many variables are in use or violating that most rows of K will be needed.

    A model of very few rows misjudges many, so early counts are ignored.
    """
    return support > _EARLY * size and support + violators > _MOST * size


def shrinking_quota(size: int, free: int, violators: int) -> int | None:
    """How many of each side a shrunk problem should keep, or None if too few would be left out.

    It holds the free variables, the violators, and room for both to change.
    """
    quota = int(_VIOLATORS_KEPT * violators) + min(free, BLOCK + free // 3) + BLOCK
    return quota if 2 * quota + free < _WORTH_SHRINKING_TO * size else None


def working_set(
    ranking: Ranking, now: Iterate, free: int, width: int, last: Array, turn: int, entry_ns: float
) -> tuple[Array, Array]:
    """Violators and the free variables, and all the others.

    Mild violators often move and come back. That pays where kernel values are cheap and most
    support vectors end at their bound.
    """
    if free < _CROWDED * width:
        diverse = entry_ns < _DIVERSE_BELOW_NS and free < width // 2
        return ranking.split((width - free) // 2, diverse=diverse)
    # Dropping all of the last set's free variables would make β zigzag.
    beta, most = now.beta[last], width // 2
    kept = last[(now.low[last] < beta) & (beta < now.high[last])]
    if kept.size > most:
        kept = kept[(np.arange(most) * kept.size + turn % kept.size) // most]
    return ranking.split((width - kept.size) // 2, kept)


def warm_start_factor(last: Family, alpha: Array, qp: Family) -> float | None:
    """What to multiply the last α by to start ``qp``, or None if no multiple is feasible.

    Variables at their bound mostly stay there as C grows, and free ones mostly keep their value.
    """
    ratio = float(qp.ub[0] / last.ub[0])
    if not (ratio < np.inf and _agree(qp.ub, ratio * last.ub)):
        return None
    if qp.totals.any():
        return ratio if _agree(qp.totals, ratio * last.totals) else None
    bounded = np.count_nonzero(alpha == last.ub)
    return ratio if ratio < 1 or bounded > _MOSTLY_BOUNDED * np.count_nonzero(alpha) else 1.0


def warm_start(last: Family, alpha: Array, qp: Family) -> Array | None:
    """The last α as a start for ``qp``, if a multiple of it is feasible."""
    factor = warm_start_factor(last, alpha, qp)
    return np.minimum(alpha * factor, qp.ub) if factor else None


def _agree(first: Array, second: Array) -> bool:
    return bool((np.abs(first - second) <= 1e-14 * np.abs(second)).all())


def pair_step_ns(K: Array) -> float:
    return 60 + K.shape[1] * K.itemsize / 12


@compiled
def margin_unit(target: Array, target_cap: float, now: Iterate) -> float:
    """Return the mean capped |t| or, where that is zero, the support vectors' mean |gradient|."""
    size = scores = weight = 0.0
    for i in range(target.size):
        size += min(abs(target[i]), target_cap) / target.size
        scores, weight = scores + abs(now.beta[i] * now.gradient[i]), weight + abs(now.beta[i])
    return size if size > 0 else scores / weight if scores > 0 else 1.0


@compiled
def tighter_goal(goal: float, gap: float, tolerance: float) -> float:
    """The next violation to aim for. The gap falls roughly in step with it."""
    return max(goal, 0.0) * min(max(0.7 * tolerance / max(gap, tolerance), 1e-3), 0.6)


@dataclass
class Progress:
    """What has happened since the violation last halved."""

    record: float = np.inf
    idle_rounds: int = 0
    visited: int = 0
    most_free: int = 0
    total_gain: float = 0.0

    def begin_round(self, violation: float, free: int) -> None:
        if violation < self.record / 2:
            self.record, self.idle_rounds, self.visited = violation, 0, 0
        if free > _FILLING_GROWTH * self.most_free:  # filling the free set is progress too
            self.most_free, self.visited = free, 0

    def crawls(self, block: int, needed: int, width: int) -> bool:
        """Whether blocks have gone twice over the ``needed`` variables to no great effect."""
        self.visited += block
        return self.visited > 2 * needed + width

    def fades(self, gain: float) -> bool:
        """Whether this round gained little beside all the rounds so far."""
        self.total_gain += gain
        return gain < _FADING_GAIN * self.total_gain

    def end_round(self, gained: bool, near_floor: bool) -> None:
        """Gains near float64's floor may be noise, so such rounds count heavily as idle."""
        self.idle_rounds += (not gained) + near_floor * (_IDLE_ROUNDS // 4)

    @property
    def stalled(self) -> bool:
        return self.idle_rounds >= _IDLE_ROUNDS

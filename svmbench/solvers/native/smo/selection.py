"""Which variables to work on next. The terms are those of `gap`."""

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.jit.compiling import compiled

BINS = 1024
"""Each side's variables are sorted into this many bins, over twice the violation."""
_WORST_SHARE = 0.25


@compiled
def survey(rows: Array, now: Iterate, middles: Array) -> tuple[float, int]:
    """The violation among ``rows``, and how many are free. Sets each group's middle gradient."""
    beta, gradient, low, high, groups = now
    violation, free = -np.inf, 0
    for group in range(middles.size):
        top, bottom = -np.inf, np.inf
        for r in range(rows.size):
            i = np.uint64(rows[r])
            member = groups[i] == group
            rises, falls = member & (beta[i] < high[i]), member & (beta[i] > low[i])
            top = max(top, gradient[i] if rises else -np.inf)
            bottom = min(bottom, gradient[i] if falls else np.inf)
            free += rises & falls
        violation = max(violation, top - bottom)
        middles[group] = (max(top, -1e300) + min(bottom, 1e300)) / 2
    return violation, free


class Ranking:
    """Variables by urgency, on two sides of each group: should rise, and should fall."""

    def __init__(self, rows: Array, now: Iterate, middles: Array, violation: float) -> None:
        self._rows = rows
        self._ranks = np.empty(rows.size, np.uint16)
        self._counts = np.zeros((3, 2 * BINS * middles.size), np.intp)
        self.violators = rank(rows, now, middles, violation, self._ranks, self._counts[0])
        """How many violating pairs there are, with no variable in two."""

    def split(
        self, quota: int, kept: Array | None = None, diverse: bool = False
    ) -> tuple[Array, Array]:
        """``quota`` urgent rows that should rise and as many that should fall, and the rest.

        The first part also has the rows ``kept``, or by default all the free ones. All are in
        ascending order. The worst violators are often alike, so that moving a few mends them all:
        ``diverse`` spreads most of the quota over all the violators.
        """
        all_free, kept = kept is None, self._rows[:0] if kept is None else kept
        chosen, others = np.empty((2, self._rows.size), np.intp)
        allot(self._counts, quota, self.violators if diverse else 0)
        size = split(self._rows, self._ranks, self._counts, kept, all_free, chosen, others)
        return chosen[:size], others[: others.size - size]


@compiled
def rank(
    rows: Array, now: Iterate, middles: Array, violation: float, ranks: Array, counts: Array
) -> int:
    """Set each rank to twice the row's bin, plus one if it is free, and count the bins."""
    beta, gradient, low, high, groups = now
    scale, first, last = BINS / 2 / violation, middles[0], middles[middles.size - 1]
    for r in range(rows.size):
        i = np.uint64(rows[r])
        can_rise, can_fall = beta[i] < high[i], beta[i] > low[i]
        above = gradient[i] - (last if groups[i] else first)
        falls = ~can_rise | (can_fall & (above < 0))
        distance = max(violation / 2 + (above if falls else -above), 0.0)
        place = np.int64(distance * scale if 0 <= distance * scale < BINS else BINS - 1.0)
        ranks[r] = 2 * (place + (falls + 2 * groups[i]) * BINS) + (can_rise & can_fall)
    for r in range(rows.size):
        counts[ranks[r] >> 1] += 1
    pairs = 0
    for top in range(0, counts.size, 2 * BINS):
        # The most urgent of one side are matched with those of the other until the two meet.
        up = down = 0
        rising, falling = counts[top], counts[top + BINS]
        while up + down < BINS // 2 - 1:
            if rising < falling:
                up += 1
                rising += counts[top + up]
            else:
                down += 1
                falling += counts[top + BINS + down]
        pairs += min(rising, falling)
    return pairs


@compiled
def allot(counts: Array, quota: int, among: int) -> None:
    """Decide how many rows each bin gives: the worst, then a share of the first ``among``."""
    sizes, wanted = counts[0], counts[1]
    rest = (1 - _WORST_SHARE) * quota
    share = rest / max(among - quota + rest, rest, 1)
    # Each group has a part of its own, or one group could fill a side and find no partners.
    groups = sizes.size // (2 * BINS)
    for side in range(0, sizes.size, BINS):
        left, due = quota // groups, 0.0
        for place in range(side, side + BINS - 1):  # the last bin is too far to matter
            if not left:
                break
            if not sizes[place]:
                continue
            whole = min(max(left - rest / groups, 0), sizes[place])
            due += whole + (sizes[place] - whole) * share
            wanted[place] = min(left, int(due + 0.5))
            left, due = left - wanted[place], due - wanted[place]


@compiled
def split(
    rows: Array,
    ranks: Array,
    counts: Array,
    kept: Array,
    all_free: bool,
    chosen: Array,
    others: Array,
) -> int:
    """The rows that a bin gives are taken evenly from it, because files are often sorted."""
    sizes, wanted, owed = counts[0], counts[1], counts[2]
    size = next_kept = 0
    for r in range(rows.size):
        place, i = ranks[r] >> 1, rows[r]
        take = all_free & (ranks[r] & 1 == 1)
        if wanted[place]:
            owed[place] += wanted[place]
            due = owed[place] >= sizes[place]
            owed[place] -= due * sizes[place]
            take |= due
        while next_kept < kept.size and kept[next_kept] <= i:
            take |= kept[next_kept] == i
            next_kept += 1
        chosen[np.uint64(size)] = others[np.uint64(r - size)] = i
        size += take
    return size

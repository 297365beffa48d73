"""Which variables a working set is given."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.smo.selection import Ranking, survey


def ranked(gradient, rises, groups):
    """Variables at zero, each of which can only rise or only fall."""
    now = Iterate(0 * gradient, gradient, rises - 1.0, rises * 1.0, groups.astype(np.uint8))
    rows, middles = np.arange(gradient.size), np.empty(groups.max() + 1)
    return Ranking(rows, now, middles, survey(rows, now, middles)[0])


def test_each_group_gets_both_sides_when_outliers_skew_them_opposite_ways():
    rises, groups = np.arange(4000) % 2 == 0, np.arange(4000) // 2000
    gradient = np.where(rises, 1, -1) * np.random.default_rng(0).random(4000)
    gradient[[0, 2001]] = 9, -9
    ranking = ranked(gradient, rises, groups)
    chosen, _ = ranking.split(100)
    assert np.bincount(2 * groups[chosen] + rises[chosen]).tolist() == [50] * 4
    assert ranking.violators > 1950


@given(st.integers(0, 10**6), st.integers(8, 300), st.booleans())
def test_the_worst_pair_is_always_chosen_and_no_variable_is_lost(seed, quota, diverse):
    rises = np.arange(3000) % 2 == 0
    gradient = np.random.default_rng(seed).normal(size=3000)
    gradient[[10, 11]] = 6, -6
    chosen, others = ranked(gradient, rises, np.zeros(3000, int)).split(quota, diverse=diverse)
    assert {10, 11} <= set(chosen) and chosen.size == 2 * quota
    assert sorted([*chosen, *others]) == list(range(3000))


def test_a_diverse_set_reaches_mild_violators():
    rises = np.arange(8000) % 2 == 0
    urgency = np.random.default_rng(0).random(8000)
    ranking = ranked(np.where(rises, urgency, -urgency), rises, np.zeros(8000, int))
    assert urgency[ranking.split(200)[0]].min() > 0.9
    assert urgency[ranking.split(200, diverse=True)[0]].min() < 0.1
